"""The tables that follow from the frame table: episodes, time per label, and group means."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.episodes import Episode, find_episodes
from engine.errors import InputError
from engine.intervals import estimate
from engine.predictions import METHODS
from engine.records import Record
from engine.types import FloatArray, IntArray
from engine.video.ticks import RATE
from femap.analysis import LABEL, METHOD, RECORDING, STATUS, SUBJECT, UNLABELLED, Analysis
from femap.columns import Column, seconds, share, table
from femap.recording_rows import check_table, each_recording

WHOLE, NO_GROUP = "(whole recording)", "(no group)"

GROUP = Column("group", "text", "The subject's group.")
VISIT = Column("visit", "text", "The sitting that the recording belongs to.")
STIMULUS = Column(
    "stimulus", "text", "The marker's name; several at once are joined by a semicolon."
)
START = seconds("start_s", "Time from the first frame to the start.")
END = seconds("end_s", "Time from the first frame to the end, which is not included.")
DURATION = seconds("duration_s", "How long it lasted.")

CONTEXT = [
    *(GROUP, VISIT),
    Column("checksum", "text", "The file's SHA-256, which tells apart recordings of one name."),
]
EPISODES = [
    *(SUBJECT, RECORDING, METHOD, STATUS, LABEL, START, END, DURATION),
    seconds("peak_s", "When the intensity was highest, blinks aside."),
    share("peak_intensity", "The highest intensity."),
]
SUMMARY = [
    *(SUBJECT, RECORDING, STIMULUS, METHOD, STATUS, LABEL, DURATION),
    share("share", "The label's share of the time with a familiar face."),
    share("mean_intensity", "The mean intensity of the label's frames."),
]
COMPARISON = [
    *(STIMULUS, GROUP, METHOD),
    Column("measure", "text", "share (of the time with a familiar face) or intensity (overall)."),
    LABEL,
    Column("subjects", "integer", "How many the mean is over; those without the label are not."),
    share("mean", "The mean over subjects, each pooled over their recordings."),
    share("ci_low", "The lower end of the 95% interval; empty for under three subjects."),
    share("ci_high", "The upper end of that interval."),
]

Row = dict[str, Any]
Markers = Iterable[tuple[int, int, str]]
"""Markers, each as its start tick, end tick and stimulus."""


def label_episodes(frames: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each stretch in which a label other than neutral lasts at least 0.3 s.

    `frames` is a frame table, of any number of recordings and methods. Blinks make no episodes
    and no peaks, provided that it has the column `eyes_shut` that `Model.analyze` gives.
    """
    rows = []
    for key, run in runs(frames):
        faces = run.dropna(subset="label")
        shut = faces.eyes_shut if "eyes_shut" in faces else np.zeros(len(faces))
        found = find_episodes(
            ticks_of(faces),
            faces.label.to_numpy(object),
            faces.intensity.to_numpy(float),
            faces.status.to_numpy(object),
            np.asarray(shut, bool),
        )
        rows += [key | _episode_row(episode) for episode in found]
    return table(EPISODES, rows)


def episode_rows(analysis: Analysis) -> list[Row]:
    key = {"subject": analysis.subject, "recording": analysis.recording}
    return [key | {"method": m} | _episode_row(e) for m in METHODS for e in analysis.episodes(m)]


def _episode_row(episode: Episode) -> Row:
    return {
        "status": episode.status,
        "label": episode.label,
        "start_s": episode.start / RATE,
        "end_s": episode.end / RATE,
        "duration_s": (episode.end - episode.start) / RATE,
        "peak_s": episode.peak / RATE,
        "peak_intensity": episode.peak_intensity,
    }


def runs(frames: pd.DataFrame) -> Iterator[tuple[Row, pd.DataFrame]]:
    """Yield the naming values and the rows of each recording and method, in order of time."""
    needed = ["time_s", "status", "label", "intensity"]
    if "timestamp" in getattr(frames, "columns", ()):
        check_table(frames)  # which knows OpenFace's format
    if missing := [name for name in needed if name not in getattr(frames, "columns", ())]:
        raise InputError(
            "That is not a frame table, as `Model.analyze` gives, nor a measures table: it has no "
            f"{', '.join(missing)}."
        )
    return each_recording(frames, ("subject", "recording", "checksum", "method"))


def ticks_of(frames: pd.DataFrame) -> NDArray[np.int64]:
    return np.rint(frames.time_s.to_numpy(float) * RATE).astype(np.int64)


def stimuli(frames: pd.DataFrame, markers: Markers) -> NDArray[np.object_]:
    """Return the names of the markers that are on, for each row of one recording."""
    ticks = ticks_of(frames)
    first = ticks.min()
    shown: list[list[str]] = [[] for _ in range(first, ticks.max() + 1)]
    for start, end, name in markers:
        for names in shown[max(start - first, 0) : max(end - first, 0)]:
            names.append(name)
    return np.array(["; ".join(names) for names in shown], object)[ticks - first]


