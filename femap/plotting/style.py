"""One look for all figures, whether they go to a file or to a notebook."""

import gc
import io
import math
import threading
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from femap.fonts import font_coverage

STYLE: Any = {
    "text.parse_math": False,  # so that a dollar sign in a user's label is not read as maths
    "svg.fonttype": "none",
    "svg.hashsalt": "femap",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
DPI, MAX_PIXELS = 300, 6e6  # a larger figure gets fewer dots, since each takes memory
NO_FONT = (
    "This computer has no font for some of these letters. Install one, such as Noto Sans CJK, "
    "and restart FEMap Lab, or use the SVG."
)

_drawing = threading.Lock()  # Matplotlib's settings and fonts are shared by all threads


class Drawing(NamedTuple):
    """A function that draws a figure, and its size in inches, as `render` and `show` take them."""

    draw: Callable[[Figure], None]
    size: tuple[float, float]


def render(
    draw: Callable[[Figure], None], size: tuple[float, float], extension: str, arrange: bool = True
) -> bytes:
    """Render a figure as SVG or PNG. `size` is in inches, and `arrange` doubles the time."""
    buffer = io.BytesIO()
    with _drawing, matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        dpi = min(DPI, math.sqrt(MAX_PIXELS / math.prod(size)))
        figure = Figure(figsize=size, dpi=dpi, layout="constrained" if arrange else None)
        draw(figure)
        if extension == "png":  # an SVG holds text, for which its viewer finds fonts
            _add_fallback_fonts(figure)
        metadata = {"Date": None} if extension == "svg" else None
        figure.savefig(buffer, format=extension, dpi=dpi, metadata=metadata)
        if extension == "png":
            del figure
            gc.collect()  # a figure has reference cycles, which would keep its pixels in memory
    return buffer.getvalue()


def show(draw: Callable[[Figure], None], size: tuple[float, float], arrange: bool = True) -> Figure:
    """Return a figure made by pyplot, so that a notebook or `plt.show()` shows it."""
    from matplotlib import pyplot

    with _drawing, matplotlib.rc_context(STYLE):
        figure = pyplot.figure(figsize=size, layout="compressed" if arrange else None)
        draw(figure)
        _add_fallback_fonts(figure)
    return figure


def _add_fallback_fonts(figure: Figure) -> None:
    """Add system fonts for letters that Matplotlib's own lacks, such as Chinese or Japanese."""
    for axes in figure.axes:
        axes.get_xticklabels(), axes.get_yticklabels()  # ticks get their text only when asked
    texts = figure.findobj(Text)
    own = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    letters = {letter for text in texts for letter in text.get_text() if letter.isprintable()}
    if missing := frozenset(letter for letter in letters if not own.get_char_index(ord(letter))):
        families, is_whole = _families_for(missing)
        for text in texts:
            text.set_fontfamily([own.family_name, *families])
        if not is_whole:
            figure.supxlabel(NO_FONT, fontsize=7, wrap=True)


@lru_cache(maxsize=64)
def _families_for(letters: frozenset[str]) -> tuple[list[str], bool]:
    """Return a few installed font families that cover the letters, and whether they cover all."""
    fonts = []
    # Not Matplotlib's stored list, which lacks whatever was installed after its first run.
    for path in sorted(font_manager.findSystemFonts()):
        family, has = font_coverage(path, letters)
        if has:
            fonts.append((has, "Sans" in family, family, path))
    families, missing = [], set(letters)
    while useful := [font for font in fonts if font[0] & missing]:
        has, _, family, _ = max(useful, key=lambda font: (len(font[0] & missing), font[1]))
        for path in (font[3] for font in useful if font[2] == family):  # regular and bold
            font_manager.fontManager.addfont(path)
        families.append(family)
        missing -= has
    return families, not missing
