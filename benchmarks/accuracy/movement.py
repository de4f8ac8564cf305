"""How blinks and speech are scored, on the tables that `femap.measure` gives."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import femap
from benchmarks.accuracy.figures import Measure
from engine.runs import runs_of
from engine.types import FloatArray
from engine.video.sound import sound_pieces
from engine.video.ticks import Rate
from learning.truth import balanced_accuracy
from tests.support.sounds import dub

BLINK_SLACK = 0.1 + 1e-3  # seconds: three source frames


def movement(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Score blinks and speech."""
    yield from _blinks(data)
    yield from _speech(data)


def _blinks(data: Path) -> Iterator[Measure]:
    rates: dict[str, Rate] = {"the default rate": 10, "the native rate": "native"}
    for video in sorted(data.glob("lifelike/*/actions.mp4")):
        truth = pd.read_csv(video.with_suffix(".csv"))
        for name, rate in rates.items():
            found = _starts(femap.measure(video, rate))
            yield f"actions, blinks at {name}: F1", _f1(found, _starts(truth))
    # Real blinks have no labels, so this is agreement and not accuracy.
    clips = sorted(data.glob("speech/*.mp4"))
    default, native = (
        np.concatenate([60 * i + _starts(femap.measure(c, rate)) for i, c in enumerate(clips)])
        for rate in rates.values()
    )
    yield "speech, blinks at the default rate against native: F1", _f1(default, native)
    eyes = femap.measure(data / "movements" / "eyes.mp4")
    yield "movements, eyes: exactly one blink", len(_starts(eyes)) == 1


def _starts(table: pd.DataFrame) -> FloatArray:
    rows = [start for start, _ in runs_of(np.flatnonzero(table.blink.fillna(0)))]
    return np.asarray(table.time_s)[rows]


def _f1(found: FloatArray, truth: FloatArray) -> float:
    near = np.abs(found[:, None] - truth) <= BLINK_SLACK
    hits = min(near.any(axis=0).sum(), near.any(axis=1).sum())
    return float(2 * hits / (len(found) + len(truth)))


def _speech(data: Path) -> Iterator[Measure]:
    for file, start, end in pd.read_csv(data / "speech" / "speech.csv").dropna().to_numpy():
        said = _speaking(data / "speech" / file)
        truth = (said.index >= start) & (said.index < end)
        yield from (("speech, rows with wrong speaking", wrong) for wrong in said != truth)
    for video in sorted(data.glob("lifelike/*/talking.mp4")):
        truth = pd.read_csv(video.with_suffix(".csv")).speaking.to_numpy()
        said = _speaking(video).astype(int)
        yield "talking, by frame: speaking", balanced_accuracy(truth, said.to_numpy())
    for clip in sorted(data.glob("spoken/*.mp4")):
        yield "spoken, clips with speaking", _speaking(clip).any()
    yield "movements, silent: frames with speaking", _speaking(data / "movements/silent.mp4").mean()
    actors = sorted(data.glob("spoken/*.mp4"))[::24]
    voices = np.concatenate([samples for clip in actors for _, samples in sound_pieces(clip, 0)])
    with TemporaryDirectory() as folder:
        for video in sorted(data.glob("takes/*.mov")):
            yield from (("takes, frames with speaking", each) for each in _speaking(video))
            dubbed = _speaking(dub(video, [voices], Path(folder) / video.name))
            yield from (("takes under another voice, frames with speaking", x) for x in dubbed)


def _speaking(video: Path) -> "pd.Series[bool]":
    return femap.measure(video).set_index("time_s").speaking.fillna(0) == 1
