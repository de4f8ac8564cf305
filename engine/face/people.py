"""Joining a recording's tracks into people, and choosing the subject among them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from engine.face.likeness import Likeness, odds_between, odds_within, similarity
from engine.face.tracker import PLAINLY_SAME, Track
from engine.types import FloatArray
from engine.video.ticks import RATE

# In log odds, like the likeness.
SURE = 3.0  # twenty to one
_JOINING = 2.0  # above 0, since to follow a stranger is worse than to lose some rows
_SAME_PLACE, _BRIEF = 8.0, 4
"""The log odds added for a face that appears where another just was, and when they halve.

They halve for a track of `_BRIEF` tenths of a second. Nobody takes another's place for a moment
only, but a longer stay may well follow a cut.
"""
_SHIFT = 0.3  # of its side, by which a face in the same place may have moved or grown
_UNBROKEN = 1e9  # for tracks that only the border between two parts of a file divides

_PHOTO = 0.025  # more than noise changes a thumbnail, and less than a blink or a word does
_TIME_TO_MOVE = 30  # faces
_TIME_WEIGHT = 4  # a face that is a fifth longer in view beats one of twice the size
_RIVAL = 0.5  # of the subject's time in view, from which someone else makes the choice close
_TRACKS_AT_ONCE = 400
_LOOK_BACK = 50  # tracks among which the one before a track is sought


@dataclass(frozen=True, eq=False)
class Person:
    """Tracks that show one person, none of them at the same time."""

    tracks: Sequence[Track]

    @classmethod
    def joined(cls, people: Collection["Person"]) -> "Person":
        return cls(list(chain.from_iterable(person.tracks for person in people)))

    @cached_property
    def likeness(self) -> Likeness:
        return np.asarray(np.sum([track.likeness for track in self.tracks], axis=0))

    @cached_property
    def faces(self) -> int:
        return sum(track.faces for track in self.tracks)

    @property
    def is_photo(self) -> bool:
        """Whether it was seen for long enough to move, and never did."""
        firsts = np.array([t.thumbnail for t in self.tracks if t.thumbnail is not None])
        changes = [track.change for track in self.tracks]
        return self.faces >= _TIME_TO_MOVE and max(*changes, *(1 - firsts @ firsts[0])) < _PHOTO

    @property
    def presence(self) -> float:
        """A score of how much the person is in view: mainly time, then size and position."""
        prominence = sum(track.prominence for track in self.tracks) / self.faces
        return _TIME_WEIGHT * math.log(self.faces) + math.log(max(prominence, 1))

    def meets(self, other: "Person") -> bool:
        """Return whether the two people are ever in view at once."""
        spans = sorted((track.start, track.end) for track in (*self.tracks, *other.tracks))
        return bool((np.diff(np.ravel(spans)) < 0).any())


def odds_of_joining(earlier: Track, later: Track) -> float:
    """Return the log odds that a track that is still under way shows the earlier one's person."""
    expected = later.faces + 2 * _BRIEF  # it cannot be known to be brief
    return float(_odds(earlier.likeness, later.likeness, _link(earlier, later), expected))


def join_tracks(tracks: Sequence[Track], rate: float = RATE) -> list[Person]:
    """Return the people in order of arrival, and from left to right.

    It is agglomerative clustering: the likeliest two are joined until no two are likely one.
    `rate` is the tracks' faces a second.
    """
    tracks = sorted(tracks, key=lambda track: track.number)
    links, people = _links(tracks), list[Person]()
    for first in range(0, len(tracks), _TRACKS_AT_ONCE):
        new = [Person([track]) for track in tracks[first : first + _TRACKS_AT_ONCE]]
        people = _cluster(people + new, links, rate)
    return sorted(people, key=lambda person: min(track.number for track in person.tracks))


def _odds(a: Likeness, b: Likeness, link: ArrayLike, faces: ArrayLike) -> FloatArray:
    """Return the log odds of one person, less the threshold for joining.

    `faces` is the smaller of the two counts of faces, at no more than ten a second.
    """
    odds = odds_within(a, b) + np.multiply(link, _BRIEF) / np.add(faces, _BRIEF) - _JOINING
    # A similarity that would continue a track also joins two, even if their colours differ.
    margin = similarity(a, b) - PLAINLY_SAME
    return np.asarray(np.where(margin > 0, np.maximum(odds, margin), odds))


def _link(earlier: Track, later: Track) -> float:
    if earlier.end == later.start and earlier.last.leads_to(later.first):
        return _UNBROKEN
    return _SAME_PLACE if earlier.last.region.shift_to(later.first.region) < _SHIFT else 0.0


