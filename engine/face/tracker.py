"""Following one person from frame to frame, by position and appearance."""

import math
from dataclasses import replace

from engine.errors import InputError
from engine.face.appearance import LIKE_KNOWN, difference
from engine.face.detector import tiles
from engine.face.faces import FacesInFrame
from engine.face.finder import Detection, FaceFinder
from engine.face.picture import Picture, Region
from engine.face.portraits import take_portrait
from engine.face.state import MAX_BYSTANDERS, Track, TrackerState
from engine.types import FloatArray, ImageArray

SWEEP_EVERY = 5  # frames between searches for small faces, while the subject is missing
_SCAN_EVERY = 10  # frames between scans for other faces, while the subject is followed
_FULL_SCAN_EVERY = 50  # the same for faces that only tiles show
_RIVAL_WIDTH = 0.75  # of the subject's width: a full scan ignores smaller faces


class Tracker:
    """Takes frames in order. It is cheap to construct, and `state` is its only memory.

    Of several first faces it follows number `choice`, else the one most like the `known`
    appearance, else the largest and most central. A lone first face is always followed.

    Attributes:
        candidates: portraits of the faces present when the first was found, left to right.
        chosen: which of them is followed.
        saw_newcomer: whether a face turned up later that was not taken for any of them.
    """

    def __init__(
        self,
        finder: FaceFinder,
        state: TrackerState | None = None,
        *,
        known: FloatArray | None = None,
        choice: int | None = None,
    ) -> None:
        self.state = state or TrackerState()
        self.candidates: list[bytes] = []
        self.chosen = 0
        self.saw_newcomer = False
        self._finder = finder
        self.known = known
        self._choice = choice
        self._counts = True

    def step(self, image: ImageArray, tick: int = 0) -> FacesInFrame | None:
        """The subject's face in a (height, width, 3) BGR frame as a record of length 1, or None."""
        picture = Picture(image)
        face = self.locate(picture)
        return self._finder.measure(picture, face, tick, eyes={}) if face else None

    def locate(self, picture: Picture, *, counts: bool = True) -> Detection | None:
        """The subject's detection in the next frame: `step` without the measuring.

        Only a frame that `counts` is scanned for others, so that high rates need no more scans.
        """
        subject, self._counts = self.state.subject, counts
        if subject is None:
            face = self._begin(picture)
        else:
            face = self._follow(picture, subject) or self._recover(picture, subject)
        self.state.frames += counts
        if face and subject:
            if face.mouth.hides(subject.mouth):
                face = replace(face, covered=True)
            subject.update(face)
        elif face:
            self.state.subject = Track.start(face)
        return face

    def likeliest_first(self, picture: Picture, usual: FloatArray) -> list[Detection]:
        """The frame's faces, by their likeness to a signature. It changes no state."""
        faces = self._finder.first_faces(picture, sweep=True)
        return sorted(faces, key=lambda face: difference(face.appearance, usual))

    def restart(self, faces: list[Detection]) -> bool:
        """In place of `locate`: forget all but these faces, if the first is clearly the subject."""
        if not (faces and faces[0].usable):
            return False
        face, *others = faces
        if subject := self.state.subject:
            continues = subject.continues_as(face) and self._is_subject(face, subject)
            if not continues or face.mouth.hides(subject.mouth):
                return False
            self._note_bystanders(others)
        bystanders = list(map(Track.start, others[:MAX_BYSTANDERS]))
        self.state = TrackerState(Track.start(face), bystanders, frames=1)
        return True

    def _begin(self, picture: Picture) -> Detection | None:
        faces = self._finder.first_faces(picture, sweep=self._due(SWEEP_EVERY))
        if not faces:
            return None
        self.candidates = [take_portrait(picture, face.alignment) for face in faces]
        self.chosen = self._choose(picture, faces)
        subject = faces.pop(self.chosen)
        self._note_bystanders(faces)
        return subject

    def _choose(self, picture: Picture, faces: list[Detection]) -> int:
        if self._choice is not None:
            if not 0 <= self._choice < len(faces):
                raise InputError(f"The chosen face is not among the {len(faces)} that were found.")
            return self._choice
        if self.known is not None:
            costs = [difference(face.appearance, self.known) for face in faces]
        else:
            costs = [-prominence(face.region, picture.whole) for face in faces]
        return costs.index(min(costs))

    def _follow(self, picture: Picture, subject: Track) -> Detection | None:
        face = self._finder.look_at(picture, subject.region) if subject.present else None
        if face is None or not self._is_subject(face, subject):
            return None
        if self._due(_SCAN_EVERY):
            windows = [picture.whole, *self._surroundings(self.state.bystanders)]
            if self._due(_FULL_SCAN_EVERY):
                # If this may be someone else, the subject may be a small face behind them.
                is_like = self.known is None or difference(subject.usual, self.known) < LIKE_KNOWN
                windows += tiles(picture, _RIVAL_WIDTH * face.alignment.width if is_like else 0)
            self._note_bystanders(self._finder.search(picture, windows, besides=[face.region]))
        return face

    def _recover(self, picture: Picture, subject: Track) -> Detection | None:
        windows = [picture.whole, subject.region.surroundings()]
        windows += self._surroundings(self.state.bystanders)
        if subject.present or self._due(SWEEP_EVERY):
            windows += tiles(picture)
        faces = self._finder.search(picture, windows)
        face = min(
            (face for face in faces if self._is_subject(face, subject)),
            key=subject.difference_from,
            default=None,
        )
        unknown = [f for f in faces if not any(t.continues_as(f) for t in self.state.bystanders)]
        is_cut = subject.present and any(other.usable for other in unknown)
        subject.replaced = face is None and bool(unknown) and (subject.replaced or is_cut)
        subject.present = face is not None
        # Add bystanders only while the subject is visible, or the subject could become one.
        self._note_bystanders([other for other in faces if other is not face], add=subject.present)
        return face

    def _is_subject(self, face: Detection, subject: Track) -> bool:
        rivals = [track for track in self.state.bystanders if track.continues_as(face)]
        if not subject.continues_as(face):
            if rivals or not subject.looks_like(face):
                return False
            rivals = self.state.bystanders
        return all(subject.difference_from(face) <= track.difference_from(face) for track in rivals)

    def _note_bystanders(self, faces: list[Detection], *, add: bool = True) -> None:
        unseen, seen = list(self.state.bystanders), []
        for face in faces:
            same = [i for i, track in enumerate(unseen) if track.continues_as(face)]
            if same:
                seen.append(unseen.pop(same[0]))
                seen[-1].update(face)
                continue
            self.saw_newcomer |= self.state.subject is not None and face.usable
            if add:
                seen.append(Track.start(face))
        for track in unseen:
            track.present = False
        self.state.bystanders = (seen + unseen)[:MAX_BYSTANDERS]

    def _due(self, every: int) -> bool:
        return self._counts and self.state.frames % every == 0

    @staticmethod
    def _surroundings(tracks: list[Track]) -> list[Region]:
        return [track.region.surroundings() for track in tracks if track.present]


def prominence(face: Region, frame: Region) -> float:
    return face.side * (1 - math.dist(face[:2], frame[:2]) / frame.side)
