"""Measuring a recording's quality batch by batch, without keeping its faces."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from engine.face.faces import USABLE, Faces
from engine.quality.movement import Movement, measure_movement, movement_features
from engine.runs import runs_of
from engine.types import Arrays, FloatArray, ImageArray, IntArray
from engine.video.faults import Stretch

MIN_GAP = 5
"""The fewest ticks without the face that count as a gap, and not as a flicker."""

_MAX_SAMPLES = 1000
_STRETCH = 600  # faces whose movement is judged together
_CLIPPED = 250
_SAMPLED = ("face_width", "turn", "highlight", "contrast", "clipped", "sidelight")


@dataclass(frozen=True)
class Quality:
    """A recording's measurements, independent of its stated expression. Times are in ticks."""

    ticks: int  # that have a picture
    frame_side: int  # the longer one, in pixels
    faces: int
    turned: int  # faces that are turned too far to train on
    covered: int  # the other faces that are not usable
    gaps: int
    longest_gap: int
    longest_gap_start: int
    movement: float  # see `Movement.extent`
    repetitions: int
    unsteady: bool
    usual: FloatArray  # the median row of `movement_features`; empty without a usable face
    # Medians over the faces:
    face_width: float = 0.0
    turn: float = 0.0  # degrees away from the camera
    highlight: float = 0.0  # the grey level of the face's brightest spots
    contrast: float = 0.0  # grey levels from there to its darkest
    clipped: float = 0.0  # the share of the face that is pure white
    sidelight: float = 1.0  # the brighter half of the face over the darker
    light_change: float = 1.0  # the face in its bright moments over its dark ones
    unseen: int = 0  # ticks without a picture

    @property
    def is_still(self) -> bool:
        return self.ticks + self.unseen == 1

    @property
    def usable(self) -> int:
        return self.faces - self.turned - self.covered

    def to_arrays(self) -> Arrays:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        names = {field.name for field in fields(cls)} - {"usual"}
        values = {name: array.item() for name, array in arrays.items() if name in names}
        return cls(**values, usual=arrays["usual"])


class QualityMeter:
    """Measures quality from batches of faces in order. The batching does not affect the result."""

    def __init__(self) -> None:
        self._faces = self._turned = self._covered = 0
        self._ticks: list[IntArray] = []
        self._samples = np.empty((0, 7))
        self._sample_every = 1
        self._rows: FloatArray | None = None  # of the stretch that is not judged yet
        self._movement = Movement(0.0, 0)
        self._usual: list[FloatArray] = []

    def add(self, faces: Faces) -> None:
        self._sample(faces)
        self._ticks.append(faces.ticks)
        turned = (np.abs(faces.pose[:, :2]) > USABLE).any(axis=1)
        self._faces += len(faces)
        self._turned += int(turned.sum())
        self._covered += int((~turned & ~faces.usable).sum())

        rows = movement_features(faces.points[faces.usable], faces.pose[faces.usable])
        self._rows = rows if self._rows is None else np.concatenate([self._rows, rows])
        while len(self._rows) >= 2 * _STRETCH:  # so that the last stretch is never a short one
            self._measure_stretch(self._rows[:_STRETCH])
            self._rows = self._rows[_STRETCH:]

    def finish(
        self, ticks: int, width: int, height: int, unseen: Sequence[Stretch] = ()
    ) -> Quality:
        """Return the `Quality`. Call it once, with the recording's ticks and upright frame size.

        `unseen` are the stretches without a picture, which do not count as a missing face.
        """
        faceless = np.ones(ticks, bool)
        for seen in [*self._ticks, *(np.arange(*stretch) for stretch in unseen)]:
            faceless[seen] = False
        gaps = [(b - a, a) for a, b in runs_of(np.flatnonzero(faceless)) if b - a >= MIN_GAP]
        if self._rows is not None and len(self._rows):
            self._measure_stretch(self._rows)
        pictured = self._faces + int(faceless.sum())
        return Quality(
            pictured,
            max(width, height),
            self._faces,
            self._turned,
            self._covered,
            len(gaps),
            *max(gaps, key=lambda gap: gap[0], default=(0, 0)),
            self._movement.extent,
            self._movement.repetitions,
            self._movement.unsteady,
            np.median(self._usual, axis=0) if self._usual else np.empty(0),
            **self._summarise_samples(),
            unseen=ticks - pictured,
        )

    def _sample(self, faces: Faces) -> None:
        """Keep measurements of evenly spaced faces, thinning them as the recording grows."""
        chosen = slice(-self._faces % self._sample_every, None, self._sample_every)
        turn = np.linalg.norm(faces.pose[chosen, :2], axis=1)
        figures = np.column_stack([faces.widths[chosen], turn, *_light(faces.images[chosen])])
        self._samples = np.concatenate([self._samples, figures])
        while len(self._samples) > _MAX_SAMPLES:
            self._samples = self._samples[::2]
            self._sample_every *= 2

    def _summarise_samples(self) -> dict[str, Any]:
        if not len(self._samples):
            return {}
        dark, bright = np.quantile(self._samples[:, -1], [0.1, 0.9])
        medians = np.median(self._samples[:, :-1], axis=0).tolist()
        return dict(zip(_SAMPLED, medians, strict=True), light_change=float(bright / dark))

    def _measure_stretch(self, rows: FloatArray) -> None:
        both = (self._movement, measure_movement(rows))
        self._movement = max(both)._replace(repetitions=sum(part.repetitions for part in both))
        self._usual.append(np.median(rows, axis=0))


def _light(images: ImageArray) -> list[FloatArray]:
    """Return the highlight, contrast, clipped share, sidelight and brightness of each grey face."""
    images = images[:, ::2, ::2]
    _, height, width = images.shape
    levels = np.sort(images.reshape(-1, height * width), axis=1, kind="stable").astype(np.float32)
    # Judge exposure by the extremes (the eyes' whites and pupils): the mean depends on skin tone.
    shadow, highlight = (levels[:, int(share * height * width)] for share in (0.01, 0.995))
    left, right = (half.mean(axis=(1, 2)) + 1 for half in np.array_split(images, 2, axis=2))
    sidelight = np.maximum(left / right, right / left)
    clipped = (levels >= _CLIPPED).mean(axis=1)
    return [highlight, highlight - shadow, clipped, sidelight, left + right]
