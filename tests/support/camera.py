"""A video file as Chromium's camera."""

from unittest.mock import patch

import cv2

from femap.drawing import EXPRESSIONS, draw_frames
from femap.drawing.expressions import REST


def with_faint_smile(script, **options):
    """The frames of a script in which "faint" is a smile too weak to be labelled as it lasts."""
    with patch.dict(EXPRESSIONS, faint=REST.towards(EXPRESSIONS["happiness"], 0.2)):
        return list(draw_frames(script, **options))


def fake_camera(path, script, size=(480, 360)):
    """Writes the drawn script, which Chromium loops, and returns the flags that use it."""
    return camera_showing(path, draw_frames(script, size=size, seed=5), size)


def camera_showing(path, frames, size):
    """Writes BGR frames, one for each tick, and returns the flags that make them the camera."""
    pictures = (b"FRAME\n" + cv2.cvtColor(f, cv2.COLOR_BGR2YUV_I420).tobytes() for f in frames)
    path.write_bytes(b"YUV4MPEG2 W%d H%d F10:1 Ip A1:1 C420jpeg\n" % size + b"".join(pictures))
    return ("--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={path}")
