"""Novelty detection: whether a face shows an expression that the model was not taught."""

from dataclasses import dataclass

import numpy as np

from engine.features.sampling import spread
from engine.model.examples import Examples
from engine.model.features import Features
from engine.records import Record
from engine.types import BoolArray, FloatArray, IntArray

KNOWN = 600
MAX_CONFOUNDED = 0.35
STRONGEST = 1.4
"""The largest multiple of a calibration frame's distance from rest that is still familiar."""
REACH = 6.5
"""The largest familiar squared distance, in noise variances, in the calibration's circumstances."""
REACH_PER_TURN = 200.0
"""The growth of `REACH` per squared sine of a turn beyond the calibration's range."""
SECOND_TAKE, SECOND_TAKE_SHARE = 4.0, 0.6
"""The growth of `REACH` for an expression that was shown only once.

It is a constant, plus a share of the expression's squared size. Both are divided by the number of
takes, since several takes already show how much this person's vary.
"""


@dataclass(frozen=True)
class Familiarity(Record):
    """A novelty detector along the subject's own axes, and those of other people's expressions.

    Attributes:
        rest: (axes,) the mean face at rest.
        known: (n, axes) calibration frames, measured from rest.
        takes: (n,) how often the label of each was shown.
        confounded: (categories, axes) the means, from rest, of those never recorded beside rest.
            Part of each is its visit's light, which every face of that visit shows.
        yaws: (2,) the range of the calibration's yaws, in degrees.
    """

    rest: FloatArray
    known: FloatArray
    takes: IntArray
    confounded: FloatArray
    yaws: FloatArray

    def turn(self, yaws: FloatArray) -> FloatArray:
        """Return the degrees by which each yaw lies outside the calibration's range."""
        return np.abs(yaws - yaws.clip(*self.yaws))

    def is_unfamiliar(self, features: Features, yaws: FloatArray) -> BoolArray:
        """Return whether each face is far from every line from rest through a calibration frame."""
        places = _places(features) - self.rest
        left, nearest = _unexplained(places, self.known, STRONGEST)
        size = np.square(places - left).sum(axis=1)
        if len(self.confounded):
            left, _ = _unexplained(left, self.confounded, MAX_CONFOUNDED)
        reach = REACH + features.disturbance[:, 0]
        reach += REACH_PER_TURN * np.sin(np.radians(self.turn(yaws))) ** 2
        reach += (SECOND_TAKE + SECOND_TAKE_SHARE * size) / self.takes[nearest]
        return np.square(left).sum(axis=1) > reach


def train_familiarity(examples: Examples, neutral: int | None) -> Familiarity:
    places, at_rest = _places(examples.features), examples.labels == neutral
    rest = places[at_rest if at_rest.any() else slice(None)].mean(axis=0)
    some = spread(np.arange(len(places)), KNOWN)
    beside_rest = np.isin(examples.recordings, examples.recordings[at_rest])
    alone = np.setdiff1d(examples.categories, examples.categories[beside_rest])
    confounded = [places[examples.categories == each].mean(axis=0) - rest for each in alone]
    return Familiarity(
        rest=rest,
        known=(places[some] - rest).astype(np.float32),
        takes=examples.takes[examples.labels[some]],
        confounded=np.reshape(confounded, (-1, len(rest))),
        yaws=np.quantile(examples.faces.pose[:, 0], (0.05, 0.95)),
    )


def _unexplained(
    places: FloatArray, lines: FloatArray, strongest: float
) -> tuple[FloatArray, IntArray]:
    """Return each place less the nearest point on the nearest of the lines, and that line."""
    lines = lines.astype(np.float64)
    products, lengths = places @ lines.T, np.square(lines).sum(axis=1) + 1e-9
    strengths = (products / lengths).clip(0, strongest)
    best = (strengths * (2 * products - strengths * lengths)).argmax(axis=1)
    return places - strengths[np.arange(len(places)), best, None] * lines[best], best


def _places(features: Features) -> FloatArray:
    return np.hstack([features.vectors, features.others], dtype=np.float64)
