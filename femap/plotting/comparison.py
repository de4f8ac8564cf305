"""Shares of time by stimulus and group: a panel for each label, and one for intensity."""

import math
import textwrap
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from femap.plotting.legends import FittedLegend
from femap.plotting.limits import MAX_STIMULI, MAX_VECTOR_POINTS
from femap.plotting.style import Drawing

INK = "#1b1e28"


def comparison_drawing(
    table: pd.DataFrame, palette: Mapping[str, str], columns: int = 4
) -> Drawing:
    """Draw the table that `compare` gives for one method. One column of panels suits a phone."""
    stimuli = list(table.stimulus.unique()[:MAX_STIMULI])
    groups = sorted(table.group.unique())
    table = table[table.stimulus.isin(stimuli)]
    shapes = dict(zip(groups, cycle("os^DvPX*"), strict=False))
    panels = [label for label in (*palette, "") if label in set(table.label)]
    rows, width = math.ceil(len(panels) / columns), 2 + 2.25 * columns
    legend = FittedLegend(groups, width, columns + 1)

    def draw(figure: Figure) -> None:
        figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.1)
        grid = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
        for axes, label in zip(grid, panels, strict=False):
            for group, own in table[table.label == label].groupby("group"):
                shift = 0.7 * (groups.index(group) - (len(groups) - 1) / 2) / len(groups)
                places = pd.Index(stimuli).get_indexer(own.stimulus) + shift
                _draw_estimates(axes, own, places, shapes[group], palette.get(label, "#8a8fc9"))
            _dress(axes, label, stimuli)
        for unused in grid[len(panels) :]:
            unused.remove()
        if len(groups) > 1:
            keys = [
                Line2D([], [], marker=s, ls="", mfc="white", color=INK) for s in shapes.values()
            ]
            legend.draw(figure, keys, "upper")

    height = 0.9 + len(stimuli) * (0.12 + 0.15 * min(len(groups), 6))
    return Drawing(draw, (width, 0.2 + legend.height + rows * height))


def _draw_estimates(
    axes: Axes, rows: pd.DataFrame, places: np.ndarray, shape: str, colour: str
) -> None:
    values = np.concatenate(rows.by_subject.tolist())
    strokes: dict[str, Any] = {"color": "#b5b1a6", "rasterized": len(values) > MAX_VECTOR_POINTS}
    axes.plot(values, places.repeat(rows.subjects.to_numpy(int)), "|", clip_on=False, **strokes)
    axes.hlines(places, rows.ci_low, rows.ci_high, color=INK, linewidth=1.4, zorder=3)
    axes.plot(rows["mean"], places, shape, mfc=colour, mec=INK, ms=7, clip_on=False, zorder=4)


def _dress(axes: Axes, label: str, stimuli: list[str]) -> None:
    axes.set_title(f"time labelled {label}" if label else "mean intensity", loc="left", fontsize=10)
    names = [textwrap.fill(name, 20, max_lines=2, placeholder="…") for name in stimuli]
    axes.set_yticks(range(len(stimuli)), names)
    axes.set(xlim=(0, np.clip(axes.get_xlim()[1], 0.05, 1)), ylim=(len(stimuli) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.tick_params(left=False, pad=6)
    axes.spines["left"].set_visible(False)
    axes.barh(range(0, len(stimuli), 2), 1, 1, color="#f5f4ef", zorder=0)
    if label:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
