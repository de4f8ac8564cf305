"""A batch of aligned faces in their stored form, which takes about 5 kB a face."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from engine import archive
from engine.face import compression
from engine.face.faces import READABLE, USABLE, Faces
from engine.types import Arrays, BoolArray, IntArray

_PLAIN = ("ticks", "frame_points", "pose", "widths", "usable", "readable")


@dataclass(frozen=True)
class FaceBatch:
    """Packed faces, as the named arrays that a file holds.

    The methods' `places` are indices of faces in the batch, and must be ascending.
    """

    arrays: Arrays

    @classmethod
    def of(cls, faces: Faces, jpegs: Sequence[bytes] | None = None) -> Self:
        """Pack faces. `jpegs` are their images, if those have been compressed before."""
        return cls(
            {name: getattr(faces, name) for name in _PLAIN}
            | {"point_steps": compression.pack_points(faces.points)}
            | archive.nest("images", _joined(jpegs or compression.pack_images(faces.images)))
            | archive.nest("portraits", _joined(compression.pack_portraits(faces.portraits)))
        )

    @property
    def ticks(self) -> IntArray:
        return self.arrays["ticks"]

    def places_of(self, ticks: IntArray) -> IntArray:
        return np.flatnonzero(np.isin(self.ticks, ticks))

    def faces(self, places: IntArray) -> Faces:
        """Unpack faces, without their portraits."""
        arrays = self.arrays
        if "readable" not in arrays:
            arrays = arrays | {"readable": _readable_in_old_batch(arrays)}
        return Faces(
            **{name: arrays[name][places] for name in _PLAIN},
            images=compression.unpack_images(self.jpegs(places)),
            points=compression.unpack_points(self.arrays["point_steps"], len(self.ticks))[places],
            portraits=np.zeros(len(places), "S1"),
        )

    def jpegs(self, places: IntArray) -> list[bytes]:
        """Return the aligned images, still compressed."""
        every = _split(archive.part("images", self.arrays))
        return [every[place] for place in places]

    def portraits(self, places: IntArray) -> list[bytes]:
        """Return the portraits, as JPEGs."""
        return compression.unpack_portraits(_split(archive.part("portraits", self.arrays)), places)


def _readable_in_old_batch(arrays: Arrays) -> BoolArray:
    """Infer `readable`, which release 0.2.0 did not store, as that release did."""
    angles = np.abs(arrays["pose"][:, :2])
    covered = ~arrays["usable"] & (angles <= USABLE).all(axis=1)
    return ~covered & (angles <= READABLE).all(axis=1)


def _joined(pieces: Sequence[bytes]) -> Arrays:
    ends = np.cumsum(list(map(len, pieces)), dtype=np.int32)
    return {"bytes": np.frombuffer(b"".join(pieces), np.uint8), "ends": ends}


def _split(joined: Arrays) -> list[bytes]:
    data, ends = joined["bytes"].tobytes(), joined["ends"].tolist()
    return [data[start:end] for start, end in pairwise([0, *ends])]
