"""Learn what tells people apart: `python -m learning.likeness`.

The axes are a linear discriminant: the people of `everyone/` against what acting, turning, light,
glasses and poor cameras do to one person. The odds are logistic fits to pairs of clips and stills,
on axes that have not seen their people. `benchmarks.accuracy.identity` scores the result.
"""

import math
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from sklearn.linear_model import LogisticRegression

from engine.face.likeness import (
    AXES,
    FACE_TERMS,
    MODEL_FILE,
    SIZE,
    LikenessModel,
    angle_terms,
    evidence,
)
from engine.types import FloatArray
from learning.data import learn_into
from learning.sightings import Sightings, sightings

_ON_AXES = {"spoken": 1.5, "turned": 1, "tilted": 0.7, "speech": 0.3, "posed": 0.3, "drawn": 0.3}
"""The weight of each set's differences within a person, when the axes are fitted."""
_CHANGES = {"camera": 1, "acting": 0.5, "light": 0.5, "glasses": 0.5}
"""What is done to photographs, with the weight of the differences that it makes."""
_SHRINKAGE = 0.6
_ON_ODDS = {"spoken": 4000, "tilted": 1500, "turned": 1500, "speech": 1000, "posed": 1000}
"""The sets that shape the odds, with their numbers of pairs of each kind."""
_FOLDS = 2


class Mix(NamedTuple):
    """How pairs are drawn.

    `changed` is the share with other light or glasses. Among changed pairs of two people, `abroad`
    is the share in which the second comes from another set.
    """

    changed: float
    abroad: float


_WITHIN, _BETWEEN = Mix(0.2, 0), Mix(0.5, 0.5)  # in one recording, and between two


def fit_axes(seen: Sightings, rows: pd.DataFrame) -> LikenessModel:
    """Fit the axes to some rows of the table, and return a model that has no odds yet."""
    rows = rows[rows.readable]
    plain = rows[rows.change == ""]
    crowd, terms = plain.index[plain.set == "everyone"], angle_terms(seen.circumstances)
    average = np.linalg.lstsq(terms[crowd], seen.patterns[crowd], rcond=None)[0]
    patterns = seen.patterns - terms @ average

    def scatter(some: pd.DataFrame, by: list[str]) -> FloatArray:
        own = pd.DataFrame(patterns[some.index], some.index)
        groups = own.groupby([some[name] for name in by])
        residuals = (own - groups.transform("mean")).to_numpy()
        return np.asarray(residuals.T @ residuals / max(len(some) - groups.ngroups, 1))

    filmed = rows[(rows.change == "") | ((rows.set == "drawn") & (rows.change == "camera"))]
    within = sum(w * scatter(filmed[filmed.set == k], ["person"]) for k, w in _ON_AXES.items())
    photos = rows[rows.set.isin(["everyone", "turned"])]
    for change, weight in _CHANGES.items():
        within += weight * scatter(photos[photos.change.isin(["", change])], ["clip"])
    within += _SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    for _, studio in plain.groupby("set"):  # what a set's faces share is no person's own
        look = pd.DataFrame(patterns[studio.index]).groupby(studio.person.values).mean().mean()
        within += np.outer(look, look)
    ratios, axes = eigh(np.cov(patterns[crowd].T), within)
    axes = (axes / np.sqrt(ratios + 1))[:, ::-1][:, :AXES]
    return LikenessModel(seen.warp, average, axes.astype(np.float32), np.empty(0), np.empty(0))


class Pairs:
    """Draws pairs of likenesses: each of stretches of one or several of a person's clips.

    Args:
        likenesses: (folds, rows, size) on the axes that have not seen each fold.
    """

    def __init__(self, table: pd.DataFrame, likenesses: FloatArray) -> None:
        rows = table[table.set.isin(_ON_ODDS)]
        self._likenesses, self._rng = likenesses, np.random.default_rng(0)
        self._frames = rows.groupby(["clip", "change"]).groups
        plain = rows[rows.change == ""].groupby("person")
        self._clips, self._people = plain["clip"].unique(), plain[["set", "fold"]].first()

    def evidence(self, name: str, count: int, mix: Mix, *, same: bool) -> FloatArray:
        """Return the `evidence` of `count` pairs from a set, of the `same` person or of two."""
        rng, people, known, new = self._rng, self._people, [], []
        own = people[(people.set == name) & (self._clips.map(len) > 1)]
        abroad = people[people.set != name].groupby("fold").groups
        peers = people[people.set == name].groupby("fold").groups
        while len(known) < count and max(map(len, peers.values()), default=0) > 1:
            other = person = rng.choice(own.index)
            fold, is_changed = people.fold[person], rng.random() < mix.changed
            if not same:
                is_abroad = is_changed and rng.random() < mix.abroad
                other = rng.choice((abroad if is_abroad else peers)[fold])
                if other == person:
                    continue
            clips = rng.permutation(self._clips[other])
            clips = clips[: max(1, min(rng.choice([1, 1, 1, 4]), len(clips) // 2))]
            earlier = rng.permutation([each for each in self._clips[person] if each not in clips])
            known.append(
                sum(self._stretch(c, "", fold) for c in earlier[: rng.choice([1, 2, 6, 12])])
            )
            new.append(
                sum(self._stretch(c, "another day" if is_changed else "", fold) for c in clips)
            )
        return evidence(np.reshape(known, (-1, SIZE)), np.reshape(new, (-1, SIZE)))

    def _stretch(self, clip: str, change: str, fold: int) -> FloatArray:
        frames = self._frames[clip, change].to_numpy()
        length = math.ceil(len(frames) ** min(1, self._rng.uniform(0, 2)))
        frames = frames[self._rng.integers(len(frames) - length + 1) :][:length]
        return np.asarray(self._likenesses[fold, frames].sum(axis=0))


@cache
def learn(data: Path, without: frozenset[str] = frozenset()) -> LikenessModel:
    """Learn the model from everyone but the people in `without`."""
    seen = sightings(data)
    table = seen.table[~seen.table.person.isin(without)]
    table = table.assign(fold=_folds(table))
    held_out = [fit_axes(seen, table[table.fold != fold]) for fold in range(_FOLDS)]
    pairs = Pairs(
        table, np.array([m.likeness(seen.patterns, seen.circumstances) for m in held_out])
    )

    def fit_odds(mix: Mix, terms: slice) -> FloatArray:
        same, other = (
            np.vstack([pairs.evidence(name, n, mix, same=kind) for name, n in _ON_ODDS.items()])
            for kind in (True, False)
        )
        # The terms are nearly collinear, and L-BFGS stops wherever rounding has led it.
        model = LogisticRegression(C=30, fit_intercept=False, solver="newton-cholesky", tol=1e-9)
        examples = np.vstack([same, other], dtype=np.float64)[:, terms]
        model.fit(examples, np.repeat([1, 0], [len(same), len(other)]))
        return np.asarray(model.coef_[0])

    within, between = fit_odds(_WITHIN, slice(None)), fit_odds(_BETWEEN, FACE_TERMS)
    return replace(fit_axes(seen, table), within=within, between=between)


def _folds(table: pd.DataFrame) -> pd.Series:
    """Return each row's fold: an equal part of its set's people, or -1 if it shapes no odds."""
    places = table.groupby("set").person.rank(method="dense", pct=True)
    return (np.ceil(places * _FOLDS).astype(int) - 1).where(table.set.isin(_ON_ODDS), -1)


if __name__ == "__main__":
    learn_into(MODEL_FILE, learn, version="reading")
