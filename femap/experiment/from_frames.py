"""The public functions that take frames and events: trials, time courses and their contrasts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from engine.errors import InputError
from femap.events import (
    Events,
    EventSource,
    EventStatus,
    Matcher,
    RecordingInfo,
    open_events,
    trial_events,
)
from femap.events.scopes import subject_of, visit_of
from femap.experiment.contrasts import SPLITS
from femap.experiment.cutting import TrialCutter, describe, offered_measures, shortest_window
from femap.experiment.levels import check_levels, report_dropped
from femap.experiment.settings import TrialSettings, check_number
from femap.experiment.time_courses import ALL_TRIALS, SINGLE_BATCHES, TimeCourses
from femap.experiment.trials import NAMES, Trials, as_text, check_subjects, text_of
from femap.interactive import warn
from femap.names import first_few, path_parts
from femap.recording_rows import check_table, each_recording
from femap.times import MAX_SECONDS, parse_offset

Offset = float | str | datetime
Offsets = Offset | Mapping[str, Offset]
Tables: TypeAlias = "EventSource | Sequence[EventSource]"


class RecordingFrames(NamedTuple):
    names: dict[str, str | None]
    frames: pd.DataFrame
    events: pd.DataFrame  # on the frames' clock


def trials(
    frames: pd.DataFrame, events: Tables, *, offset: Offsets = 0.0, **settings: Any
) -> pd.DataFrame:
    """Cut frames into trials at the events, and measure the response in each.

    Only frames with the status `ok` count, and for measures that need no model also `unfamiliar`
    ones. A trial with too few is missing, and `left_out` says why.

    Args:
        frames: a table from `Model.analyze` or `measure` at any rate, of one recording or of many.
        events: a table's path or a DataFrame, or a list of those. Each recording gets the rows
            that are for it. Further columns stay with each trial, with `event_` in front of a name
            that the trial table has.
        offset: the time in the video at which the events' clock read 0, or the date and time at
            which the video began; or a dictionary of those by recording or by subject.

    Keyword Args:
        baseline: the seconds before each onset that a change is taken from, by default 1. With 0,
            the change is taken from the face at rest.
        window: the response's start and end, in seconds after the onset, by default `(0, None)`.
            An end of None is the marker's end, or 2 s if the marker has no duration.
        peak_until: how long after the onset every peak is sought. By default, until the shortest
            of the stimuli's windows ends.
        measures: names of columns. By default, every measure that the table has.
        skip_speech: leave out the frames with speech.
        max_turn: leave out the frames whose yaw or pitch is larger than this, in degrees.
        min_usable: the share of the window, and of the baseline, that must count for a trial not
            to be missing. By default 0.5.

    Returns:
        The trial table: a row for each trial and measure, with its `baseline`, mean `change`,
        `peak` and `latency_s`.
    """
    chosen = TrialSettings(**settings)
    recordings = with_events(frames, events, offset, chosen)
    windows = filter(None, (shortest_window(each.events, chosen) for each in recordings))
    chosen = replace(chosen, peak_until=chosen.peak_until or min(windows, default=None))
    parts = (TrialCutter(r.frames, r.events, chosen).trials(r.names) for r in recordings)
    return Trials(parts).to_data_frame()


def time_courses(
    frames: pd.DataFrame, events: Tables, by: str = "stimulus", **options: Any
) -> pd.DataFrame:
    """Return each measure's mean change from baseline, at each tenth of a second of a trial.

    Trials are averaged within each subject first, and the 95% intervals are over subjects. For a
    single subject they are over trials. A trial counts up to its window's end, and 30 s at most.

    Args:
        frames, events: as in `trials`.
        by: what gets a course of its own: "stimulus", a further column of the events, "visit" or
            "group".
        options: those of `trials`, and `condition`, `apex_sizes` and `relative` of `contrasts`.

    Returns:
        A row for each course, measure and `time_s` from the onset, with the `mean` and its interval
        from `ci_low` to `ci_high`.
    """
    return courses_of(frames, events, by, **options).to_data_frame()


def time_contrasts(
    frames: pd.DataFrame,
    events: Tables,
    by: str = "stimulus",
    *,
    reference: str | None = None,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Find when each level's time course differs from the reference's.

    It is a cluster-based permutation test. A small `p` says that the courses differ, but does not
    make the cluster's start and end exact.

    Args:
        frames, events, by, options: as in `time_courses`.
        reference: as in `contrasts`.
        seed: the same seed gives the same result.

    Returns:
        A row for each cluster, with its `start_s` and `end_s` from the onset, `difference` and `p`.
        `p` is corrected over time, but not over measures or levels.
    """
    courses = courses_of(frames, events, by, **options)
    check_levels(courses.levels, by, reference)
    return courses.contrasts(by, text_of(reference), seed)


