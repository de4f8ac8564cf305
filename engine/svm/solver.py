"""One binary SVM by sequential minimal optimisation.

Choosing tau trains over a hundred machines on the same few Gaussian kernel matrices, each scaled
in its own way. This solver reads the shared matrix and scales it as it goes.
"""

import numpy as np
from numba import njit

from engine.types import BoolArray, FloatArray

_TOLERANCE = 1e-3
_LEAST_CURVATURE = 1e-12


@njit(cache=True, nogil=True, error_model="numpy")
def solve(
    kernel: FloatArray, scales: FloatArray, positive: BoolArray, C: float, max_steps: int
) -> tuple[FloatArray, float]:
    """Signed dual coefficients, (samples,), and the intercept, for `scales * kernel * scales`.

    `kernel` has a unit diagonal, and both classes must be present. Pairs are chosen by their
    second-order gain (Fan, Chen and Lin 2005). After `max_steps` the solution so far is returned.
    """
    n = len(positive)
    coefficients = np.zeros(n)
    lowest, highest = np.where(positive, 0.0, -C), np.where(positive, C, 0.0)
    residuals = np.where(positive, 1.0, -1.0)
    gains = np.empty(n)
    for _ in range(max_steps):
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
            break
        down = _argmax(gains)

        best = (top - residuals[down]) / _curvature(up_scale, scales[down], kernel[up, down])
        move = min(best, highest[up] - coefficients[up], coefficients[down] - lowest[down])
        coefficients[up] = min(coefficients[up] + move, highest[up])
        coefficients[down] = max(coefficients[down] - move, lowest[down])
        rise, fall = move * up_scale, move * scales[down]
        for k in range(n):
            residuals[k] -= scales[k] * (rise * kernel[up, k] - fall * kernel[down, k])

    can_rise, can_fall = coefficients < highest, coefficients > lowest
    if (can_rise & can_fall).any():
        return coefficients, residuals[can_rise & can_fall].mean()
    return coefficients, (residuals[can_rise].max() + residuals[can_fall].min()) / 2


@njit(cache=True, nogil=True)
def _curvature(scale: float, other_scale: float, similarity: float) -> float:
    """The squared distance between two samples in the scaled kernel's space."""
    return max(scale**2 + other_scale**2 - 2 * scale * other_scale * similarity, _LEAST_CURVATURE)


@njit(cache=True, nogil=True)
def _argmax(values: FloatArray) -> int:
    """Twice as fast as numba's own, which looks for NaN."""
    best, largest = 0, values[0]
    for index in range(1, len(values)):
        if values[index] > largest:
            best, largest = index, values[index]
    return best
