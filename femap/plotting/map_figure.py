"""A FEMap as a figure for a paper."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from rich.cells import cell_len

from engine.errors import InputError
from engine.types import IntArray
from femap.labels import ink_on
from femap.plotting import style
from femap.plotting.map_picture import MapPicture, named_regions

VIEWS = ("labels", "faces", "distances")
SIZE = (9.2, 7.4)  # inches
FACE_SIDE = 48
NAME_HEIGHT, LETTER_WIDTH = 1.3, 0.45  # cells


def map_figure(picture: MapPicture, view: str, origin: tuple[int, int], extension: str) -> bytes:
    """`origin` is the row and column of the cell in the top left corner."""
    return style.render(_drawing(picture, view, origin), SIZE, extension)


def plot_map(picture: MapPicture, view: str) -> Figure:
    if view not in VIEWS:
        raise InputError(f"The view is “{view}”, but must be one of {', '.join(VIEWS)}.")
    return style.show(_drawing(picture, view, picture.origin), SIZE)


def _drawing(picture: MapPicture, view: str, origin: tuple[int, int]) -> Callable[[Figure], None]:
    size = len(picture.grid)
    rows, cols = ((np.arange(size) + start) % size for start in origin)
    flat = np.ix_(rows, cols)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        if view == "faces":
            axes.imshow(picture.mosaic(FACE_SIDE, origin), extent=(0, size, size, 0))
        else:
            shades = picture.label_shades if view == "labels" else picture.distance_shades
            axes.pcolormesh(shades[flat], edgecolors="#ffffff55", linewidth=0.4)
        axes.add_collection(
            LineCollection(_borders(picture.grid[flat]), colors="white", linewidths=2)
        )
        _name_regions(axes, picture, origin)
        axes.set(xlim=(0, size), ylim=(size, 0), aspect="equal", xlabel="column", ylabel="row")
        for axis, numbers in ((axes.xaxis, cols), (axes.yaxis, rows)):
            marked = np.flatnonzero(numbers % 5 == 0)
            axis.set_ticks(marked + 0.5, numbers[marked])
        axes.spines[:].set_visible(False)
        axes.set_title(picture.title, loc="left")
        swatches = [Patch(color=colour) for _, colour, _ in picture.legend]
        names = [f"{label} ({cells} cells)" for label, _, cells in picture.legend]
        figure.legend(swatches, names, loc="outside right center", frameon=False)

    return draw


def _borders(grid: IntArray) -> list[list[tuple[int, int]]]:
    across = np.argwhere(grid[1:] != grid[:-1])
    down = np.argwhere(grid[:, 1:] != grid[:, :-1])
    return [
        *([(col, row + 1), (col + 1, row + 1)] for row, col in across),
        *([(col + 1, row), (col + 1, row + 1)] for row, col in down),
    ]


def _name_regions(axes: Axes, picture: MapPicture, origin: tuple[int, int]) -> None:
    # Wide scripts such as Chinese take two places a letter.
    widths = [1.2 + LETTER_WIDTH * cell_len(label) for label in picture.labels]
    for region in named_regions(picture.grid, origin, widths, NAME_HEIGHT):
        colour = picture.colours[region.label]
        axes.text(
            region.x,
            region.y,
            picture.labels[region.label],
            color=ink_on(colour),
            weight="bold",
            ha="center",
            va="center",
            bbox={"boxstyle": "round,pad=0.35", "facecolor": colour, "edgecolor": "white"},
        )
