"""A person's categories as a figure: five faces of each, under its description."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from engine.face.portraits import PORTRAIT_WINDOW, decode
from femap.plotting import style

# In inches. At Matplotlib's usual resolution, a face is then about as large as it is stored.
WIDTH, MARGIN, HEADING, LINE = 9.0, 0.1, 0.4, 0.19
LETTERS_PER_LINE = 105


def plot_categories(rows: Sequence[tuple[str, str, Sequence[bytes]]]) -> Figure:
    """Draw a row for each category, from its heading, its description and its JPEGs."""
    wide = WIDTH - 2 * MARGIN
    high = wide / len(rows[0][2]) * PORTRAIT_WINDOW.height / PORTRAIT_WINDOW.width
    texts = [textwrap.wrap(description, LETTERS_PER_LINE) for _, description, _ in rows]
    bottoms = np.cumsum([HEADING + LINE * len(lines) + high for lines in texts])
    height = float(bottoms[-1]) + MARGIN

    def draw(figure: Figure) -> None:
        for (heading, _, images), lines, bottom in zip(rows, texts, bottoms, strict=True):
            box = MARGIN / WIDTH, 1 - bottom / height, wide / WIDTH, high / height
            axes = figure.add_axes(box)
            axes.imshow(np.hstack([decode(image) for image in images])[..., ::-1])
            axes.set_axis_off()
            axes.text(0, 1.02, "\n".join(lines), va="bottom", transform=axes.transAxes)
            axes.set_title(heading, loc="left", weight="bold", y=1, pad=7 + 72 * LINE * len(lines))

    return style.show(draw, (WIDTH, height), arrange=False)
