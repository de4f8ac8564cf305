"""How `femap.sides` is scored: on films of acting photos, from the video to the table."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import femap
from benchmarks.accuracy.figures import Measure
from learning.acting import Photo, random_for
from learning.exercises import EXERCISES, Take, film, frontal_photos
from learning.folds import as_a_stranger
from learning.head import Head

SHARES = (0, 0.25, 0.5, 0.75)  # of the strong side's movement that the weak side makes


def sides(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Score the weaker side and the ratio. The seed picks the sides, strengths and styles."""
    head, photos = Head(data / "head" / "head.npz"), frontal_photos(data)
    # Every other photo was looked at while the method was chosen, so those are not scored.
    portraits = [photo for photo in photos if photo.file.parent.name != "everyone"][1::2]
    snapshots = [photo for photo in photos if photo.file.parent.name == "everyone"][1::2][::4]
    for title, people in (("portraits", portraits), ("snapshots", snapshots)):
        yield from scores(title, pd.concat([read_film(each, head, seed) for each in people]))


def read_film(photo: Photo, head: Head, seed: int) -> pd.DataFrame:
    """Return `sides` with its truth: one repeat of each exercise at each share, and one of none."""
    rng = random_for(f"sides {photo.person} {seed}")
    takes = [Take(name, tuple(rng.permutation([1, x]))) for name in EXERCISES for x in SHARES]
    takes += [Take(name, (0, 0)) for name in EXERCISES]
    takes = [takes[i] for i in rng.permutation(len(takes))]
    with TemporaryDirectory() as folder, as_a_stranger(photo.person), warnings.catch_warnings():
        warnings.simplefilter("ignore", femap.RecordingWarning)  # of small faces
        markers = film(photo, head, takes, video := Path(folder) / "exercises.mp4", seed)
        names = {f"take {number}": take.exercise for number, take in enumerate(takes)}
        found = femap.sides(
            femap.measure(video), markers.assign(stimulus=list(names)), exercises=names
        )
    right, left = np.transpose([take.shares for take in takes])
    return found.assign(
        exercise=list(names.values()),
        moves=np.maximum(left, right) > 0,
        true_ratio=np.minimum(left, right),
        true_side=np.where(left < right, "left", "right"),
    )


def scores(title: str, found: pd.DataFrame) -> Iterator[Measure]:
    """Score each exercise's weaker side and ratio.

    A take that gets no side counts as wrong. One that gets no ratio is not in r or the error.
    """
    for exercise, rows in found[found.moves].groupby("exercise"):
        name, error = f"{title}, {exercise}", (rows.ratio - rows.true_ratio).abs()
        yield f"{name}: weaker side right", (rows.weaker == rows.true_side).mean()
        yield f"{name}: r of the ratio", rows.ratio.corr(rows.true_ratio)
        yield f"{name}: mean error of the ratio", error.mean()
        yield f"{name}: ratio given", rows.ratio.notna().mean()
    yield f"{title}, no movement: ratio given", found.ratio[~found.moves].notna().mean()
