"""What the tracker remembers between frames: little enough for a client to carry as JSON."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from engine.errors import InputError
from engine.face.appearance import SIGNATURE_SIZE
from engine.face.crops import Region
from engine.face.finder import Sighting
from engine.types import FloatArray

MAX_BYSTANDERS = 6
_MAX_VALUE = 1e6  # far beyond any frame's pixels
_LEARNING_RATE = 0.05


@dataclass
class Person:
    """Where somebody was last seen and how they looked, and how they usually look."""

    region: Region
    facing: FloatArray  # yaw and pitch
    latest: FloatArray
    usual: FloatArray
    present: bool = True

    @classmethod
    def first_seen(cls, face: Sighting) -> Self:
        return cls(face.region, face.facing, face.appearance, face.appearance)

    def see(self, face: Sighting) -> None:
        self.region, self.facing, self.latest = face.region, face.facing, face.appearance
        self.present = True
        if face.usable:
            self.usual = self.usual + _LEARNING_RATE * (face.appearance - self.usual)

    def to_plain(self) -> dict[str, Any]:
        return {
            "region": [float(value) for value in self.region],
            "facing": self.facing.tolist(),
            "latest": self.latest.astype(float).round(3).tolist(),
            "usual": self.usual.astype(float).round(3).tolist(),
            "present": self.present,
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        region = Region(*_numbers(plain["region"], 4).tolist())
        if region.side < 1:
            raise ValueError("the region is empty")
        latest, usual = (_numbers(plain[name], SIGNATURE_SIZE) for name in ("latest", "usual"))
        return cls(region, _numbers(plain["facing"], 2), latest, usual, bool(plain["present"]))


@dataclass
class TrackerState:
    """`subject` is None until a first face is found. `frames` counts those that were looked at."""

    subject: Person | None = None
    bystanders: list[Person] = field(default_factory=list)
    frames: int = 0

    def to_plain(self) -> dict[str, Any]:
        return {
            "subject": self.subject.to_plain() if self.subject else None,
            "bystanders": [person.to_plain() for person in self.bystanders],
            "frames": self.frames,
        }

    @classmethod
    def from_plain(cls, plain: Any) -> Self:
        """The inverse of `to_plain`. The values may come from a client, so all are checked."""
        try:
            return cls(
                Person.from_plain(plain["subject"]) if plain["subject"] else None,
                [Person.from_plain(person) for person in plain["bystanders"][:MAX_BYSTANDERS]],
                int(plain["frames"]),
            )
        except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
            raise InputError("The tracker's state is not valid. Start again.") from error


def _numbers(values: Any, count: int) -> FloatArray:
    array = np.array(values, np.float64)
    if array.shape != (count,) or not (np.abs(array) < _MAX_VALUE).all():
        raise ValueError(f"expected {count} finite numbers")
    return array
