"""Following every face from frame to frame, for as long as it is plainly the same one.

A track ends at the least doubt, since `engine.face.people` joins tracks with far more to go on.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from engine.face.finder import MAX_FACES, Detection, FaceFinder
from engine.face.likeness import Likeness, change_of_circumstances, similarity
from engine.face.picture import Picture, Region
from engine.types import FloatArray
from engine.video.ticks import RATE

PLAINLY_SAME = 0.6
"""The similarity from which a face continues a track. Two people's faces stay under it."""
_UNMOVED, _STEADY = 0.05, 0.12
"""The shift and the change of circumstances under which an unlike face continues a track.

A cut to another person would change one of them by more.
"""
_SWEEP_SECONDS, _URGENT_SWEEP_SECONDS = 10, 0.5
"""The time between searches for small faces: usually, and while there is no face or a lost one."""
_GRID, _CHANGED_LEVELS, _CHANGED_CELLS = 48, 24, 12
"""The test of whether the picture has changed enough to search it for large faces.

These are the cells along the frame's longer side, the levels by which a cell must change, and the
number of cells that must.
"""


class Sighting(NamedTuple):
    """A face in one frame, without its picture."""

    region: Region
    likeness: Likeness

    def leads_to(self, later: "Sighting") -> bool:
        """Return whether the face in the next frame is plainly the same one."""
        if similarity(self.likeness, later.likeness) >= PLAINLY_SAME:
            return self.region.is_near(later.region)
        is_steady = change_of_circumstances(self.likeness, later.likeness) < _STEADY
        return is_steady and self.region.shift_to(later.region) < _UNMOVED


@dataclass
class Track:
    """One face, followed through consecutive frames.

    Attributes:
        number: unique in the recording, whichever process finds the track.
        start, end: its first tick, and the one after its last.
        likeness: pooled over its faces.
        prominence: summed over its faces. It is greatest for a large face in mid-frame.
        thumbnail: that of its first face.
        change: the most that a later face's thumbnail differs from the first.
    """

    number: int
    start: int
    end: int
    first: Sighting
    last: Sighting
    likeness: Likeness
    faces: int = 0
    prominence: float = 0.0
    thumbnail: FloatArray | None = None
    change: float = 0.0

    @classmethod
    def begin(cls, number: int, tick: int, face: Detection) -> Self:
        """Return a track that has yet to be extended by its first face."""
        seen = Sighting(face.region, face.likeness)
        return cls(number, tick, tick, seen, seen, np.zeros_like(face.likeness))

    def extend(self, tick: int, face: Detection) -> None:
        region, frame = face.region, face.picture.whole
        self.end, self.last = tick + 1, Sighting(region, face.likeness)
        self.likeness = self.likeness + face.likeness
        self.faces += 1
        self.prominence += region.side * (1 - math.dist(region[:2], frame[:2]) / frame.side)
        self.thumbnail = face.thumbnail if self.thumbnail is None else self.thumbnail
        self.change = max(self.change, 1 - float(self.thumbnail @ face.thumbnail))


@dataclass
class Tracker:
    """Follows every face through the frames that it is given in order.

    Attributes:
        tracks: those that had a face in the latest frame.
        swept: when the whole frame was last searched for small faces, in seconds.
        lost: when and where faces went missing lately.
        is_crowded: whether more than `MAX_FACES` were ever in view.
    """

    finder: FaceFinder
    tracks: list[Track] = field(default_factory=list)
    swept: float = -_SWEEP_SECONDS
    lost: list[tuple[float, Region]] = field(default_factory=list)
    is_crowded: bool = False
    _searched: tuple[int, np.ndarray] | None = None  # the tenth of a second, and the grid

    def step(
        self, picture: Picture, tick: int, seconds: float, found: list[Detection] | None = None
    ) -> list[tuple[Track, Detection]]:
        """Return the frame's faces with their tracks. `found` spares the search for first faces."""
        faces: list[Detection] = []
        self.lost = [each for each in self.lost if seconds - each[0] < _SWEEP_SECONDS]
        for track in self.tracks:
            face = self.finder.look_at(picture, track.last.region)
            if face and not self._track_of(face):
                face = self._detected_anew(face)
            is_free = face and not any(face.region.is_near(other.region) for other in faces)
            if face and is_free and (face.clear or self._track_of(face)):
                faces.append(face)
            else:
                self.lost.append((seconds, track.last.region))
        if found and not self.tracks:
            faces, self.swept = found, seconds
        else:
            faces += self._search(picture, seconds, faces)
        self.is_crowded |= len(faces) > MAX_FACES

        seen = []
        for place, face in enumerate(faces[:MAX_FACES]):
            if own := self._track_of(face):
                self.tracks = [track for track in self.tracks if track is not own]
            seen.append((own or Track.begin(tick * MAX_FACES + place, tick, face), face))
            seen[-1][0].extend(tick, face)
        self.tracks = [track for track, _ in seen]
        return seen

    def _track_of(self, face: Detection) -> Track | None:
        now = Sighting(face.region, face.likeness)
        return next((track for track in self.tracks if track.last.leads_to(now)), None)

    def _detected_anew(self, face: Detection) -> Detection:
        """Return a fresh detection of the face if it is clear and has moved, or else the face.

        After a cut, a mesh that starts from the face before may settle askew on the new one.
        """
        for found in self.finder.search(face.picture, [face.region.surroundings()]):
            is_better = found.clear and found.region.shift_to(face.region) > _UNMOVED
            if is_better and found.region.is_near(face.region):
                return found
        return face

    def _search(self, picture: Picture, seconds: float, faces: list[Detection]) -> list[Detection]:
        """Return the faces that are not followed yet, if there is cause to look for any."""
        is_urgent, was_left = bool(self.lost or not faces), len(faces) < len(self.tracks)
        wait = _URGENT_SWEEP_SECONDS if is_urgent else _SWEEP_SECONDS
        # In whole ticks of the default rate, so that a high rate searches no more often.
        now, sweep = round(seconds * RATE), round((seconds - self.swept - wait) * RATE) >= 0
        sweep |= was_left
        if faces and not sweep and self._searched and self._searched[0] == now:
            return []
        stride = max(1, int(picture.whole.side) // _GRID)
        grid = picture.pixels[::stride, ::stride, 1].astype(np.int16)
        if not (sweep or is_urgent or self._has_changed(grid, stride, faces)):
            return []
        self._searched, self.swept = (now, grid), seconds if sweep else self.swept
        near = [region for _, region in self.lost[-MAX_FACES:]]
        new = self.finder.clear_faces(picture, faces, near, sweep=sweep)
        for face in new[: len(self.lost)]:
            self.lost.remove(min(self.lost, key=lambda e: math.dist(e[1][:2], face.region[:2])))
        return new

    def _has_changed(self, grid: np.ndarray, stride: int, faces: list[Detection]) -> bool:
        """Return whether the picture outside the faces has changed since it was last searched."""
        if self._searched is None or self._searched[1].shape != grid.shape:
            return True
        rows, columns = np.nonzero(np.abs(grid - self._searched[1]) > _CHANGED_LEVELS)
        places = np.column_stack([columns, rows]) * stride
        for region in (face.region for face in faces):
            places = places[np.abs(places - region[:2]).max(axis=1) > region.side / 2]
        return len(places) >= _CHANGED_CELLS
