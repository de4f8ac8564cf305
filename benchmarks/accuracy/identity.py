"""Whether other people's recordings are doubted, and the subject's own are not."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.accuracy.figures import Measure
from benchmarks.accuracy.product import Attempt
from benchmarks.accuracy.tables import lessons_by_subject
from engine.face.faces import Faces
from engine.identity import KnownFace
from engine.types import ignore_progress
from femap.reading import Reading, face_weights, read_faces
from tests.support.copies import CHANGES, changed


def identity(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    yield from _actors(data, preset, seed)
    yield from _other_circumstances(data)
    _read.cache_clear()


def _actors(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Hold out each sentence in turn, and read it as every actor spoke it."""
    actors = lessons_by_subject(data / "spoken")
    sentence_of = {x: x.file.name.split("-")[1] for lessons in actors.values() for x in lessons}
    for actor, lessons in actors.items():
        for sentence in sorted(set(sentence_of.values())):
            taught = [lesson for lesson in lessons if sentence_of[lesson] != sentence]
            model, known = (
                Attempt(actor, taught, preset, seed).model,
                _known(x.file for x in taught),
            )
            for clip in (clip for clip in sentence_of if sentence_of[clip] == sentence):
                batches, reading = _read(clip.file)
                whose = "own" if clip in lessons else "another actor's"
                analysis = model.analysis(model.predict(batches), range(reading.ticks))
                analysis = replace(analysis, doubted=known.doubts(reading.sample))
                yield f"identity, {whose} clips: doubted", analysis.doubted
                for status in analysis.status[analysis.predictions.ticks]:
                    yield f"identity, {whose} rows: ok", status == "ok"


def _other_circumstances(data: Path) -> Iterator[Measure]:
    def doubted(kind: str, calibration: Iterable[Path], files: Iterable[Path]) -> Iterator[Measure]:
        known = _known(calibration)
        for file in files:
            yield f"identity, {kind}: doubted", known.doubts(_read(file)[1].sample)

    for number, lessons in enumerate(lessons_by_subject(data / "spoken").values()):
        files = [lesson.file for lesson in lessons]
        with TemporaryDirectory() as folder:  # the last sentence, in another expression for each
            copies = [changed(files[18 + number % 6], name, Path(folder)) for name in CHANGES]
            yield from doubted("own clip, changed", files[:18], copies)
    posed = lessons_by_subject(data / "posed")
    for person, lessons in posed.items():
        files = [lesson.file for lesson in lessons]
        own = [data / "posed" / person / "visit2.mp4", *data.glob(f"lifelike/{person}/t*.mp4")]
        yield from doubted("own later visit", files, own)
        others = [data / "posed" / other / "visit2.mp4" for other in posed if other != person]
        yield from doubted("synthetic strangers", files, others)
    later = [data / "wild" / "leaves-and-returns.mov"]
    yield from doubted("own later visit", data.glob("takes/*.mov"), later)
    for front in sorted(data.glob("turned/*/neutral-front.jpg")):
        fronts = sorted(front.parent.glob("*-front.jpg"))
        yield from doubted("own side view", fronts, set(front.parent.glob("*.jpg")) - set(fronts))


def _known(files: Iterable[Path]) -> KnownFace:
    return KnownFace([sample for file in files if (sample := _read(file)[1].sample)])


@cache
def _read(file: Path) -> tuple[list[Faces], Reading]:
    batches: list[Faces] = []
    return batches, read_faces(
        file, face_weights(), lambda f: batches.append(f.aligned), ignore_progress
    )
