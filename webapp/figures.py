"""Saving a Matplotlib figure the same way everywhere."""

import io
import threading
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure

STYLE: Any = {
    "text.parse_math": False,  # a dollar sign in a user's label is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "femap",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
}

_drawing = threading.Lock()  # Matplotlib's settings and fonts are shared by all threads


def render(draw: Callable[[Figure], None], size: tuple[float, float], extension: str) -> bytes:
    """An SVG or a PNG, `size` inches large."""
    buffer = io.BytesIO()
    with _drawing, matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=size, layout="constrained")
        draw(figure)
        metadata = {"Date": None} if extension == "svg" else None
        figure.savefig(buffer, format=extension, dpi=200, bbox_inches="tight", metadata=metadata)
    return buffer.getvalue()
