"""Reading one person's faces out of a file, a batch at a time."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from engine.face.faces import FacesInFrame
from engine.face.finder import FaceFinder
from engine.face.reader import FaceReader
from engine.face.weights import FaceWeights, default_folder, ensure_weights
from engine.identity import FaceSample, FaceSampler
from engine.measures.blinks import blinking
from engine.measures.measurements import Measurements
from engine.measures.speech import speaking
from engine.measures.voice import Voice
from engine.quality import Quality, QualityMeter, findings
from engine.types import FloatArray, IntArray, Progress
from engine.video.faults import Stretch
from engine.video.ticks import DEFAULT_LIMITS, VideoLimits
from femap import notes
from femap.labels import Shows


@dataclass(frozen=True)
class Reading:
    """All that reading a file found, besides the faces. Most attributes are `FaceReader`'s."""

    ticks: int
    quality: Quality
    missing_seconds: float
    damaged: list[Stretch]
    file_notes: list[str]
    turns: int
    candidates: list[bytes]
    followed: int
    appearance: FloatArray | None
    sample: FaceSample | None
    measurements: Measurements

    def concerns(self, shows: Shows | None = None, neutral: Quality | None = None) -> list[str]:
        """`neutral` is the quality of the same person's neutral recording."""
        several = notes.several_people(len(self.candidates), self.followed)
        expression, pattern = (shows.expression, shows.pattern) if shows else (None, None)
        possible = [
            notes.shortfall(self.ticks, self.missing_seconds),
            *self.file_notes,
            several if len(self.candidates) > 1 else None,
            *(
                each.text
                for each in findings(self.quality, expression, pattern, neutral)
                if not each.ok
            ),
        ]
        return [concern for concern in possible if concern]


def face_weights(
    folder: Path | None = None, on_download: Callable[[], object] = lambda: None
) -> FaceWeights:
    """The face models. If they must be downloaded first, standard error says so."""

    def announce(message: str) -> None:
        print(message, file=sys.stderr)
        on_download()

    return ensure_weights(models_folder(folder), announce=announce)


def face_finder() -> FaceFinder:
    return FaceFinder(face_weights())


def models_folder(given: Path | None = None) -> Path:
    named = os.environ.get("FEMAP_MODELS_DIR", "").strip()
    return given or (Path(named).expanduser() if named else default_folder())


def read_faces(
    path: Path,
    weights: FaceWeights,
    take: Callable[[FacesInFrame], object],
    progress: Progress,
    *,
    limits: VideoLimits = DEFAULT_LIMITS,
    known: FloatArray | None = None,
    choice: int | None = None,
    portraits: bool = False,
) -> Reading:
    """Hand each batch to `take` and keep none, so that memory does not grow with the video."""
    reader = FaceReader(
        path, weights, limits=limits, known=known, choice=choice, portraits=portraits
    )
    meter, sampler, parts = QualityMeter(), FaceSampler(), [Measurements.none()]

    def digest(faces: FacesInFrame, seconds: FloatArray, frames: IntArray) -> None:
        take(faces)
        meter.add(faces)
        sampler.add(faces)
        parts.append(Measurements.of(faces, seconds, frames))

    # In a thread of its own, so that the next batch is read meanwhile.
    with ThreadPoolExecutor(max_workers=1) as thread:
        pending = thread.submit(lambda: None)
        for faces in reader.batches_in_frame(progress):
            pending.result()
            pending = thread.submit(digest, faces, *reader.clock.at(faces.ticks))
        pending.result()
    return Reading(
        ticks=reader.ticks,
        quality=meter.finish(reader.ticks, *reader.size, reader.faults.unseen),
        missing_seconds=reader.missing_seconds,
        damaged=reader.faults.damaged,
        file_notes=reader.notes,
        turns=reader.turns,
        candidates=reader.candidates,
        followed=reader.chosen,
        appearance=reader.appearance,
        sample=sampler.finish(reader.appearance),
        measurements=with_movement([Measurements.concatenate(parts)], reader, progress)[0],
    )


def with_movement(
    people: Sequence[Measurements], reader: FaceReader, progress: Progress
) -> list[Measurements]:
    """Add blinks and speech to the measurements of the people whom `reader` has read.

    Only these verdicts are kept, and nothing of the frames between ticks or of the sound.
    """
    voice = Voice(reader.sound(progress), max(reader.clock.seconds, default=0.0))
    return [
        replace(
            each,
            blink=blinking(each.seconds, each.eye_opening, reader.between[number].openings),
            speaking=speaking(each.seconds, each.seen_lip_parting, voice),
        )
        for number, each in enumerate(people)
    ]


def known_appearance(readings: Iterable[Reading]) -> FloatArray | None:
    """How the subject looks: as in the first recording that shows them alone, or else the first."""
    seen = [reading for reading in readings if reading.appearance is not None]
    best = min(seen, key=lambda reading: len(reading.candidates) > 1, default=None)
    return best.appearance if best else None
