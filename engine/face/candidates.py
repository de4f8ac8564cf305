"""Who appears early in a recording, for when the first face may not be the subject's."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from engine.face.appearance import LIKE_KNOWN, difference
from engine.face.detector import tiles
from engine.face.finder import MAX_FACES, Detection, FaceFinder
from engine.face.picture import Picture
from engine.face.portraits import take_portrait
from engine.face.state import MAX_BYSTANDERS, Track, TrackerState
from engine.face.tracker import SWEEP_EVERY
from engine.types import FloatArray
from engine.video.frames import RATE

_TICKS = 120 * RATE  # from the first face
_LOOK_EVERY, _TILES_EVERY = 5, 20  # ticks
_MIN_LOOKS = 2  # a later face that is seen once is a passer-by or a mistake
_MARGIN = 0.08  # by which a later face must be more like the known one


@dataclass
class Candidate:
    portrait: bytes
    late: bool  # not among the first faces
    first_face: Detection
    track: Track
    looks: int = 0
    known_difference: float = math.inf  # to the known appearance, at its least


def find_candidates(
    pictures: Iterable[tuple[int, Picture]],
    finder: FaceFinder,
    known: FloatArray | None = None,
) -> list[Candidate]:
    """The first faces from left to right, as `Tracker` numbers them, then the others as they come.

    With `known`, the search ends early if one of the first turns out to be like it.
    """
    candidates: list[Candidate] = []
    start = 0
    for count, (tick, picture) in enumerate(pictures):
        if not candidates:
            start, faces = tick, finder.first_faces(picture, sweep=count % SWEEP_EVERY == 0)
        elif tick - start > _TICKS or any(
            c.known_difference < LIKE_KNOWN for c in candidates if not c.late
        ):
            break
        elif (tick - start) % _LOOK_EVERY:
            _update_tracks(candidates, picture, finder)
            continue
        else:
            windows = [picture.whole, *(c.track.region.surroundings() for c in candidates)]
            if (tick - start) % _TILES_EVERY == 0:
                windows += tiles(picture)
            faces = finder.search(picture, windows)
        for candidate, face in _assign(candidates, faces, picture):
            candidate.track.update(face)
            candidate.looks += 1
            if known is not None:
                candidate.known_difference = min(
                    candidate.known_difference, difference(face.appearance, known)
                )
    return [
        candidate for candidate in candidates if not candidate.late or candidate.looks >= _MIN_LOOKS
    ]


def late_subject(candidates: list[Candidate]) -> int | None:
    """The one who came later, yet is clearly more like the known appearance than the first."""
    first = min(candidate.known_difference for candidate in candidates if not candidate.late)
    best, index = min((candidate.known_difference, i) for i, candidate in enumerate(candidates))
    return index if first >= LIKE_KNOWN and best < min(LIKE_KNOWN, first - _MARGIN) else None


def waiting_for(subject: Candidate, candidates: list[Candidate]) -> TrackerState:
    """A state in which the first faces are bystanders and `subject` has yet to come."""
    first = [Track.start(candidate.first_face) for candidate in candidates if not candidate.late]
    awaited = replace(subject.track, region=subject.first_face.region, present=False)
    return TrackerState(awaited, first[:MAX_BYSTANDERS])


def _update_tracks(candidates: list[Candidate], picture: Picture, finder: FaceFinder) -> None:
    """Follow those present between looks, or a quick move would make a newcomer of them."""
    for track in (candidate.track for candidate in candidates if candidate.track.present):
        if (face := finder.look_at(picture, track.region)) and track.continues_as(face):
            track.update(face)


def _assign(
    candidates: list[Candidate], faces: list[Detection], picture: Picture
) -> list[tuple[Candidate, Detection]]:
    """Whose each face is. Newcomers join `cast`."""
    late, unseen, pairs = bool(candidates), dict(enumerate(candidates)), []
    for face in faces:
        same = [i for i, candidate in unseen.items() if candidate.track.continues_as(face)]
        same = same or [i for i, candidate in unseen.items() if candidate.track.looks_like(face)]
        if same:
            _, nearest = min((unseen[i].track.difference_from(face), i) for i in same)
            pairs.append((unseen.pop(nearest), face))
        elif not late or (face.usable and len(candidates) < MAX_FACES):
            portrait = take_portrait(picture, face.alignment)
            candidates.append(Candidate(portrait, late, face, Track.start(face)))
            pairs.append((candidates[-1], face))
    for candidate in unseen.values():
        candidate.track.present = False
    return pairs
