"""Which ticks each frame serves, so that a frame which serves none need not be decoded."""

import math
from collections import deque

_REORDERED = 16  # H.264 stores a frame at most this far out of order
_SLACK = 1e-6  # of a tick: where rounding decides, the frame is decoded


def handover(seconds: float, following: float, rate: int) -> float:
    """The time from which the frame at `following` is taken instead of the one at `seconds`."""
    # The nearest frame is best, but never one from more than half a tick ahead.
    return max((seconds + following) / 2, following - 0.5 / rate)


class SpareFrames:
    """Give it the frames' times in the order in which they are stored."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._recent: deque[float] = deque(maxlen=_REORDERED)

    def is_spare(self, seconds: float) -> bool:
        """Whether earlier-stored frames on both sides leave this one no tick."""
        before = max((time for time in self._recent if time < seconds), default=None)
        after = min((time for time in self._recent if time > seconds), default=None)
        self._recent.append(seconds)
        if before is None or after is None:
            return False
        start = handover(before, seconds, self._rate) * self._rate
        end = handover(seconds, after, self._rate) * self._rate
        return math.ceil(start - _SLACK) > end + _SLACK
