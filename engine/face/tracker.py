"""Following one person from frame to frame, by position and appearance."""

import math

from engine.errors import InputError
from engine.face.appearance import difference, edge_difference
from engine.face.crops import Region
from engine.face.detector import tiles, whole_frame
from engine.face.faces import Faces
from engine.face.finder import FaceFinder, Sighting
from engine.face.portraits import take_portrait
from engine.face.state import MAX_BYSTANDERS, Person, TrackerState
from engine.types import FloatArray, ImageArray

_STAYS = 0.3
"""A face that is where somebody just was is theirs, unless its appearance differs by more."""
_QUICK_TURN, _PER_DEGREE = 8, 0.03
"""A head that turned by more degrees than this in one frame may differ by so much more for each."""
_RELIT = 0.05
"""It is theirs whatever its colour, if its edges differ by less: only the light has changed."""
_RETURNS = 0.25
"""A face that turns up is the subject's only if its appearance differs by less."""

_SWEEP_EVERY = 5  # frames between searches for small faces, while the subject is missing
_SURVEY_EVERY = 5  # frames between looks at who else is there, while the subject is followed
_FULL_SURVEY_EVERY = 50  # the same for small faces, if the subject's is one
_SMALL = 0.25  # of the frame: the side of a region whose face only tiles are sure to find


class Tracker:
    """Give it frames in order. It is cheap to make, and `state` is all that it remembers.

    Of several first faces it follows number `choice`, else the one most like the `known`
    appearance, else the largest and most central. A lone first face is always followed.

    Attributes:
        candidates: portraits of the faces present when the first was found, left to right.
        chosen: which of them is followed.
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
        self._finder = finder
        self._known = known
        self._choice = choice

    def step(self, image: ImageArray, tick: int = 0) -> Faces | None:
        """The subject's face in a (height, width, 3) BGR frame as `Faces` of length 1, or None."""
        face = self.locate(image)
        return self._finder.measure(image, face, tick) if face else None

    def locate(self, image: ImageArray) -> Sighting | None:
        """The half of `step` that depends on the frames before."""
        subject = self.state.subject
        if subject is None:
            face = self._begin(image)
        else:
            face = self._follow(image, subject) or self._recover(image, subject)
        self.state.frames += 1
        if face and subject:
            subject.see(face)
        elif face:
            self.state.subject = Person.first_seen(face)
        return face

    def _begin(self, image: ImageArray) -> Sighting | None:
        if not self._due(_SWEEP_EVERY) and not self._finder.search(image, [whole_frame(image)]):
            return None
        faces = self._finder.search(image, [whole_frame(image), *tiles(image)])
        # To settle on a pattern in the wallpaper would make a bystander of the subject.
        if not any(face.clear for face in faces):
            return None
        self.candidates = [take_portrait(image, face.alignment) for face in faces]
        self.chosen = self._choose(image, faces)
        subject = faces.pop(self.chosen)
        self._note_bystanders(faces)
        return subject

    def _choose(self, image: ImageArray, faces: list[Sighting]) -> int:
        if self._choice is not None:
            if not 0 <= self._choice < len(faces):
                raise InputError(f"The chosen face is not among the {len(faces)} that were found.")
            return self._choice
        if self._known is not None:
            costs = [difference(face.appearance, self._known) for face in faces]
        else:
            costs = [-_prominence(face.region, whole_frame(image)) for face in faces]
        return costs.index(min(costs))

    def _follow(self, image: ImageArray, subject: Person) -> Sighting | None:
        face = self._finder.look_at(image, subject.region) if subject.present else None
        if face is None or not self._is_subject(face, subject):
            return None
        if self._due(_SURVEY_EVERY):
            frame = whole_frame(image)
            windows = [frame, *self._surroundings(self.state.bystanders)]
            if self._due(_FULL_SURVEY_EVERY) and face.region.side < _SMALL * frame.side:
                windows += tiles(image)
            self._note_bystanders(self._finder.search(image, windows, besides=face.region))
        return face

    def _recover(self, image: ImageArray, subject: Person) -> Sighting | None:
        windows = [whole_frame(image), _around(subject.region)]
        windows += self._surroundings(self.state.bystanders)
        if subject.present or self._due(_SWEEP_EVERY):
            windows += tiles(image)
        faces = self._finder.search(image, windows)
        face = min(
            (face for face in faces if self._is_subject(face, subject)),
            key=lambda face: difference(face.appearance, subject.usual),
            default=None,
        )
        subject.present = face is not None
        # Only a face seen beside the subject's is sure to be someone else's.
        self._note_bystanders([other for other in faces if other is not face], add=subject.present)
        return face

    def _is_subject(self, face: Sighting, subject: Person) -> bool:
        def unlike(person: Person) -> float:
            return difference(face.appearance, person.usual)

        bystanders = self.state.bystanders
        on_the_spot = [person for person in bystanders if _stayed(face, person)]
        if _stayed(face, subject):
            return all(unlike(subject) <= unlike(person) for person in on_the_spot)
        return not on_the_spot and unlike(subject) < min([_RETURNS, *map(unlike, bystanders)])

    def _note_bystanders(self, faces: list[Sighting], *, add: bool = True) -> None:
        unseen, seen = list(self.state.bystanders), []
        for face in faces:
            same = [i for i, person in enumerate(unseen) if _stayed(face, person)]
            if same:
                seen.append(unseen.pop(same[0]))
                seen[-1].see(face)
            elif add:
                seen.append(Person.first_seen(face))
        for person in unseen:
            person.present = False
        self.state.bystanders = (seen + unseen)[:MAX_BYSTANDERS]

    def _due(self, every: int) -> bool:
        return self.state.frames % every == 0

    @staticmethod
    def _surroundings(people: list[Person]) -> list[Region]:
        return [_around(person.region) for person in people if person.present]


def _stayed(face: Sighting, person: Person) -> bool:
    if not (person.present and face.region.is_near(person.region)):
        return False
    limit = _STAYS + _PER_DEGREE * max(0, math.dist(face.facing, person.facing) - _QUICK_TURN)
    return edge_difference(face.appearance, person.latest) < _RELIT or any(
        difference(face.appearance, before) < limit for before in (person.latest, person.usual)
    )


def _around(region: Region) -> Region:
    """A window in which a face near `region` is large enough to be detected."""
    return region._replace(side=2.5 * region.side)


def _prominence(face: Region, frame: Region) -> float:
    return face.side * (1 - math.dist(face[:2], frame[:2]) / frame.side)
