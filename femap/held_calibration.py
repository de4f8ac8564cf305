"""The calibration that a model carries along, from which any later version can train it again."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypedDict

import numpy as np

from engine import archive
from engine.calibration import Calibration, CalibrationSegment
from engine.errors import InputError
from engine.face.doubts import own_likeness
from engine.face.faces import Faces
from engine.face.finder import FaceFinder
from engine.face.likeness import Likeness
from engine.face.portrait_reader import read_portraits
from engine.features.sampling import balanced_sample
from engine.labels import NEUTRAL
from engine.measures.rest import Rest, rest_of
from engine.types import Arrays, IntArray, Pattern, Progress, part_of
from femap.calibration import CategoryWithImages, StoredSegment
from femap.face_batch import FaceBatch

MAX_FRAMES = 3000
"""The most frames, of 5 kB each, that a model holds. That is five minutes; more are thinned."""


class SegmentInfo(TypedDict):
    """The description of a held segment. The fields are those of `StoredSegment`."""

    checksum: str
    expression: str | None
    pattern: Pattern
    takes: Sequence[tuple[int, int]] | None
    mirrored: bool


@dataclass(frozen=True)
class HeldCalibration:
    """The calibration inside a model: each segment's faces and portraits, and the categories.

    The portraits let a later version align the faces again, however it reads them.
    """

    segments: list[tuple[SegmentInfo, FaceBatch]]
    categories: list[CategoryWithImages]

    @classmethod
    def of(
        cls,
        segments: Sequence[StoredSegment],
        categories: Sequence[CategoryWithImages],
        left_out: IntArray | None = None,
    ) -> Self:
        """Copy a stored calibration, apart from the frames that are `left_out`."""
        ticks = [segment.faces().ticks for segment in segments]
        owners = np.repeat(np.arange(len(ticks)), list(map(len, ticks)))
        category_of = np.full(len(owners), -1)
        for number, category in enumerate(categories):
            category_of[category.frames] = number
        kept = np.setdiff1d(np.arange(len(owners)), [] if left_out is None else left_out)
        kept = kept[balanced_sample(category_of[kept], MAX_FRAMES, np.random.default_rng(0))]
        kept_ticks, kept_owners = np.concatenate(ticks)[kept], owners[kept]
        held = [
            (_describe(segment), segment.store.excerpt(kept_ticks[kept_owners == number]))
            for number, segment in enumerate(segments)
            if number in kept_owners
        ]
        return cls(held, [category.among(kept) for category in categories])

    @classmethod
    def from_images(
        cls,
        labelled: Sequence[tuple[CategoryWithImages, str]],
        finder: FaceFinder,
        progress: Progress,
    ) -> tuple[Self, Likeness | None]:
        """Build a calibration from each category's images, taken as stills that show its label."""
        stills: list[tuple[SegmentInfo, dict[int, bytes]]] = []
        categories = []
        for category, label in labelled:
            frames = len(stills) + np.arange(len(category.images))
            categories.append(replace(category, frames=frames))
            info = SegmentInfo(
                checksum=category.name, expression=label, pattern="held", takes=None, mirrored=False
            )
            stills += [(info, {0: bytes(image)}) for image in category.images]
        return cls._read(stills, categories, finder, progress)

    def read_again(self, finder: FaceFinder, progress: Progress) -> tuple[Self, Likeness | None]:
        """Align the faces anew, from their portraits."""
        portraits = [
            (info, dict(zip(batch.ticks.tolist(), batch.portraits(_all(batch)), strict=True)))
            for info, batch in self.segments
        ]
        return self._read(portraits, self.categories, finder, progress)

    @classmethod
    def _read(
        cls,
        portraits: Sequence[tuple[SegmentInfo, dict[int, bytes]]],
        categories: Sequence[CategoryWithImages],
        finder: FaceFinder,
        progress: Progress,
    ) -> tuple[Self, Likeness | None]:
        segments, found = [], []
        likenesses: dict[str, list[Likeness]] = defaultdict(list)
        for number, (info, jpegs) in enumerate(portraits):
            faces, seen = read_portraits(jpegs, finder, part_of(progress, number, len(portraits)))
            found.append(np.isin(list(jpegs), faces.ticks))
            if len(faces):
                segments.append((info, FaceBatch.of(faces)))
                likenesses[info["checksum"]] += seen
        kept = np.flatnonzero(np.concatenate(found))
        if not len(kept):
            raise InputError("No face was found in its pictures. Calibrate from the videos again.")
        likeness = own_likeness([np.sum(each, axis=0) for each in likenesses.values()])
        return cls(segments, [category.among(kept) for category in categories]), likeness

    def calibration(self) -> Calibration:
        return Calibration(
            [
                CalibrationSegment(
                    _faces(batch),
                    s["expression"],
                    s["pattern"],
                    s["checksum"],
                    s["takes"],
                    s["mirrored"],
                )
                for s, batch in self.segments
            ]
        )

    def rest(self) -> Rest | None:
        """Return the face at rest, from the neutral segments."""
        neutral = [(info, batch) for info, batch in self.segments if info["expression"] == NEUTRAL]
        return rest_of([_faces(b) for _, b in neutral], [info["mirrored"] for info, _ in neutral])

    @property
    def rest_was_unmirrored(self) -> bool:
        """Whether someone said that the camera mirrored the neutral recording."""
        return any(info["mirrored"] and info["expression"] == NEUTRAL for info, _ in self.segments)

    def to_stored(self) -> tuple[dict[str, Any], Arrays]:
        """Return its description as plain values, and its arrays."""
        arrays: Arrays = {}
        for number, (_, batch) in enumerate(self.segments):
            arrays |= archive.nest(f"segment{number}", batch.arrays)
        for number, c in enumerate(self.categories):
            own = {"frames": c.frames, "weights": c.weights, "images": c.images}
            arrays |= archive.nest(f"category{number}", own)
        categories = [{"name": c.name, "size": c.size} for c in self.categories]
        return {"segments": [info for info, _ in self.segments], "categories": categories}, arrays

    @classmethod
    def from_stored(cls, described: dict[str, Any], arrays: Arrays) -> Self:
        return cls(
            [
                (info, FaceBatch(archive.part(f"segment{number}", arrays)))
                for number, info in enumerate(described["segments"])
            ],
            [
                CategoryWithImages(
                    c["name"], c["size"], **archive.part(f"category{number}", arrays)
                )
                for number, c in enumerate(described["categories"])
            ],
        )


def _describe(segment: StoredSegment) -> SegmentInfo:
    return SegmentInfo(
        checksum=segment.checksum,
        expression=segment.expression,
        pattern=segment.pattern,
        takes=segment.takes,
        mirrored=segment.mirrored,
    )


def _all(batch: FaceBatch) -> IntArray:
    return np.arange(len(batch.ticks))


def _faces(batch: FaceBatch) -> Faces:
    return batch.faces(_all(batch))
