"""How trials are cut, which frames are left out of them, and the measures that they can have."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from engine.errors import InputError
from femap.columns import Column
from femap.measures import GROUPS, MEASURE_TRACKS, SIDES
from femap.recording_summary import FIGURES, NAMED, OVERALL

MAX_BASELINE, MAX_WINDOW = 30, 86_400  # seconds
INTENSITY_OF = "intensity_"
OUTCOMES = {"change": "Mean change", "peak": "Peak", "latency_s": "Latency"}

ASYMMETRY = Column(
    "asymmetry",
    "number",
    "The mean absolute difference between the sides of au02 and of au12.",
    "action units",
    title="Asymmetry",
    group=SIDES,
)
_MEASURES = {
    column.name: column
    for column in (*MEASURE_TRACKS, ASYMMETRY)
    if column.name != "confidence"  # it says how well the face was seen, not what it did
}
_DECLARED = _MEASURES | {column.name: column for column in FIGURES}
_MODEL = "From the model"
_FIRST = ("valence", INTENSITY_OF, "intensity", "amplitude", "au", "asymmetry")
_UNITS = {"0 or 1": "share of time", "about 0 at rest, 1 when strong": "action units"}


@dataclass(frozen=True)
class TrialSettings:
    """The keyword options of `trials`, `time_courses` and `plot_trials`.

    Attributes:
        baseline: the seconds before each onset that a change is taken from. With 0, it is taken
            from the face at rest.
        window: the response's start and end, in seconds after the onset. An end of None is the
            marker's end, or 2 s if the marker has no duration.
        peak_until: how long after the onset every peak is sought. By default, until the
            shortest of the stimuli's windows ends.
        measures: names of columns. By default, every measure that the table has.
        skip_speech: leave out the frames with speech.
        max_turn: leave out the frames whose yaw or pitch is larger, in degrees.
        min_usable: the share of the window, and of the baseline, without which a trial is missing.
    """

    baseline: float = 1.0
    window: tuple[float, float | None] = (0.0, None)
    measures: Sequence[str] | None = None
    skip_speech: bool = False
    max_turn: float | None = None
    min_usable: float = 0.5
    peak_until: float | None = None

    def __post_init__(self) -> None:
        check_number(self.baseline, "The baseline", 0, MAX_BASELINE, " s")
        if 0 < self.baseline < 0.1:
            raise InputError("The baseline must be 0, or at least 0.1 s.")
        if not isinstance(self.window, tuple | list) or len(self.window) != 2:
            raise InputError("The window must be a start and an end in seconds, such as (0.2, 2).")
        start, end = self.window
        check_number(start, "The window's start", 0, MAX_WINDOW, " s")
        if end is not None:
            check_number(end, "The window's end", round(start + 0.1, 6), MAX_WINDOW, " s")
        if self.peak_until is not None:
            check_number(self.peak_until, "`peak_until`", start, float("inf"), " s")
        if self.max_turn is not None:
            check_number(self.max_turn, "The largest turn of the head", 1, 90, " degrees")
        check_number(self.min_usable, "The usable share", 0.01, 1)
        if self.measures is not None:
            object.__setattr__(self, "measures", as_names(self.measures))

    @property
    def has_frame_rules(self) -> bool:
        return self.skip_speech or self.max_turn is not None


def check_number(value: Any, what: str, low: float, high: float, unit: str = "") -> None:
    if not (isinstance(value, Real) and low <= float(value) <= high):
        raise InputError(f"{what} must be a number from {low:g} to {high:g}{unit}, not {value}.")


def as_names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def is_relative(measure: str) -> bool:
    """Return whether a measure comes from a model, and so is relative to one person's apex."""
    return measure in ("intensity", "valence") or measure.startswith(INTENSITY_OF)


def can_fall(measure: str) -> bool:
    """Return whether a measure moves either way from rest, so that its peak has a sign."""
    return measure in ("valence", "yaw", "pitch", "roll") or measure.startswith(("gaze_", "eye_"))


def measures_among(columns: Iterable[Any]) -> list[str]:
    """Return the column names that are measures, with the most used ones first."""
    names = [c for c in dict.fromkeys(map(str, columns)) if c in _MEASURES or is_relative(c)]
    return sorted(names, key=lambda name: [*map(name.startswith, _FIRST), True].index(True))


def in_groups(measures: Iterable[str]) -> dict[str, list[str]]:
    """Sort measures under the headings of a picker, keeping their order within each."""
    groups: dict[str, list[str]] = {heading: [] for heading in (_MODEL, OVERALL, NAMED, *GROUPS)}
    for name in measures:
        groups[_DECLARED[name].group if name in _DECLARED else _MODEL].append(name)
    return {heading: names for heading, names in groups.items() if names}


def title_of(measure: str) -> str:
    if measure.startswith(INTENSITY_OF):
        return f"Intensity of {measure.removeprefix(INTENSITY_OF)}"
    if measure in _DECLARED:
        return _DECLARED[measure].title
    return measure.capitalize() if is_relative(measure) else measure


def unit_of(measure: str) -> str:
    if measure in _DECLARED:
        return _UNITS.get(_DECLARED[measure].unit, _DECLARED[measure].unit)
    return "share of own apex" if is_relative(measure) else ""
