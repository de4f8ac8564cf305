"""Where a long video is divided into parts that can be decoded apart.

The places depend on the file alone, and never on how many processes will read it.
"""

from bisect import bisect_left
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from engine.video.container import open_video
from engine.video.packets import Packets

PART_SECONDS = 20.0
_MIN_PARTS = 3  # fewer would not repay the start of a process
_MAX_PART_SECONDS = 300  # a part's faces are all in memory at once


class Cut(NamedTuple):
    """A key frame: its time stamp in the stream's units, its time, and its number from 0."""

    stamp: int
    seconds: float
    frame: int


def find_cuts(path: Path, seconds: float | None) -> list[Cut]:
    """Return the key frames at which to divide a file that claims to last `seconds`.

    It takes a pass over the file, but no decoding. The list is empty if the file is to be read
    whole.
    """
    if (seconds or 0) < _MIN_PARTS * PART_SECONDS:
        return []
    container, stream = open_video(path)
    with container:
        # How 16-bit grey is scaled depends on all earlier frames.
        if (stream.codec_context.pix_fmt or "").startswith("gray16"):
            return []
        unit = float(stream.time_base or 0)
        shown = (p for p in Packets(container, stream) if not p.is_discard)
        packets = sorted((p.pts, p.is_keyframe) for p in shown if p.pts is not None)
    if not packets:
        return []
    stamps, cuts = [stamp for stamp, _ in packets], [Cut(packets[0][0], 0.0, 0)]
    end = (stamps[-1] - stamps[0]) * unit
    for stamp in (stamp for stamp, is_key in packets if is_key):
        time = (stamp - stamps[0]) * unit
        if cuts[-1].seconds + PART_SECONDS <= time <= end - PART_SECONDS / 2:
            cuts.append(Cut(stamp, time, bisect_left(stamps, stamp)))
    longest = max(b - a for a, b in pairwise([*(cut.seconds for cut in cuts), end]))
    return cuts[1:] if longest <= _MAX_PART_SECONDS else []
