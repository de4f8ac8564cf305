"""Converting a decoded frame to the picture that a player would show."""

from fractions import Fraction
from functools import partial
from typing import cast

import av
import cv2
import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter

from engine.types import ImageArray

_IDENTITY = (1, 0, 0, 0, 1)
_UNSPECIFIED = 2  # FFmpeg's number for a matrix, a transfer curve or primaries
_SENSOR_BITS = (8, 10, 12, 14, 16)
_LUMA_TYPES = {
    name: dtype
    for chroma in (420, 422, 444)
    for name, dtype in (
        (f"yuv{chroma}p", "u1"),
        (f"yuvj{chroma}p", "u1"),
        (f"yuv{chroma}p10le", "<u2"),
    )
}


class Upright:
    """Undoes the rotation, mirroring, pixel aspect and interlacing of one stream's frames.

    Attributes:
        colours_guessed: whether a frame's colour tags had to be ignored.
    """

    def __init__(self, first: VideoFrame, pixel_aspect: Fraction | None) -> None:
        self.colours_guessed = False
        self._brightest = 0
        self._aspect = float(pixel_aspect or 1)
        self._reformatter = VideoReformatter()
        # The display matrix sends (x, y) to (ax + cy, bx + dy).
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else _IDENTITY
        self._transposed = abs(b) > abs(a)
        self._flip_x, self._flip_y = (c < 0, b < 0) if self._transposed else (a < 0, d < 0)

    def size(self, frame: VideoFrame) -> tuple[int, int]:
        """Return the width and height of the upright picture, in square pixels."""
        width = max(1, round(frame.width * self._aspect))
        return (frame.height, width) if self._transposed else (width, frame.height)

    def picture(self, frame: VideoFrame, max_side: int | None = None) -> ImageArray:
        """Return the upright (height, width, 3) BGR picture, shrunk to `max_side` if larger."""
        full = (frame.width * self._aspect, frame.height)
        scale = min(1, max_side / max(full)) if max_side else 1
        width, height = (max(1, round(side * scale)) for side in full)
        image: np.ndarray
        if frame.interlaced_frame:
            # The two fields are two moments, and together they comb whatever moves.
            field = self._convert(frame, width, frame.height)[::2]
            method = cv2.INTER_AREA if len(field) > height else cv2.INTER_LINEAR
            image = cv2.resize(field, (width, height), interpolation=method)
        else:
            image = self._convert(frame, width, height)
        if self._transposed:
            image = cv2.transpose(image)
        if self._flip_x:
            image = cv2.flip(image, 1)
        if self._flip_y:
            image = cv2.flip(image, 0)
        return np.ascontiguousarray(image)

    def brightness(self, frame: VideoFrame) -> np.ndarray:
        """Return upright (height, width) grey levels on any scale, usually without a copy."""
        dtype, plane = _LUMA_TYPES.get(frame.format.name), frame.planes[0]
        if not dtype or plane.line_size < 0 or frame.interlaced_frame or self._aspect != 1:
            return cv2.cvtColor(self.picture(frame), cv2.COLOR_BGR2GRAY)
        rows = np.frombuffer(cast(bytes, plane), dtype).reshape(frame.height, -1)
        levels = rows[:, : frame.width]
        levels = levels.T if self._transposed else levels
        return levels[:: -1 if self._flip_y else 1, :: -1 if self._flip_x else 1]

    def _convert(self, frame: VideoFrame, width: int, height: int) -> np.ndarray:
        if frame.format.name.startswith("gray16"):
            frame = self._to_eight_bits(frame)
        method = "AREA" if height < frame.height else "BILINEAR"  # the quicker way to shrink
        reformat = self._reformatter.reformat
        convert = partial(reformat, frame, width, height, "bgr24", interpolation=method, threads=1)
        try:
            return convert().to_ndarray()
        except (av.FFmpegError, OSError):
            # FFmpeg cannot convert YCgCo, ICtCp or constant luminance, but their luma is usable.
            frame.colorspace = frame.color_trc = frame.color_primaries = _UNSPECIFIED
            self.colours_guessed = True
            return convert().to_ndarray()

    def _to_eight_bits(self, frame: VideoFrame) -> VideoFrame:
        """Convert 16-bit grey to 8 bits, by the bit depth that the brightest pixel so far needs.

        Lab cameras fill only 10 or 12 of the 16 bits. Scaling by whole bits does not flicker.
        """
        levels = np.asarray(frame.to_ndarray(), np.uint16)
        self._brightest = max(self._brightest, int(levels.max()))
        bits = next(bits for bits in _SENSOR_BITS if self._brightest < 2**bits)
        return VideoFrame.from_ndarray((levels >> (bits - 8)).astype(np.uint8), format="gray")
