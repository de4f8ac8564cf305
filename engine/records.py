"""Dataclasses whose fields are all arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from engine.types import Arrays, BoolArray, IntArray


@dataclass(frozen=True)
class Record:
    """It can be stored in an archive, under its fields' names.

    A field that is added later defaults to None, which is what older archives then give.
    """

    def to_arrays(self) -> Arrays:
        return {f.name: array for f in fields(self) if (array := getattr(self, f.name)) is not None}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(**{f.name: arrays[f.name] for f in fields(cls) if f.name in arrays})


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
