"""Each recording's quality report, in the light of what it is said to show."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import cast

from sqlalchemy import select

from engine import archive
from engine.labels import NEUTRAL
from engine.quality import Finding, Quality, findings
from engine.types import Pattern
from webapp.database import db
from webapp.recordings.models import Recording, Segment
from webapp.recordings.service import others_with, recordings_of, some_of
from webapp.subjects.models import Subject


def quality_reports(recordings: Iterable[Recording]) -> dict[str, list[Finding]]:
    """Return the quality findings of the recordings that have been read, by id."""
    at_rest = cache(_at_rest)
    return {r.id: _report(r, at_rest(r.subject_id)) for r in recordings if r.quality}


def calibration_concerns(subject: Subject) -> dict[Recording, list[str]]:
    """Return the calibration recordings that are doubted or have warnings, with the warnings."""
    reports = quality_reports(own := [each for each in recordings_of(subject) if each.segments])
    found = {}
    for each in own:
        close = "It is not clear which of its faces is the subject's." * each.is_close
        faults = (finding.text for finding in reports.get(each.id, ()) if not finding.ok)
        warnings = list(filter(None, [close, each.shortfall, *each.file_notes, *faults]))
        if warnings or each.is_doubted:
            found[each] = warnings
    return found


def concerns_about(recording: Recording, reports: dict[str, list[Finding]]) -> list[str]:
    """Return a recording's warnings as sentences, for the command line."""
    found = [*recording.file_notes, recording.doubt]
    is_seated = recording.side and not recording.is_close
    if (count := len(recording.people)) > len(recording.followed) and not is_seated:
        close = ", and it is not clear which is the subject" if recording.is_close else ""
        found.append(f"It shows {count} people{close}; its page says who was followed.")
    others = others_with(recording.checksum, recording.subject_id)
    if len(others) > bool(recording.pair):  # a partner is expected to have it
        found.append(
            f"The same video is also stored for {some_of(other.code for other in others)}, and "
            "counts for each. Unless it shows them all, remove it where it does not belong."
        )
    if recording.was_restored:
        found.append("Its stored original was missing or damaged, and has been restored.")
    found += [finding.text for finding in reports.get(recording.id, ()) if not finding.ok]
    return [concern for concern in found if concern]


def _at_rest(subject_id: str) -> Sequence[Recording]:
    neutral = Recording.segments.any((Segment.expression == NEUTRAL) & Segment.end.is_(None))
    query = select(Recording).filter_by(subject_id=subject_id).order_by(Recording.created_at)
    return db.session.scalars(query.where(neutral, Recording.usable_faces > 0)).all()


def _report(recording: Recording, at_rest: Sequence[Recording]) -> list[Finding]:
    # Compare with the neutral recording nearest in time, which is likeliest to share its lighting.
    neutral = min(at_rest, key=lambda r: abs(r.created_at - recording.created_at), default=None)
    whole = recording.whole_segment
    return findings(
        _quality(recording),
        whole.expression if whole else None,
        cast(Pattern, whole.pattern) if whole else None,
        _quality(neutral) if neutral else None,
    )


def _quality(recording: Recording) -> Quality:
    return _unpack(recording.quality)


@lru_cache(maxsize=2048)
def _unpack(packed: bytes) -> Quality:
    return Quality.from_arrays(archive.unpack(packed))
