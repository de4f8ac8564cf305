from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from femap.plotting.map_picture import best_origin, named_regions


def test_the_map_is_cut_open_along_a_border():
    grid = np.zeros((30, 30), int)
    grid[4:20] = 1
    assert best_origin(grid)[0] in (4, 20)


@given(
    arrays(int, (6, 6), elements=st.integers(0, 7)),
    st.tuples(st.integers(0, 29), st.integers(0, 29)),
    st.lists(st.floats(2, 12), min_size=8, max_size=8),
)
def test_names_lie_on_their_regions_and_never_on_each_other(blocks, origin, widths):
    grid = blocks.repeat(5, axis=0).repeat(5, axis=1)
    flat = np.roll(grid, np.negative(origin), axis=(0, 1))
    regions = named_regions(grid, origin, widths, 1.5)
    assert {region.label for region in regions} == set(grid.ravel())
    for region in regions:
        half = widths[region.label] / 2
        assert half <= region.x <= 30 - half
        covered = flat[int(region.y), int(region.x - half) : int(region.x + half) + 1]
        assert region.label in covered
    for a, b in combinations(regions, 2):
        assert abs(a.y - b.y) >= 1.5 or abs(a.x - b.x) >= (widths[a.label] + widths[b.label]) / 2


def test_a_region_that_panning_cuts_in_two_is_named_on_both_sides():
    grid = np.zeros((30, 30), int)
    grid[4:20] = 1
    assert [r.label for r in named_regions(grid, (4, 0), [5, 5], 1)].count(1) == 1
    assert [r.label for r in named_regions(grid, (12, 0), [5, 5], 1)].count(1) == 2
