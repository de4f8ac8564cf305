"""The comparison by stimulus and group: a panel for each label, and one for intensity."""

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
from matplotlib.ticker import PercentFormatter

from femap.plotting import style

COLUMNS = 4
INK = "#1b1e28"
MAX_STIMULI = 40


def comparison_figure(table: pd.DataFrame, palette: Mapping[str, str], extension: str) -> bytes:
    """`table` is what `compare` gives for one method."""
    comparisons = list(table.itertuples())
    stimuli = list(dict.fromkeys(c.stimulus for c in comparisons))[:MAX_STIMULI]
    groups = sorted({c.group for c in comparisons})
    shapes = dict(zip(groups, cycle("os^DvPX*"), strict=False))
    panels = [label for label in (*palette, "") if any(c.label == label for c in comparisons)]
    rows = math.ceil(len(panels) / COLUMNS)

    def draw(figure: Figure) -> None:
        figure.set_layout_engine("constrained", w_pad=0.15, h_pad=0.1)
        grid = figure.subplots(rows, COLUMNS, sharey=True, squeeze=False).ravel()
        for axes, label in zip(grid, panels, strict=False):
            for c in comparisons:
                if c.label == label and c.stimulus in stimuli:
                    shift = 0.7 * (groups.index(c.group) - (len(groups) - 1) / 2) / len(groups)
                    colour = palette[label] if label else "#8a8fc9"
                    _draw_estimate(
                        axes, c, stimuli.index(c.stimulus) + shift, shapes[c.group], colour
                    )
            _dress(axes, label, stimuli)
        for unused in grid[len(panels) :]:
            unused.remove()
        if len(groups) > 1:
            keys = [
                Line2D([], [], marker=s, ls="", mfc="white", color=INK) for s in shapes.values()
            ]
            figure.legend(keys, groups, loc="outside upper center", ncols=6, frameon=False)

    height = 0.9 + len(stimuli) * (0.2 + 0.17 * min(len(groups), 6))
    return style.render(draw, (11, 0.4 + rows * height), extension)


def _draw_estimate(axes: Axes, row: Any, y: float, shape: str, colour: str) -> None:
    values = row.by_subject
    axes.plot(values, np.full(len(values), y), "|", color="#b5b1a6", markersize=7, clip_on=False)
    axes.plot([row.ci_low, row.ci_high], [y, y], color=INK, linewidth=1.4)
    axes.plot(row.mean, y, shape, mfc=colour, mec=INK, markersize=7, clip_on=False)


def _dress(axes: Axes, label: str, stimuli: list[str]) -> None:
    axes.set_title(f"time labelled {label}" if label else "mean intensity", loc="left", fontsize=10)
    axes.set_yticks(range(len(stimuli)), [textwrap.fill(name, 24) for name in stimuli])
    axes.set(xlim=(0, 1), ylim=(len(stimuli) - 0.5, -0.5), xticks=[0, 0.5, 1])
    axes.tick_params(left=False, pad=6)
    axes.spines["left"].set_visible(False)
    for row in range(0, len(stimuli), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f5f4ef", zorder=0)
    if label:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
