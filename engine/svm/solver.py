"""One binary SVM by sequential minimal optimisation.

Choosing tau trains over a hundred machines on the same few Gaussian kernel matrices, each scaled
in its own way. This solver reads the shared matrix and scales it as it goes.
"""

import numpy as np
from numba import njit

from engine.types import BoolArray, FloatArray

_TOLERANCE = 1e-3
_MIN_CURVATURE = 1e-12
_STAGE_RATIO = 30


def solve(
    kernel: FloatArray, scales: FloatArray, positive: BoolArray, C: float, max_steps: int
) -> tuple[FloatArray, float, float]:
    """Train on `scales * kernel * scales`, where `kernel` has a unit diagonal.

    Returns the signed dual coefficients, shape (samples,), the intercept and the penalty reached.
    Overlapping classes under a large penalty take millions of steps, and a half-finished solution
    can be no better than chance. So the penalty rises to C in stages, each starting from the one
    before, and when `max_steps` run out the last finished stage is returned.
    """
    coefficients = np.zeros(len(positive))
    residuals = np.where(positive, 1.0, -1.0)
    penalty = min(C, _STAGE_RATIO / float(np.mean(scales**2)))
    finished = None
    while True:
        lowest, highest = np.where(positive, 0.0, -penalty), np.where(positive, penalty, 0.0)
        max_steps -= _optimise(kernel, scales, lowest, highest, coefficients, residuals, max_steps)
        intercept = _intercept(residuals, coefficients < highest, coefficients > lowest)
        if max_steps == 0:
            return finished or (coefficients, intercept, penalty)
        # A solution that touches no bound is also the solution for every larger penalty.
        if penalty == C or np.abs(coefficients).max() < penalty:
            return coefficients, intercept, C
        finished = coefficients.copy(), intercept, penalty
        penalty = min(C, penalty * _STAGE_RATIO)


def _intercept(residuals: FloatArray, can_rise: BoolArray, can_fall: BoolArray) -> float:
    on_margin = can_rise & can_fall
    if on_margin.any():
        return float(residuals[on_margin].mean())
    return float(residuals[can_rise].max() + residuals[can_fall].min()) / 2


@njit(cache=True, nogil=True, error_model="numpy")
def _optimise(
    kernel: FloatArray,
    scales: FloatArray,
    lowest: FloatArray,
    highest: FloatArray,
    coefficients: FloatArray,
    residuals: FloatArray,
    max_steps: int,
) -> int:
    """Improve `coefficients` and their `residuals` in place; return the number of steps taken.

    Each step moves the pair with the largest second-order gain (Fan, Chen and Lin 2005).
    """
    n = len(coefficients)
    gains = np.empty(n)
    for step in range(max_steps):
        for k in range(n):
            gains[k] = residuals[k] if coefficients[k] < highest[k] else -np.inf
        up = _argmax(gains)
        top, up_scale = residuals[up], scales[up]
        violations = 0
        for k in range(n):
            gap = top - residuals[k] if coefficients[k] > lowest[k] else 0.0
            violations += gap > _TOLERANCE
            gains[k] = gap * abs(gap) / _curvature(up_scale, scales[k], kernel[up, k])
        if violations == 0:
            return step
        down = _argmax(gains)

        best = (top - residuals[down]) / _curvature(up_scale, scales[down], kernel[up, down])
        move = min(best, highest[up] - coefficients[up], coefficients[down] - lowest[down])
        coefficients[up] = min(coefficients[up] + move, highest[up])
        coefficients[down] = max(coefficients[down] - move, lowest[down])
        rise, fall = move * up_scale, move * scales[down]
        for k in range(n):
            residuals[k] -= scales[k] * (rise * kernel[up, k] - fall * kernel[down, k])
    return max_steps


@njit(cache=True, nogil=True)
def _curvature(scale: float, other_scale: float, similarity: float) -> float:
    """The squared distance between two samples in the scaled kernel's space."""
    return max(scale**2 + other_scale**2 - 2 * scale * other_scale * similarity, _MIN_CURVATURE)


@njit(cache=True, nogil=True)
def _argmax(values: FloatArray) -> int:
    """`np.argmax` on the floats' bits: loops over integers are vectorised, over floats not."""
    bits = values.view(np.int64)
    largest, best = _ordered(bits[0]), len(bits)
    for index in range(len(bits)):
        largest = max(largest, _ordered(bits[index]))
    for index in range(len(bits)):
        best = min(best, index if _ordered(bits[index]) == largest else len(bits))
    return best


@njit(cache=True, nogil=True)
def _ordered(bits: int) -> int:
    """An integer that sorts as the float64 with these bits does."""
    return bits ^ 0x7FFF_FFFF_FFFF_FFFF if bits < 0 else bits
