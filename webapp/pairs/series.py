"""Caching the few measures that pairs need, since a recording's whole table is slow to make."""

from collections.abc import Sequence

import pandas as pd
from sqlalchemy import delete, select

from engine.versions import VERSIONS
from femap.conversations.study import pack_series, unpack_series
from webapp.database import db
from webapp.measures.service import cached_rest_for, whole_table
from webapp.pairs.models import StoredSeries
from webapp.recordings.models import Recording
from webapp.results.settings import digest
from webapp.subjects.service import lock_if_unchanged

MEASURES = ("au12", "au02", "au04", "amplitude", "pitch", "nod")
"""The measures on the page and in the export: smiles, brows, the whole face and the head."""
TICKS_AT_ONCE = 60_000
"""About how many ticks one request stores. The page reloads for the rest."""


def series_of(recording: Recording) -> pd.DataFrame:
    """Return a recording's table of `MEASURES` and speech, computed but not stored if missing."""
    stored = select(StoredSeries.data).filter_by(recording_id=recording.id, stamp=_stamp(recording))
    return unpack_series(db.session.scalar(stored) or _computed(recording))


def store_some(recordings: Sequence[Recording]) -> int:
    """Store some of the missing series, and return how many are still missing."""
    stamps = select(StoredSeries.recording_id, StoredSeries.stamp)
    stamps = stamps.where(StoredSeries.recording_id.in_([each.id for each in recordings]))
    stored = {row.recording_id: row.stamp for row in db.session.execute(stamps)}
    due = [each for each in recordings if stored.get(each.id) != _stamp(each)]
    new, ticks = [], 0
    while due and ticks < TICKS_AT_ONCE:
        ticks += (each := due.pop()).ticks
        row = StoredSeries(recording_id=each.id, stamp=_stamp(each), data=_computed(each))
        new.append((each.subject_id, each.subject.revision, row))
    for subject_id, revision, row in sorted(new, key=lambda one: one[0]):  # lock in a fixed order
        if lock_if_unchanged(subject_id, revision):
            db.session.execute(delete(StoredSeries).filter_by(recording_id=row.recording_id))
            db.session.add(row)
    return len(due)


def _stamp(recording: Recording) -> str:
    return digest([VERSIONS, MEASURES, recording.subject.revision])


def _computed(recording: Recording) -> bytes:
    return pack_series(whole_table(recording, "", cached_rest_for(recording.subject)), MEASURES)
