"""The tables that follow from the frame table: episodes, time per label, and group means."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.episodes import Episode, find_episodes
from engine.errors import InputError
from engine.intervals import estimate
from engine.predictions import METHODS
from engine.video.frames import RATE
from femap.analysis import LABEL, METHOD, RECORDING, STATUS, SUBJECT, Analysis
from femap.columns import Column, seconds, share, table

WHOLE, NO_GROUP = "(whole recording)", "(no group)"

GROUP = Column("group", "text", "The subject's group.")
VISIT = Column("visit", "text", "The sitting that the recording belongs to.")
STIMULUS = Column(
    "stimulus", "text", "The marker's name; several at once are joined by a semicolon."
)
START = seconds("start_s", "Time from the first frame to the start.")
END = seconds("end_s", "Time from the first frame to the end, which is not included.")
DURATION = seconds("duration_s", "How long it lasted.")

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
    share("ci_low", "The lower end of the 95% t interval; empty for under three or equal values."),
    share("ci_high", "The upper end of that interval."),
]

Row = dict[str, Any]
Markers = Iterable[tuple[int, int, str]]
"""The ticks of each one's start and end, and its stimulus."""


def episodes(frames: pd.DataFrame) -> pd.DataFrame:
    """A row for each stretch in which a label other than neutral lasts at least 0.3 s.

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
    """The rows of each recording and method, in order of time, with the values that name them."""
    needed = ["time_s", "status", "label", "intensity"]
    if missing := [name for name in needed if name not in getattr(frames, "columns", ())]:
        raise InputError(
            f"That is not a frame table, as `Model.analyze` gives: it has no {', '.join(missing)}."
        )
    keys = [name for name in ("subject", "recording", "checksum", "method") if name in frames]
    for values, run in frames.groupby(keys, sort=False, dropna=False) if keys else [((), frames)]:
        if run.time_s.duplicated().any():
            raise InputError(
                "The frame table has the same time twice. Give each recording a name of its own "
                "in the column `recording`."
            )
        yield dict(zip(keys, values, strict=True)), run.sort_values("time_s")


def ticks_of(frames: pd.DataFrame) -> NDArray[np.int64]:
    return np.rint(frames.time_s.to_numpy(float) * RATE).astype(np.int64)


def stimuli(frames: pd.DataFrame, markers: Markers) -> NDArray[np.object_]:
    """For each row of one recording, the names of the markers that are on."""
    ticks = ticks_of(frames)
    first = ticks.min()
    shown: list[list[str]] = [[] for _ in range(first, ticks.max() + 1)]
    for start, end, name in markers:
        for names in shown[max(start - first, 0) : max(end - first, 0)]:
            names.append(name)
    return np.array(["; ".join(names) for names in shown], object)[ticks - first]


def summary_rows(analysis: Analysis, markers: Markers) -> Iterator[Row]:
    """How a recording's time divides among the labels, as a whole and during each stimulus."""
    shown = {WHOLE: [(0, len(analysis.ticks))]}
    for start, end, name in markers:
        shown.setdefault(name, []).append((start, end))
    for stimulus, stretches in shown.items():
        during = analysis.during(stretches)
        key = {"subject": analysis.subject, "recording": analysis.recording, "stimulus": stimulus}
        for method in METHODS:
            for time in analysis.times(method, during):
                yield key | time._asdict() | {"method": method, "duration_s": time.ticks / RATE}


def compare(summary: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """Each group's mean of each label's share, and of intensity, with its interval.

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
