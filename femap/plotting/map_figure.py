"""A FEMap as a figure for a paper."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.path import Path
from rich.cells import cell_len

from engine.errors import InputError
from engine.types import FloatArray, IntArray
from femap.labels import ink_on
from femap.plotting import style
from femap.plotting.legends import text_width
from femap.plotting.map_picture import MapPicture, named_regions

MAP_VIEWS = ("labels", "faces", "distances")
SIDE, MARGIN = 6.4, 0.65  # inches
FACE_SIDE = 48
NAME_HEIGHT, LETTER_WIDTH = 1.3, 0.45  # cells


def render_map(picture: MapPicture, view: str, origin: tuple[int, int], extension: str) -> bytes:
    """Render a FEMap as SVG or PNG, with the cell at `origin` (row, column) in the top left."""
    return style.render(*_drawing(picture, view, origin), extension, arrange=False)


def plot_map(picture: MapPicture, view: str) -> Figure:
    if view not in MAP_VIEWS:
        raise InputError(f"The view is “{view}”, but must be one of {', '.join(MAP_VIEWS)}.")
    return style.show(*_drawing(picture, view, picture.origin), arrange=False)


def _drawing(picture: MapPicture, view: str, origin: tuple[int, int]) -> style.Drawing:
    """Lay out a FEMap by hand: automatic layout is too slow for an export of every subject."""
    size = len(picture.grid)
    rows, cols = ((np.arange(size) + start) % size for start in origin)
    flat = np.ix_(rows, cols)
    names = [f"{label} ({cells} cells)" for label, _, cells in picture.legend]
    width = MARGIN + SIDE + 0.9 + max(map(text_width, names))
    height = MARGIN + SIDE + 0.45

    def draw(figure: Figure) -> None:
        axes = figure.add_axes((MARGIN / width, MARGIN / height, SIDE / width, SIDE / height))
        if view == "faces":
            axes.imshow(picture.mosaic(FACE_SIDE, origin), extent=(0, size, size, 0))
        else:
            shades = picture.label_shades if view == "labels" else picture.distance_shades
            axes.add_collection(_cells(shades[flat]), autolim=False)
        axes.plot(*_borders(picture.grid[flat]), color="white", lw=2, solid_capstyle="butt")
        _name_regions(axes, picture, origin)
        axes.set(xlim=(0, size), ylim=(size, 0), aspect="equal", xlabel="column", ylabel="row")
        for axis, numbers in ((axes.xaxis, cols), (axes.yaxis, rows)):
            marked = np.flatnonzero(numbers % 5 == 0)
            axis.set_ticks(marked + 0.5, numbers[marked])
        axes.spines[:].set_visible(False)
        axes.set_title(picture.title, loc="left", y=1)
        swatches = [Patch(color=colour) for _, colour, _ in picture.legend]
        beside = ((MARGIN + SIDE) / width, 0.5)
        figure.legend(swatches, names, loc="center left", bbox_to_anchor=beside, frameon=False)

    return style.Drawing(draw, (width, height))


def _cells(shades: FloatArray) -> PathCollection:
    """Return the cells as one path per colour, which an SVG writes faster than one per cell."""
    colours, index = np.unique(shades.reshape(-1, 3).round(2), axis=0, return_inverse=True)
    corners = np.indices(shades.shape[:2])[::-1].reshape(2, -1).T
    squares = corners[:, None] + np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    paths = [Path.make_compound_path_from_polys(squares[index == n]) for n in range(len(colours))]
    return PathCollection(paths, facecolors=colours, edgecolors="#ffffff55", linewidths=0.4)


def _borders(grid: IntArray) -> FloatArray:
    """Return the x and y of a line along every border, broken by NaN."""
    lower_edge = np.array([(1, 0), (1, 1), (np.nan, 0)])
    right_edge = np.array([(0, 1), (1, 1), (np.nan, 0)])
    across = np.argwhere(grid[1:] != grid[:-1])[:, None] + lower_edge
    down = np.argwhere(grid[:, 1:] != grid[:, :-1])[:, None] + right_edge
    return np.concatenate([across, down]).reshape(-1, 2).T[::-1]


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
