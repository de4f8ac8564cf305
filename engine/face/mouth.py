"""Detecting a covered mouth by colour, since the mesh also puts lips on masks, cups and hands."""

import math
from typing import NamedTuple, Self

import numpy as np

from engine.face.appearance import BLACK_LEVEL, colour_distance, log_colours, median_colour
from engine.face.picture import Picture
from engine.types import FloatArray

_OPENING = [13, 14, 82, 87, 312, 317, 81, 178, 311, 402]
_LIPS = [72, 11, 302, 73, 303, 85, 16, 315, 180, 404]
_CHIN = [201, 200, 421, 194, 418, 199, 208, 428, 32, 262]
_AROUND = [167, 164, 393, 165, 391, 201, 200, 421, 194, 418]
_CHEEKS = [117, 118, 101, 346, 347, 330, 197, 195, 6, 5]
_PARTS = np.array([_OPENING, _LIPS, _CHIN, _AROUND, _CHEEKS])

_BLANK = 0.03  # less contrast than the lips of a dim, blurred face have
_BLUISH, _FOREIGN = -0.15, 0.4
_FAINT = 0.15  # open and pressed lips have more
_CHIN_CHANGE = 0.3
_CLEARLY_RED, _PALED, _FADED = 0.1, 0.15, 0.5


class Mouth(NamedTuple):
    """Differences of log colours, so the strength of the light hardly matters."""

    contrast: float  # of the lips and their opening with the skin around them
    redness: float  # of the lips, over that skin's
    tint: float  # the same over the cheeks', which a mask does not share
    chin: float  # how far its colour is from the cheeks'

    @classmethod
    def measure(cls, picture: Picture, points: FloatArray) -> Self:
        """From a BGR frame and a (468, 3) mesh in its pixels."""
        pixels = picture.colours_at(points[_PARTS, :2])
        lips, chin, around, cheeks = map(median_colour, pixels[1:])
        contrast = np.abs((log_colours(pixels[:2]) - around).sum(axis=2)).sum() / pixels[:2].size
        # The black level flattens the differences of a dim face.
        gain = 1 / max(1 - BLACK_LEVEL / math.exp(around.mean()), 0.25)
        redness, tint = gain * _red(lips - around), _red(lips - cheeks)
        return cls(gain * float(contrast), redness, tint, colour_distance(chin - cheeks))

    @property
    def hidden(self) -> bool:
        """Whether the colours fit no bare mouth. A beard changes the chin, but not the lips."""
        return self.contrast < _BLANK or (self.tint < _BLUISH and self.chin > _FOREIGN)

    def hides(self, usual: "Mouth") -> bool:
        """Whether the mouth is covered, judged against this person's `usual` one.

        Only a loss counts, so a recording that starts covered does not reject the bare face.
        Lips that are pressed together lose their red too, but keep their dark line.
        """
        paled = usual.redness > _CLEARLY_RED and self.redness < _PALED * usual.redness
        faded = self.contrast < min(_FAINT, _FADED * usual.contrast)
        return (paled and faded) or self.chin > usual.chin + _CHIN_CHANGE

    def towards(self, other: "Mouth", share: float) -> "Mouth":
        return Mouth(*(a + share * (b - a) for a, b in zip(self, other, strict=True)))


def _red(shift: FloatArray) -> float:
    return float(shift[2] - shift[1])
