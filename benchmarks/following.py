"""How often the right person is followed when two clips are joined.

Run with `FEMAP_TEST_DATA=FOLDER python -m benchmarks.following`. Each clip's face is found once,
and the tracker is then shown those faces in other orders.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.accuracy.tables import lessons_by_subject
from engine.face.candidates import find_candidates, likeliest
from engine.face.finder import Detection, FaceFinder
from engine.face.picture import Picture, Region
from engine.face.tracker import Tracker
from engine.types import FloatArray
from engine.video.frames import Frames
from engine.video.ticks import RATE
from femap.reading import face_weights
from learning.data import data_folder

CLIP_TICKS = 5 * RATE
GAP = [None] * RATE
BLANK = Picture(np.zeros((8, 8, 3), np.uint8))

Clip = list[Detection]


class Replay(FaceFinder):
    """Finds the face that it was last told to show, in any picture."""

    def __init__(self) -> None:
        self._face: Detection | None = None

    def show(self, faces: Iterable[Detection | None]) -> Iterator[Picture]:
        for face in faces:
            self._face = face
            yield BLANK

    def look_at(
        self, picture: Picture, region: Region, *, detected: bool = False
    ) -> Detection | None:
        return self._face if self._face and self._face.region.is_near(region) else None

    def search(
        self, picture: Picture, windows: Iterable[Region], besides: Iterable[Region] = ()
    ) -> list[Detection]:
        return [self._face] if self._face and not besides else []


def clip_of(video: Path, finder: FaceFinder) -> Clip:
    """Looked at afresh in each frame where it is lost, since there is only one person."""
    faces: Clip = []
    with Frames(video) as frames:
        for _, image in itertools.islice(frames.sample(), CLIP_TICKS):
            picture = Picture(image)
            face = finder.look_at(picture, faces[-1].region) if faces else None
            faces += [face] if face else finder.first_faces(picture, sweep=False)[:1]
    return faces


def followed(before: Sequence[Detection | None], clip: Clip) -> list[bool]:
    """For each face of `clip`, whether it is taken for the person of `before`."""
    replay = Replay()
    tracker = Tracker(replay)
    return [bool(tracker.locate(picture)) for picture in replay.show([*before, *clip])][
        len(before) :
    ]


def trials(people: Sequence[Sequence[Clip]]) -> Iterator[tuple[str, bool]]:
    for clips in people:
        for clip in clips:
            yield from (("A frame of an unbroken clip is lost", not f) for f in followed([], clip))
        for first, later in itertools.permutations(clips, 2):
            yield "The subject is resumed after a gap", any(followed([*first, *GAP], later))
            yield "The subject is resumed after a hard cut", any(followed(first, later))
    for subject, stranger in itertools.permutations(people, 2):
        for first, other, later in zip(
            subject, stranger[::-1], [*subject[1:], subject[0]], strict=True
        ):
            yield "A stranger is followed after a gap", any(followed([*first, *GAP], other))
            yield "A stranger is followed after a hard cut", any(followed(first, other))
            yield "The subject is found after a stranger", _is_found_late(first, other, later)


def _usual(clip: Clip) -> FloatArray:
    return np.asarray(np.mean([face.appearance for face in clip], axis=0))


def _is_found_late(known: Clip, stranger: Clip, subject: Clip) -> bool:
    replay = Replay()
    pictures = enumerate(replay.show([*stranger, *GAP, *subject]))
    candidates = find_candidates(pictures, replay, _usual(known), until_found=True)
    return any(face is candidates[likeliest(candidates)].first_face for face in subject)


def main() -> None:
    data = data_folder()
    finder = FaceFinder(face_weights())
    spoken = lessons_by_subject(data / "spoken").values()
    posed = [data / "posed" / person for person in lessons_by_subject(data / "posed")]
    for kind, videos in {
        "Real people": [[lesson.file for lesson in lessons[::2]] for lessons in spoken],
        "Synthetic people": [
            [p / "happiness.mp4", p / "fear.mp4", p / "visit2.mp4"] for p in posed
        ],
    }.items():
        outcomes = defaultdict(list)
        for name, outcome in trials([[clip_of(v, finder) for v in own] for own in videos]):
            outcomes[name].append(outcome)
        print(f"\n{kind}")
        for name, results in outcomes.items():
            print(f"  {name:<48}{sum(results):>5} of {len(results):,}")


if __name__ == "__main__":
    main()
