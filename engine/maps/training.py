"""Training shared by the SOM and the CPN, which gives each unit as a mixture of the samples."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from engine.maps.kernel import Lattice, Schedule, run_steps, trace_shares
from engine.types import FloatArray, IntArray

INPUT_DTYPES = (np.float64, np.float32, np.uint8)
"""Inputs of these types are read as they are, without a float64 copy."""

# The table of distances between this many inputs takes 128 MB.
_MAX_TABLE_INPUTS = 4000
# How many values are converted to float64 at a time.
_BLOCK_VALUES = 2**20


def make_generator(random_state: Any) -> np.random.Generator:
    """Return a fast generator from anything that scikit-learn takes as a `random_state`."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def make_schedule(draws: IntArray, radius: int) -> Schedule:
    """Return the schedule of rates and radii for the samples in `draws`.

    The rate falls from 0.5 to 0.02 at halfway, and then to 0. The radius falls to 1 at halfway.
    """
    elapsed = np.arange(len(draws)) / len(draws)
    rates = np.interp(elapsed, [0, 0.5, 1], [0.5, 0.02, 0])
    radii = np.interp(elapsed, [0, 0.5], [radius, 1]).astype(np.int64)
    return Schedule(draws, rates, radii)


def random_weights(X: FloatArray, n_units: int, rng: np.random.Generator) -> FloatArray:
    """Return (units, features) weights, drawn uniformly from each feature's range."""
    low = X.min(axis=0).astype(np.float64)
    weights = rng.random((n_units, X.shape[1]))
    weights *= X.max(axis=0) - low
    weights += low
    return weights


def train(X: FloatArray, start: FloatArray, lattice: Lattice, schedule: Schedule) -> FloatArray:
    """Train from the weights `start`; return each unit as shares of X, shape (units, samples).

    What is left of a unit's start is dropped, and a unit that never moved copies the nearest
    one that did, so no unit holds noise.
    """
    winners = find_winners(X, start, lattice, schedule)
    mixture = trace_shares(winners, len(X), lattice, schedule)
    totals = mixture.sum(axis=1)
    trained = np.flatnonzero(totals)
    mixture /= np.where(totals, totals, 1)[:, None]
    for unit in np.flatnonzero(totals == 0).tolist():
        mixture[unit] = mixture[trained[_steps_apart(lattice, unit, trained).argmin()]]
    return mixture


def find_winners(
    X: FloatArray, start: FloatArray, lattice: Lattice, schedule: Schedule
) -> IntArray:
    """Return each step's winner, from distance tables or feature vectors, whichever are smaller."""
    if len(X) <= min(X.shape[1], _MAX_TABLE_INPUTS):
        return run_steps(*_distance_tables(X, start), True, lattice, schedule)
    return run_steps(start.astype(np.float64), X, False, lattice, schedule)


def mix(mixture: FloatArray, X: FloatArray) -> FloatArray:
    """Compute `mixture @ X` in float64, reading only the rows of X that have a share."""
    used = np.flatnonzero(mixture.any(axis=0))
    first, *others = (used[block] for block in _blocks(len(used), X.shape[1]))
    weights = mixture[:, first] @ X[first]
    for rows in others:
        weights += mixture[:, rows] @ X[rows]
    return weights


def nearest_units(X: FloatArray, weights: FloatArray) -> IntArray:
    """Return the index of the row of `weights` nearest to each row of X, in bounded memory."""
    # Measuring from among the units keeps the precision when the data lie far from the origin.
    origin = weights[0].astype(np.float64)
    offsets = weights - origin
    thresholds = _squared_norms(offsets) / 2 + offsets @ origin
    nearest = np.empty(len(X), np.int64)
    for block in _blocks(len(X), max(weights.shape)):
        nearest[block] = (thresholds - X[block] @ offsets.T).argmin(axis=1)
    return nearest


def _distance_tables(X: FloatArray, start: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return squared distances to the N inputs from the units, (units, N), and inputs, (N, N)."""
    from_units = np.zeros((len(start), len(X)))
    from_inputs = np.zeros((len(X), len(X)))
    unit_norms = np.zeros(len(start))
    for block in _blocks(X.shape[1], max(len(X), len(start))):
        origin = X[0, block].astype(np.float64)
        inputs, units = X[:, block] - origin, start[:, block] - origin
        from_units += units @ inputs.T
        from_inputs += inputs @ inputs.T
        unit_norms += _squared_norms(units)
    input_norms = from_inputs.diagonal().copy()
    for table, norms in (from_units, unit_norms), (from_inputs, input_norms):
        table *= -2
        table += norms[:, None]
        table += input_norms
    return from_units, from_inputs


def _steps_apart(lattice: Lattice, unit: int, others: IntArray) -> IntArray:
    shape = np.array([[lattice.rows], [lattice.columns]])
    places = np.array(np.divmod(np.append(others, unit), lattice.columns))
    gaps = np.abs(places[:, :-1] - places[:, -1:])
    return (np.minimum(gaps, shape - gaps) if lattice.wraps else gaps).sum(axis=0)


def _blocks(length: int, width: int) -> list[slice]:
    size = max(_BLOCK_VALUES // width, 1)
    return [slice(first, first + size) for first in range(0, length, size)]


def _squared_norms(rows: FloatArray) -> FloatArray:
    return np.einsum("ij,ij->i", rows, rows)
