"""Type names shared across the engine."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
ImageArray = NDArray[np.uint8]
Arrays = dict[str, NDArray[Any]]

Pattern = Literal["alternating", "held"]

Progress = Callable[[float], None]
"""Told the finished share of a long piece of work, 0 to 1. It may raise to stop the work."""


def ignore_progress(share: float) -> None:
    """The `Progress` of a caller that does not watch."""


def part_of(progress: Progress, index: int, count: int) -> Progress:
    """The progress of one of `count` equal steps."""
    return lambda share: progress((index + share) / count)
