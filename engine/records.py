"""Dataclasses whose fields are all arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from engine.types import Arrays, BoolArray, IntArray


@dataclass(frozen=True)
class Record:
    """Arrays that can be stored in an archive, under their fields' names."""

    def to_arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(**{field.name: arrays[field.name] for field in fields(cls)})


@dataclass(frozen=True)
class ByTick(Record):
    """A record whose arrays all have one entry, along axis 0, for each of `ticks`."""

    ticks: IntArray

    def __len__(self) -> int:
        return len(self.ticks)

    def take(self, index: IntArray | BoolArray | slice | list[int]) -> Self:
        return self.from_arrays({name: array[index] for name, array in self.to_arrays().items()})

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join one or more parts in order."""
        names = parts[0].to_arrays()
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in names})
