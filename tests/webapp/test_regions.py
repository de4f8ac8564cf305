import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from webapp.training.regions import best_origin, named_regions


def test_the_map_is_cut_open_along_a_border():
    grid = np.zeros((30, 30), int)
    grid[4:20] = 1
    assert best_origin(grid)[0] in (4, 20)


@given(arrays(int, (8, 8), elements=st.integers(0, 3)), st.integers(0, 7), st.integers(0, 7))
def test_every_label_is_named_on_a_cell_of_its_own(grid, top, left):
    regions = named_regions(grid, (top, left))
    assert {region.label for region in regions} == set(grid.ravel())
    assert all(grid[region.row, region.col] == region.label for region in regions)
