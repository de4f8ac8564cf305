"""Whether the right person is followed through cuts, gaps and other people's faces.

The videos are edited here, from people whom the likeness was learnt without.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, islice, permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.accuracy.figures import Measure
from benchmarks.accuracy.tables import lessons_by_subject
from benchmarks.accuracy.unseen import halves, likeness_without
from engine.face.faces import FacesInFrame
from engine.face.people import Person, choose_subject, join_tracks
from engine.face.reader import FaceReader
from engine.face.tracker import Track
from engine.types import ImageArray
from engine.video.encoder import write_mp4
from engine.video.frames import Frames
from engine.video.ticks import RATE
from femap.face_models import face_weights
from learning.data import people_in

MOST = 0.85  # of the rows, as `footage/` asks


def following(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Score whether the right person is followed."""
    lessons = lessons_by_subject(data / "spoken")
    for number, actors in enumerate(combinations(lessons, 2)):
        files = [[lesson.file for lesson in lessons[actor]] for actor in actors]
        with likeness_without(*actors):
            for own, other in permutations(files):
                yield from _edits(own[number % 3 :: 7], other[number % 3 :: 7])
            yield from _joined_clips([each[::2] for each in files])
    with likeness_without(*lessons):
        yield from _footage(data / "footage")
    for people in halves(sorted({file.name[:3] for file in data.glob("tilted/*.jpg")})):
        with likeness_without(*people):
            for person in people:
                stills = [_images(file)[0] for file in sorted(data.glob(f"tilted/{person}*.jpg"))]
                subject, everyone = _read_edit(image for image in stills for _ in range(5))
                yield "tilted as one video: kept", len(subject) >= MOST * sum(map(len, everyone))
    for pair in combinations(people_in(data / "posed"), 2):
        with likeness_without(*(person.name for person in pair)):
            for own, other in permutations(_images(p / "visit2.mp4", 200) for p in pair):
                ticks = set(_read_edit([*own[:80], *other[80:140], *own[140:]])[0].ticks.tolist())
                yield "speaker view, pairs: right", ticks == {*range(80), *range(140, 200)}


def _footage(folder: Path) -> Iterator[Measure]:
    def read(name: str) -> tuple[FacesInFrame, list[FacesInFrame], int]:
        return *_read(folder / f"{name}.mp4"), len(_images(folder / f"{name}.mp4"))

    subject, _, ticks = read("lone-speaker")
    yield "footage: right", len(subject) == ticks
    subject, _, ticks = read("opens-on-another")
    yield "footage: right", _fills(subject, 8, ticks) and subject.ticks[0] >= 8
    subject, _, ticks = read("cuts")
    yield "footage: right", _fills(subject, RATE, ticks)
    yield "footage: right", len(read("two-people")[1]) == 2


def _edits(files: Sequence[Path], others: Sequence[Path]) -> Iterator[Measure]:
    """Score edits like those in `footage/`, made of three of an actor's clips and another's."""
    own, other = ([_images(file)[4:] for file in each[:3]] for each in (files, others))
    wide = [_framed(image, 0.45) for image in other[0][:8]]
    subject, _ = _read_edit(edit := [*wide, *own[0], *own[1]])
    yield "edits, opens on another: right", _fills(subject, 8, len(edit)) and subject.ticks[0] >= 8

    black, closer = [own[0][0] * 0] * 3, [_framed(image, 1.4) for image in own[1]]
    warmer = [(image * (0.35, 0.5, 0.65)).astype(np.uint8) for image in own[2]]
    subject, _ = _read_edit(edit := [*own[0], *black, *closer, *warmer])
    yield "edits, cuts: right", _fills(subject, RATE, len(edit))

    shots = [zip(left, right, strict=False) for left, right in zip(own, other, strict=True)]
    _, everyone = _read_edit(map(np.hstack, chain(*shots)))
    yield "edits, two people: right", len(everyone) == 2


def _joined_clips(actors: Sequence[Sequence[Path]]) -> Iterator[Measure]:
    """Score whether a person is followed from one clip to the next, and a stranger is not.

    Each clip's tracks are found once, and then joined as if one clip came after another.
    """
    tracks = [list(map(_tracks, files)) for files in actors]
    for clips in tracks:
        for first, later in permutations(clips, 2):
            yield "joined clips: resumed", _share_followed(first, later) >= MOST
    for own, others in permutations(tracks, 2):
        for first, other in zip(own, others[::-1], strict=True):
            yield "joined clips: a stranger followed", _share_followed(first, other) > 0


def _tracks(file: Path) -> list[Track]:
    with FaceReader(file, face_weights()) as reader:
        reader.read()
        return [track for person in reader.people for track in person.tracks]


def _share_followed(first: list[Track], later: list[Track]) -> float:
    shift = max(track.end for track in first) - min(track.start for track in later)
    later = [
        replace(t, number=t.number + 10**6, start=t.start + shift, end=t.end + shift) for t in later
    ]
    people, main = join_tracks(first + later), max(first, key=lambda track: track.faces)
    own = next({t.number for t in p.tracks} for p in people if any(t is main for t in p.tracks))
    return Person([track for track in later if track.number in own]).faces / Person(later).faces


def _fills(faces: FacesInFrame, start: int, end: int) -> bool:
    return bool(faces.readable[faces.ticks >= start].sum() >= MOST * (end - start))


def _images(file: Path, count: int | None = None) -> list[ImageArray]:
    with Frames(file) as frames:
        return [image for _, image in islice(frames.sample(), count)]


def _framed(image: ImageArray, zoom: float) -> ImageArray:
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D((0.42 * width, 0.6 * height), 0, zoom)
    return np.asarray(cv2.warpAffine(image, matrix, (width, height), borderValue=(128,) * 3))


def _read_edit(images: Iterable[ImageArray]) -> tuple[FacesInFrame, list[FacesInFrame]]:
    listed = list(images)
    height, width = listed[0].shape[:2]
    with TemporaryDirectory() as folder:
        write_mp4(path := Path(folder, "edit.mp4"), enumerate(listed), (width, height), RATE, 23)
        return _read(path)


def _read(file: Path) -> tuple[FacesInFrame, list[FacesInFrame]]:
    """Return the subject's faces, and everyone's."""
    with FaceReader(file, face_weights()) as reader:
        reader.read()
        subject = choose_subject(reader.people).person_among(reader.people)
        faces, *everyone = (
            FacesInFrame.concatenate([FacesInFrame.none(), *reader.batches(person)])
            for person in (subject, *reader.people)
        )
    return faces, everyone
