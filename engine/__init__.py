"""Arrays in, arrays out: everything that FEMap Lab computes.

The estimators load on first use, because numba and scikit-learn take seconds to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine.ellipses import EllipsePSO
    from engine.maps.cpn import CPN
    from engine.maps.som import SOM
    from engine.svm import ConformalSVC
    from engine.swarm import GuidedPSO

__all__ = ["CPN", "SOM", "ConformalSVC", "EllipsePSO", "GuidedPSO"]

_MODULES = {
    "CPN": "engine.maps.cpn",
    "SOM": "engine.maps.som",
    "ConformalSVC": "engine.svm",
    "EllipsePSO": "engine.ellipses",
    "GuidedPSO": "engine.swarm",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
