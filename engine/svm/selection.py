"""Scoring the candidates for tau by grouped cross-validation."""

import numpy as np

from engine.svm.one_vs_rest import OneVsRest
from engine.types import FloatArray, IntArray

TAUS = (None, 2.0, 1.0, 0.5, 0.18)
"""The candidates for τ, from the plain kernel (None) to the paper's value."""

TOLERANCE = 0.02
"""The gain in balanced accuracy below which the milder τ is kept, since it may be chance."""

_FOLDS = 3
_NEVER_HELD_OUT = -1


def choose_tau(scores: dict[float | None, float]) -> float | None:
    """Return the mildest τ that scores about as well as the best, or None with no scores."""
    enough = max(scores.values(), default=0) - TOLERANCE
    return next((tau for tau, score in scores.items() if score >= enough), None)


def score_taus(
    distances: FloatArray, kernel: FloatArray, codes: IntArray, folds: IntArray, C: float
) -> dict[float | None, float]:
    """Return each τ's balanced accuracy on held-out rows, or {} if no row can be held out."""
    scored = folds != _NEVER_HELD_OUT
    if not scored.any():
        return {}
    right = {tau: np.zeros(len(codes), bool) for tau in TAUS}
    for fold in np.unique(folds[scored]):
        held, kept = folds == fold, folds != fold
        within, across = np.ix_(kept, kept), np.ix_(held, kept)
        training = distances[within], kernel[within], codes[kept]
        testing = distances[across], kernel[across]
        plain = OneVsRest.train_plain(*training[1:], C)
        for tau in TAUS:
            machines = plain if tau is None else plain.magnified(*training, C, tau)
            right[tau][held] = machines.decide(*testing).argmax(axis=1) == codes[held]
    classes = [codes == code for code in np.unique(codes[scored])]
    return {
        tau: float(np.mean([hits[rows].mean() for rows in classes])) for tau, hits in right.items()
    }


def assign_folds(codes: IntArray, groups: IntArray, rng: np.random.RandomState) -> IntArray:
    """Return each row's fold, such that every class remains when any one fold is held out.

    Groups stay whole, with one exception: a class that lies in a single group is cut into
    consecutive runs. A class that still cannot be spread over two folds is never held out.
    """
    groups = groups.copy()
    classes = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    for rows in classes:
        if np.ptp(groups[rows]) == 0:
            groups[rows] = groups.max() + 1 + np.arange(len(rows)) * _FOLDS // len(rows)

    fold_of_group = np.full(groups.max() + 1, _NEVER_HELD_OUT)
    # The classes with the fewest groups have the least choice, so they go first.
    for rows in sorted(classes, key=lambda rows: len(np.unique(groups[rows]))):
        own, sizes = np.unique(groups[rows], return_counts=True)
        placed = fold_of_group[own] != _NEVER_HELD_OUT
        loads = np.bincount(fold_of_group[own[placed]], sizes[placed], minlength=_FOLDS)
        for index in rng.permutation(np.flatnonzero(~placed)):
            fold_of_group[own[index]] = fold = loads.argmin()
            loads[fold] += sizes[index]

    folds = fold_of_group[groups]
    for rows in classes:
        if np.ptp(folds[rows]) == 0:
            folds[rows] = _NEVER_HELD_OUT
    return folds
