"""Each recording's quality report, in the light of what it is said to show."""

from functools import lru_cache

from engine import archive
from engine.labels import NEUTRAL
from engine.quality import Finding, Quality, findings
from webapp.recordings.models import Recording
from webapp.recordings.naming import Shows
from webapp.recordings.service import recordings_of
from webapp.subjects.models import Subject


def quality_reports(subject: Subject) -> dict[str, list[Finding]]:
    """By id, for the recordings that have been read."""
    recordings = [recording for recording in recordings_of(subject) if recording.quality]
    at_rest = [r for r in recordings if r.usable_faces and _shows(r) == Shows(NEUTRAL, "held")]
    reports = {}
    for recording in recordings:
        # The nearest in time is likeliest to share its light.
        neutral = min(at_rest, key=lambda r: abs(r.created_at - recording.created_at), default=None)
        shows = _shows(recording)
        reports[recording.id] = findings(
            _quality(recording),
            shows.expression if shows else None,
            shows.pattern if shows else None,
            _quality(neutral) if neutral else None,
        )
    return reports


def concerns_about(recording: Recording, reports: dict[str, list[Finding]]) -> list[str]:
    """For the command line, which has no page to show the whole report on."""
    several = f"It shows {recording.candidates} people; its page says who was followed."
    found = [recording.doubt, several if recording.candidates > 1 else None]
    found += [finding.text for finding in reports.get(recording.id, ()) if not finding.ok]
    return [concern for concern in found if concern]


def _shows(recording: Recording) -> Shows | None:
    whole = recording.whole_segment
    return Shows.parse(whole.expression, whole.pattern) if whole else None


def _quality(recording: Recording) -> Quality:
    return _unpack(recording.quality)


@lru_cache(maxsize=2048)
def _unpack(packed: bytes) -> Quality:
    return Quality.from_arrays(archive.unpack(packed))
