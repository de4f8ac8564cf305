"""A counter-propagation network on a torus: the network behind the FEMap."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, check_scalar, validate_data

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


class CPN(ClassifierMixin, BaseEstimator):
    """A self-organising torus whose units also learn the classes of the samples that move them.

    Parameters
    ----------
    shape : the rows and columns of the torus. Units are numbered row by row.
    n_steps : how many samples are drawn, with replacement.
    radius : how far the square neighbourhood reaches at first. It falls to 1 at halfway.
    random_state : seeds the start and the draws.

    Attributes
    ----------
    weights_ : (units, features), equal to `mixture_ @ X`.
    grossberg_ : (units, classes), each unit's shares of the classes, summing to 1.
    mixture_ : (units, samples), each unit as shares of the samples, summing to 1.
    classes_ : (classes,), sorted.
    """

    def __init__(
        self,
        shape: tuple[int, int] = (30, 30),
        n_steps: int = 20_000,
        radius: int = 14,
        random_state: Any = None,
    ) -> None:
        self.shape = shape
        self.n_steps = n_steps
        self.radius = radius
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on X, shape (samples, features), drawing rows in proportion to `sample_weight`."""
        if np.shape(self.shape) != (2,):
            raise ValueError(f"shape must be (rows, columns), not {self.shape!r}.")
        rows, columns = (int(check_scalar(n, "shape", Integral, min_val=1)) for n in self.shape)
        check_scalar(self.n_steps, "n_steps", Integral, min_val=1)
        check_scalar(self.radius, "radius", Integral, min_val=1)
        inputs, targets = validate_data(self, X, y, dtype=INPUT_DTYPES, order="C")
        check_classification_targets(targets)
        chances = _chances(sample_weight, len(inputs))

        rng = make_generator(self.random_state)
        start = random_weights(inputs, rows * columns, rng)
        schedule = make_schedule(rng.choice(len(inputs), self.n_steps, p=chances), self.radius)

        self.classes_, codes = np.unique(targets, return_inverse=True)
        self.mixture_ = train(inputs, start, Lattice(rows, columns, wraps=True), schedule)
        self.weights_ = mix(self.mixture_, inputs)
        # Both sets of weights move at the same rates, so they are the same mixture.
        self.grossberg_ = self.mixture_ @ np.eye(len(self.classes_))[codes]
        return self

    def winners(self, X: ArrayLike) -> IntArray:
        """Return each sample's nearest unit, shape (samples,)."""
        check_is_fitted(self)
        return nearest_units(validate_data(self, X, dtype=INPUT_DTYPES, reset=False), self.weights_)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class with the largest Grossberg weight in each sample's nearest unit."""
        winners = self.winners(X)
        return self.classes_[self.grossberg_.argmax(axis=1)[winners]]


def _chances(sample_weight: ArrayLike | None, n_samples: int) -> FloatArray:
    if sample_weight is None:
        return np.full(n_samples, 1 / n_samples)
    weights = check_array(
        sample_weight, ensure_2d=False, ensure_non_negative=True, input_name="sample_weight"
    ).astype(np.float64)
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight has shape {weights.shape}; expected ({n_samples},).")
    if not weights.any():
        raise ValueError("sample_weight must hold at least one weight that is not zero.")
    return weights / weights.sum()
