"""One-vs-rest SVMs, plain or conformal, on precomputed distances and kernels."""

from dataclasses import dataclass, replace
from typing import Self
from warnings import catch_warnings

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from engine.types import Arrays, BoolArray, FloatArray, IntArray

# A limit on the solver's steps bounds the time spent on classes that cannot be separated.
_STEPS_PER_SAMPLE = 10
_MIN_STEPS = 10_000
_PENALTY_RATIO = 30


@dataclass(frozen=True)
class OneVsRest:
    """One machine per class: f(x) = p(x) Σ coefficientᵢ K(x, xᵢ) + intercept, over points xᵢ."""

    coefficients: FloatArray  # (classes, points)
    intercepts: FloatArray  # (classes,)
    penalties: FloatArray  # (classes,): the C that each machine reached
    centres: BoolArray  # (classes, points): the points that each machine's p(x) sums over
    tau: float | None  # None for the plain kernel, where p(x) = 1

    @classmethod
    def train_plain(cls, kernel: FloatArray, codes: IntArray, C: float) -> Self:
        """Train one machine per class on the plain `kernel`, shape (points, points).

        `codes` numbers each point's class from 0, with no gaps.
        """
        scales = np.ones((codes.max() + 1, len(codes)))
        return cls(*_solve_each(kernel, scales, codes, C), np.zeros(scales.shape, bool), None)

    def magnified(
        self, distances: FloatArray, kernel: FloatArray, codes: IntArray, C: float, tau: float
    ) -> "OneVsRest":
        """Train again, on the kernel magnified around these machines' support vectors."""
        centres = self.coefficients != 0
        scales = _magnification(distances, centres, tau)
        return OneVsRest(*_solve_each(kernel, scales, codes, C), centres, tau)

    def decide(self, distances: FloatArray, kernel: FloatArray) -> FloatArray:
        """Return (samples, classes) decision values from two arrays of shape (samples, points)."""
        values = kernel @ self.coefficients.T
        if self.tau is not None:
            values *= _magnification(distances, self.centres, self.tau).T
        return values + self.intercepts

    def restricted(self, points: IntArray) -> "OneVsRest":
        """Return the machines with only the given training points."""
        return replace(
            self, coefficients=self.coefficients[:, points], centres=self.centres[:, points]
        )

    def to_arrays(self) -> Arrays:
        return {
            "coefficients": self.coefficients,
            "intercepts": self.intercepts,
            "penalties": self.penalties,
            "centres": self.centres,
            "tau": np.array(self.tau or 0.0),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            arrays["coefficients"],
            arrays["intercepts"],
            arrays["penalties"],
            arrays["centres"],
            float(arrays["tau"]) or None,
        )


def squared_distances(rows: FloatArray, points: FloatArray) -> FloatArray:
    """Return the squared Euclidean distances, shape (rows, points)."""
    distances = -2 * rows @ points.T
    distances += (rows**2).sum(axis=1)[:, None]
    distances += (points**2).sum(axis=1)
    return np.maximum(distances, 0, out=distances)


def gaussian(distances: FloatArray, width: float) -> FloatArray:
    """Return the Gaussian kernel of this width, given squared distances."""
    exponents = distances / (-2 * width**2)
    return np.exp(exponents, out=exponents)


def _magnification(distances: FloatArray, centres: BoolArray, tau: float) -> FloatArray:
    """Return each machine's p(x), shape (classes, samples)."""
    used = centres.any(axis=0)
    return centres[:, used] @ gaussian(distances.compress(used, axis=1), tau).T


def _solve_each(
    kernel: FloatArray, scales: FloatArray, codes: IntArray, C: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each class's coefficients, intercept and C, on the kernel times its p(x) p(y)."""
    coefficients = np.zeros(scales.shape)
    intercepts, penalties = np.empty((2, len(scales)))
    scaled = np.empty_like(kernel)
    for code, p in enumerate(scales):
        np.multiply(kernel, p, out=scaled)
        scaled *= p[:, None]
        svc = _fit_binary(scaled, codes == code, C)
        coefficients[code, svc.support_] = svc.dual_coef_[0]
        intercepts[code], penalties[code] = svc.intercept_[0], svc.C
    return coefficients * scales, intercepts, penalties


def _fit_binary(kernel: FloatArray, positive: BoolArray, C: float) -> SVC:
    """Fit a binary SVM, lowering the penalty from C until it converges.

    Overlapping classes under a large penalty take millions of steps, and a half-finished solution
    can be no better than chance.
    """
    steps = max(_STEPS_PER_SAMPLE * len(positive), _MIN_STEPS)
    svc = SVC(kernel="precomputed", C=C, max_iter=steps, random_state=0)
    # Choosing τ fits over a hundred SVMs, so skip the scan of each kernel for NaN.
    with (
        catch_warnings(action="ignore", category=ConvergenceWarning),
        config_context(assume_finite=True),
    ):
        while svc.fit(kernel, positive).fit_status_:
            svc.C /= _PENALTY_RATIO
    return svc
