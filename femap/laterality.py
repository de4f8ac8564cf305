"""How far and how fast each side of the face moves in marked exercises."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.measures.action_units import default_read_out
from engine.measures.repeats import HOLD, Repeat, find_repeats
from engine.runs import timed_runs
from engine.types import BoolArray, FloatArray, IntArray
from femap.analysis import RECORDING, SUBJECT
from femap.columns import Column, share, table
from femap.events.placement import DEFAULT_SECONDS
from femap.exercises import EXERCISES, Exercise, exercise_called, is_pause, without_number
from femap.experiment.from_frames import Offsets, Tables, with_events
from femap.experiment.settings import TrialSettings
from femap.healthy import healthy_ranges
from femap.interactive import warn
from femap.measures import FACE
from femap.names import first_few, name_key, speller
from femap.recording_rows import TimedRows, is_doubted
from femap.summaries import GROUP, VISIT

SIDE_NAMES = ("left", "right")
MIN_RANGE = 0.2  # of the stronger side; a resting face's head movements reach less
MAX_YAW = 25  # degrees; sides read as well up to here as from the front, and are untested beyond
ALIKE = 0.95  # the ratio from which neither side is called the weaker
_STRENGTH = "about 1 when strong"


def _each_side(suffix: str, meaning: str, unit: str) -> Iterator[Column]:
    return (Column(side + suffix, "number", meaning.format(side), unit, 3) for side in SIDE_NAMES)


SIDES = [
    *(SUBJECT, GROUP, VISIT, RECORDING, FACE),
    Column("exercise", "text", "The markers' name, without the number of a repeat."),
    Column("measure", "text", "The action unit whose sides are compared."),
    *_each_side("", "The person's {} side's range from rest to apex, over repeats.", _STRENGTH),
    share("ratio", "The weaker side's range over the stronger's; empty if neither moved.", 3),
    Column("weaker", "text", f"left or right; neither if the ratio is {ALIKE} or more."),
    *_each_side("_speed", "The {} side's peak speed towards the apex, over repeats.", "range / s"),
    share("speed_ratio", "The slower side's peak speed over the faster's.", 3),
    Column("markers", "integer", "How many markers have this name."),
    Column("repeats", "integer", "How many movements were found in them."),
    *_each_side("_sd", "The standard deviation of the {} side's range over repeats.", _STRENGTH),
    Column("ratio_sd", "number", "The standard deviation of the ratio over repeats.", "", 3),
    share("healthy_low", "The ratio that 95% of healthy faces reach; see methods.txt.", 3),
    Column("note", "text", "Why there is no ratio."),
]


class MarkedExercise(NamedTuple):
    """The markers of one name on one recording, with their starts and ends in seconds."""

    name: str
    exercise: Exercise
    starts: tuple[float, ...]
    ends: tuple[float, ...]


def sides(
    measures: pd.DataFrame,
    events: Tables,
    *,
    offset: Offsets = 0.0,
    exercises: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Compare how far and how fast the left and right of the face move in marked exercises.

    Each side's range is its change from the rest beside each repeat, so no rest recording is needed
    and a face may be uneven at rest. It is a research measure, not a diagnosis.

    Args:
        measures: a measures table or a frame table at any rate, of one recording or of many.
        events: markers as `trials` takes them, with names such as “brows up”, “eyes shut” and
            “smile”. A marker may cover one repeat or several.
        offset: as in `trials`.
        exercises: which of those three exercises a marker of another name is, as in
            `{"task B": "smile"}`.

    Returns:
        A row for each recording and exercise. `left` and `right` are the ranges of the person's own
        sides, and `ratio` is the weaker over the stronger. Where neither side moves, or the face is
        not seen from the front, `ratio` and `weaker` are missing and `note` says why.
    """
    named = _named_exercises(exercises or {})
    is_table = isinstance(measures, pd.DataFrame) and {"time_s", "status"} <= set(measures)
    columns = [c for each in EXERCISES for c in _columns(each) if is_table and c in measures]
    if is_table and not columns:
        raise InputError("The table has no sides, such as the au12_left that `measure` gives.")
    recordings = with_events(measures, events, offset, TrialSettings(measures=columns or None))
    rows, others = [], list[str]()
    for names, frames, own in recordings:
        marked, unknown = marked_exercises(own, named)
        others += unknown
        face = frames.face.iloc[0] if "face" in frames else 0
        rows += [names | {"face": face} | row for row in compare_sides(frames, marked)]
    listed = first_few([f"“{name}”" for name in dict.fromkeys(others)])
    advice = (
        "Call them “brows up”, “eyes shut” or “smile”, or say which each is, as in "
        f"`exercises={{{(others or ['task B'])[0]!r}: 'smile'}}`."
    )
    if not rows:
        raise InputError(f"No marker is named for an exercise: {listed or 'only rest'}. {advice}")
    if others:
        warn(f"Markers that are named for no exercise are left out: {listed}. {advice}")
    return sides_table(rows)