def courses_of(
    frames: pd.DataFrame,
    events: Tables,
    by: str,
    *,
    condition: str | None = "stimulus",
    offset: Offsets = 0.0,
    apex_sizes: pd.DataFrame | None = None,
    relative: bool = False,
    **settings: Any,
) -> TimeCourses:
    split, column = (by, condition) if by in SPLITS else (None, by)
    recordings = with_events(frames, events, offset, chosen := TrialSettings(**settings))
    check_subjects(named := pd.DataFrame([each.names for each in recordings]))
    if split and named[split].isna().all():
        raise InputError(f"The frames have no {split}. Give them a column `{split}`.")
    batches, sums = 1 if named.subject.nunique() > 1 else SINGLE_BATCHES, []
    for names, rows, own in recordings:
        about = pd.DataFrame(names | describe(own))
        if column is not None and column not in about:
            raise InputError(f"The trials have no column {column}, only {', '.join(about)}.")
        conditions = as_text(about[column]) if column else pd.Series(ALL_TRIALS, about.index)
        sums.append(TrialCutter(rows, own, chosen).courses(names, conditions, batches))
    courses = TimeCourses(sums, split, apex_sizes, relative)
    report_dropped(courses.dropped, chosen.measures is not None)
    return courses


def with_events(
    frames: pd.DataFrame, tables: Tables, offsets: Offsets, settings: TrialSettings
) -> list[RecordingFrames]:
    """Return the recordings that have events, and warn of the others."""
    _check(frames, settings)
    recordings = list(_each_recording(frames))
    known = [_info(names, rows) for names, rows in recordings]
    sources = tables if isinstance(tables, list | tuple) else [tables]
    events = Events.join(_narrowed([open_events(source) for source in sources], known))
    known = [_completed(each, events) for each in known]
    matcher, found, without = Matcher(events.by_scope, known), [], []
    for (names, rows), info in zip(recordings, known, strict=True):
        said = info.subject, info.group, info.visit, "/".join(info.path)
        names = names | {
            name: names[name] or x or None for name, x in zip(NAMES, said, strict=True)
        }
        if not matcher.fit(info):
            without.append(_described(names))
            continue
        placements = events.of(info._replace(offset=_offset_for(names, offsets)), matcher)
        if any(each.status == EventStatus.UNCLEAR for each in placements):
            raise InputError(
                f"The names of the files leave open which events are for {_described(names)}. "
                "Give the events a column `subject` or `recording`."
            )
        found.append(RecordingFrames(names, rows, trial_events(placements)))
    if not found:
        scope = events.rows[0].scope
        raise InputError(
            "No event is for the subject, group, visit and recording of these frames. The first is "
            f"for {', '.join(filter(None, scope[:5]))}. To use them anyway, drop such columns from "
            "what `read_events` gives."
        )
    if without:
        warn(f"No event is for {first_few(without)}.")
    return found


def _narrowed(tables: Sequence[Events], known: Sequence[RecordingInfo]) -> Iterator[Events]:
    """Yield each table, narrowed to the known recordings.

    If a table's folder lies beside folders named for subjects, it is taken for an absent subject's.
    """
    narrowed = [table.narrowed(known) for table in tables]
    theirs = {(t.path[:-2], t.path[-1]) for t in narrowed if t.whom.get("subject") in t.path[-2:-1]}
    for table, own in zip(tables, narrowed, strict=True):
        if (own.path[:-2], own.path[-1]) in theirs and not any(s.subject for s in own.by_scope):
            own = table.narrowed(known, subject=own.path[-2])
        for note in own.notes[len(table.notes) :]:
            warn(note)
        yield own


