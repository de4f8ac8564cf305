"""Who appears early in a recording, for when the first face may not be the subject's."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from engine.face.appearance import difference
from engine.face.detector import tiles
from engine.face.finder import MAX_FACES, FaceFinder, Sighting
from engine.face.picture import Picture
from engine.face.portraits import take_portrait
from engine.face.state import MAX_BYSTANDERS, Person, TrackerState
from engine.face.tracker import SWEEP_EVERY
from engine.types import FloatArray
from engine.video.frames import RATE

LIKE_KNOWN = 0.22
"""A face that differs less from the known appearance leaves no reason to look for another."""

_TICKS = 120 * RATE  # from the first face
_LOOK_EVERY, _TILES_EVERY = 5, 20  # ticks
_MIN_LOOKS = 2  # a later face that is seen once is a passer-by or a mistake
_MARGIN = 0.08  # by which a later face must be more like the known one


@dataclass
class Member:
    portrait: bytes
    late: bool  # not among the first faces
    entrance: Sighting
    person: Person
    looks: int = 0
    unlikeness: float = math.inf  # to the known appearance, at its least


def find_cast(
    pictures: Iterable[tuple[int, Picture]],
    finder: FaceFinder,
    known: FloatArray | None = None,
) -> list[Member]:
    """The first faces from left to right, as `Tracker` numbers them, then the others as they come.

    With `known`, the search ends early if one of the first turns out to be like it.
    """
    cast: list[Member] = []
    start = 0
    for count, (tick, picture) in enumerate(pictures):
        if not cast:
            start, faces = tick, finder.first_faces(picture, sweep=count % SWEEP_EVERY == 0)
        elif tick - start > _TICKS or any(m.unlikeness < LIKE_KNOWN for m in cast if not m.late):
            break
        elif (tick - start) % _LOOK_EVERY:
            _keep_up(cast, picture, finder)
            continue
        else:
            windows = [picture.whole, *(m.person.region.surroundings() for m in cast)]
            if (tick - start) % _TILES_EVERY == 0:
                windows += tiles(picture)
            faces = finder.search(picture, windows)
        for member, face in _assign(cast, faces, picture):
            member.person.see(face)
            member.looks += 1
            if known is not None:
                member.unlikeness = min(member.unlikeness, difference(face.appearance, known))
    return [member for member in cast if not member.late or member.looks >= _MIN_LOOKS]


def late_subject(cast: list[Member]) -> int | None:
    """The one who came later, yet is clearly more like the known appearance than the first."""
    first = min(member.unlikeness for member in cast if not member.late)
    best, index = min((member.unlikeness, i) for i, member in enumerate(cast))
    return index if first >= LIKE_KNOWN and best < min(LIKE_KNOWN, first - _MARGIN) else None


def waiting_for(subject: Member, cast: list[Member]) -> TrackerState:
    """A state in which the first faces are bystanders and `subject` has yet to come."""
    first = [Person.first_seen(member.entrance) for member in cast if not member.late]
    awaited = replace(subject.person, region=subject.entrance.region, present=False)
    return TrackerState(awaited, first[:MAX_BYSTANDERS])


def _keep_up(cast: list[Member], picture: Picture, finder: FaceFinder) -> None:
    """Follow those present between looks, or a quick move would make a newcomer of them."""
    for person in (member.person for member in cast if member.person.present):
        if (face := finder.look_at(picture, person.region)) and person.stayed_as(face):
            person.see(face)


def _assign(
    cast: list[Member], faces: list[Sighting], picture: Picture
) -> list[tuple[Member, Sighting]]:
    """Whose each face is. Newcomers join `cast`."""
    late, unseen, pairs = bool(cast), dict(enumerate(cast)), []
    for face in faces:
        same = [i for i, member in unseen.items() if member.person.stayed_as(face)]
        same = same or [i for i, member in unseen.items() if member.person.looks_like(face)]
        if same:
            _, nearest = min((unseen[i].person.unlikeness(face), i) for i in same)
            pairs.append((unseen.pop(nearest), face))
        elif not late or (face.usable and len(cast) < MAX_FACES):
            portrait = take_portrait(picture, face.alignment)
            cast.append(Member(portrait, late, face, Person.first_seen(face)))
            pairs.append((cast[-1], face))
    for member in unseen.values():
        member.person.present = False
    return pairs
