"""Reading one person's faces out of a file, a batch at a time."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from engine.face.alignment import EXPRESSION_WINDOW
from engine.face.covers import steadied
from engine.face.doubts import own_likeness
from engine.face.faces import FacesInFrame
from engine.face.finder import FaceFinder
from engine.face.glimpses import BetweenTicks
from engine.face.likeness import Likeness
from engine.face.people import Person, SubjectChoice, choose_subject
from engine.face.reader import FaceReader
from engine.face.tracker import Track
from engine.face.weights import FaceWeights
from engine.measures.blinks import blinking
from engine.measures.measurements import Measurements
from engine.measures.speech import speaking
from engine.measures.voice import Voice
from engine.quality import Quality, QualityMeter, findings
from engine.types import Progress
from engine.video.faults import Stretch
from engine.video.ticks import DEFAULT_LIMITS, RATE, VideoLimits
from femap import notes
from femap.face_models import face_weights
from femap.labels import CalibrationLabel
from femap.parallel import in_order, process_count


@dataclass(frozen=True)
class Reading:
    """All that reading a file found, besides the faces. Most attributes are `FaceReader`'s."""

    ticks: int
    quality: Quality
    missing_seconds: float
    damaged: list[Stretch]
    file_notes: list[str]
    turns: int
    lead_in: float
    seconds_in_view: list[float]  # of each person
    choice: SubjectChoice
    likeness: Likeness | None  # of the person who was followed, if they were ever seen well
    measurements: Measurements

    def concerns(
        self, shows: CalibrationLabel | None = None, neutral: Quality | None = None
    ) -> list[str]:
        """Return the warnings that a researcher should see about the recording.

        `neutral` is the quality of the same person's neutral recording.
        """
        expression, pattern = (shows.expression, shows.pattern) if shows else (None, None)
        possible = [
            notes.shortfall(self.ticks, self.missing_seconds),
            *self.file_notes,
            notes.several_people(self.seconds_in_view, self.choice.numbers),
            *(
                each.text
                for each in findings(self.quality, expression, pattern, neutral)
                if not each.ok
            ),
        ]
        return [concern for concern in possible if concern]


def face_finder() -> FaceFinder:
    return FaceFinder(face_weights())


def face_reader(path: Path, weights: FaceWeights, **options: Any) -> FaceReader:
    """Return a `FaceReader` that shares a long file among the helper processes, if any."""
    return FaceReader(path, weights, helpers=in_order if process_count() > 1 else None, **options)


def read_faces(
    path: Path,
    weights: FaceWeights,
    take: Callable[[FacesInFrame], object],
    progress: Progress,
    *,
    limits: VideoLimits = DEFAULT_LIMITS,
    known: Likeness | None = None,
    portraits: bool = False,
) -> Reading:
    """Read a file, and follow the person who is like the `known` one, or else most in view."""
    with face_reader(path, weights, limits=limits, portraits=portraits) as reader:
        reader.read(progress)
        return follow(reader, choose_subject(reader.people, known), take, progress)


def follow(
    reader: FaceReader,
    choice: SubjectChoice,
    take: Callable[[FacesInFrame], object],
    progress: Progress,
) -> Reading:
    """Hand the chosen person's faces to `take`, a batch at a time, and keep none of them."""
    subject = choice.person_among(reader.people)
    meter = QualityMeter()

    def digest(faces: FacesInFrame) -> None:
        take(faces)
        meter.add(faces)

    (measurements,) = measure_people(reader, [subject], [digest], progress)
    return Reading(
        ticks=reader.ticks,
        quality=meter.finish(reader.ticks, *reader.size, reader.faults.unseen),
        missing_seconds=reader.missing_seconds,
        damaged=reader.faults.damaged,
        file_notes=[*reader.notes, *notes.covered_eyes(measurements.eyes_seen)],
        turns=reader.turns,
        lead_in=reader.lead_in,
        seconds_in_view=list(map(reader.seconds_of, reader.people)),
        choice=choice,
        likeness=subject.likeness if measurements.readable.any() else None,
        measurements=measurements,
    )


def measure_people(
    reader: FaceReader,
    people: Sequence[Person],
    takers: Sequence[Callable[[FacesInFrame], object]],
    progress: Progress,
) -> list[Measurements]:
    """Measure each person, and hand their faces to their taker on the way.

    Of the frames between ticks and of the sound, only the verdicts on blinks and speech are kept.
    """
    voice = Voice(reader.sound(progress), max(reader.clock.seconds, default=0.0))
    found = []
    for person, take in zip(people, takers, strict=True):
        eyes, parts = BetweenTicks(), [Measurements.none()]
        with ThreadPoolExecutor(max_workers=1) as thread:
            for faces in reader.batches(person, eyes):
                progress(1.0)  # lets the caller stop
                measure = partial(Measurements.of, faces, *reader.clock.at(faces.ticks))
                # For a still, a thread costs more than it saves.
                measured = thread.submit(measure).result if len(faces) > 1 else measure
                take(faces)
                parts.append(measured())
        own = Measurements.concatenate(parts)
        eyes_seen = steadied(own.seconds, own.eyes_seen)
        blink = blinking(own.seconds, own.eye_opening, eyes.openings)
        speaks = speaking(own.seconds, own.seen_lip_parting, voice)
        found.append(replace(own, blink=blink & eyes_seen, speaking=speaks, eyes_seen=eyes_seen))
    return found


def same_person(reader: FaceReader, earlier: Measurements) -> Person:
    """Return the person whom an earlier reading of the file followed, at the usual `RATE`.

    A reading at another rate may join its tracks otherwise, so each is matched by its places.
    """
    middle = (EXPRESSION_WINDOW.width / 2, EXPRESSION_WINDOW.height / 2, 1)
    places = earlier.to_frame @ middle
    reach = np.abs(earlier.to_frame[:, :, :2]).sum(axis=2) * EXPRESSION_WINDOW.eye_distance
    tracks = [track for person in reader.people for track in person.tracks]
    kept: list[Track] = []
    for track in sorted(tracks, key=lambda track: -track.faces):
        own = np.array(reader.places_of(Person([track])))
        seconds, _ = reader.clock.at(own[:, 0].astype(int))
        seen, at = earlier.at(np.round(seconds * RATE).astype(int))
        near = (np.abs(own[seen, 1:] - places[at]) < reach[at]).all(axis=1)
        is_free = not any(other.start < track.end and track.start < other.end for other in kept)
        if is_free and 2 * near.sum() > len(own):
            kept.append(track)
    return Person(kept)


def known_from(readings: Iterable[Reading]) -> Likeness | None:
    """Return the subject's likeness from earlier readings, except those with a close choice."""
    clear = (reading.likeness for reading in readings if not reading.choice.is_close)
    return own_likeness([likeness for likeness in clear if likeness is not None])
