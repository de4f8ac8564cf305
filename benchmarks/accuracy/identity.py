"""Whether other people's recordings are doubted, and the subject's own are not.

The likeness is learnt without the people on whom it is scored.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import combinations, permutations, product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.accuracy.figures import Measure
from benchmarks.accuracy.tables import lessons_by_subject
from benchmarks.accuracy.unseen import halves, likeness_without
from engine.face.doubts import is_stranger, own_likeness, strangers
from engine.face.likeness import Likeness
from engine.types import ignore_progress
from femap.face_models import face_weights
from femap.reading import Reading, read_faces
from learning.data import people_in
from tests.support.copies import CHANGES, changed


def identity(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Score which recordings are doubted."""
    lessons = lessons_by_subject(data / "spoken")
    for number, actors in enumerate(combinations(lessons, 2)):
        with _unseen(actors):
            yield from _actors(
                [[lesson.file for lesson in lessons[actor]] for actor in actors], number
            )
    later = [data / "wild" / "leaves-and-returns.mov"]  # no example shows this person
    yield from _doubted("another day", data.glob("takes/*.mov"), later, [])
    for people in halves(sorted({file.name[:3] for file in data.glob("tilted/*.jpg")})):
        with _unseen(people):
            for person, (first, second) in product(people, ("12", "21")):
                later = [file for p in people for file in data.glob(f"tilted/{p}-{second}-*.jpg")]
                own = [file for file in later if file.name.startswith(person)]
                for kind, views in (("tilted", "*"), ("tilted, from the front alone", "yaw+0-*")):
                    calibration = data.glob(f"tilted/{person}-{first}-{views}.jpg")
                    yield from _doubted(kind, calibration, own, set(later) - set(own))
    for people in halves([person.name for person in people_in(data / "turned")]):
        with _unseen(people):
            stills = {person: set(data.glob(f"turned/{person}/*.jpg")) for person in people}
            for own in stills.values():
                fronts = {file for file in own if file.stem.endswith("front")}
                yield from _doubted(
                    "turned", fronts, own - fronts, set().union(*stills.values()) - own
                )
    posed = lessons_by_subject(data / "posed")
    for pair in combinations(posed, 2):
        with _unseen(pair):
            for person, other in permutations(pair):
                own, stranger = (data / "posed" / each / "visit2.mp4" for each in (person, other))
                calibration = [lesson.file for lesson in posed[person][:3]]
                yield from _doubted("posed", calibration, [own], [stranger])


@contextmanager
def _unseen(people: Iterable[str]) -> Iterator[None]:
    _read.cache_clear()
    with likeness_without(*people):
        yield


def _actors(actors: list[list[Path]], turn: int) -> Iterator[Measure]:
    """Hold out each sentence in turn, and read it as both actors spoke it."""
    sentences = [[files[i : i + 6] for i in range(0, len(files), 6)] for files in actors]
    for number, files in enumerate(actors):
        for sentence, own in enumerate(sentences[number]):
            known = own_likeness(_likenesses(set(files) - set(own)))
            for clips in (each[sentence] for each in sentences):
                for reading in map(_read, clips):
                    is_doubted = is_stranger(known, reading.likeness)
                    yield from _rows("against a calibration", clips is own, reading, is_doubted)
                for place, clip in enumerate(clips if clips is not own else []):
                    mixed = [*own[:place], clip, *own[place + 1 :]]
                    doubted = strangers(_likenesses(mixed))
                    for i, file in enumerate(mixed):
                        yield from _rows("with none", file != clip, _read(file), i in doubted)
        with TemporaryDirectory() as folder:
            copy = changed(files[18 + turn % 6], list(CHANGES)[(turn + number) % 6], Path(folder))
            yield from _doubted("spoken, changed", files[:18], [copy], [])


def _rows(kind: str, is_own: bool, reading: Reading, is_doubted: bool) -> Iterator[Measure]:
    whose = "own" if is_own else "another actor's"
    for readable in reading.measurements.readable:
        yield f"spoken, {kind}: {whose} rows ok", readable and not is_doubted


def _doubted(
    kind: str, calibration: Iterable[Path], own: Iterable[Path], others: Iterable[Path]
) -> Iterator[Measure]:
    """Score doubts of a person's own files and of others', given their calibration.

    Stills in which no face can be read are left out, since they have no `ok` row either way.
    """
    known = own_likeness(_likenesses(sorted(calibration)))
    for name, files in (("false doubts", own), ("strangers doubted", others)):
        for likeness in _likenesses(files):
            yield f"{kind}: {name}", is_stranger(known, likeness)


def _likenesses(files: Iterable[Path]) -> list[Likeness]:
    return [likeness for file in files if (likeness := _read(file).likeness) is not None]


@cache
def _read(file: Path) -> Reading:
    return read_faces(file, face_weights(), lambda _: None, ignore_progress)
