"""Left and right over visits: a column of panels for each exercise."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from engine.errors import InputError
from femap.experiment.from_frames import Tables
from femap.healthy import healthy_ranges
from femap.laterality import SIDES, sides
from femap.plotting import style
from femap.plotting.legends import shorten
from femap.visit_order import over_visits

MAX_PANELS, MAX_PEOPLE, MAX_LABELS = 6, 12, 12
INK, BAND = "#1b1e28", "#dcdad2"
_LOOKS: dict[str, dict[str, Any]] = {
    "left": {"color": "#0072b2", "marker": "o"},
    "right": {"color": "#d55e00", "marker": "s", "markerfacecolor": "white"},
    "neither": {"color": INK, "marker": "D"},
}
_LINES = {"left": "-", "right": "--"}
_REAL: dict[str, Any] = {"facecolor": BAND, "linewidth": 0}
_ACTED: dict[str, Any] = {"facecolor": "white", "edgecolor": "#b5b1a6", "hatch": "////", "lw": 0}
_NEEDED = [c.name for c in SIDES if c.name.startswith(("left", "right", "ratio", "weaker"))]


def plot_sides(table: pd.DataFrame, events: "Tables | None" = None, **options: Any) -> Figure:
    """Draw each exercise's left/right ratio over visits, with each side's range and speed.

    The ratio is drawn against the healthy range, and bars are standard deviations over repeats.
    Several people get a row of ratios each, without ranges and speeds.

    Args:
        table: the table that `sides` returns. Or, if `events` is given, a measures table.
        events, options: passed to `sides`, together with the measures table.
    """
    if events is not None:
        table = sides(table, events, **options)
    if not isinstance(table, pd.DataFrame) or not {"exercise", "measure", *_NEEDED} <= set(table):
        raise InputError(
            "That is not a table as `femap.sides` gives. For measures, add the events."
        )
    if table.empty:
        raise InputError("The table has no exercise to draw.")
    if (count := len(_people(table))) > MAX_PEOPLE:
        raise InputError(f"The table has {count} people. Draw at most {MAX_PEOPLE} at a time.")
    if (count := _laid_out(table).panel.nunique()) > MAX_PANELS:
        raise InputError(f"The table has {count} exercises. Draw at most {MAX_PANELS} at a time.")
    return style.show(*sides_drawing(table))


def sides_drawing(table: pd.DataFrame) -> style.Drawing:
    """Return the figure of a table of `sides`, with its first `MAX_PANELS` exercises."""
    table = _laid_out(table)
    panels, people = list(table.panel.cat.categories[:MAX_PANELS]), _people(table)
    occasions = [shorten(name, 18) for name in table.occasion.cat.categories]
    width, rows = 1.2 + 2.2 * max(len(panels), 2), len(people) if len(people) > 1 else 3
    is_slanted = len(occasions) * (max(map(len, occasions)) + 2) > 34

    def draw(figure: Figure) -> None:
        grid = figure.subplots(rows, len(panels), sharex=True, sharey="row", squeeze=False)
        for column, panel in zip(grid.T, panels, strict=True):
            column[0].set_title(shorten(panel, 24), loc="left", fontsize=10, fontweight="bold")
            for axes, own in zip(column, people.values(), strict=False):
                _draw_ratios(axes, own[own.panel == panel])
            if len(people) == 1:
                _draw_each_side(column[1], table[table.panel == panel], "")
                _draw_each_side(column[2], table[table.panel == panel], "_speed")
            _name_occasions(column[-1], occasions, is_slanted)
        labels = [f"{shorten(name, 16)}\nweaker / stronger" for name in people]
        if len(people) == 1:
            labels = ["weaker / stronger", "range", "peak speed (per s)"]
            for axes in grid[1:, 0]:
                axes.set_ylim(0, max(axes.get_ylim()[1], 0.5))
        for axes, label in zip(grid[:, 0], labels, strict=True):
            axes.set_ylabel(label)
        figure.align_ylabels()
        if len(people) == 1 and "subject" in table and table.subject.notna().any():
            figure.suptitle(shorten(str(table.subject.dropna().iloc[0]), 40), x=0.01, ha="left")
        _add_legend(figure, table[table.panel.isin(panels)], len(people) == 1)

    below = 0.045 * max(map(len, occasions)) * is_slanted
    return style.Drawing(draw, (width, 1 + 1.4 * rows + below))


def _laid_out(table: pd.DataFrame) -> pd.DataFrame:
    return over_visits(table.reset_index(drop=True))


def _people(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    keys = [k for k in ("subject", "face") if k in table and table[k].nunique(dropna=False) > 1]
    groups = table.groupby(keys, dropna=False) if keys else [((), table)]
    return {
        ", ".join(
            f"face {x}" if k == "face" else str(x) for k, x in zip(keys, key, strict=True)
        ): rows
        for key, rows in groups
    }


def _draw_ratios(axes: Axes, rows: pd.DataFrame) -> None:
    axes.set(ylim=(-0.06, 1.06), yticks=(0, 0.5, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if rows.empty:
        return
    healthy, places = healthy_ranges()[rows.measure.iloc[0]], rows.occasion.cat.codes
    axes.axhspan(healthy.low, 1, zorder=0, **(_REAL if healthy.is_real else _ACTED))
    axes.plot(places, rows.ratio, color=INK, linewidth=1)
    ends = [(rows.ratio + sign * rows.ratio_sd).clip(0, 1) for sign in (-1, 1)]
    axes.vlines(places, *ends, color=INK, linewidth=1)
    for side, look in _LOOKS.items():
        own = rows.weaker == side
        axes.plot(places[own], rows.ratio[own], linestyle="", **look)
    for place in places[rows.ratio.isna()]:
        axes.text(place, 0, "no ratio", rotation=90, ha="center", va="bottom", fontsize=8)


def _draw_each_side(axes: Axes, rows: pd.DataFrame, suffix: str) -> None:
    for side, shift in (("left", -0.04), ("right", 0.04)):
        spread = None if suffix else rows[f"{side}_sd"].fillna(0)
        places, values = rows.occasion.cat.codes + shift, rows[side + suffix]
        axes.errorbar(places, values, spread, ls=_LINES[side], lw=1, ms=4, **_LOOKS[side])
        axes.lines[-1].set_clip_on(False)  # a side that does not move lies on the axis


def _name_occasions(axes: Axes, names: list[str], is_slanted: bool) -> None:
    every = math.ceil(len(names) / MAX_LABELS)
    slant: dict[str, Any] = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(
        np.arange(len(names))[::every], names[::every], fontsize=8, **slant if is_slanted else {}
    )
    axes.set_xlim(-0.5, len(names) - 0.5)


def _add_legend(figure: Figure, table: pd.DataFrame, with_ranges: bool) -> None:
    keys: dict[str, Any] = {}
    for side, line in _LINES.items():
        name = f"{side} (top row: {side} is weaker)" if with_ranges else f"{side} is weaker"
        keys[name] = Line2D([], [], ls=line if with_ranges else "", **_LOOKS[side])
    kinds = {healthy_ranges()[unit].is_real for unit in table.measure}
    if True in kinds:
        keys["95% of healthy faces"] = Patch(**_REAL)
    if False in kinds:
        keys["95% of simulated even movements"] = Patch(**_ACTED)
    if (table.weaker == "neither").any():
        keys["sides alike"] = Line2D([], [], linestyle="", **_LOOKS["neither"])
    columns = 3 if figure.get_figwidth() > 7 else 2
    figure.legend(
        keys.values(), keys, loc="outside lower center", ncols=columns, frameon=False, fontsize=8.5
    )
