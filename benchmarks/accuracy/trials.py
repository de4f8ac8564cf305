"""Faint reactions to stimuli, from the trial table to the contrasts between conditions."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

import femap
from benchmarks.accuracy.figures import Measure
from benchmarks.accuracy.product import Attempt
from benchmarks.accuracy.tables import lessons_by_subject
from femap.experiment.settings import INTENSITY_OF

DIRECTIONS = {"pleasant": 1, "unpleasant": -1}


def trials(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Calibrate on the posed recordings. A reaction whose trial is missing scores as wrong."""
    lessons, tables = lessons_by_subject(data / "posed"), []
    for video in sorted((data / "lifelike").glob("*/faint.mp4")):
        person = video.parent.name
        attempt = Attempt(person, lessons[person], preset, seed)
        frames = replace(attempt.read(video).analysis, subject=person).frames(["femap"])
        tables.append(femap.trials(frames, video.with_name("faint-events.csv")))
    table = pd.concat(tables, ignore_index=True)

    reactions = table[table.measure.str.startswith(INTENSITY_OF) & (table.stimulus != "control")]
    is_true = reactions.measure == INTENSITY_OF + reactions.label
    highest = reactions.groupby(["subject", "trial"]).peak.transform("max")
    true = reactions[is_true]
    yield "trials, highest peak is the true label", (true.peak == highest[is_true]).mean()
    yield "trials, peak and true strength: r", true.peak.fillna(0).corr(true.event_peak)

    for row in femap.contrasts(table, measures=["valence"]).itertuples():
        yield "trials, valence in the right direction", DIRECTIONS[row.level] * row.difference > 0
        yield f"trials, {row.level} less control: valence", row.difference
        yield f"trials, {row.level} less control: p", row.p
