"""The rate at which video is sampled, and its limits. Unlike `frames`, this loads no decoder."""

from dataclasses import dataclass
from typing import Literal

RATE = 10
"""Ticks per second. Tick 0 is the first frame."""

Rate = float | Literal["native"]
"""Ticks per second, or a tick for each frame of the source."""


@dataclass(frozen=True)
class VideoLimits:
    max_seconds: float = 4 * 3600
    max_side: int = 8192


DEFAULT_LIMITS = VideoLimits()
