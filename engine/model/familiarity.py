"""Novelty detection: whether a face shows an expression that the model was not taught."""

from dataclasses import dataclass

import numpy as np

from engine.features.sampling import spread
from engine.model.examples import Examples
from engine.model.features import Features
from engine.records import Record
from engine.types import BoolArray, FloatArray

KNOWN = 600
MAX_CONFOUNDED = 0.35
STRONGEST = 1.4
"""A known expression stays familiar from rest up to this multiple of a calibration frame."""
REACH = 4.5
"""The largest familiar squared distance, in noise variances, in the calibration's circumstances."""
REACH_PER_ASYMMETRY = 0.3
"""Circumstances that the prior lacks disturb every axis, so the reach grows with them."""


@dataclass(frozen=True)
class Familiarity(Record):
    """It judges along the subject's own axes, and along those of other people's expressions.

    Attributes:
        rest: (axes,)
        known: (n, axes) calibration frames, from rest.
        confounded: (n, axes) the same for the categories that were never recorded beside rest.
            Part of each is its visit's light, which every face of that visit shows.
    """

    rest: FloatArray
    known: FloatArray
    confounded: FloatArray

    def distances(self, features: Features) -> FloatArray:
        """Squared, to the nearest line from rest through a calibration frame."""
        left = _unexplained(_places(features) - self.rest, self.known, STRONGEST)
        if len(self.confounded):
            left = _unexplained(left, self.confounded, MAX_CONFOUNDED)
        return np.square(left).sum(axis=1)

    def is_unfamiliar(self, features: Features) -> BoolArray:
        return self.distances(features) > REACH + REACH_PER_ASYMMETRY * features.asymmetry[:, 0]


def train_familiarity(examples: Examples, neutral: int | None) -> Familiarity:
    places, at_rest = _places(examples.features), examples.labels == neutral
    rest = places[at_rest if at_rest.any() else slice(None)].mean(axis=0)
    known = places[spread(np.arange(len(places)), KNOWN)] - rest
    beside_rest = np.isin(examples.recordings, examples.recordings[at_rest])
    alone = np.setdiff1d(examples.categories, examples.categories[beside_rest])
    confounded = [places[examples.categories == each].mean(axis=0) - rest for each in alone]
    return Familiarity(rest, known.astype(np.float32), np.reshape(confounded, (-1, len(rest))))


def _unexplained(places: FloatArray, lines: FloatArray, strongest: float) -> FloatArray:
    """Each place, less the nearest point on the nearest of the lines."""
    lines = lines.astype(np.float64)
    products, lengths = places @ lines.T, np.square(lines).sum(axis=1) + 1e-9
    strengths = (products / lengths).clip(0, strongest)
    best = (strengths * (2 * products - strengths * lengths)).argmax(axis=1)
    return places - strengths[np.arange(len(places)), best, None] * lines[best]


def _places(features: Features) -> FloatArray:
    return np.hstack([features.vectors, features.others], dtype=np.float64)
