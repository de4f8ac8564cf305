import cv2
import numpy as np

from engine.face.portraits import blend, decode


def test_a_blend_is_the_weighted_mean():
    greys = [np.full((208, 176, 3), level, np.uint8) for level in (40, 200)]
    portraits = [cv2.imencode(".jpg", grey)[1].tobytes() for grey in greys]
    np.testing.assert_allclose(decode(blend(portraits, np.array([3.0, 1.0]))), 80, atol=1)
