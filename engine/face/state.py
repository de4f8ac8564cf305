"""What the tracker remembers between frames: little enough for a client to carry as JSON."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from engine.errors import InputError
from engine.face.appearance import SIGNATURE_SIZE
from engine.face.crops import Region
from engine.types import FloatArray

MAX_BYSTANDERS = 6
_MAX_VALUE = 1e6  # far beyond any frame's pixels
_LEARNING_RATE = 0.1


@dataclass
class Person:
    """Where somebody was last seen, whether they still are, and how they have looked of late."""

    region: Region
    appearance: FloatArray
    present: bool = True

    def see(self, region: Region, appearance: FloatArray) -> None:
        self.region = region
        self.appearance = self.appearance + _LEARNING_RATE * (appearance - self.appearance)
        self.present = True

    def to_plain(self) -> dict[str, Any]:
        return {
            "region": [float(value) for value in self.region],
            "appearance": self.appearance.astype(float).round(3).tolist(),
            "present": self.present,
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        region = Region(*_numbers(plain["region"], 4).tolist())
        if region.side < 1:
            raise ValueError("the region is empty")
        return cls(region, _numbers(plain["appearance"], SIGNATURE_SIZE), bool(plain["present"]))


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
