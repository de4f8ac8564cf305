"""The true labels that come with the recordings with known answers."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from engine.types import BoolArray, FloatArray

APEX = 0.7


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@dataclass(frozen=True)
class PosedTruth:
    """A synthetic video's true labels, by tick.

    `clear` frames are at rest or at an apex, with no blink.
    """

    labels: NDArray[np.str_]
    intensity: FloatArray
    clear: BoolArray

    @classmethod
    def of(cls, video: Path) -> Self:
        own = video.with_suffix(".csv")
        rows = read_table(own if own.exists() else video.parent / "truth.csv")
        rows = [row for row in rows if row.get("video", video.name) == video.name]
        intensity = np.array([float(row["intensity"]) for row in rows])
        blinks = np.array([row["blink"] == "1" for row in rows])
        clear = ~blinks & ((intensity == 0) | (intensity >= APEX))
        return cls(np.array([row["label"] for row in rows]), intensity, clear)


def balanced_accuracy(truth: NDArray[np.str_], said: NDArray[np.str_]) -> float:
    return float(np.mean([np.mean(said[truth == label] == label) for label in np.unique(truth)]))
