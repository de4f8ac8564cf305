"""The drawn people."""

from dataclasses import dataclass
from typing import Literal

from femap.drawing.canvas import BLACK, Colour, mix


@dataclass(frozen=True)
class DrawnPerson:
    """Colours, a hairstyle, and proportions as multiples of the usual."""

    skin: Colour
    lips: Colour
    hair: Colour
    iris: Colour
    shirt: Colour
    hairstyle: Literal["bob", "curls", "short", "bun"]
    jaw: float = 1.0
    eyes: float = 1.0
    brows: float = 1.0
    nose: float = 1.0
    mouth: float = 1.0

    @property
    def shade(self) -> Colour:
        """The skin in shadow, which is warmer as well as darker."""
        red, green, blue = self.skin
        return 0.68 * red, 0.52 * green, 0.48 * blue

    @property
    def lashes(self) -> Colour:
        return mix(self.hair, BLACK, 0.6)


PEOPLE = (
    DrawnPerson(
        skin=(238, 190, 158),
        lips=(203, 106, 102),
        hair=(92, 54, 38),
        iris=(78, 116, 88),
        shirt=(32, 124, 140),
        hairstyle="bob",
        jaw=0.98,
        eyes=1.06,
    ),
    DrawnPerson(
        skin=(158, 104, 70),
        lips=(134, 66, 60),
        hair=(36, 27, 27),
        iris=(74, 44, 28),
        shirt=(230, 168, 56),
        hairstyle="curls",
        jaw=1.03,
        brows=1.1,
        nose=1.18,
        mouth=1.07,
    ),
    DrawnPerson(
        skin=(247, 208, 190),
        lips=(208, 128, 122),
        hair=(168, 92, 46),
        iris=(74, 120, 164),
        shirt=(58, 76, 122),
        hairstyle="short",
        jaw=1.05,
        eyes=0.95,
        brows=1.25,
        nose=1.05,
    ),
    DrawnPerson(
        skin=(214, 166, 118),
        lips=(182, 92, 88),
        hair=(34, 32, 42),
        iris=(66, 42, 30),
        shirt=(186, 84, 96),
        hairstyle="bun",
        jaw=0.96,
        brows=0.9,
        nose=0.92,
        mouth=0.93,
    ),
)
