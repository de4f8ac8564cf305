from dataclasses import replace

import numpy as np
import pytest

from engine.features.descriptors import DIRECTIONS, crease_strengths, edges_and_shape


@pytest.mark.parametrize("direction", range(DIRECTIONS))
@pytest.mark.parametrize(("shade", "depth"), [(0, -60), (1, 60)], ids=["dark", "light"])
def test_a_line_is_known_by_its_shade_and_direction(direction, shade, depth):
    y, x = np.mgrid[:40, :40] - 19.5
    angle = direction * np.pi / DIRECTIONS
    line = 128 + depth * np.exp(-((x * np.cos(angle) + y * np.sin(angle)) ** 2) / 8)

    middle = crease_strengths(line[None].astype(np.uint8))[0, 2, 2]

    assert np.unravel_index(middle.argmax(), middle.shape) == (shade, direction)


def test_bare_skin_has_no_creases():
    assert crease_strengths(np.full((1, 16, 16), 90, np.uint8)).max() < 0.02


def test_a_mirror_image_differs_in_sign_alone(drawn_visit):
    faces = drawn_visit["happiness"]
    mirrored = replace(faces, images=np.ascontiguousarray(faces.images[:, :, ::-1]))
    one, other = edges_and_shape(faces), edges_and_shape(mirrored)
    np.testing.assert_allclose(np.abs(one), np.abs(other), atol=0.01)
    assert np.abs(one - other).max() > 0.05
