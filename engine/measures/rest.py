"""A person's face at rest, from which their action units and amplitude are measured."""

from collections.abc import Sequence

import numpy as np

from engine.face.faces import Faces
from engine.features.sampling import spread
from engine.measures import geometry
from engine.measures.action_units import SIDED, UNITS, ReadOut, default_read_out
from engine.measures.measurements import Measurements
from engine.types import FloatArray, IntArray

Rest = FloatArray
"""A person's `units`, `asymmetry` and `shape` at rest, flattened, with their own sides."""
REST_SIZE = len(UNITS) + len(SIDED) + 4 * len(geometry.KEY_POINTS)

_SAMPLE = 600
_STILL = 0.15  # the share of a recording's faces that must be alike, for them to count as its rest
_OFTEN_HELD = ("au06", "au12", "au25", "au26", "au43")
_HELD = np.array([0.3 if unit in _OFTEN_HELD else 0.02 for unit in UNITS])
"""The chance that each unit is held throughout. A smile may be; high brows are usually anatomy."""
_STRONG = 0.6  # the score of a unit that acts is taken to be anywhere from 0 to this


def rest_of(parts: Sequence[Measurements | Faces], mirrored: Sequence[bool] = ()) -> Rest | None:
    """Return the median usable face of one person's neutral recordings, or None if there is none.

    `mirrored` says for each whether its camera mirrors. By default none does. Faces with covered
    eyes count only if there are no others.
    """
    has_eyes = any(isinstance(x, Measurements) and (x.usable & x.eyes_seen).any() for x in parts)
    rows = [np.empty((0, REST_SIZE), np.float32)]
    for part, is_mirrored in zip(parts, mirrored or [False] * len(parts), strict=True):
        if not len(usable := part.take(part.usable)):
            continue
        if isinstance(usable, Measurements):
            usable = usable.take(usable.eyes_seen) if has_eyes else usable
            own = _joined(usable.units, usable.asymmetry, usable.shape)
        else:
            units, asymmetry, _ = default_read_out().read(usable)
            frontal = geometry.frontal_points(usable.points)
            own = _joined(units, asymmetry, geometry.by_side(frontal, geometry.KEY_POINTS))
        rows.append(flipped(own) if is_mirrored else own)
    return np.median(np.vstack(rows), axis=0) if rows[1:] else None


def estimate_rest(found: Measurements, read_out: ReadOut | None = None) -> Rest:
    """Estimate a person's rest from any recording of them, even a still.

    It is the face that they return to most. A unit that is higher there than resting faces have it,
    such as a smile that is held throughout, is taken out of it, and so stays an expression.
    """
    read_out = read_out or default_read_out()
    # Use the strictest of these masks that leaves any face.
    for seen in (
        found.usable & found.eyes_seen,
        found.usable,
        found.mouth_seen,
        np.ones(len(found), bool),
    ):
        if seen.any():
            break
    else:
        return np.zeros(REST_SIZE, np.float32)
    sample = spread(np.flatnonzero(seen), _SAMPLE)
    calm = found.take(sample[_calmest(found.units[sample].astype(float), read_out)])
    units, asymmetry, shape = split_rest(
        np.median(_joined(calm.units, calm.asymmetry, calm.shape), axis=0)
    )
    held = (1 - _at_rest(units, read_out)) * units
    moved = np.tensordot(read_out.strengths(held), read_out.movements, 1)
    return _joined(units - held, asymmetry, shape - moved)


def _calmest(scores: FloatArray, read_out: ReadOut) -> IntArray:
    """Return the indices of the densest group of scores that could be a face at rest."""
    scaled = scores / np.sqrt(read_out.within_person.diagonal())
    # Not SciPy's `cdist`, which would add 20 MB and a fifth of a second to every process.
    squares = np.square(scaled).sum(axis=1)
    distances = np.sqrt(np.maximum(squares + squares[:, None] - 2 * scaled @ scaled.T, 0))
    alike = int(_STILL * len(scores)) + 1
    density = 1 / (np.sort(distances, axis=1)[:, :alike].mean(axis=1) + 0.1)
    likeliest = np.argmax(density * (_at_rest(scores, read_out).prod(axis=1) + 1e-3))
    return np.argsort(distances[likeliest])[:alike]


def _at_rest(scores: FloatArray, read_out: ReadOut) -> FloatArray:
    """Return the probability that each score, (..., `UNITS`), is due to rest and not to action."""
    variance = read_out.between_people.diagonal()
    resting = np.exp(-np.square(scores.clip(0)) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
    acting = _HELD / _STRONG * (scores > 0)
    return (1 - _HELD) * resting / ((1 - _HELD) * resting + acting)


def flipped(rest: Rest) -> Rest:
    """Swap left and right in one rest, or in rows of them."""
    units, asymmetry, shape = split_rest(rest)
    return _joined(units, -asymmetry, shape[..., ::-1, :, :])


def split_rest(rest: Rest) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Split a rest into its units, asymmetry and shape."""
    units, asymmetry, shape = np.split(rest, [len(UNITS), len(UNITS) + len(SIDED)], axis=-1)
    return units, asymmetry, shape.reshape(*rest.shape[:-1], 2, len(geometry.KEY_POINTS), 2)


def _joined(units: FloatArray, asymmetry: FloatArray, shape: FloatArray) -> Rest:
    flat = shape.reshape(*units.shape[:-1], 4 * len(geometry.KEY_POINTS))
    return np.concatenate([units, asymmetry, flat], axis=-1, dtype=np.float32)
