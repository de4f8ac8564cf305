"""A face that the project draws itself: for the demo, and for tests with known answers."""

from femap.drawing.expressions import EXPRESSIONS
from femap.drawing.people import PEOPLE
from femap.drawing.videos import draw_face, draw_frames, write_calibration, write_video

__all__ = ["EXPRESSIONS", "PEOPLE", "draw_face", "draw_frames", "write_calibration", "write_video"]
