"""Asking a font file which letters it can draw."""

import re
from collections.abc import Iterable
from contextlib import suppress

from matplotlib.ft2font import FT2Font


def font_coverage(path: str, letters: Iterable[str]) -> tuple[str, set[str]]:
    """Return a font's family and those of the letters that it has. An unfit file has none."""
    with suppress(OSError, RuntimeError):  # not every file among a system's fonts can be read
        font = FT2Font(path)
        # A last-resort font has a box for every letter.
        if font.scalable and not re.search("Last ?Resort", font.family_name):
            return font.family_name, {x for x in letters if font.get_char_index(ord(x))}
    return "", set()
