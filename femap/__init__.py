"""Learn one person's facial expressions from video, and read new video with them.

    model = femap.calibrate({"neutral": "rest.mp4", "happiness": "smile.mp4"})
    frames = model.analyze("visit2.mp4")
    femap.episodes(frames)
    femap.measure("anyone.mp4")  # needs no model

Bad input raises `InputError`, and notes about a file arrive as a `RecordingWarning`. Each name
loads on first use, because pandas, numba and scikit-learn take seconds to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from engine.errors import InputError

if TYPE_CHECKING:
    from femap.measuring import measure
    from femap.model import Model, load
    from femap.notes import RecordingWarning
    from femap.plotting.timeline import plot_timeline
    from femap.summaries import episodes
    from femap.training import calibrate

__all__ = [
    "InputError",
    "Model",
    "RecordingWarning",
    "calibrate",
    "episodes",
    "load",
    "measure",
    "plot_timeline",
]

_MODULES = {
    "Model": "model",
    "RecordingWarning": "notes",
    "calibrate": "training",
    "episodes": "summaries",
    "load": "model",
    "measure": "measuring",
    "plot_timeline": "plotting.timeline",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"femap.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
