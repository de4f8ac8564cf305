"""The people who appear early in a recording, any of whom may be the subject."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from engine.face.appearance import LIKE_KNOWN, difference, edge_difference
from engine.face.detector import tiles
from engine.face.finder import MAX_FACES, Detection, FaceFinder
from engine.face.picture import Picture
from engine.face.portraits import take_portrait
from engine.face.state import MAX_BYSTANDERS, Track, TrackerState
from engine.face.tracker import SWEEP_EVERY, prominence
from engine.types import FloatArray
from engine.video.ticks import RATE

SEARCH_TICKS = 120 * RATE  # from the first face
_LOOK_EVERY, _TILES_EVERY = 5, 20  # ticks
_MIN_LOOKS = 2  # a later face seen only once is a passer-by or a false detection
_MARGIN = 0.08  # how much closer to the known signature a later face must be
_MOVED = 0.015  # more than noise and a shaking camera change a photo's edges
_MIN_STILL_FRAMES = 3 * RATE  # in fewer, a living face may well not have moved yet
_SURELY_STILL_FRAMES = 15 * RATE


@dataclass
class Evidence:
    """What speaks for one face being the subject's.

    Attributes:
        difference: the smallest so far from the `known` signature; 0 if there is none.
    """

    known: FloatArray | None
    difference: float = math.inf
    has_moved: bool = False
    frames: int = 0
    _first: FloatArray | None = None

    def add(self, now: FloatArray) -> None:
        """Take the face's signature in one more frame."""
        self._first = now if self._first is None else self._first
        self.frames += 1
        self.has_moved = self.has_moved or edge_difference(now, self._first) > _MOVED
        self.difference = min(
            self.difference, 0 if self.known is None else difference(now, self.known)
        )

    @property
    def is_like_known(self) -> bool:
        return self.difference < LIKE_KNOWN

    @property
    def is_photo(self) -> bool:
        return self.frames >= _MIN_STILL_FRAMES and not self.has_moved

    @property
    def is_enough(self) -> bool:
        return self.is_like_known and self.has_moved


@dataclass
class Candidate:
    portrait: bytes
    late: bool  # not among the first faces
    first_face: Detection
    prominence: float
    track: Track
    evidence: Evidence
    looks: int = 0

    def update(self, face: Detection) -> None:
        self.track.update(face)
        self.evidence.add(face.appearance)


def find_candidates(
    pictures: Iterable[tuple[int, Picture]],
    finder: FaceFinder,
    known: FloatArray | None = None,
    *,
    until_found: bool = False,
) -> list[Candidate]:
    """The first faces from left to right, as `Tracker` numbers them, then the others as they come.

    With `until_found`, the search ends as soon as one of the first is clearly the subject.
    """
    candidates: list[Candidate] = []
    start = 0
    for count, (tick, picture) in enumerate(pictures):
        if not candidates:
            start, faces = tick, finder.first_faces(picture, sweep=count % SWEEP_EVERY == 0)
        elif tick - start > SEARCH_TICKS or (until_found and _is_found(candidates)):
            break
        elif (tick - start) % _LOOK_EVERY:
            _update_tracks(candidates, picture, finder)
            continue
        else:
            windows = [picture.whole, *(c.track.region.surroundings() for c in candidates)]
            if (tick - start) % _TILES_EVERY == 0:
                windows += tiles(picture)
            faces = finder.search(picture, windows)
        for candidate, face in _assign(candidates, faces, picture, known):
            candidate.update(face)
            candidate.looks += 1
    return [c for c in candidates if not c.late or c.looks >= _MIN_LOOKS]


def likeliest(candidates: list[Candidate]) -> int:
    """The index of the one most like the known signature, or else of the most prominent.

    A photo counts as unlike it beside a face that moves. A latecomer must match clearly better.
    """
    anyone_moves = any(candidate.evidence.has_moved for candidate in candidates)
    costs = [
        c.evidence.difference + LIKE_KNOWN * (anyone_moves and c.evidence.is_photo)
        for c in candidates
    ]
    order = sorted(range(len(costs)), key=lambda i: (costs[i], -candidates[i].prominence))
    best, first = order[0], next(i for i in order if not candidates[i].late)
    is_clear = costs[best] < LIKE_KNOWN <= costs[first] and costs[best] < costs[first] - _MARGIN
    return best if is_clear else first


def waiting_for(subject: Candidate, candidates: list[Candidate]) -> TrackerState:
    """A state in which the first faces are bystanders and `subject` has yet to come."""
    first = [Track.start(candidate.first_face) for candidate in candidates if not candidate.late]
    awaited = replace(subject.track, region=subject.first_face.region, present=False)
    return TrackerState(awaited, first[:MAX_BYSTANDERS])


def _is_found(candidates: list[Candidate]) -> bool:
    best = candidates[likeliest(candidates)]
    may_yet_move = any(
        c.track.present and c.evidence.is_photo and c.evidence.frames < _SURELY_STILL_FRAMES
        for c in candidates
    )
    return best.evidence.is_enough and not (best.late or may_yet_move)


def _update_tracks(candidates: list[Candidate], picture: Picture, finder: FaceFinder) -> None:
    """Track candidates between searches, or one who moves quickly would count as a new person."""
    for candidate in (candidate for candidate in candidates if candidate.track.present):
        face = finder.look_at(picture, candidate.track.region)
        if face and candidate.track.continues_as(face):
            candidate.update(face)


def _assign(
    candidates: list[Candidate], faces: list[Detection], picture: Picture, known: FloatArray | None
) -> list[tuple[Candidate, Detection]]:
    """Match each face to a candidate, appending new people to `candidates`."""
    late, unseen, pairs = bool(candidates), dict(enumerate(candidates)), []
    # Those who stayed in place go first, or a newcomer could take the track of their own photo.
    for face in sorted(faces, key=lambda f: not any(c.track.continues_as(f) for c in candidates)):
        same = [i for i, candidate in unseen.items() if candidate.track.continues_as(face)]
        same = same or [i for i, candidate in unseen.items() if candidate.track.looks_like(face)]
        if same:
            _, nearest = min((unseen[i].track.difference_from(face), i) for i in same)
            pairs.append((unseen.pop(nearest), face))
        elif not late or (face.usable and len(candidates) < MAX_FACES):
            portrait = take_portrait(picture, face.alignment)
            size, track = prominence(face.region, picture.whole), Track.start(face)
            candidates.append(Candidate(portrait, late, face, size, track, Evidence(known)))
            pairs.append((candidates[-1], face))
    for candidate in unseen.values():
        candidate.track.present = False
    return pairs