@dataclass(frozen=True)
class Shares(Record):
    """How a recording's time divides among the labels, as a whole and during each stimulus.

    It is `Analysis.times` for thousands of stimuli at once.

    Attributes:
        ticks: (stimuli, methods, kinds) of each of `labels`, then of each of `UNLABELLED`.
        intensities: the same shape, with those ticks' summed intensity.
    """

    stimuli: NDArray[np.str_]
    labels: NDArray[np.str_]
    ticks: IntArray
    intensities: FloatArray

    @classmethod
    def of(cls, analysis: Analysis, markers: Markers) -> Self:
        length, labels = len(analysis.ticks), analysis.labels
        shown = {WHOLE: [(0, length)]}
        for start, end, name in markers:
            shown.setdefault(name, []).append((start, end))
        owners, starts, ends = np.array(
            [(n, *stretch) for n, each in enumerate(shown.values()) for stretch in _apart(each)]
        ).T
        others = pd.Index(UNLABELLED).get_indexer(analysis.status)  # -1 where it is ok
        intensity = np.nan_to_num(analysis.by_tick(analysis.predictions.intensity))
        sums = np.zeros((2, len(shown), len(METHODS), len(labels) + len(UNLABELLED)))
        for number, method in enumerate(METHODS):
            guesses = analysis.by_tick(analysis.predictions.labels(method), 0, int)
            kinds = np.where(others < 0, guesses, len(labels) + others)
            for total, weights in zip(sums, (1, intensity), strict=True):
                running = np.zeros((length + 1, sums.shape[-1]))
                running[1 + np.arange(length), kinds] = weights
                running = running.cumsum(axis=0)
                during = running[ends.clip(0, length)] - running[starts.clip(0, length)]
                np.add.at(total[:, number], owners, during)
        return cls(np.array(list(shown)), np.array(labels), sums[0].astype(np.int32), sums[1])

    def rows(
        self,
        names: Mapping[str, Any],
        methods: Sequence[str] = METHODS,
        stimuli: Sequence[str] | None = None,
    ) -> dict[str, NDArray[Any]]:
        """Return the summary table's columns, with the recording's `names` in every row."""
        kept = np.isin(self.stimuli, self.stimuli if stimuli is None else stimuli)
        chosen = np.ix_(np.flatnonzero(kept), np.array([METHODS.index(m) for m in methods]))
        ticks, count = self.ticks[chosen], len(self.labels)
        stimulus, method, kind = np.indices(ticks.shape).reshape(3, -1)
        labelled = np.where(np.arange(ticks.shape[2]) < count, ticks, np.nan)
        with np.errstate(invalid="ignore", divide="ignore"):
            shares = labelled / ticks[..., :count].sum(axis=2, keepdims=True)
            intensities = self.intensities[chosen] / labelled
        return {
            **{name: np.full(ticks.size, value, object) for name, value in names.items()},
            "stimulus": self.stimuli[kept].astype(object)[stimulus],
            "method": np.array(methods, object)[method],
            "status": np.array(["ok"] * count + [*UNLABELLED], object)[kind],
            "label": np.array([*self.labels.tolist(), *[None] * len(UNLABELLED)], object)[kind],
            "duration_s": ticks.ravel() / RATE,
            "share": shares.ravel(),
            "mean_intensity": intensities.ravel(),
        }


def summary_table(parts: Iterable[Mapping[str, NDArray[Any]]]) -> pd.DataFrame:
    """Join recordings' `Shares.rows`, and keep those with a label, which groups are compared on."""
    kept = [{name: x[part["status"] == "ok"] for name, x in part.items()} for part in parts]
    columns = [*SUMMARY, *CONTEXT]
    return table(
        columns, {c.name: np.concatenate([k[c.name] for k in kept]) for c in columns if kept}
    )


def _apart(stretches: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Yield the stretches in order, each without the part that an earlier one covers."""
    reached = 0
    for start, end in sorted(stretches):
        yield max(start, reached), (reached := max(end, reached))


def compare(summary: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """Return each group's mean of each label's share, and of intensity, with its interval.

    `summary` is the summary table with `group` and each recording's `checksum`. A subject counts
    once, pooled over their recordings, and is left out of a label that their model lacks.
    The extra column `by_subject` holds the values behind each mean.
    """
    ok = summary[summary.status == "ok"]
    ok = ok.assign(group=ok.group.astype(object).where(ok.group.notna(), NO_GROUP))
    keys = ["method", "stimulus", "group"]
    familiar = ok.groupby([*keys, "subject", "checksum"]).duration_s.transform("sum")
    shares = ok.assign(part=ok.duration_s, whole=familiar)
    intensities = ok.assign(label="", part=ok.duration_s * ok.mean_intensity, whole=ok.duration_s)
    order = {
        "method": METHODS,
        "stimulus": ok.stimulus.unique(),
        "group": sorted(ok.group.unique()),
        "label": [*labels, ""],
    }
    both = pd.concat([shares, intensities]).astype(
        {key: pd.CategoricalDtype(list(values)) for key, values in order.items()}
    )
    sums = both.groupby([*order, "subject"], observed=True)[["part", "whole"]].sum()
    means = (sums.part / sums.whole).dropna().groupby(list(order), observed=True).agg(tuple)
    rows = [
        dict(zip(order, key, strict=True))
        | {"measure": "share" if key[-1] else "intensity", "subjects": len(values)}
        | vars(estimate(values))
        for key, values in means.items()
    ]
    return table(COMPARISON, rows).assign(by_subject=list(means))
