from fractions import Fraction

import cv2
import numpy as np
import pytest

from engine.video.frames import Frames
from femap.drawing import draw_face
from tests.engine.video.cameras import record

UPRIGHT = draw_face(size=(160, 120))
UPRIGHT[:30, :30] = 0


def first_picture(path):
    with Frames(path) as frames:
        _, picture = next(frames.sample())
        assert picture.shape == (frames.info.height, frames.info.width, 3)
        return picture


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_and_mirroring_are_undone(tmp_path, turns, mirrored):
    # A player turns the stored picture anticlockwise, then mirrors it.
    stored = np.rot90(UPRIGHT[:, ::-1] if mirrored else UPRIGHT, -turns)

    def prepare(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    picture = first_picture(record(tmp_path / "file", [stored] * 2, prepare=prepare))
    assert cv2.absdiff(picture, UPRIGHT).mean() < 5


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
def test_pixels_are_made_square(tmp_path, container):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    stored = cv2.resize(UPRIGHT, (120, 120), interpolation=cv2.INTER_AREA)
    path = record(tmp_path / "file", [stored] * 5, container=container, prepare=prepare)
    assert cv2.absdiff(first_picture(path), UPRIGHT).mean() < 5


def test_interlaced_fields_are_not_mixed(tmp_path):
    combed = UPRIGHT.copy()
    combed[1::2] = np.roll(UPRIGHT, 30, axis=1)[1::2]
    options = {"x264-params": "tff=1", "crf": "10"}
    path = record(tmp_path / "file", [combed] * 5, container="mpegts", options=options)
    upright, combed, read = (
        cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in (UPRIGHT, combed, first_picture(path))
    )
    assert cv2.absdiff(combed, upright).mean() > 20
    assert cv2.absdiff(read, upright).mean() < 6


@pytest.mark.parametrize("space", ["YCgCo", "bt2020c", "ICtCp"])
def test_a_colour_space_that_ffmpeg_does_not_convert(tmp_path, space):
    path = record(tmp_path / "file", [UPRIGHT] * 2, options={"x264-params": f"colormatrix={space}"})
    with Frames(path) as frames:
        pictures = [cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) for _, picture in frames.sample()]
    assert cv2.absdiff(pictures[1], cv2.cvtColor(UPRIGHT, cv2.COLOR_BGR2GRAY)).mean() < 5
    assert "colour space" in frames.faults.notes(10)[0]


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_grey_is_scaled_to_its_sensor(tmp_path, bits):
    grey = cv2.cvtColor(UPRIGHT, cv2.COLOR_BGR2GRAY)
    stored = grey.astype(np.uint16) << (bits - 8)
    path = record(
        tmp_path / "file", [stored] * 2, container="matroska", codec="ffv1", pixels="gray16le"
    )
    assert cv2.absdiff(first_picture(path)[..., 0], grey).max() <= 1
