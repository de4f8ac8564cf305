"""A self-organising map on a line, as in each node of the category tree, and where to cut it."""

from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data

from engine.maps.kernel import Lattice
from engine.maps.training import (
    INPUT_DTYPES,
    make_generator,
    make_schedule,
    mix,
    nearest_units,
    random_weights,
    train,
)
from engine.types import FloatArray, IntArray


class SOM(ClusterMixin, BaseEstimator):
    """A line of units trained one sample at a time, as by Ishii, Sato, Madokoro and Nishida.

    Parameters
    ----------
    n_units : the length of the line.
    n_steps : how many samples are drawn, with replacement.
    init : start from "random" weights within each feature's range, or from a "sample" of X.
    random_state : seeds the start and the draws.

    Attributes
    ----------
    weights_ : (units, features), equal to `mixture_ @ X`.
    mixture_ : (units, samples), each unit as shares of the samples, summing to 1.
    labels_ : (samples,), each sample's nearest unit.
    counts_ : (units,), how many samples each unit wins. A unit between clusters may win none.
    """

    def __init__(
        self,
        n_units: int = 5,
        n_steps: int = 200_000,
        init: Literal["random", "sample"] = "random",
        random_state: Any = None,
    ) -> None:
        self.n_units = n_units
        self.n_steps = n_steps
        self.init = init
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Train on X, shape (samples, features). `y` is ignored."""
        check_scalar(self.n_units, "n_units", Integral, min_val=1)
        check_scalar(self.n_steps, "n_steps", Integral, min_val=1)
        if self.init not in ("random", "sample"):
            raise ValueError(f"init must be 'random' or 'sample', not {self.init!r}.")
        inputs = validate_data(self, X, dtype=INPUT_DTYPES, order="C")

        rng = make_generator(self.random_state)
        if self.init == "random":
            start = random_weights(inputs, self.n_units, rng)
        else:
            start = rng.choice(inputs, self.n_units, replace=len(inputs) < self.n_units)
        schedule = make_schedule(rng.integers(len(inputs), size=self.n_steps), radius=1)

        self.mixture_ = train(inputs, start, Lattice(1, int(self.n_units), wraps=False), schedule)
        self.weights_ = mix(self.mixture_, inputs)
        self.labels_ = nearest_units(inputs, self.weights_)
        self.counts_ = np.bincount(self.labels_, minlength=self.n_units)
        return self

    def predict(self, X: ArrayLike) -> IntArray:
        """Return each sample's nearest unit, shape (samples,)."""
        check_is_fitted(self)
        return nearest_units(validate_data(self, X, dtype=INPUT_DTYPES, reset=False), self.weights_)


def neighbour_correlations(weights: FloatArray) -> FloatArray:
    """Return Pearson's r between adjacent rows of (units, features) weights, shape (units - 1,).

    A flat unit has no correlation, so it counts as 1 with another flat unit and 0 with the rest.
    """
    flat = np.ptp(weights, axis=1) == 0
    centred = weights - weights.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(centred, axis=1)
    directions = centred / np.where(flat | (norms == 0), np.inf, norms)[:, None]
    correlations = (directions[:-1] * directions[1:]).sum(axis=1).clip(-1, 1)
    return np.where(flat[:-1] & flat[1:], 1.0, correlations)


def weakest_link(weights: FloatArray, counts: IntArray | None = None) -> int:
    """Return the index of the unit that correlates least with the next: the paper's cut."""
    return _best_cut(-neighbour_correlations(weights), counts)


def widest_gap(weights: FloatArray, counts: IntArray | None = None) -> int:
    """Return the index of the unit that lies farthest from the next."""
    return _best_cut(np.linalg.norm(np.diff(weights, axis=0), axis=1), counts)


def _best_cut(merits: FloatArray, counts: IntArray | None) -> int:
    """Return the last unit left of the best cut. With `counts`, prefer samples on both sides."""
    if counts is not None:
        on_left = np.cumsum(counts)[:-1]
        divides = (on_left > 0) & (on_left < counts.sum())
        if divides.any():
            merits = np.where(divides, merits, -np.inf)
    return int(merits.argmax())
