"""A video file as Chromium's camera."""

import cv2

from engine.drawing import draw_frames


def fake_camera(path, script, size=(480, 360)):
    """Writes the drawn script, which Chromium loops, and returns the flags that use it."""
    frames = draw_frames(script, size=size, seed=5)
    pictures = (b"FRAME\n" + cv2.cvtColor(f, cv2.COLOR_BGR2YUV_I420).tobytes() for f in frames)
    path.write_bytes(b"YUV4MPEG2 W%d H%d F10:1 Ip A1:1 C420jpeg\n" % size + b"".join(pictures))
    return ("--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={path}")
