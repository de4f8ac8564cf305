"""What a model says of a recording: the frame table, episodes and time per label.

Declare a new column in `PER_FACE`. Tables, the codebook, timelines and the live view follow.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.episodes import Episode, find_episodes, unfamiliar_stretches
from engine.errors import InputError
from engine.labels import NEGATIVE, NEUTRAL, POSITIVE
from engine.predictions import METHODS, Predictions
from engine.types import BoolArray, FloatArray
from engine.video.faults import Stretch
from engine.video.ticks import RATE
from femap.columns import Column, seconds, share, table

if TYPE_CHECKING:
    import pandas as pd

TICKS_PER_CHUNK = 3000
UNLABELLED = ("unfamiliar", "obscured", "doubted", "no_face", "damaged")

SUBJECT = Column("subject", "text", "The subject's code.")
RECORDING = Column(
    "recording",
    "text",
    "The file's name, with its folder in front where a subject has the name twice.",
)
TIME = seconds("time_s", "Time since the first frame.")
STATUS = Column(
    "status",
    "text",
    "ok; unfamiliar, where the label is only the best guess; obscured, where the face is turned "
    "too far or covered; doubted, where the recording seems to show someone else; no_face; or "
    "damaged.",
)
METHOD = Column(
    "method",
    "text",
    "femap, svm (the conformal SVM) or gpso (the guided swarms). In the summary, a recording that "
    "no model has read has expression, for that column of the measures.",
)
LABEL = Column(
    "label", "text", "The label of the expression shown. It says nothing of what was felt."
)
CATEGORY = Column(
    "category", "text", "The subject's own category. Names do not compare between subjects."
)
SCORE = share("score", "The label's score. It is not a probability.", decimals=7)
INTENSITY = share("intensity", "From 0 at neutral to 1 at this subject's apex.", title="Intensity")
VALENCE = Column(
    "valence",
    "number",
    "The intensity of happiness, less the largest of sadness, fear, anger and disgust.",
    "about -1 to 1",
    title="Valence",
    span=(-1, 1),
)
_ON_THE_MAP = "on this subject's FEMap, from 0. It does not compare between subjects."
MAP_ROW = Column("map_row", "integer", f"The row {_ON_THE_MAP}")
MAP_COL = Column("map_col", "integer", f"The column {_ON_THE_MAP}")
LEAD_IN = Column(
    "lead_in_s",
    "number",
    "How long the file's sound plays before its first frame, if it does. A player's clock is "
    "time_s plus this.",
    "s",
)
EYES_SHUT = Column("eyes_shut", "logical", "Whether the eyes are shut.")

PER_FACE: dict[Column, Callable[["Analysis", str], Any]] = {
    LABEL: lambda a, method: np.array(a.labels, object)[a.predictions.labels(method)],
    CATEGORY: lambda a, method: a.cells.flat[a.predictions.cells] if method == "femap" else None,
    SCORE: lambda a, method: a.predictions.scores_of(method).max(axis=1),
    INTENSITY: lambda a, _: a.predictions.intensity,
    MAP_ROW: lambda a, _: a.predictions.cells // len(a.cells),
    MAP_COL: lambda a, _: a.predictions.cells % len(a.cells),
}
"""The columns that each face gets, each with a function that gives its values by a method."""


class Time(NamedTuple):
    """The ticks of one label, or of one status without a label."""

    status: str
    label: str | None
    ticks: int
    share: float | None = None  # of the time with a familiar face
    mean_intensity: float | None = None


def intensity_column(label: str) -> Column:
    meaning = f"How strongly {label} shows. It is not clipped. Empty if the model lacks the label."
    return Column(f"intensity_{label}", "number", meaning, "0 at rest, 1 at the apex", title=label)


def graded_columns(labels: Sequence[str]) -> list[Column]:
    """Return the intensity column of each label but neutral, and the valence column."""
    return [*(intensity_column(label) for label in labels if label != NEUTRAL), VALENCE]


def frame_columns(labels: Sequence[str]) -> list[Column]:
    """Return the columns of the frame table, as a CSV file has them."""
    meaning = "The score of {}; a row's scores sum to 1. Empty if the model lacks it."
    scores = [share(f"score_{label}", meaning.format(label), decimals=7) for label in labels]
    named = [SUBJECT, RECORDING, TIME, STATUS, METHOD]
    return [*named, *PER_FACE, *scores, *graded_columns(labels), LEAD_IN]


def face_status(
    readable: BoolArray, doubted: bool = False, unfamiliar: BoolArray | bool = False
) -> NDArray[np.object_]:
    """Return the status of each row that has a face, in any table."""
    tests = np.broadcast_arrays(~readable, doubted, unfamiliar)
    return np.select(tests, ["obscured", "doubted", "unfamiliar"], "ok").astype(object)


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(f"The method is “{method}”, but must be one of {', '.join(METHODS)}.")


@dataclass(frozen=True)
class Analysis:
    """A model's predictions for a recording, or for a stretch of one.

    Attributes:
        labels: the model's.
        cells: (rows, columns) the name of each cell's category on its FEMap.
        ticks: all of them, with or without a face.
        doubted: whether the recording seems to show someone else, and nobody has confirmed it.
    """

    predictions: Predictions
    labels: list[str]
    cells: NDArray[np.object_]
    ticks: range
    damaged: Sequence[Stretch] = ()
    subject: str | None = None
    recording: str | None = None
    doubted: bool = False
    lead_in: float = 0

    @cached_property
    def status(self) -> NDArray[np.object_]:
        """The status of each tick."""
        status = np.full(len(self.ticks), "no_face", object)
        for stretch in self.damaged:
            status[slice(*np.subtract(stretch, self.ticks.start).clip(0))] = "damaged"
        found = self.predictions
        status[self._faces] = face_status(found.readable, self.doubted, found.unfamiliar)
        return status

    @property
    def _faces(self) -> NDArray[np.integer[Any]]:
        return self.predictions.ticks - self.ticks.start

    def by_tick(self, values: Any, missing: Any = np.nan, dtype: Any = float) -> NDArray[Any]:
        """Spread one value per face over all ticks. Ticks with no readable face get `missing`."""
        full = np.full(len(self.ticks), missing, dtype)
        full[self._faces] = values
        full[self._faces[~self.predictions.readable]] = missing
        return full

    def tracks(self) -> dict[Column, FloatArray]:
        """Return the columns that timelines and the live view draw, with a value for each face."""
        found = self.predictions
        each = dict(zip(self.labels, found.intensities.T, strict=False))
        tracks = {intensity_column(label): each[label] for label in each if label != NEUTRAL}
        if each.keys() & {*POSITIVE, *NEGATIVE}:
            up, down = (
                np.max([each.get(label, np.zeros(len(found))) for label in side], axis=0)
                for side in (POSITIVE, NEGATIVE)
            )
            tracks[VALENCE] = up - down
        return {INTENSITY: found.intensity, **tracks}

    def frames(self, methods: Sequence[str] = METHODS) -> "pd.DataFrame":
        """Return the frame table, with a row for each tick and method.

        It has `eyes_shut` as well, which is needed to find episodes in it.
        """
        each = [self._columns(method) for method in methods]
        data = {name: np.stack([one[name] for one in each], axis=1).ravel() for name in each[0]}
        names = {
            "subject": self.subject,
            "recording": self.recording,
            "lead_in_s": self.lead_in or None,
        }
        return table([*frame_columns(self.labels), EYES_SHUT], data | names)

    def _columns(self, method: str) -> dict[str, NDArray[Any]]:
        scores = zip(self.labels, self.predictions.scores_of(method).T, strict=True)
        return {
            "time_s": np.arange(self.ticks.start, self.ticks.stop) / RATE,
            "status": self.status,
            "method": np.full(len(self.ticks), method, object),
            "eyes_shut": self.by_tick(self.predictions.eyes_shut),
            **{f"score_{label}": self.by_tick(values) for label, values in scores},
            **{c.name: self.by_tick(values) for c, values in self.tracks().items()},
            **{
                c.name: self.by_tick(of(self, method), dtype=object if c.type == "text" else float)
                for c, of in PER_FACE.items()
            },
        }

    def frame_parts(self) -> Iterator["pd.DataFrame"]:
        """Yield the frame table of all methods, a few minutes at a time."""
        for start in self.ticks[::TICKS_PER_CHUNK]:
            end = min(start + TICKS_PER_CHUNK, self.ticks.stop)
            predictions = self.predictions.between(start, end)
            yield replace(self, predictions=predictions, ticks=range(start, end)).frames()

    def episodes(self, method: str) -> list[Episode]:
        found = self.predictions.take(self.predictions.readable)
        labels = np.array(self.labels, object)[found.labels(method)]
        status = self.status[found.ticks - self.ticks.start]
        return find_episodes(found.ticks, labels, found.intensity, status, found.eyes_shut)

    def unfamiliar_stretches(self) -> list[tuple[int, int]]:
        return unfamiliar_stretches(np.flatnonzero(self.status == "unfamiliar") + self.ticks.start)

    def during(self, stretches: Iterable[Stretch]) -> BoolArray:
        """Return whether each tick lies in one of the stretches. It needs a whole recording."""
        inside = np.zeros(len(self.ticks), bool)
        for start, end in stretches:
            inside[start:end] = True
        return inside

    def times(self, method: str, during: BoolArray | None = None) -> list[Time]:
        """Return the time spent in each label, and in each status that has no label.

        Only ticks whose status is ok count toward a label or an intensity.
        """
        found = self.predictions
        during = np.ones(len(self.ticks), bool) if during is None else during
        familiar = (during & (self.status == "ok"))[self._faces]
        guesses, total = found.labels(method)[familiar], int(familiar.sum())
        counts = np.bincount(guesses, minlength=len(self.labels)).tolist()
        sums = np.bincount(guesses, found.intensity[familiar], len(self.labels)).tolist()
        return [
            Time("ok", label, n, n / total if total else None, intensity / n if n else None)
            for label, n, intensity in zip(self.labels, counts, sums, strict=True)
        ] + [Time(s, None, int((self.status[during] == s).sum())) for s in UNLABELLED]
