"""Naming an expression by the action units that usually make it."""

from collections.abc import Sequence

import numpy as np

from engine.labels import NEUTRAL
from engine.measures.action_units import UNITS
from engine.types import FloatArray

PROTOTYPES = {
    "happiness": {"au12": 1.0},
    "sadness": {"au01": 1.0, "au04": 0.5, "au15": 1.0},
    "surprise": {"au01": 1.0, "au02": 1.0, "au05": 0.7, "au26": 0.7},
    "fear": {"au01": 1.0, "au02": 0.4, "au04": 0.5, "au05": 0.8, "au20": 1.0, "au26": 0.3},
    "anger": {"au04": 1.0, "au05": 0.3},
    "disgust": {"au09": 1.0, "au10": 1.0, "au04": 0.4, "au15": 0.2},
}
"""The usual units of each basic expression, weighted by how much they mark it."""

_VECTORS = np.array([[units.get(name, 0) for name in UNITS] for units in PROTOTYPES.values()])
_VECTORS /= np.linalg.norm(_VECTORS, axis=1, keepdims=True)
_AT_REST, _ACTIVE = 0.12, 0.25  # of the strongest unit
_MIN_COSINE, _MARGIN = 0.75, 0.08


def name_expression(units: FloatArray) -> tuple[str, str] | None:
    """A basic label and the reason, for (`UNITS`,) measured from rest. None if unsure."""
    if np.abs(units).max() < _AT_REST:
        return NEUTRAL, "face at rest"
    active = np.maximum(units, 0)  # a unit reads below zero when its opposite acts
    if active.max() < _ACTIVE:
        return None
    cosines = _VECTORS @ active / np.linalg.norm(active)
    second, best = np.argsort(cosines)[-2:]
    if cosines[best] < max(_MIN_COSINE, cosines[second] + _MARGIN):
        return None
    evidence = _VECTORS[best] * active
    shown = [i for i in np.argsort(-evidence)[:3] if evidence[i] > 0.3 * evidence.max()]
    return list(PROTOTYPES)[best], ", ".join(list(UNITS.values())[i] for i in shown)


def name_categories(
    categories: Sequence[FloatArray], rest: FloatArray | None
) -> list[tuple[str, str] | None]:
    """For one person's categories, each the (n, `UNITS`) of its frames."""
    typical = [np.median(units, axis=0) if len(units) else None for units in categories]
    if rest is None:
        rest = min((t for t in typical if t is not None), key=np.linalg.norm, default=np.zeros(1))
    return [None if units is None else name_expression(units - rest) for units in typical]
