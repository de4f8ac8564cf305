"""Labels: their spelling and colours, and what a recording is said to show."""

import colorsys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, count
from typing import Self, get_args

from engine.errors import InputError
from engine.labels import BASIC_LABELS, NEUTRAL
from engine.types import Pattern
from femap.names import name_key, speller, tidy_name

MAX_LABEL_LENGTH = 40

# Okabe and Ito's palette, which stays distinct with every kind of colour blindness.
BASIC_COLOURS = {
    "neutral": "#999999",
    "happiness": "#F0E442",
    "sadness": "#0072B2",
    "surprise": "#56B4E9",
    "fear": "#CC79A7",
    "anger": "#D55E00",
    "disgust": "#009E73",
}

STATUS_COLOURS = {
    "unfamiliar": "#3a3d4a",
    "obscured": "#b3bfd1",
    "doubted": "#e8c9a0",
    "no_face": "#e4e2dc",
    "damaged": "#8c2f39",
}
OWN_COLOURS = ("#E69F00", "#6F4C9B", "#882255", "#999933", "#8C613C", "#44AA99", "#332288")

SPELLINGS = {
    "happy": "happiness",
    "sad": "sadness",
    "surprised": "surprise",
    "afraid": "fear",
    "fearful": "fear",
    "scared": "fear",
    "angry": "anger",
    "disgusted": "disgust",
}


def spell(text: str) -> str:
    """Return a tidied label. A basic one gets its standard spelling: `Happy` is `happiness`."""
    name = tidy_name(text, "label", MAX_LABEL_LENGTH)
    key = name_key(name)
    if key.replace(" ", "_") in ("ok", *STATUS_COLOURS):
        raise InputError(f"“{name}” is the name of a status, so it cannot be a label.")
    return key if key in BASIC_LABELS else SPELLINGS.get(key, name)


def spell_all(labels: Mapping[str, str | None], known: Iterable[str] = ()) -> dict[str, str | None]:
    """Return a caller's labels, each spelt as it is `known` or was first given, or else None."""
    import pandas as pd

    if not isinstance(labels, Mapping | pd.Series):
        raise InputError('Give the labels as a dictionary, such as {"C1": "neutral"}.')
    as_known = speller(known)
    spelt: dict[str, str | None] = {}
    for key, text in labels.items():
        if isinstance(text, str):
            spelt[key] = as_known(spell(text)) if text else None
        elif pd.isna(text) is True:  # as a table's empty cell gives it
            spelt[key] = None
        else:
            raise InputError(f"The label of {key} is {text!r}, but must be text or None.")
    return spelt


def label_colours(labels: Iterable[str]) -> dict[str, str]:
    """Return the basic labels' colours, and a further colour for each other label in turn."""
    own = dict.fromkeys(label for label in labels if label not in BASIC_COLOURS)
    colours = chain(OWN_COLOURS, map(_further_colour, count()))
    return BASIC_COLOURS | dict(zip(own, colours, strict=False))


def _further_colour(number: int) -> str:
    """Step round the hues by the golden angle, in lightnesses that the fixed colours leave free."""
    lightness = (0.8, 0.2, 0.68)[number % 3]
    channels = colorsys.hls_to_rgb((0.03 + 0.381966 * number) % 1, lightness, 0.75)
    return "#" + "".join(f"{round(255 * channel):02X}" for channel in channels)


def ink_on(colour: str) -> str:
    """Return near-black or white, whichever is easier to read on `colour`."""
    red, green, blue = ((channel / 255) ** 2.2 for channel in bytes.fromhex(colour[1:]))
    return "#15171c" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.2 else "#ffffff"


PATTERNS: tuple[Pattern, ...] = get_args(Pattern)


@dataclass(frozen=True)
class CalibrationLabel:
    """A calibration recording's expression (None if mixed or unknown) and its pattern."""

    expression: str | None
    pattern: Pattern

    @classmethod
    def parse(cls, expression: str | None, pattern: str | None) -> Self:
        name = spell(expression) if expression and expression.strip() else None
        given = (pattern or "").strip().lower() or ("held" if name == NEUTRAL else "alternating")
        for known in PATTERNS:
            if given == known:
                return cls(name, known)
        raise InputError(f"The pattern is “{pattern}”, but must be alternating or held.")

    @property
    def treated_as(self) -> Pattern:
        """The pattern to train with. Neutral is always held, since it cannot alternate with itself.

        `pattern` keeps what was chosen, in case the expression is corrected later.
        """
        return "held" if self.expression == NEUTRAL else self.pattern

    def matches(self, other: Self) -> bool:
        same_name = name_key(self.expression) == name_key(other.expression)
        return same_name and self.treated_as == other.treated_as

    def __str__(self) -> str:
        return f"{self.expression or 'mixed expressions'} ({self.pattern})"
