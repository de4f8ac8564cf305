"""Which moment and which source frame each tick stands for."""

from array import array
from dataclasses import dataclass, field

import numpy as np

from engine.types import FloatArray, IntArray


@dataclass
class Clock:
    """Each tick's time, its source frame's number (or -1), and whether that frame is damaged."""

    seconds: "array[float]" = field(default_factory=lambda: array("d"))
    frames: "array[int]" = field(default_factory=lambda: array("i"))
    damaged: bytearray = field(default_factory=bytearray)

    def add(self, seconds: float, frame: int = -1, *, damaged: bool = False) -> None:
        self.damaged.append(damaged)
        self.seconds.append(seconds)
        self.frames.append(frame)

    def at(self, ticks: IntArray) -> tuple[FloatArray, IntArray]:
        """Return the seconds and the source frames of the ticks.

        They are copied one by one, since a view of the arrays would block `add`.
        """
        places = ticks.tolist()
        seconds, frames = [self.seconds[i] for i in places], [self.frames[i] for i in places]
        return np.array(seconds, float), np.array(frames, int)

    def since(self, tick: int) -> "Clock":
        """Return a copy of the clock from `tick` on."""
        return Clock(self.seconds[tick:], self.frames[tick:], self.damaged[tick:])

    def continue_with(self, later: "Clock", tick: int) -> None:
        """Replace the entries from `tick` on with those of `later`."""
        self.seconds[tick:], self.frames[tick:] = later.seconds, later.frames
        self.damaged[tick:] = later.damaged
