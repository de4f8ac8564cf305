"""A subject's calibration: which stretches of which readings, and their faces."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NotRequired, TypedDict, cast

from sqlalchemy import select

from engine.errors import InputError
from engine.types import Pattern
from femap.calibration import StoredSegment, check_length
from femap.labels import CalibrationLabel
from webapp.database import db
from webapp.recordings.models import Recording, Segment
from webapp.recordings.service import recordings_of
from webapp.recordings.takes import Takes, corrected_takes
from webapp.settings import settings
from webapp.subjects.models import Subject


class Source(TypedDict):
    """A snapshot of a calibration segment, which trees and models store."""

    recording: str
    reading: str
    face: int  # `Recording.face`, which tells whether that person is still followed
    start: int
    end: int | None
    expression: str | None
    pattern: Pattern
    takes: NotRequired[Takes]  # if a person has corrected them


def has_takes(source: Source) -> bool:
    """Return whether a source alternates between rest and one named expression."""
    return source["pattern"] == "alternating" and source["expression"] is not None


def current_sources(subject: Subject) -> list[Source]:
    """Return the stretches that now make up a subject's calibration.

    Their order depends on the files alone, so that a seed gives the same tree anywhere. A recording
    that seems to show someone else is left out until it is confirmed.
    """
    sources = [
        Source(
            recording=recording.id,
            reading=recording.reading,
            face=recording.face,
            start=start,
            end=end,
            expression=segment.expression,
            pattern=CalibrationLabel(segment.expression, cast(Pattern, segment.pattern)).treated_as,
        )
        for recording in sorted(recordings_of(subject), key=lambda r: (r.name, r.checksum))
        if recording.reading and recording.usable_faces and not recording.is_doubted
        for segment, start, end in _stretches(recording)
    ]
    corrected = corrected_takes(subject.id)
    for source in sources:
        if has_takes(source) and source["recording"] in corrected:
            source["takes"] = corrected[source["recording"]]
    return sources


def _stretches(recording: Recording) -> Iterator[tuple[Segment, int, int | None]]:
    """Yield each segment with its start and end, cutting taught stretches out of the whole one."""
    whole, reached = recording.whole_segment, 0
    for segment in sorted(recording.segments, key=lambda each: each.start):
        if segment.end is not None:
            if whole and reached < segment.start:
                yield whole, reached, segment.start
            yield segment, segment.start, (reached := segment.end)
    if whole and (not reached or reached < recording.ticks):
        yield whole, reached, None


def frames_in(sources: Sequence[Source], recordings: Mapping[str, Recording]) -> dict[str, int]:
    """Return the most frames that each recording gives to a calibration, by its id."""
    ticks = Counter[str]()
    for source in sources:
        ticks[source["recording"]] += (source["end"] or sys.maxsize) - source["start"]
    return {id_: min(recordings[id_].usable_faces, count) for id_, count in ticks.items()}


def recordings_in(sources: Sequence[Source]) -> dict[str, Recording]:
    """Return the sources' recordings by id, except those since removed or given a new reading."""
    readings = {source["reading"] for source in sources}
    found = db.session.scalars(select(Recording).where(Recording.reading.in_(readings)))
    return {recording.id: recording for recording in found}


def stored_segments(sources: Sequence[Source]) -> list[StoredSegment]:
    """Return the sources' stored faces, in a form that a job can use without the database."""
    recordings = unchanged_recordings(sources)
    frames = sum(frames_in(sources, recordings).values())
    remedy = ", or raise FEMAP_MAX_CALIBRATION_FRAMES"
    check_length(frames, settings().max_calibration_frames, remedy)
    return [
        StoredSegment(
            recordings[s["recording"]].current_faces(),
            recordings[s["recording"]].checksum,
            *(s["expression"], s["pattern"], s["start"], s["end"]),
            takes=[(start, end) for start, end in s["takes"]] if "takes" in s else None,
            mirrored=recordings[s["recording"]].mirrored,
        )
        for s in sources
    ]


def unchanged_recordings(sources: Sequence[Source]) -> dict[str, Recording]:
    recordings = recordings_in(sources)
    if any(source["recording"] not in recordings for source in sources):
        raise InputError(
            "A recording that these categories came from has been removed or read again. "
            "Find the categories again; your decisions carry over."
        )
    return recordings