def _each_recording(frames: pd.DataFrame) -> Iterator[tuple[dict[str, str | None], pd.DataFrame]]:
    further = [
        name for name in ("checksum", "face") if name in frames and frames[name].nunique() > 1
    ]
    for key, rows in each_recording(frames, [*NAMES, *further]):
        yield dict.fromkeys(NAMES) | {name: text_of(value) for name, value in key.items()}, rows


def _info(names: Mapping[str, str | None], rows: pd.DataFrame) -> RecordingInfo:
    subject, group, visit, recording = (names[name] or "" for name in NAMES)
    lead_in = float(rows.lead_in_s.fillna(0).iloc[0]) if "lead_in_s" in rows else 0
    id_ = repr([name for key, name in names.items() if key != "face"])
    return RecordingInfo(
        id_, subject, group, visit, path_parts(recording) or ("",), lead_in=lead_in
    )


def _completed(info: RecordingInfo, events: Events) -> RecordingInfo:
    """Give a recording the names that it lacks, if the events that could be its own have them."""
    had = subject_of(info), info.group, visit_of(info), info.path[-1]
    lacking = [name for name, own in zip(NAMES, had, strict=True) if not own]
    loosened = {s: s._replace(**dict.fromkeys(lacking, "")) for s in events.by_scope}
    fits = Matcher(loosened.values(), [info]).fit(info)
    for name in lacking:
        given = {getattr(scope, name) for scope in loosened if loosened[scope] in fits} - {""}
        if len(given) > 1:
            raise InputError(
                f"The events are for more than one {name}, and the frames do not say which is "
                f"theirs. Give them a column `{name}`."
            )
        for own in given:
            info = info._replace(
                **({"path": path_parts(own)} if name == "recording" else {name: own})
            )
    return info._replace(
        subject=info.subject or subject_of(info), visit=info.visit or visit_of(info)
    )


def _offset_for(names: Mapping[str, str | None], offset: Offsets) -> float:
    if isinstance(offset, Mapping):
        by_name = {text_of(name): each for name, each in offset.items()}
        given = [by_name[n] for n in map(names.get, ("recording", "subject")) if n and n in by_name]
        if not given:
            raise InputError(f"There is no offset for {_described(names)}.")
        offset = given[0]
    seconds = parse_offset(str(offset)) if isinstance(offset, str | datetime) else offset
    check_number(seconds, "The offset", -MAX_SECONDS, MAX_SECONDS, " s")
    return seconds


def _described(names: Mapping[str, str | None]) -> str:
    return " ".join(filter(None, map(names.get, ("subject", "recording")))) or "these frames"


def _check(frames: pd.DataFrame, settings: TrialSettings) -> None:
    check_table(frames)
    if frames.empty:
        raise InputError("The table has no frames.")
    offered = offered_measures(frames)
    if unknown := [name for name in settings.measures or () if name not in {*frames, *offered}]:
        raise InputError(
            f"The table has no measure {', '.join(unknown)}. It has {', '.join(offered) or 'none'}."
        )
    if not (chosen := offered if settings.measures is None else settings.measures):
        raise InputError("The table has no measure to take trials of.")
    for name in ("time_s", *(name for name in chosen if name in frames)):
        if not pd.api.types.is_numeric_dtype(frames[name]):
            raise InputError(f"The column {name} holds something other than numbers.")
    if not np.isfinite(frames.time_s).all():
        raise InputError("The table has a row without a time.")
    needed = ["speaking"] * settings.skip_speech + ["yaw", "pitch"] * bool(settings.max_turn)
    if lacking := [name for name in needed if name not in frames]:
        raise InputError(
            f"The rules need the measures {', '.join(lacking)}, which the table lacks."
        )
