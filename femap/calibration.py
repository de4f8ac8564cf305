"""A calibration from stored faces, and the names and pictures of its categories."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from engine.calibration import Calibration, CalibrationSegment, FaceSource
from engine.errors import InputError
from engine.face.portraits import blend
from engine.types import FloatArray, IntArray, Pattern
from femap.face_store import FaceStore, StoredFaces

if TYPE_CHECKING:
    from engine.categories import Node

MAX_FRAMES = 50_000
MAX_IN_MEMORY = 5000
"""The most frames, of 16 kB each, to hold in memory. More are read from disk as needed."""

Portraits = Callable[[IntArray], Iterable[bytes]]
"""A function that returns the JPEGs of the given calibration frames, which must be ascending."""

PlacedNode = tuple["Node", str, str]
"""A node with its path (the turns from the root, as 0s and 1s) and its name."""


@dataclass(frozen=True)
class StoredSegment:
    """A recording's ticks from `start` up to `end`, and what they are said to show."""

    store: FaceStore
    checksum: str
    expression: str | None
    pattern: Pattern
    start: int = 0
    end: int | None = None
    takes: Sequence[tuple[int, int]] | None = None  # a person's own, as in `CalibrationSegment`
    mirrored: bool = False  # by the camera
    only: IntArray | None = None  # the ticks to keep to, if not all usable ones

    def faces(self) -> StoredFaces:
        usable = self.store.usable(self.start, self.end)
        if self.only is None:
            return usable
        return StoredFaces(self.store, np.intersect1d(usable.ticks, self.only).astype(np.int32))


@dataclass(frozen=True)
class CategoryWithImages:
    """A category with its frames and representative images. It need not have a label.

    Attributes:
        size: how many frames it was found with, before any thinning.
        frames: their numbers in the calibration.
        weights: (5, features) its representatives, and `images` their JPEGs.
    """

    name: str
    size: int
    frames: IntArray
    weights: FloatArray
    images: NDArray[np.bytes_]

    def among(self, kept: IntArray) -> Self:
        """Renumber its frames for a calibration that has only the `kept` ones."""
        return replace(self, frames=np.flatnonzero(np.isin(kept, self.frames)))


def check_length(frames: int, limit: int, remedy: str = "") -> None:
    """Raise if a calibration has more frames than the limit."""
    if frames > limit:
        raise InputError(
            f"The calibration has {frames:,} frames, and the limit is {limit:,}. "
            f"Remove a long recording{remedy}."
        )


def load_calibration(segments: Sequence[StoredSegment]) -> Calibration:
    """Build a calibration from the usable faces of the segments."""
    stored = [segment.faces() for segment in segments]
    frames = sum(map(len, stored))
    sources: list[FaceSource] = [
        faces.take(np.arange(len(faces))) if faces and frames <= MAX_IN_MEMORY else faces
        for faces in stored
    ]
    return Calibration(
        [
            CalibrationSegment(faces, s.expression, s.pattern, s.checksum, s.takes, s.mirrored)
            for faces, s in zip(sources, segments, strict=True)
        ]
    )


def named_nodes(root: "Node") -> list[PlacedNode]:
    """Return every node of a new tree, with its path and name.

    Leaves are named C1, C2…, and a fork after the leaves below it, as in C1-3.
    """
    numbers = count(1)
    placed = []

    def visit(node: "Node", path: str) -> list[int]:
        below = [
            n for i, child in enumerate(node.children or ()) for n in visit(child, f"{path}{i}")
        ]
        span = below or [next(numbers)]
        placed.append((node, path, f"C{span[0]}-{span[-1]}" if below else f"C{span[0]}"))
        return span

    visit(root, "")
    return placed


def stored_portraits(calibration: Calibration, segments: Sequence[StoredSegment]) -> Portraits:
    def portraits(frames: IntArray) -> list[bytes]:
        found: list[bytes] = []
        for number in np.unique(calibration.segment_of[frames]):
            ticks = calibration.ticks[frames[calibration.segment_of[frames] == number]].tolist()
            found += map(segments[number].store.portraits(ticks).__getitem__, ticks)
        return found

    return portraits


def representative_images(
    nodes: Sequence["Node"], portraits: Portraits
) -> list[NDArray[np.bytes_]]:
    """Return, for each node, a JPEG of each of its representatives."""
    frames = np.unique(np.concatenate([some for node in nodes for some, _ in node.recipes]))
    by_frame = dict(zip(frames, portraits(frames), strict=True))
    return [
        np.array([blend([by_frame[f] for f in some], shares) for some, shares in node.recipes])
        for node in nodes
    ]
