"""Guided particle swarms, which classify an expression from a few tracked points."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data

from engine.compiling import compiled
from engine.types import Arrays, FloatArray

FIRST_STEPS = 10
"""Steps that new swarms take on their first frame, to get from their random start to the face."""
_DRAWS = 61
"""Steps after which the random factors repeat. Drawing them once makes predictions repeatable."""
_OPTIONS = ("n_particles", "inertia", "c1", "c2")
_LEARNT = ("classes_", "targets_", "start_", "draws_")


@dataclass
class Flight:
    """The swarms' positions, velocities and personal bests, (3, swarms, particles, features)."""

    particles: FloatArray
    steps: int = 0


class GuidedPSO(ClassifierMixin, BaseEstimator):
    """One swarm per class, each guided by the sample (Ghandi, Nagarajan and Desa 2009).

    A particle is a guess at the points' coordinates, and is fitter the nearer it lies to its
    class's target. The sample q is every swarm's global best, so a particle at x with personal best
    b moves by v = ωv + c₁r₁(b - x) + c₂r₂(q - x). The swarm that is on average nearest its own
    target gives the predicted class.

    Each sample gets new swarms. For frames in order of time, pass `flight=swarms.launch()`: as
    published, the same swarms then take one step a frame and keep their personal bests.

    Parameters
    ----------
    n_particles : in each swarm.
    inertia : ω.
    c1, c2 : the pull of the personal best and of the sample.
    random_state : seeds the start and the factors r₁ and r₂, which all swarms share.

    Attributes
    ----------
    targets_ : (classes, features), each class's mean.
    classes_ : (classes,), sorted.
    """

    def __init__(
        self,
        n_particles: int = 10,
        inertia: float = 0.6,
        c1: float = 1.5,
        c2: float = 1.5,
        random_state: Any = None,
    ) -> None:
        self.n_particles = n_particles
        self.inertia = inertia
        self.c1 = c1
        self.c2 = c2
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Take the targets, and the windows that particles start in, from (samples, features)."""
        check_scalar(self.n_particles, "n_particles", Integral, min_val=1)
        check_scalar(self.inertia, "inertia", Real, min_val=0, max_val=1, include_boundaries="left")
        check_scalar(self.c1, "c1", Real, min_val=0)
        check_scalar(self.c2, "c2", Real, min_val=0)
        inputs, targets = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(targets)
        rng = check_random_state(self.random_state)

        self.classes_, codes = np.unique(targets, return_inverse=True)
        self.targets_ = np.array([inputs[codes == code].mean(axis=0) for code in np.unique(codes)])
        shape = (self.n_particles, inputs.shape[1])
        self.start_ = rng.uniform(inputs.min(axis=0), inputs.max(axis=0), shape)
        self.draws_ = rng.random_sample((_DRAWS, 2, *shape)).astype(np.float32)
        return self

    def launch(self) -> Flight:
        """Return new swarms, at rest at their start."""
        check_is_fitted(self)
        particles = np.zeros((3, len(self.classes_), *self.start_.shape), np.float32)
        particles[[0, 2]] = self.start_
        return Flight(particles)

    def distances(self, X: ArrayLike, flight: Flight | None = None) -> FloatArray:
        """Return each swarm's mean distance to its target, (samples, classes).

        A `flight` is continued, and updated in place to its state after the last row.
        """
        check_is_fitted(self)
        guides = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        start = self.launch().particles
        targets = self.targets_.astype(np.float32)
        pulls = np.array([self.inertia, self.c1, self.c2], np.float32)
        distances = np.empty((len(guides), len(targets)))
        for row, guide in enumerate(guides):
            flown = flight or Flight(start.copy())
            steps = range(flown.steps, max(flown.steps + 1, FIRST_STEPS))
            draws = self.draws_.take(steps, axis=0, mode="wrap")
            _fly(flown.particles, targets, guide.copy(), pulls, draws, distances[row])
            # Wrap the count with the draws, but keep it above FIRST_STEPS, which marks new swarms.
            flown.steps = steps.stop % _DRAWS + _DRAWS
        return distances

    def predict(self, X: ArrayLike, flight: Flight | None = None) -> NDArray[Any]:
        """Return the class whose swarm is nearest its target."""
        nearest = self.distances(X, flight).argmin(axis=1)
        return self.classes_[nearest]

    def to_arrays(self) -> Arrays:
        check_is_fitted(self)
        return {name: np.asarray(getattr(self, name)) for name in _OPTIONS + _LEARNT}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        swarms = cls(**{name: arrays[name].item() for name in _OPTIONS})
        for name in _LEARNT:
            setattr(swarms, name, arrays[name])
        swarms.n_features_in_ = swarms.targets_.shape[1]
        return swarms


@compiled()
def _fly(
    particles: FloatArray,
    targets: FloatArray,
    guide: FloatArray,
    pulls: FloatArray,
    draws: FloatArray,
    distances: FloatArray,
) -> None:
    """Take one step for each of `draws`, then write each swarm's mean distance to its target."""
    inertia, c1, c2 = pulls
    _, swarms, size, length = particles.shape
    distances[:] = 0
    for s in range(swarms):
        for p in range(size):
            x, v, best = particles[0, s, p], particles[1, s, p], particles[2, s, p]
            record = _distance(best, targets[s])
            for r in draws:
                distance = _distance(x, targets[s])
                if distance < record:
                    record = distance
                    for k in range(length):
                        best[k] = x[k]
                for k in range(length):
                    pull = c1 * r[0, p, k] * (best[k] - x[k]) + c2 * r[1, p, k] * (guide[k] - x[k])
                    v[k] = inertia * v[k] + pull
                    x[k] += v[k]
            distances[s] += _distance(x, targets[s]) / size


@compiled()
def _distance(one: FloatArray, other: FloatArray) -> float:
    total = 0.0
    for k in range(len(one)):
        total += (one[k] - other[k]) ** 2
    return float(np.sqrt(total))
