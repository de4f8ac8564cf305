import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.face.picture import Picture, Region, transform

PLACES = np.dstack(np.meshgrid(np.arange(255), np.arange(255))).astype(np.uint8)
"""Each pixel holds its own x and y."""


@given(st.floats(110, 140), st.floats(110, 140), st.floats(4, 120), st.floats(-3, 3), st.booleans())
def test_each_pixel_comes_from_where_the_matrix_says(x, y, side, angle, mirrored):
    matrix = Region(x, y, side, angle).matrix(16, mirrored=mirrored)
    centres = PLACES[:16, :16].reshape(-1, 2) + 0.5
    errors = Picture(PLACES).crop(matrix, 16, 16).reshape(-1, 2) + 0.5 - transform(matrix, centres)
    assert np.abs(errors).max() < 2.1  # each halving rounds to a whole grey level


@pytest.mark.parametrize("side", [100, 333, 700])
def test_fine_detail_turns_grey_instead_of_aliasing(side):
    stripes = np.tile(np.array([0, 255], np.uint8), (1000, 500))
    assert np.ptp(Picture(stripes).crop(Region(500, 500, side, 0.1).matrix(32), 32, 32)) < 5


@given(st.floats(-900, 900), st.floats(-900, 900), st.floats(1, 5000), st.integers(1, 70))
def test_any_region_of_any_image_can_be_cut(x, y, side, height):
    image = np.full((height, 50, 3), 7, np.uint8)
    assert (Picture(image).crop(Region(x, y, side).matrix(16), 16, 16) == 7).all()


REGIONS = st.builds(
    Region, st.floats(-50, 350), st.floats(-50, 250), st.floats(10, 500), st.floats(-3, 3)
)


@given(st.lists(REGIONS, min_size=2, max_size=5))
def test_a_window_does_not_depend_on_those_cut_before_it(regions):
    image = np.random.default_rng(0).integers(0, 255, (201, 303, 3), np.uint8)
    shared = Picture(image)
    for region in regions:
        after, alone = (p.crop(region.matrix(16), 16, 16) for p in (shared, Picture(image)))
        np.testing.assert_allclose(after, alone, atol=1)
