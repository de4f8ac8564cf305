"""A study's results, from its subjects' stored analyses."""

from collections.abc import Iterable

import pandas as pd

from femap.columns import Column, table
from femap.summaries import GROUP, SUMMARY, summary_rows
from webapp.analyses.service import analyses_of
from webapp.markers.placement import markers_on
from webapp.messages import counted
from webapp.recordings.models import Recording
from webapp.recordings.service import recording_names
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.subjects.service import subjects_of, until_changed

CONTEXT = [
    GROUP,
    Column("visit", "text", "The sitting that the recording belongs to."),
    Column("checksum", "text", "The file's SHA-256, which tells apart recordings of one name."),
]


def context_of(recording: Recording) -> dict[str, str | None]:
    group = recording.subject.group
    return {"group": group, "visit": recording.visit, "checksum": recording.checksum}


def consenting_subjects(study: Study) -> list[Subject]:
    """Those whose data may still be used."""
    return [subject for subject in subjects_of(study) if not subject.is_overdue]


def left_out_notice(study: Study) -> str | None:
    codes = [subject.code for subject in subjects_of(study) if subject.is_overdue]
    if not codes:
        return None
    return (
        f"Results and exports leave out {counted(len(codes), 'subject')} past their keep-until "
        f"date: {', '.join(codes)}."
    )


def summary_of(subject: Subject) -> pd.DataFrame:
    """The summary table. A recording that was made to show an expression is no result."""
    names = recording_names(subject)
    rows = [
        row | context_of(recording)
        for stored in analyses_of(subject).values()
        if not (recording := stored.recording).is_posed
        for row in summary_rows(stored.open(names.get(recording.id)), markers_on(recording))
    ]
    return table([*SUMMARY, *CONTEXT], rows)


cached_summary_of = until_changed(summary_of)


def joined(summaries: Iterable[pd.DataFrame]) -> pd.DataFrame:
    filled = [summary for summary in summaries if len(summary)]
    return pd.concat(filled, ignore_index=True) if filled else table([*SUMMARY, *CONTEXT], [])


def study_summary(study: Study) -> pd.DataFrame:
    return joined(map(cached_summary_of, consenting_subjects(study)))
