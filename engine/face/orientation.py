"""Turning upright a recording whose camera was not, and that has no flag to say so."""

from collections.abc import Iterable, Iterator

import numpy as np

from engine.face.finder import FaceFinder
from engine.face.picture import Picture
from engine.types import ImageArray

_MAX_TILT = 65  # degrees; up to this it is the head that leans, not the camera
_SWEEP_EVERY = 20  # frames between searches for small faces


class Orientation:
    """The first clear face tells which way is up.

    Attributes:
        turns: the anticlockwise quarter turns that set it upright; None until a face is seen.
    """

    def __init__(self, finder: FaceFinder) -> None:
        self._finder = finder
        self.turns: int | None = None

    def upright(self, images: Iterable[tuple[int, ImageArray]]) -> Iterator[tuple[int, Picture]]:
        for count, (tick, image) in enumerate(images):
            if self.turns is None:
                self.turns = self._find_turns(image, sweep=count % _SWEEP_EVERY == 0)
            yield tick, _turned(image, self.turns or 0)

    def _find_turns(self, image: ImageArray, sweep: bool) -> int | None:
        # The detector finds a face that lies on its side, but not one that stands on its head.
        faces = [
            (face.mesh.logit, (turns + _quarter_turns(face.alignment.pose[2])) % 4)
            for turns in (0, 2)
            for face in self._finder.first_faces(_turned(image, turns), sweep=sweep)
        ]
        return max(faces)[1] if faces else None


def _quarter_turns(roll: float) -> int:
    return round(roll / 90) if abs(roll) > _MAX_TILT else 0


def _turned(image: ImageArray, turns: int) -> Picture:
    return Picture(np.ascontiguousarray(np.rot90(image, turns)))
