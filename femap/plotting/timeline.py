"""A frame table or a measures table over time."""

import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from engine.errors import InputError
from engine.measures.action_units import UNITS
from engine.runs import timed_runs
from engine.types import BoolArray
from femap.analysis import INTENSITY, VALENCE, intensity_column
from femap.columns import Column
from femap.labels import BASIC_COLOURS, STATUS_COLOURS, label_colours
from femap.measure_episodes import MARKS
from femap.measures import MEASURE_TRACKS
from femap.plotting import style
from femap.recording_rows import TimedRows, each_recording, numbers
from femap.summaries import runs

MAX_TIMELINES = 12
MAX_COLUMNS = 3000  # the most columns in the picture of units, since a page shows no more
INK = "#33398f"


class TimelinePanel(NamedTuple):
    """One panel of each recording. `draw` returns the labels and statuses that it has shown."""

    draw: Callable[[Axes, TimedRows], set[str]]
    inches: float


def plot_timeline(frames: pd.DataFrame, measures: Sequence[str] = ()) -> Figure:
    """Draw a frame table or a measures table over time.

    A frame table shows its labels as a band, above their intensities and valence. A measures table
    shows `expression` as the band, above all action units, blinks, speech and nods.

    Args:
        frames: a table from `Model.analyze` or `measure`, of up to 12 recordings or faces.
        measures: columns to draw as lines, such as `["au12", "yaw"]`. For a frame table they are
            added. For a measures table they replace what is below the band.
    """
    return style.show(*timeline_drawing(frames, measures))


def timeline_drawing(frames: pd.DataFrame, measures: Sequence[str] = ()) -> style.Drawing:
    columns = getattr(frames, "columns", ())
    offered = {column.name: column for column in MEASURE_TRACKS if column.name in columns}
    has_labels = "label" in columns or not offered
    found = list(runs(frames) if has_labels else each_recording(frames))
    measures = [measures] if isinstance(measures, str) else measures
    if unknown := [name for name in measures if name not in offered]:
        raise InputError(
            f"The table has no measure {', '.join(unknown)}. It has {', '.join(offered) or 'none'}."
        )
    if not 0 < len(found) <= MAX_TIMELINES:
        raise InputError(
            f"The table has {len(found)} recordings and {'methods' if has_labels else 'faces'}. "
            f"Choose 1 to {MAX_TIMELINES}."
        )
    tracks = [offered[name] for name in measures]
    if has_labels:
        scored = [name.removeprefix("score_") for name in frames if name.startswith("score_")]
        colours = label_colours([*scored, *frames.label.dropna().unique()]) | STATUS_COLOURS
        tracks = [INTENSITY, *([VALENCE] if _has(frames, VALENCE) else []), *tracks]
    else:
        colours = BASIC_COLOURS | STATUS_COLOURS
    panels = [
        TimelinePanel(partial(_draw_band, "label" if has_labels else "expression", colours), 0.6)
    ]
    panels += [TimelinePanel(partial(_draw_track, column, colours), 1.2) for column in tracks]
    if not tracks:
        panels += [TimelinePanel(_draw_units, 3.2), TimelinePanel(_draw_marks, 0.8)]

    def draw(figure: Figure) -> None:
        heights = [panel.inches for panel in panels] * len(found)
        grid = figure.subplots(len(heights), sharex=True, height_ratios=heights)
        shown: set[str] = set()
        for (key, rows), own in zip(found, grid.reshape(len(found), -1), strict=True):
            own[0].set_title(_title(key, frames), loc="left")
            timed = TimedRows(rows)
            for panel, axes in zip(panels, own, strict=True):
                shown |= panel.draw(axes, timed)
        grid[-1].set(xlabel="time (s)")
        if names := [name for name in colours if name in shown]:
            swatches = [Patch(color=colours[name]) for name in names]
            figure.legend(swatches, names, loc="outside right upper", frameon=False)

    return style.Drawing(draw, (10, 0.6 + len(found) * (0.3 + sum(x.inches for x in panels))))


