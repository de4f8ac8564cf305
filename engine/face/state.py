"""The tracker's state between frames, small enough for a client to carry as JSON."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from engine.errors import InputError
from engine.face.appearance import (
    SIGNATURE_SIZE,
    difference,
    edge_difference,
    is_one_person,
    keeps_colours,
)
from engine.face.finder import Detection
from engine.face.mouth import Mouth
from engine.face.picture import Region
from engine.types import FloatArray

MAX_BYSTANDERS = 6
_MAX_VALUE = 1e6  # far beyond any frame's pixels
_LEARNING_RATE = 0.05

_STEP = 0.14
"""The most that an appearance changes from one frame to the next."""
_QUICK_TURN, _PER_DEGREE = 4, 0.02
"""Each degree of turn in one frame beyond the first value adds the second to the limit."""
_UNMOVED, _UNMOVED_STEP = 0.02, 0.25
"""A face that moved by under this share of its region gets a looser limit: it is no scene cut."""
_RELIT = 0.03
"""Below this edge difference a face matches whatever its colour, since the light may change."""


@dataclass
class Track:
    """One person's last position and signature, and the running mean of their signatures.

    `replaced` says that another face took over from theirs between two frames, and is still there.
    """

    region: Region
    facing: FloatArray  # yaw and pitch
    latest: FloatArray
    usual: FloatArray
    mouth: Mouth  # as it usually is
    present: bool = True
    replaced: bool = False

    @classmethod
    def start(cls, face: Detection) -> Self:
        return cls(face.region, face.facing, face.appearance, face.appearance, face.mouth)

    def continues_as(self, face: Detection) -> bool:
        """Whether `face` continues this track in both position and appearance."""
        if not (self.present and face.region.is_near(self.region)):
            return False
        now, before = face.appearance, self.latest
        unmoved = math.dist(face.region[:3], self.region[:3]) < _UNMOVED * self.region.side
        limit = _UNMOVED_STEP if unmoved else _STEP
        limit += _PER_DEGREE * max(0, math.dist(face.facing, self.facing) - _QUICK_TURN)
        carries_on = difference(now, before) < limit and keeps_colours(now, before)
        return carries_on or self.looks_like(face)

    def looks_like(self, face: Detection) -> bool:
        """Whether `face` matches this person's appearance, wherever it is."""
        edges = min(edge_difference(face.appearance, seen) for seen in (self.latest, self.usual))
        # Or a stranger who stays in view would pass sooner or later, with the right expression.
        return edges < _RELIT or is_one_person(face.appearance, self.usual, surely=self.replaced)

    def difference_from(self, face: Detection) -> float:
        return difference(face.appearance, self.usual)

    def update(self, face: Detection) -> None:
        self.region, self.facing, self.latest = face.region, face.facing, face.appearance
        self.present, self.replaced = True, False
        if face.usable:
            self.usual = self.usual + _LEARNING_RATE * (face.appearance - self.usual)
            self.mouth = self.mouth.towards(face.mouth, _LEARNING_RATE)

    def to_dict(self) -> dict[str, Any]:
        return {
            "region": [float(value) for value in self.region],
            "facing": self.facing.tolist(),
            "latest": self.latest.astype(float).round(3).tolist(),
            "usual": self.usual.astype(float).round(3).tolist(),
            "mouth": list(self.mouth),
            "present": self.present,
            "replaced": self.replaced,
        }

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> Self:
        region = Region(*_numbers(plain["region"], 4).tolist())
        if region.side < 1:
            raise ValueError("the region is empty")
        latest, usual = (_numbers(plain[name], SIGNATURE_SIZE) for name in ("latest", "usual"))
        mouth = Mouth(*_numbers(plain["mouth"], len(Mouth._fields)).tolist())
        flags = bool(plain["present"]), bool(plain["replaced"])
        return cls(region, _numbers(plain["facing"], 2), latest, usual, mouth, *flags)


@dataclass
class TrackerState:
    """`subject` is None until a first face is found. `frames` counts those that were looked at."""

    subject: Track | None = None
    bystanders: list[Track] = field(default_factory=list)
    frames: int = 0

    def to_dict(self) -> dict[str, Any]:
        return {
            "subject": self.subject.to_dict() if self.subject else None,
            "bystanders": [track.to_dict() for track in self.bystanders],
            "frames": self.frames,
        }

    @classmethod
    def from_dict(cls, plain: Any) -> Self:
        """The inverse of `to_plain`. The values may come from a client, so all are checked."""
        try:
            return cls(
                Track.from_dict(plain["subject"]) if plain["subject"] else None,
                [Track.from_dict(track) for track in plain["bystanders"][:MAX_BYSTANDERS]],
                int(plain["frames"]),
            )
        except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
            raise InputError("The tracker's state is not valid. Start again.") from error


def _numbers(values: Any, count: int) -> FloatArray:
    array = np.array(values, np.float64)
    if array.shape != (count,) or not (np.abs(array) < _MAX_VALUE).all():
        raise ValueError(f"expected {count} finite numbers")
    return array
