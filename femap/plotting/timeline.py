"""A frame table over time."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from engine.errors import InputError
from engine.runs import runs_of
from engine.video.ticks import RATE
from femap.analysis import INTENSITY, VALENCE, intensity_column
from femap.columns import Column
from femap.labels import STATUS_COLOURS, label_colours
from femap.measures import MEASURE_TRACKS
from femap.plotting import style
from femap.summaries import runs, ticks_of

MAX_TIMELINES = 12


def plot_timeline(frames: pd.DataFrame, measures: Sequence[str] = ()) -> Figure:
    """A frame table over time: its labels as a band, above their intensities and valence.

    `measures` names more columns to draw, such as `["au12", "yaw"]`.
    """
    offered = {column.name: column for column in MEASURE_TRACKS if column.name in frames}
    if unknown := [name for name in measures if name not in offered]:
        raise InputError(
            f"The table has no measure {', '.join(unknown)}. It has {', '.join(offered) or 'none'}."
        )
    found = list(runs(frames))
    if not 0 < len(found) <= MAX_TIMELINES:
        raise InputError(
            f"The table has {len(found)} recordings and methods. Choose 1 to {MAX_TIMELINES}."
        )
    scored = [name.removeprefix("score_") for name in frames if name.startswith("score_")]
    colours = label_colours([*scored, *frames.label.dropna().unique()]) | STATUS_COLOURS
    tracks = [INTENSITY, *([VALENCE] if _has(frames, VALENCE) else [])]
    tracks += [offered[name] for name in measures]

    def draw(figure: Figure) -> None:
        heights = [1, *[2] * len(tracks)] * len(found)
        lanes = iter(figure.subplots(len(heights), sharex=True, height_ratios=heights))
        shown: set[str] = set()
        for key, run in found:
            band = next(lanes)
            band.set_title(", ".join(str(v) for v in key.values() if pd.notna(v)), loc="left")
            shown |= _draw_band(band, run, colours)
            for column in tracks:
                axes = next(lanes)
                graded = _draw_intensities(axes, run, colours) if column is INTENSITY else set()
                if not graded:
                    axes.plot(run.time_s, run[column.name], color="#33398f", linewidth=1.2)
                if column is VALENCE:
                    axes.axhline(0, color="#999999", linewidth=0.6, zorder=0)
                axes.set(ylabel=textwrap.fill(column.title, 12), xmargin=0)
                axes.set_ylim(_limits(axes, column))
                shown |= graded
        figure.axes[-1].set_xlabel("time (s)")
        names = [name for name in colours if name in shown]
        swatches = [Patch(color=colours[name]) for name in names]
        figure.legend(swatches, names, loc="outside right upper", frameon=False)

    return style.show(draw, (10, 0.6 + len(found) * (0.9 + 1.2 * len(tracks))))


def _has(frames: pd.DataFrame, column: Column) -> bool:
    return column.name in frames and bool(frames[column.name].notna().any())


def _draw_intensities(axes: Axes, run: pd.DataFrame, colours: dict[str, str]) -> set[str]:
    """Draw each label's own intensity, and return the labels that have one."""
    labels = [label for label in colours if _has(run, intensity_column(label))]
    for label in labels:
        values = run[intensity_column(label).name]
        axes.fill_between(run.time_s, values, facecolor=colours[label], alpha=0.6)
        # Darkened, since yellow alone would not show on white.
        axes.plot(run.time_s, values, color=0.8 * np.array(to_rgb(colours[label])), linewidth=0.8)
    return set(labels)


def _limits(axes: Axes, column: Column) -> tuple[float, float]:
    """The column's usual span, widened to what is drawn, since few columns are clipped."""
    low, high = min(column.span[0], axes.dataLim.y0), max(column.span[1], axes.dataLim.y1)
    return low - 0.03 * (high - low), high + 0.03 * (high - low)


def _draw_band(axes: Axes, run: pd.DataFrame, colours: dict[str, str]) -> set[str]:
    """Returns the labels and statuses that it shows."""
    shown, ticks = run.label.where(run.status == "ok", run.status), ticks_of(run)
    for name in shown.unique():
        stretches = np.array(runs_of(ticks[np.asarray(shown == name)])) / RATE
        bars = [(start, end - start) for start, end in stretches]
        axes.broken_barh(bars, (0, 1), facecolor=colours[name])
    axes.set(ylim=(0, 1), yticks=[], ylabel="label", xmargin=0)
    axes.spines[:].set_visible(False)
    return set(shown)