def sides_table(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Join rows of `compare_sides` into a table, spelling each exercise in one way."""
    spell = speller(())
    return table(SIDES, [{"face": 0, **row, "exercise": spell(row["exercise"])} for row in rows])


def marked_exercises(
    events: pd.DataFrame, named: Mapping[str, Exercise] = {}
) -> tuple[list[MarkedExercise], list[str]]:
    """Return a recording's exercises, and the names of its other markers apart from rests."""
    by_name: dict[tuple[str, Exercise], list[str]] = {}
    spell, others = speller(()), []
    for marker in events.stimulus.unique():
        if exercise := named.get(name_key(marker)):
            by_name.setdefault((marker, exercise), []).append(marker)
        elif exercise := named.get(name_key(without_number(marker))) or exercise_called(marker):
            by_name.setdefault((spell(without_number(marker)), exercise), []).append(marker)
        elif not is_pause(marker):
            others.append(marker)
    # A cue that is over before a face can answer it is taken as one without a duration.
    ends = events.onset_s + events.duration_s.where(events.duration_s >= HOLD, DEFAULT_SECONDS)
    found = []
    for (name, exercise), markers in by_name.items():
        own = events.stimulus.isin(markers)
        found.append(MarkedExercise(name, exercise, tuple(events.onset_s[own]), tuple(ends[own])))
    return found, others


def compare_sides(
    frames: pd.DataFrame, marked: Sequence[MarkedExercise]
) -> Iterator[dict[str, Any]]:
    """Yield a row of `SIDES` for each exercise, from one face's frames in order of time."""
    timed = TimedRows(frames)
    inside = [_covered(timed.starts, each.starts, each.ends) for each in marked]
    busy = np.any(inside, axis=0)
    for (name, exercise, starts, _), rows in zip(marked, inside, strict=True):
        about = {"exercise": name, "measure": exercise.unit, "markers": len(starts), "repeats": 0}
        about["healthy_low"] = healthy_ranges()[exercise.unit].low
        # Undo the read-out's damping, which would shrink the weak side more than the strong one.
        values = np.column_stack([timed.values(column) for column in _columns(exercise)])
        values = default_read_out().undamped(values, exercise.unit)
        seen = np.isfinite(values).all(axis=1) & ~(abs(timed.values("yaw")) > MAX_YAW)
        if cause := _why_unseen(timed, exercise, rows, seen):
            yield about | {"note": cause}
            continue
        kept, least = seen.copy(), MIN_RANGE
        if exercise.unit == "au43" and (blinks := _blinks(timed, seen)):
            kept[np.concatenate(blinks)] = False
            # Blinks show how this person's eyes read when shut. A glance down reads far less.
            closing = values - np.quantile(values[seen], 0.25, axis=0)
            least = max(least, float(np.median([closing[own].max() for own in blinks])) / 2)
        repeats = list(find_repeats(timed.starts[kept], values[kept], rows[kept], busy[kept]))
        if moved := [repeat for repeat in repeats if repeat.ranges.max() >= least]:
            yield about | _figures(moved)
        elif cause := _why_unseen(timed, exercise, rows, seen, needed=0.75):
            yield about | {"note": cause}
        else:
            slight = np.mean([repeat.ranges for repeat in repeats] or [np.zeros(2)], axis=0).clip(0)
            note = "Neither side moved clearly from rest."
            yield about | dict(zip(SIDE_NAMES, slight, strict=True)) | {"note": note}


def _named_exercises(exercises: Mapping[str, str]) -> dict[str, Exercise]:
    if not isinstance(exercises, Mapping):
        raise InputError("`exercises` must be a dictionary, such as {'task B': 'smile'}.")
    named = {}
    for marker, name in exercises.items():
        if not (exercise := exercise_called(str(name))):
            raise InputError(f"“{name}” is no exercise. There are brows up, eyes shut and smile.")
        named[name_key(str(marker))] = exercise
    return named


def _columns(exercise: Exercise) -> list[str]:
    return [f"{exercise.unit}_{side}" for side in SIDE_NAMES]


def _covered(times: FloatArray, starts: Sequence[float], ends: Sequence[float]) -> BoolArray:
    """Return whether each time lies in one of the stretches, which may overlap."""
    begun, over = (np.searchsorted(np.sort(edges), times + 1e-3) for edges in (starts, ends))
    return begun > over


def _blinks(timed: TimedRows, seen: BoolArray) -> list[IntArray]:
    """Return the rows of each blink, except blinks long enough to be a brisk exercise."""
    if timed.step >= HOLD:  # rows this sparse are marked for blinks that fall between them
        return []
    runs = timed_runs(seen & (timed.values("blink") == 1), timed.starts, timed.ends)
    return [
        np.arange(first, last + 1)
        for first, last in zip(*runs, strict=True)
        if timed.ends[last] - timed.starts[first] < 1.2 * HOLD
    ]


def _why_unseen(
    timed: TimedRows, exercise: Exercise, marked: BoolArray, seen: BoolArray, needed: float = 0
) -> str | None:
    """Return why the exercise cannot be measured, or None if it can.

    More than the `needed` share of the marked rows must be readable.
    """
    if lacking := [column for column in _columns(exercise) if column not in timed.rows]:
        return f"The table has no column {lacking[0]}."
    if is_doubted(timed.rows):
        return "The recording seems to show someone else."
    if len(marked) == 1:
        return "A still shows no movement."
    if not marked.any():
        return "The recording has no frames within the markers. Check its length and offset."
    if seen[marked].mean() > needed:
        return None
    if (abs(timed.values("yaw")[marked]) > MAX_YAW).sum() > (~timed.usable[marked]).sum():
        return f"The head is turned more than {MAX_YAW}° from the camera."
    return "The face is hidden or out of view."


def _figures(repeats: list[Repeat]) -> dict[str, Any]:
    # A slack side that the other pulls the wrong way has no range.
    ranges = pd.DataFrame([each.ranges for each in repeats], columns=SIDE_NAMES).clip(0)
    means = ranges.mean()
    speeds = pd.DataFrame([each.speeds for each in repeats], columns=SIDE_NAMES).mean()
    ratio = means.min() / means.max()
    # Keep the sign, so that repeats that disagree on the weaker side raise the deviation.
    shortfalls = (ranges.left - ranges.right) / ranges.max(axis=1)
    return {
        **means,
        **speeds.add_suffix("_speed"),
        **ranges.std().add_suffix("_sd"),
        "ratio": ratio,
        "weaker": means.idxmin() if ratio < ALIKE else "neither",
        "speed_ratio": speeds.min() / speeds.max() if speeds.max() > 0 else np.nan,
        "repeats": len(repeats),
        "ratio_sd": shortfalls.std(),
    }
