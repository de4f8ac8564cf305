"""Naming an expression by the action units that usually make it."""

from collections.abc import Mapping, Sequence

import numpy as np

from engine.labels import NEUTRAL
from engine.measures.action_units import UNITS
from engine.types import FloatArray

PROTOTYPES = (
    ("happiness", {"au12": 1.0}),
    ("happiness", {"au12": 1.0, "au10": 0.9, "au09": 0.3}),  # with the teeth bared
    ("sadness", {"au01": 1.0, "au04": 0.4, "au15": 1.0}),
    ("surprise", {"au01": 1.0, "au02": 1.0, "au05": 0.6, "au26": 0.5}),
    ("fear", {"au01": 1.0, "au02": 0.3, "au04": 0.5, "au05": 0.6, "au20": 1.0, "au26": 0.2}),
    ("anger", {"au04": 1.0, "au05": 0.3}),
    ("disgust", {"au09": 1.0, "au04": 0.3, "au15": 0.2}),
    ("disgust", {"au09": 1.0, "au10": 1.0, "au04": 0.4}),
)
"""The usual units of each basic expression, weighted by how much they mark it."""

_AT_REST, _ACTIVE = 0.1, 0.25  # of the strongest unit
_MIN_COSINE, _MARGIN = 0.8, 0.08
_NO_REST = 0.7  # few faces at rest are this far from the average in any unit
_CLEARER = 0.5  # units fall from rest by at most this share of what they fall from a rival


def _vector(units: Mapping[str, float], others: float = 0) -> FloatArray:
    return np.array([units.get(name, others) for name in UNITS])


_VECTORS = np.array([_vector(units) / np.linalg.norm(_vector(units)) for _, units in PROTOTYPES])
_FALL_WEIGHTS = _vector({"au12": 2, "au04": 0.5, "au15": 0.5, "au20": 0.5}, others=1)
"""Units that a smile lowers count less."""


def name_expression(units: FloatArray) -> tuple[str, str] | None:
    """A basic label and the reason, for (`UNITS`,) measured from rest. None if unsure."""
    if np.abs(units).max() < _AT_REST:
        return NEUTRAL, "face at rest"
    active = np.maximum(units, 0)  # a unit reads below zero when its opposite acts
    if active.max() < _ACTIVE:
        return None
    cosines = _VECTORS @ active / np.linalg.norm(active)
    label, _ = PROTOTYPES[best := int(cosines.argmax())]
    rival = cosines[[other != label for other, _ in PROTOTYPES]].max()
    if cosines[best] < max(_MIN_COSINE, rival + _MARGIN):
        return None
    evidence = _VECTORS[best] * active
    shown = [i for i in np.argsort(-evidence)[:3] if evidence[i] > 0.3 * evidence.max()]
    return label, ", ".join(list(UNITS.values())[i] for i in shown)


def name_categories(
    categories: Sequence[FloatArray], rest: FloatArray | None
) -> list[tuple[str, str] | None]:
    """For one person's categories, each the (n, `UNITS`) of its frames."""
    typical = [np.median(units, axis=0) if len(units) else None for units in categories]
    if rest is None:
        rest = _find_rest(np.array([units for units in typical if units is not None]))
    return [None if t is None or rest is None else name_expression(t - rest) for t in typical]


def _find_rest(categories: FloatArray) -> FloatArray | None:
    """The category from which the others rise, if one clearly is, and shows no expression itself.

    The one nearest the average face would not do, since faces differ at rest.
    """
    if not len(categories):
        return None
    changes = categories - categories[:, None]
    falls = np.square(np.minimum(changes, 0) * _FALL_WEIGHTS).sum(axis=2)  # from, to
    totals = falls.sum(axis=1)
    rest = categories[best := totals.argmin()]
    rivals = np.abs(changes[best]).max(axis=1) >= _ACTIVE
    beaten = (totals[best] < _CLEARER * totals) | (falls[best] < _CLEARER * falls[:, best])
    is_clear = rivals.any() and beaten[rivals].all()
    smiles = rest[list(UNITS).index("au12")] > _ACTIVE
    return rest if is_clear and not smiles and rest.max() < _NO_REST else None
