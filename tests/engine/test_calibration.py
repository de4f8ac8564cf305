from dataclasses import replace

import numpy as np
import pytest

from engine.calibration import Calibration
from engine.errors import InputError


def test_frames_are_numbered_through_the_segments(drawn):
    first, second = drawn.segments[:2]
    empty = replace(first, faces=first.faces.take([]))
    calibration = Calibration([first, empty, second])
    boundary = len(first.faces)

    faces = calibration.faces(np.array([boundary - 1, boundary + 2]))

    assert len(calibration) == boundary + len(second.faces)
    np.testing.assert_array_equal(faces.images, [first.faces.images[-1], second.faces.images[2]])
    assert calibration.faces(np.array([boundary])).portrait(0) == second.faces.portrait(0)
    assert [frames[0] for _, frames in calibration.spans()] == [0, boundary]


def test_no_faces_is_refused():
    with pytest.raises(InputError, match="no usable face"):
        Calibration([])
