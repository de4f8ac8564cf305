"""Writing text on a picture, in any script that one of this computer's fonts has."""

import unicodedata
from functools import lru_cache
from pathlib import Path

import numpy as np
from matplotlib import font_manager, get_data_path
from PIL import Image, ImageDraw, ImageFont, features

from engine.types import FloatArray, ImageArray
from femap.fonts import font_coverage

Colour = tuple[int, int, int]
"""Blue, green and red."""

_OWN_FONT = str(Path(get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf")


def can_write(text: str) -> bool:
    """Return whether the text can be drawn properly, without boxes or a wrong order."""
    needs_shaping = any(
        unicodedata.bidirectional(letter) in ("R", "AL") or unicodedata.category(letter) == "Mc"
        for letter in text
    )
    return _font_for(text) is not None and (not needs_shaping or bool(features.check("raqm")))


def width_of(text: str, size: int) -> int:
    return int(_mask(text, size).shape[1])


def shortened(text: str, size: int, width: int) -> str:
    """Return the text, or as much of it as fits with an ellipsis."""
    while len(text) > 1 and width_of(text, size) > width:
        text = text[:-2] + "…"
    return text


def write(picture: ImageArray, text: str, left: int, middle: int, size: int, ink: Colour) -> None:
    """Draw a line of text from `left`, centred vertically on `middle`, cut at the edges."""
    mask = _mask(text, size)
    top = middle - len(mask) // 2
    mask = mask[max(0, -top) :, max(0, -left) :]
    area = picture[max(0, top) :, max(0, left) :][: mask.shape[0], : mask.shape[1]]
    area[:] = area + mask[: area.shape[0], : area.shape[1]] * (np.array(ink, np.float32) - area)


@lru_cache(maxsize=1024)
def _mask(text: str, size: int) -> FloatArray:
    """Return how much the letters cover each pixel, with shape (height, width, 1)."""
    font = _sized(_font_for(text) or _OWN_FONT, size)
    image = Image.new("L", (round(font.getlength(text)) + 1, 2 * size))
    ImageDraw.Draw(image).text((0, size), text, 255, font, anchor="lm")
    return np.asarray(image, np.float32)[..., None] / 255


@lru_cache(maxsize=32)
def _sized(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


def _font_for(text: str) -> str | None:
    if text.isascii():
        return _OWN_FONT
    # Joiners and marks of direction steer the layout, and need no glyph.
    return _font_with(frozenset(x for x in text if unicodedata.category(x) != "Cf"))


@lru_cache(maxsize=256)
def _font_with(letters: frozenset[str]) -> str | None:
    def has_all(path: str) -> bool:
        return font_coverage(path, letters)[1] == letters

    if has_all(_OWN_FONT):
        return _OWN_FONT
    # The plainest first: "Sans-Regular" before "Serif" and "Sans-BoldItalic".
    fonts = sorted(
        font_manager.findSystemFonts(), key=lambda p: ("Sans" not in p, "Regular" not in p, p)
    )
    return next(filter(has_all, fonts), None)
