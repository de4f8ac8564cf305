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
"""A callback given the finished share of a long task, 0 to 1. It may raise to stop the task."""


def ignore_progress(share: float) -> None:
    """Do nothing. This is the default `Progress`."""


def part_of(progress: Progress, index: int, count: int) -> Progress:
    """Return the `Progress` of step `index` out of `count` equal steps."""
    return lambda share: progress((index + share) / count)
