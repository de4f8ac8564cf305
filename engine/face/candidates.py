"""The people who appear early in a recording, any of whom may be the subject."""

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
_MIN_LOOKS = 2  # a later face seen only once is a passer-by or a false detection
_MARGIN = 0.08  # how much closer to the known signature a later face must be


@dataclass
class Candidate:
    portrait: bytes
    late: bool  # not among the first faces
    first_face: Detection
    track: Track
    looks: int = 0
    difference: float = math.inf  # the smallest so far, from the known signature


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
        elif tick - start > _TICKS or _best_of_first(candidates) < LIKE_KNOWN:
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
                candidate.difference = min(candidate.difference, difference(face.appearance, known))
    return [c for c in candidates if not c.late or c.looks >= _MIN_LOOKS]


def late_subject(candidates: list[Candidate]) -> int | None:
    """The index of a latecomer who matches the known signature clearly better than the first."""
    first = _best_of_first(candidates)
    best, index = min((candidate.difference, i) for i, candidate in enumerate(candidates))
    return index if first >= LIKE_KNOWN and best < min(LIKE_KNOWN, first - _MARGIN) else None


def waiting_for(subject: Candidate, candidates: list[Candidate]) -> TrackerState:
    """A state in which the first faces are bystanders and `subject` has yet to come."""
    first = [Track.start(candidate.first_face) for candidate in candidates if not candidate.late]
    awaited = replace(subject.track, region=subject.first_face.region, present=False)
    return TrackerState(awaited, first[:MAX_BYSTANDERS])


def _best_of_first(candidates: list[Candidate]) -> float:
    return min(candidate.difference for candidate in candidates if not candidate.late)


def _update_tracks(candidates: list[Candidate], picture: Picture, finder: FaceFinder) -> None:
    """Track candidates between searches, or one who moves quickly would count as a new person."""
    for track in (candidate.track for candidate in candidates if candidate.track.present):
        if (face := finder.look_at(picture, track.region)) and track.continues_as(face):
            track.update(face)


def _assign(
    candidates: list[Candidate], faces: list[Detection], picture: Picture
) -> list[tuple[Candidate, Detection]]:
    """Match each face to a candidate, appending new people to `candidates`."""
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
