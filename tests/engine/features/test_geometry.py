import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from engine.features.geometry import frontal_shape


@given(angles=st.tuples(*[st.floats(-40, 40)] * 3), scale=st.floats(0.5, 3))
def test_shape_ignores_where_the_head_is(angles, scale):
    points = np.random.default_rng(0).normal(0, 30, (2, 468, 3))
    moved = scale * points @ Rotation.from_euler("xyz", angles, degrees=True).as_matrix() + 17
    np.testing.assert_allclose(frontal_shape(moved), frontal_shape(points), atol=1e-3)
