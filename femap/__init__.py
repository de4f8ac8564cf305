"""Learn one person's facial expressions from video, and read new video with them.

    model = femap.calibrate({"neutral": "rest.mp4", "happiness": "smile.mp4"})
    model = femap.discover("interview.mp4").train({"C1": "neutral", "C4": "smile"})  # not posed
    frames = model.analyze("visit2.mp4")
    femap.episodes(frames)
    femap.contrasts(femap.trials(frames, "events.tsv"))
    femap.measure("anyone.mp4")  # needs no model

Bad input raises `InputError`, and notes about a file arrive as a `RecordingWarning`. Each name
loads on first use, because pandas, numba and scikit-learn take seconds to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from engine.errors import InputError

if TYPE_CHECKING:
    from femap.discovery import Discovery, calibrate, discover
    from femap.evaluation import evaluate
    from femap.events import read_events
    from femap.experiment.apex import apex_sizes
    from femap.experiment.contrasts import contrasts
    from femap.experiment.effects import effects
    from femap.experiment.from_frames import time_contrasts, time_courses, trials
    from femap.loading import load
    from femap.measuring import measure
    from femap.model import Model
    from femap.notes import RecordingWarning
    from femap.plotting.timeline import plot_timeline
    from femap.plotting.trials import plot_contrasts, plot_trials
    from femap.summaries import episodes

__all__ = [
    "Discovery",
    "InputError",
    "Model",
    "RecordingWarning",
    "apex_sizes",
    "calibrate",
    "contrasts",
    "discover",
    "effects",
    "episodes",
    "evaluate",
    "load",
    "measure",
    "plot_contrasts",
    "plot_timeline",
    "plot_trials",
    "read_events",
    "time_contrasts",
    "time_courses",
    "trials",
]

_MODULES = {
    "Stream": "stream",
    "sides": "laterality",
    "plot_sides": "plotting.sides",
    "summarize": "recording_summary",
    "synchrony": "conversations.synchrony",
    "plot_synchrony": "plotting.synchrony",
    "turns": "conversations.turns",
    "Discovery": "discovery",
    "Model": "model",
    "RecordingWarning": "notes",
    "apex_sizes": "experiment.apex",
    "calibrate": "discovery",
    "contrasts": "experiment.contrasts",
    "discover": "discovery",
    "effects": "experiment.effects",
    "episodes": "measure_episodes",
    "evaluate": "evaluation",
    "load": "loading",
    "measure": "measuring",
    "plot_contrasts": "plotting.trials",
    "plot_timeline": "plotting.timeline",
    "plot_trials": "plotting.trials",
    "read_events": "events",
    "time_contrasts": "experiment.from_frames",
    "time_courses": "experiment.from_frames",
    "trials": "experiment.from_frames",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"femap.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