def _title(key: dict[str, object], frames: pd.DataFrame) -> str:
    named = [str(x) for name, x in key.items() if pd.notna(x) and name not in ("face", "checksum")]
    has_several = "face" in key and frames.face.nunique() > 1
    return ", ".join([*named, f"face {key['face']}"] if has_several else named)


def _draw_track(column: Column, colours: dict[str, str], axes: Axes, timed: TimedRows) -> set[str]:
    rows = timed.rows
    graded = _draw_intensities(axes, rows, colours) if column is INTENSITY else set()
    if not graded:
        values = numbers(rows, column.name)
        axes.plot(rows.time_s, values, "o" if len(rows) == 1 else "-", color=INK, linewidth=1.2)
    if column is VALENCE:
        axes.axhline(0, color="#999999", linewidth=0.6, zorder=0)
    axes.set(ylabel=textwrap.fill(column.title, 12), xmargin=0)
    axes.set_ylim(_limits(axes, column))
    return graded


def _draw_units(axes: Axes, timed: TimedRows) -> set[str]:
    """Draw a row of shades for each action unit. A long recording shows each stretch's highest."""
    start, end = timed.starts[0], timed.ends[-1]
    count = int(np.clip(round((end - start) / timed.step), 1, MAX_COLUMNS))
    values = np.array([timed.values(unit) for unit in UNITS])
    edges = np.linspace(start, end, count + 1)[:-1] + timed.step / 2
    rows = np.searchsorted(timed.starts, edges, "right") - 1
    shades = np.fmax.reduceat(values, rows, axis=1)
    shades[:, edges > timed.ends[rows]] = np.nan
    picture = axes.imshow(
        shades,
        "Blues",
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="nearest",
        extent=(start, end, len(UNITS) - 0.5, -0.5),
    )
    names = [f"AU{int(unit[2:])} {action}" for unit, action in UNITS.items()]
    axes.set_yticks(range(len(UNITS)), names, fontsize=8)
    axes.set_facecolor("#dddddd")  # where there is no usable face
    bar = axes.inset_axes((1.015, 0, 0.015, 0.5))
    axes.figure.colorbar(picture, cax=bar, label="strength", ticks=[0, 0.5, 1])
    return set()


def _draw_marks(axes: Axes, timed: TimedRows) -> set[str]:
    for place, name in enumerate(MARKS):
        bars = _bars(timed, timed.values(name) == 1)
        axes.broken_barh(bars, (place - 0.35, 0.7), color=INK, linewidth=0.3)
    axes.set_yticks(range(len(MARKS)), MARKS, fontsize=8)
    axes.set(ylim=(len(MARKS) - 0.5, -0.5), xmargin=0)
    return set()


def _bars(timed: TimedRows, marks: BoolArray) -> list[tuple[float, float]]:
    """Return the start and the length of each marked stretch."""
    firsts, lasts = timed_runs(marks, timed.starts, timed.ends)
    return list(zip(timed.starts[firsts], timed.ends[lasts] - timed.starts[firsts], strict=True))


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
    """Return the column's usual span, widened to what is drawn, since few columns are clipped."""
    low, high = min(column.span[0], axes.dataLim.y0), max(column.span[1], axes.dataLim.y1)
    return low - 0.03 * (high - low), high + 0.03 * (high - low)


def _draw_band(column: str, colours: dict[str, str], axes: Axes, timed: TimedRows) -> set[str]:
    """Draw each row's label, or else its status. A row with no clear expression stays blank."""
    rows = timed.rows
    labels = rows[column].to_numpy(object, na_value="") if column in rows else ""
    shown = np.where(rows.status == "ok", labels, rows.status.to_numpy(object))
    names = set(shown) & set(colours)
    for name in sorted(names):
        axes.broken_barh(_bars(timed, shown == name), (0, 1), facecolor=colours[name])
    axes.set(ylim=(0, 1), yticks=[], xmargin=0)
    axes.set_ylabel(column, rotation=0, ha="right", va="center")
    axes.spines[:].set_visible(False)
    return names
