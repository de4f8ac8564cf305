"""Comparing left and right in the exercises that are marked on a subject's recordings."""

from functools import lru_cache
from typing import Any, NamedTuple

import pandas as pd
from sqlalchemy import select

from femap.events import trial_events
from femap.exercises import exercise_called
from femap.laterality import MarkedExercise, compare_sides, marked_exercises, sides_table
from femap.measures import frame_table
from webapp.analyses.models import SpanKind
from webapp.analyses.spans import names_in_study
from webapp.database import db
from webapp.markers.models import Marker
from webapp.markers.placement import StudyMarkers, placed_by_hand
from webapp.measures.service import table_parts
from webapp.recordings.models import Recording
from webapp.recordings.service import recording_names, recordings_of
from webapp.studies.models import Study
from webapp.subjects.models import Subject


class SubjectSides(NamedTuple):
    """A subject's table of `femap.sides`, and what it leaves out.

    Attributes:
        recordings: those in the table, by name.
        doubted, unmeasured: other recordings with exercises, by name.
        other_markers: the names that stand for no exercise.
    """

    table: pd.DataFrame
    recordings: dict[str, Recording]
    doubted: dict[str, Recording]
    unmeasured: dict[str, Recording]
    other_markers: list[str]


def has_exercises(study: Study) -> bool:
    """Return whether any of a study's markers is named for an exercise, without placing them."""
    in_tables = select(Marker.name).distinct().join(Marker.table).filter_by(study_id=study.id)
    names = [*names_in_study(study, SpanKind.MARKER), *db.session.scalars(in_tables)]
    return any(map(exercise_called, names))


def sides_of(subject: Subject, markers: StudyMarkers) -> SubjectSides:
    rows, others = list[dict[str, Any]](), []
    names, shown, doubted, unmeasured = recording_names(subject), {}, {}, {}
    for recording in recordings_of(subject):
        if not recording.for_analysis:
            continue
        name = names[recording.id]
        events = trial_events([*markers.on(recording.id), *placed_by_hand(recording)])
        marked, unknown = marked_exercises(events)
        others += unknown
        if not marked:
            continue
        if recording.is_doubted:
            doubted[name] = recording
        elif not (recording.is_measured and recording.ticks):
            unmeasured[name] = recording
        else:
            shown[name] = recording
            about = {"subject": subject.code, "group": subject.group, "visit": recording.visit}
            found = _compared(db.engine, recording.id, subject.revision, tuple(marked))
            rows += [about | {"recording": name} | row for row in found]
    return SubjectSides(sides_table(rows), shown, doubted, unmeasured, list(dict.fromkeys(others)))


@lru_cache(maxsize=256)  # the page, its figure and its downloads all need it
def _compared(
    database: object, recording_id: str, revision: int, marked: tuple[MarkedExercise, ...]
) -> list[dict[str, Any]]:
    """Compare the sides in a recording's marked exercises, cached by its subject's revision.

    The result does not depend on a resting face. Threads share it, so it must never be altered.
    """
    parts = table_parts(db.session.get_one(Recording, recording_id), "", None)
    return list(compare_sides(frame_table(None, parts), marked))
