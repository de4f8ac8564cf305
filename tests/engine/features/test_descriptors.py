from dataclasses import replace

import numpy as np
import pytest

from engine.features.creases import DIRECTIONS, crease_strengths
from engine.features.descriptors import edges_and_shape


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


def test_a_face_turned_far_is_described_by_its_near_side(drawn_visit):
    faces = drawn_visit["happiness"].take([0])
    smudged = faces.images.copy()
    smudged[:, :, -24:] = 128

    def change(yaw):
        turned = replace(faces, pose=np.array([[yaw, 0, 0]], np.float32))
        moved = edges_and_shape(replace(turned, images=smudged)) - edges_and_shape(turned)
        return np.linalg.norm(moved[:, : moved.shape[1] // 2])

    assert change(45) < 0.1 * change(0) < 0.1 * change(-45)
