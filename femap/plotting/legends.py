"""Legends that fit their figure, however long the names are."""

import math
import textwrap
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from femap.plotting.style import STYLE

EM = STYLE["font.size"] / 72  # inches
MAX_LETTERS = 200
# In ems, as Matplotlib takes them.
_HANDLE, _HANDLE_PAD, _COLUMN_SPACING, _BORDER = 1.8, 0.5, 1.2, 0.4
_LINE, _ROW_SPACING = 1.2, 0.4
_SLACK = 1.06  # hinting, and the font that an SVG's viewer takes, may widen a text


class FittedLegend:
    """Names wrapped and set in as many columns as fit a figure `width` inches wide.

    Attributes:
        height: the inches that the figure needs for it.
    """

    def __init__(self, names: Sequence[str], width: float, max_columns: int = 4) -> None:
        room = width - (2 * _BORDER - _COLUMN_SPACING) * EM
        beside = (_HANDLE + _HANDLE_PAD + _COLUMN_SPACING) * EM
        wrapped = [_wrap(shorten(name, MAX_LETTERS), room - beside) for name in names]
        widest = max((text_width(line) for lines in wrapped for line in lines), default=0)
        self._texts = ["\n".join(lines) for lines in wrapped]
        self._columns = max(1, min(max_columns, int(room / (widest + beside))))
        rows = math.ceil(len(names) / self._columns)
        further_lines = sum(len(lines) - 1 for lines in wrapped)
        self.height = (rows * (_LINE + _ROW_SPACING) + further_lines * _LINE) * EM

    def draw(
        self, figure: Figure, keys: Any, side: Literal["upper", "lower"], title: str | None = None
    ) -> None:
        """Add it to the figure's "upper" or "lower" side."""
        legend = figure.legend(
            keys,
            ["-"] * len(self._texts),  # Matplotlib would hide a name that starts with an underscore
            title=title,
            loc="outside upper center" if side == "upper" else "outside lower center",
            ncols=self._columns,
            frameon=False,
            borderpad=_BORDER,
            columnspacing=_COLUMN_SPACING,
            handlelength=_HANDLE,
            handletextpad=_HANDLE_PAD,
        )
        for text, name in zip(legend.get_texts(), self._texts, strict=True):
            text.set_text(name)


def text_width(line: str) -> float:
    """Return the most inches that a line of text takes."""
    return _SLACK * EM * sum(map(_ems, line))


def shorten(name: str, longest: int = 30) -> str:
    """Leave out a long name's middle, since names often differ at their end."""
    half = longest // 2
    return name if len(name) <= longest else f"{name[: half - 1]}…{name[-half:]}"


def _wrap(name: str, width: float) -> list[str]:
    for letters in range(len(name), 1, -1):
        lines = textwrap.wrap(name, letters)
        if lines and max(map(text_width, lines)) <= width:
            return lines
    return [name]


@lru_cache(maxsize=4096)
def _ems(letter: str) -> float:
    font = FT2Font(font_manager.findfont(font_manager.FontProperties()))
    if not font.get_char_index(ord(letter)):
        return 1.15  # the box for a missing letter; Chinese and Japanese ones are narrower
    font.set_size(100, 72)
    return font.load_char(ord(letter)).linearHoriAdvance / 2**16 / 100
