"""Following the subject live, where each frame must be answered with the choice so far."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from engine.errors import InputError
from engine.face.covers import is_covered
from engine.face.finder import MAX_FACES, Detection, FaceFinder
from engine.face.likeness import SIZE, Likeness
from engine.face.people import Person, choose_subject, odds_of_joining
from engine.face.picture import Picture, Region
from engine.face.tracker import Sighting, Track, Tracker
from engine.types import FloatArray
from engine.video.ticks import RATE

_MAX_VALUE = 1e12  # far beyond any tick, sum or pixel
_COVER_RATE = 0.05  # per tick: how fast the usual odds of a covered mouth follow the latest


@dataclass
class Follower:
    """Follows the subject from frame to frame. Its `state` is small JSON that a client can keep.

    Attributes:
        subject: all the faces that were followed, as one track with the number of the latest.
        usual_cover: the subject's usual `cover_odds`.
    """

    tracker: Tracker
    subject: Track | None = None
    usual_cover: float = 0.0

    def step(
        self,
        picture: Picture,
        frame: int,
        known: Callable[[], Likeness | None] = lambda: None,
        seconds: float | None = None,
        ticks: int = 1,
    ) -> Detection | None:
        """Return the subject's face in the next frame, or None if it is not there.

        `known` gives the subject's likeness, and is called only to choose the subject. Unless there
        is one frame to a tick, give the frame's `seconds` and the number of `ticks` that it covers.
        """
        seen = self.tracker.step(picture, frame, frame / RATE if seconds is None else seconds)
        if self.subject is None and seen:
            (first, *_), _ = choose_subject([Person([track]) for track, _ in seen], known())
            track, face = seen[first]
            self.subject, self.usual_cover = replace(track), face.cover
            return face
        if not (subject := self.subject):
            return None
        odds = [_odds(subject, track) for track, _ in seen]
        if max(odds, default=0) <= 0:
            return None
        track, face = seen[odds.index(max(odds))]
        if (covered := bool(is_covered(face.cover, self.usual_cover))) != face.covered:
            face = replace(face, covered=covered)
        subject.number = track.number
        subject.extend(frame, face)
        self.usual_cover += _COVER_RATE * ticks * face.usable * (face.cover - self.usual_cover)
        return face

    @property
    def is_outstayed(self) -> bool:
        """Whether someone who came after the subject left has now been seen for longer."""
        subject, tracks = self.subject, self.tracker.tracks
        return bool(
            subject and any(t.start >= subject.end and t.faces > subject.faces for t in tracks)
        )

    def state(self) -> dict[str, Any]:
        tracker = self.tracker
        return {
            "tracks": list(map(_plain, tracker.tracks)),
            "lost": [[seconds, *region] for seconds, region in tracker.lost[-MAX_FACES:]],
            "subject": self.subject and _plain(self.subject),
            "numbers": [tracker.swept, self.usual_cover],
        }

    @classmethod
    def restored(cls, finder: FaceFinder, state: Any) -> Self:
        """Rebuild a follower from its `state`, which is checked since a client may send it."""
        try:
            swept, usual_cover = _numbers(state["numbers"], 2).tolist()
            tracks = list(map(_track, state["tracks"][:MAX_FACES]))
            lost = [(float(_numbers(e, 5)[0]), _region(e[1:])) for e in state["lost"][:MAX_FACES]]
            subject = _track(state["subject"]) if state["subject"] else None
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            raise InputError("The tracker's state is not valid. Start again.") from error
        return cls(Tracker(finder, tracks, swept, lost), subject, usual_cover)


def _odds(subject: Track, track: Track) -> float:
    if track.number == subject.number:
        return np.inf
    was_beside = track.start < subject.end
    return -np.inf if was_beside else odds_of_joining(subject, track)


def _plain(track: Track) -> dict[str, Any]:
    likenesses = (track.first.likeness, track.last.likeness, track.likeness)
    return {
        "counts": [track.number, track.start, track.end, track.faces],
        "regions": [list(track.first.region), list(track.last.region)],
        "likenesses": np.array(likenesses, float).round(3).tolist(),
    }


def _track(plain: Any) -> Track:
    number, start, end, faces = map(int, _numbers(plain["counts"], 4))
    first, last, pooled = (_numbers(each, SIZE) for each in plain["likenesses"])
    if min(faces, first[-1], last[-1], pooled[-1]) < 0.01:
        raise ValueError("the track is empty")
    began, ended = map(_region, plain["regions"])
    return Track(number, start, end, Sighting(began, first), Sighting(ended, last), pooled, faces)


def _region(values: Any) -> Region:
    region = Region(*_numbers(values, 4).tolist())
    if not 1 <= region.side < 1e6 or max(map(abs, region)) >= 1e6:
        raise ValueError("the region is in no frame")
    return region


def _numbers(values: Any, count: int) -> FloatArray:
    array = np.array(values, np.float64)
    if array.shape != (count,) or not (np.abs(array) < _MAX_VALUE).all():
        raise ValueError(f"expected {count} finite numbers")
    return array
