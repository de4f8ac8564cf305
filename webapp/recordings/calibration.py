"""A subject's calibration: which stretches of which readings, and their faces."""

from collections.abc import Sequence
from typing import TypedDict, cast

import numpy as np
from sqlalchemy import select

from engine.calibration import Calibration, CalibrationSegment, FaceSource
from engine.errors import InputError
from engine.types import IntArray, Pattern
from webapp.database import db
from webapp.recordings import face_store
from webapp.recordings.face_store import StoredFaces
from webapp.recordings.models import Recording
from webapp.recordings.naming import Shows
from webapp.recordings.service import recordings_of
from webapp.settings import settings
from webapp.subjects.models import Subject

MAX_IN_MEMORY = 5000
"""Frames, of 16 kB each. A longer calibration is read from disk, part by part, as it is needed."""


class Source(TypedDict):
    """A segment as it was at one moment, which a tree keeps."""

    recording: str
    reading: str
    face: int | None  # which was followed; None if that is no longer known
    start: int
    end: int | None
    expression: str | None
    pattern: Pattern


def current_sources(subject: Subject) -> list[Source]:
    """In an order that depends on the files alone, so that a seed gives the same tree anywhere."""
    return [
        Source(
            recording=recording.id,
            reading=recording.reading,
            face=recording.followed,
            start=segment.start,
            end=segment.end,
            expression=segment.expression,
            pattern=Shows(segment.expression, cast(Pattern, segment.pattern)).treated_as,
        )
        for recording in sorted(recordings_of(subject), key=lambda r: (r.name, r.checksum))
        if recording.reading and recording.usable_faces
        for segment in recording.segments
    ]


def recordings_in(sources: Sequence[Source]) -> dict[str, Recording]:
    """By id, leaving out those that have been removed or read again since."""
    readings = {source["reading"] for source in sources}
    found = db.session.scalars(select(Recording).where(Recording.reading.in_(readings)))
    return {recording.id: recording for recording in found}


def load_calibration(sources: Sequence[Source]) -> Calibration:
    """The usable faces, with one segment for each source."""
    recordings = unchanged_recordings(sources)
    frames = sum(_most_frames(recordings[s["recording"]], s["start"], s["end"]) for s in sources)
    _check_length(frames)
    segments = []
    for source in sources:
        recording = recordings[source["recording"]]
        faces: FaceSource = StoredFaces.usable(
            recording.faces_folder, source["start"], source["end"]
        )
        if faces and frames <= MAX_IN_MEMORY:
            faces = faces.take(np.arange(len(faces)))
        segments.append(
            CalibrationSegment(faces, source["expression"], source["pattern"], recording.checksum)
        )
    return Calibration(segments)


def load_portraits(
    sources: Sequence[Source], calibration: Calibration, frames: IntArray
) -> dict[int, bytes]:
    """The JPEGs of some calibration frames, by their numbers."""
    recordings = unchanged_recordings(sources)
    found: dict[int, bytes] = {}
    for number in np.unique(calibration.segment_of[frames]):
        own = frames[calibration.segment_of[frames] == number]
        ticks = calibration.ticks[own].tolist()
        by_tick = face_store.portraits(recordings[sources[number]["recording"]].faces_folder, ticks)
        found |= {frame: by_tick[tick] for frame, tick in zip(own.tolist(), ticks, strict=True)}
    return found


def unchanged_recordings(sources: Sequence[Source]) -> dict[str, Recording]:
    recordings = recordings_in(sources)
    if any(source["recording"] not in recordings for source in sources):
        raise InputError(
            "A recording that these categories came from has been removed or read again. "
            "Find the categories again; your decisions carry over."
        )
    return recordings


def _most_frames(recording: Recording, start: int, end: int | None) -> int:
    return recording.usable_faces if end is None else min(recording.usable_faces, end - start)


def _check_length(frames: int) -> None:
    if frames > (limit := settings().max_calibration_frames):
        raise InputError(
            f"The calibration has {frames:,} frames, and the limit is {limit:,}. Remove a long "
            "recording, or raise FEMAP_MAX_CALIBRATION_FRAMES."
        )
