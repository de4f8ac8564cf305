"""A small copy of any recording that a browser can play, on the same clock as the ticks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from engine.types import ImageArray, Progress, ignore_progress
from engine.video.encoder import write_mp4
from engine.video.frames import Frames
from engine.video.ticks import RATE, VideoLimits

MAX_SIDE = 640
_PREVIEW_RATE = 3 * RATE
_CRF = 26
_ANY_LENGTH = VideoLimits(max_seconds=float("inf"))


def write_preview(
    source: Path, target: Path, progress: Progress = ignore_progress, turns: int = 0
) -> None:
    """Write an upright H.264 MP4 of a recording, with none of its sound or metadata.

    `turns` are the anticlockwise quarter turns that the file needs beyond those that it states.
    """
    with Frames(source, _ANY_LENGTH) as frames:
        width, height = frames.info.width, frames.info.height
        if turns % 2:
            width, height = height, width
        scale = min(1, MAX_SIDE / max(width, height))
        size = (_even(width * scale), _even(height * scale))
        rate = RATE if frames.info.still else _PREVIEW_RATE
        changes = _changes(frames, rate, progress)
        upright = ((t, np.ascontiguousarray(np.rot90(picture, turns))) for t, picture in changes)
        write_mp4(target, upright, size, rate, _CRF)
    progress(1.0)


def _changes(frames: Frames, rate: int, progress: Progress) -> Iterator[tuple[int, ImageArray]]:
    """Yield (tick, picture) where the picture changes, and at the last tick to set the length."""
    shown_tick, shown = 0, None
    for tick, picture in frames.sample(rate, MAX_SIDE):
        progress(frames.share(tick / rate))
        if picture is not shown:
            # A player's clock starts at its first picture, even if those before it were damaged.
            shown_tick, shown = 0 if shown is None else tick, picture
            yield shown_tick, picture
    if shown is not None and shown_tick < frames.ticks - 1:
        yield frames.ticks - 1, shown


def _even(length: float) -> int:
    return max(2, round(length / 2) * 2)