def _links(tracks: Sequence[Track]) -> dict[tuple[int, int], float]:
    """Return what time and place add to the odds of pairs of tracks, by their numbers."""
    links: dict[tuple[int, int], float] = {}
    begun: list[Track] = []
    ended: list[Track] = []
    for track in tracks:
        ended += sorted((t for t in begun if t.end <= track.start), key=lambda t: t.end)
        begun = [other for other in begun if other.end > track.start]
        links |= {(other.number, track.number): -math.inf for other in begun}
        for earlier in reversed(ended[-_LOOK_BACK:]):
            if link := _link(earlier, track):
                links[earlier.number, track.number] = link
                break
        begun.append(track)
    return links


def _cluster(
    people: list[Person], links: dict[tuple[int, int], float], rate: float
) -> list[Person]:
    if len(people) == 1:
        return people
    owners = {track.number: i for i, person in enumerate(people) for track in person.tracks}
    bonus, apart = np.zeros((len(people),) * 2), np.eye(len(people), dtype=bool)
    for (a, b), link in links.items():
        if a in owners and b in owners:
            both = (owners[a], owners[b]), (owners[b], owners[a])
            apart[both] |= link < 0
            bonus[both] = np.maximum(bonus[both], link)
    likenesses, members = np.array([p.likeness for p in people]), [[p] for p in people]
    faces = np.array([person.faces for person in people]) * RATE / max(rate, RATE)

    def odds_of(i: int) -> FloatArray:
        odds = _odds(likenesses[i], likenesses, bonus[i], np.minimum(faces[i], faces))
        return np.where(apart[i], -np.inf, odds)

    odds = np.array([odds_of(i) for i in range(len(people))])
    while odds.flat[best := int(odds.argmax())] > 0:
        kept, gone = divmod(best, len(people))
        members[kept], members[gone] = members[kept] + members[gone], []
        likenesses[kept] += likenesses[gone]
        faces[kept] += faces[gone]
        bonus[kept] = bonus[:, kept] = np.maximum(bonus[kept], bonus[gone])
        apart[kept] = apart[:, kept] = apart[kept] | apart[gone]
        apart[gone] = apart[:, gone] = True
        odds[gone] = odds[:, gone] = -np.inf
        odds[kept] = odds[:, kept] = odds_of(kept)
    return [Person.joined(each) for each in members if each]


class SubjectChoice(NamedTuple):
    """The numbers of the people who are taken for the subject, and whether to ask about it."""

    numbers: list[int]
    is_close: bool

    def person_among(self, people: Sequence[Person]) -> Person:
        return Person.joined([people[number] for number in self.numbers])

    def everyone(self, people: Sequence[Person], subject: Person) -> list[Person]:
        """Return all people in order, with the `subject` in place of those who were chosen."""
        first, *later = self.numbers
        return [subject if i == first else each for i, each in enumerate(people) if i not in later]


def choose_subject(
    people: Sequence[Person], known: Likeness | None = None, taken: Collection[int] = ()
) -> SubjectChoice:
    """Choose the person who is like the `known` subject, or else most in view.

    A face that moves goes before a photo, and one that is free before one that is `taken` by
    another subject. Whoever else is surely like the subject, and never beside them, is joined.
    The choice is close if there is a rival, someone almost alike enough to join, or no match.
    """
    if len(people) < 2:
        return SubjectChoice(list(range(len(people))), is_close=False)
    odds: FloatArray = np.zeros(len(people))
    if known is not None:
        odds = odds_between(known, np.array([person.likeness for person in people]))
    rivals = [i for i, person in enumerate(people) if not person.is_photo] or range(len(people))
    likeliest = max(odds[i] for i in rivals)
    is_recognised = likeliest >= 0
    rivals = [i for i in rivals if odds[i] > likeliest - SURE or not is_recognised]
    best = max(rivals, key=lambda i: (i not in taken, people[i].presence))
    chosen = [best]
    for i in np.argsort(-odds).tolist():
        is_subject = i != best and odds[i] > SURE and not people[i].is_photo
        if is_subject and not any(people[i].meets(people[each]) for each in chosen):
            chosen.append(i)
    subject = Person.joined([people[i] for i in chosen])
    has_rival = any(people[i].faces >= _RIVAL * subject.faces for i in rivals if i not in chosen)
    may_be_split = any(
        odds_within(subject.likeness, other.likeness) > 0 and not other.meets(subject)
        for other in people
    )
    return SubjectChoice(sorted(chosen), has_rival or may_be_split or not is_recognised)
