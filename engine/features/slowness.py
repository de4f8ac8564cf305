"""Tell expressions from speech and posture, in recordings that name no expression.

Speech is fast, and expressions are slow. A posture belongs to its moment, and an expression comes
back. All rows here are whitened, and ascend in time.
"""

import numpy as np
from scipy.linalg import eigh, orth
from sklearn.metrics.pairwise import euclidean_distances

from engine.calibration import Calibration
from engine.features.pca import principal_axes, scatter
from engine.features.sampling import spread
from engine.types import FloatArray, IntArray

FAST = 3
"""Ticks within which a change is taken for speech."""
SLOW = 15
"""Ticks on either side over which a frame is averaged."""
BANDWIDTH = 1.5
"""The averaging's width, in median fast changes. A larger difference is another expression."""
ANOTHER_TIME = 30
"""The ticks after which a similar face counts as a return, and not as the same moment."""
RETURN_WEIGHT = 30.0
"""The weight of differences between returns, since the closest differ far less than usual."""
MAX_NOISE = 30.0
"""The most noise along an axis, in the prior's variances.

Without a limit, an expression that is shown only once would vanish.
"""
OWN_AXES = 8
"""The number of axes for a person's movements that resemble no other person's expression."""
SAMPLE, NEIGHBOURS, ROUNDS = 2000, 10, 5


def timeline(calibration: Calibration, frames: IntArray) -> IntArray:
    """Return the frames' ticks on one clock, on which different segments are far apart."""
    length = int(calibration.ticks.max()) + 2 * ANOTHER_TIME
    return calibration.ticks[frames] + length * calibration.segment_of[frames]


def slow_part(rows: FloatArray, times: IntArray) -> FloatArray:
    """Average each row with the similar rows around it in time."""
    changes = np.square(_fast_changes(rows, times)).sum(axis=1)
    width = 2 * BANDWIDTH**2 * (np.median(changes) + 1e-9 if len(changes) else 1)
    total, weight = rows.copy(), np.ones((len(rows), 1), rows.dtype)
    for lag in range(1, min(SLOW + 1, len(rows))):
        before, after = rows[:-lag], rows[lag:]
        change = np.square(after - before).sum(axis=1, keepdims=True)
        near = (times[lag:] - times[:-lag] <= SLOW)[:, None]
        similarity = near * np.exp(-change / width)
        total[lag:] += similarity * before
        total[:-lag] += similarity * after
        weight[lag:] += similarity
        weight[:-lag] += similarity
    return total / weight


def slow_axes(rows: FloatArray, times: IntArray, expressions: FloatArray, count: int) -> FloatArray:
    """Return (features, count) axes along which the rows change slowly, and come back.

    The axes are sought mainly among other people's `expressions`, shape (directions, features).
    """
    some = spread(np.arange(len(rows)), SAMPLE)
    basis = orth(np.hstack([expressions.T, principal_axes(rows[some], OWN_AXES)]))
    rows = rows @ basis.astype(np.float32)
    changes = _fast_changes(rows, times)
    noise = np.eye(basis.shape[1]) + scatter(changes) / 2
    slow, white = slow_part(rows, times)[some], _whitening(noise)
    apart = np.abs(times[some, None] - times[some]) > ANOTHER_TIME
    may_return = apart.sum(axis=1) >= NEIGHBOURS
    # Among stills, one picture may be all that there is of an expression.
    for _ in range(ROUNDS if len(changes) else 0):
        distances = np.where(apart, euclidean_distances(slow @ white), np.inf)[may_return]
        likest = distances.argsort(axis=1)[:, :NEIGHBOURS]
        returns = slow[may_return] - slow[likest].mean(axis=1)
        white = _whitening(noise + RETURN_WEIGHT * scatter(returns) / 2)
    return basis @ white @ principal_axes(slow @ white, count)


def _fast_changes(rows: FloatArray, times: IntArray) -> FloatArray:
    return (rows[FAST:] - rows[:-FAST])[times[FAST:] - times[:-FAST] == FAST]


def _whitening(covariance: FloatArray) -> FloatArray:
    variances, directions = eigh(covariance)
    return directions / np.sqrt(variances.clip(max=MAX_NOISE))
