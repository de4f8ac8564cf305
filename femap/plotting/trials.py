"""Time courses and contrasts, each as wide as a journal's column or a phone."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from engine.errors import InputError
from femap.experiment.contrasts import PAIR_OUTCOME, PAIRED, SPLITS, Comparison, comparison_of
from femap.experiment.from_frames import Tables, courses_of
from femap.experiment.levels import in_order
from femap.experiment.settings import OUTCOMES, as_names, title_of
from femap.experiment.whole_recordings import SUMMARY_OUTCOME, USUAL_FIGURE, is_summary
from femap.plotting import style
from femap.plotting.legends import FittedLegend, shorten
from femap.plotting.limits import MAX_CONDITIONS, MAX_LEVELS, MAX_VECTOR_POINTS
from femap.plotting.style import Drawing

_OUTCOME_TITLES = OUTCOMES | {SUMMARY_OUTCOME: "Whole recordings", PAIR_OUTCOME: "Held-out r"}
WIDTH = 4.2  # inches
INK, FAINT = "#1b1e28", "#b5b1a6"
# Okabe and Ito's, from grey for the reference. Shapes and dashes tell them apart as well.
COLOURS = ("#6b6b6b", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
DASHES, SHAPES = ("-", "--", "-.", ":"), "os^DvP"


def plot_trials(
    frames: pd.DataFrame,
    events: Tables,
    by: str = "stimulus",
    *,
    measures: Sequence[str] | None = None,
    reference: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Figure:
    """Draw time courses around the onset with their 95% intervals, in a panel for each measure.

    The arguments are those of `time_contrasts`, and a bar marks each of its clusters with p < 0.05.
    Without `measures` it draws `valence`, or `amplitude` if the table has no valence or `by` is
    "group".
    """
    if measures is None:
        usual = ["valence", "amplitude", "intensity"][by == "group" :]
        measures = [name for name in usual if name in getattr(frames, "columns", ())][:1] or None
    courses = courses_of(frames, events, by, measures=measures, **options)
    if (means := courses.to_data_frame()).empty:
        raise InputError("Every trial is missing. `trials` says why, in the column left_out.")
    _check_size(means.condition.nunique(), MAX_CONDITIONS, "conditions")
    clusters = courses.contrasts(by, None if reference is None else str(reference), seed)
    return style.show(*course_drawing(means, courses.split, clusters))


def plot_contrasts(
    trials: pd.DataFrame, by: str = "stimulus", *, measure: str | None = None, **options: Any
) -> Figure:
    """Draw each subject's mean at each level, above the differences and their 95% intervals.

    For a single subject the points are trials.

    Args:
        trials, by, options: as in `contrasts`.
        measure: the one measure to draw. By default it is the table's first, `amplitude` between
            groups, and `amplitude_mean` for the table of `summarize`.
    """
    if measure is None and is_summary(trials):
        measure = USUAL_FIGURE
    elif measure is None and len(offered := as_names(getattr(trials, "measure", ()))):
        measure = "amplitude" if by == "group" and "amplitude" in offered else offered[0]
    comparison = comparison_of(trials, by, measures=[measure or ""], **options)
    return style.show(*contrast_drawing(comparison, comparison.contrasts(), measure or ""))


def course_drawing(
    courses: pd.DataFrame, split: str | None, clusters: pd.DataFrame | None
) -> Drawing:
    """Draw a line for each condition or, with a `split`, a panel each with a line per level."""
    line = split or "condition"
    levels = in_order(courses[line])[:MAX_LEVELS]
    looks = dict(zip(levels, zip(cycle(COLOURS), cycle(DASHES)), strict=False))
    panels = list(courses.groupby(["measure", *["condition"] * bool(split)], sort=False))
    _check_size(len(panels), 3 * MAX_CONDITIONS, "panels")
    legend = FittedLegend(levels, WIDTH)

    def draw(figure: Figure) -> None:
        grid = figure.subplots(len(panels), sharex=True, squeeze=False).ravel()
        firsts: dict[str, Axes] = {}
        for axes, ((measure, *condition), rows) in zip(grid, panels, strict=True):
            for level, own in rows[rows[line].isin(levels)].groupby(line, sort=False):
                colour, dashes = looks[level]
                axes.fill_between(own.time_s, own.ci_low, own.ci_high, fc=colour, alpha=0.15)
                axes.plot(own.time_s, own["mean"], color=colour, ls=dashes, lw=1.6)
            if clusters is not None:
                own = clusters[(clusters.measure == measure) & (clusters.p < 0.05)]
                own = own[own.condition == condition[0]] if split else own
                _draw_clusters(
                    axes, own[own.level.isin(levels)], looks, courses[courses.measure == measure]
                )
            axes.axhline(0, color=FAINT, lw=0.6, zorder=0)
            axes.axvline(0, color=FAINT, lw=0.6, zorder=0)
            axes.set(ylabel=_axis_title("Change", rows.unit.iloc[0]), xmargin=0)
            _set_title(axes, ": ".join([title_of(measure), *condition]))
            if (first := firsts.setdefault(measure, axes)) is not axes:
                axes.sharey(first)
        for axes in firsts.values():
            axes.autoscale(axis="y")
        grid[-1].set_xlabel("Time from onset (s)")
        keys = [Line2D([], [], color=colour, ls=dashes) for colour, dashes in looks.values()]
        legend.draw(figure, keys, "lower", split and split.capitalize())

    height = 2.9 if len(panels) == 1 else 0.5 + 1.8 * len(panels)
    return Drawing(draw, (WIDTH, height + legend.height))


def _draw_clusters(axes: Axes, clusters: pd.DataFrame, looks: Any, courses: pd.DataFrame) -> None:
    """Draw a row of bars for each level, in its colour and dashes, under all the `courses`."""
    values = courses[["mean", "ci_low", "ci_high"]].to_numpy()
    low, step = np.nanmin(values), 0.06 * (np.nanmax(values) - np.nanmin(values))
    for number, (level, own) in enumerate(clusters.groupby("level", sort=False), 1):
        colour, dashes = looks[level]
        heights = np.full(len(own), low - number * step)
        # Each point of a course stands at the start of its tenth of a second.
        edges = own.start_s - 0.05, (own.end_s - 0.05).clip(upper=courses.time_s.max())
        axes.hlines(heights, *edges, color=colour, lw=5, alpha=0.35, gid="cluster")
        axes.hlines(heights, *edges, color=colour, lw=1.6, ls=dashes)


def contrast_drawing(comparison: Comparison, contrasts: pd.DataFrame, measure: str) -> Drawing:
    """Draw one measure's points, above the differences in the comparison's `contrasts`."""
    levels, conditions = comparison.levels, comparison.conditions
    _check_size(len(levels), MAX_LEVELS, f"levels of {comparison.by}")
    _check_size(len(conditions), MAX_CONDITIONS, "conditions")
    rows = contrasts[contrasts.measure == measure]
    is_split, legend = len(conditions) > 1, FittedLegend(conditions, WIDTH)

    def draw(figure: Figure) -> None:
        above, below = figure.subplots(2, sharex=True, height_ratios=(3, 2))
        keys = []
        for number, condition in enumerate(conditions):
            shift = 0.7 * (number - (len(conditions) - 1) / 2) / len(conditions)
            places = pd.Series(np.arange(len(levels)) + shift, levels)
            look: dict[str, Any] = {"mec": INK, "mew": 0.7, "ms": 6}
            look["marker"] = SHAPES[number % len(SHAPES)]
            look["color"] = COLOURS[number % len(COLOURS) if is_split else 1]
            points = comparison.points[measure].loc[condition].dropna()
            spread = 0.16 / len(conditions)
            own = rows[rows.condition.fillna("") == condition]
            _draw_levels(above, points, places, spread, look, comparison.by == "visit")
            _draw_differences(below, points, own, places, spread, look)
            keys.append(Line2D([], [], ls="", **look))
        unit = comparison.unit(measure)
        above.set_ylabel(_axis_title(_OUTCOME_TITLES[comparison.outcome], unit))
        _set_title(above, title_of(measure))
        below.axhline(0, color=INK, lw=0.6, zorder=0)
        below.set_ylabel(f"Difference from\n{shorten(comparison.reference or '', 16)}")
        _name_levels(below, levels, comparison.by)
        if is_split:
            legend.draw(figure, keys, "lower")

    return Drawing(draw, (WIDTH, 4.4 + is_split * legend.height))


def _draw_levels(
    axes: Axes, points: pd.Series, places: pd.Series, spread: float, look: Any, is_trend: bool
) -> None:
    """Draw the `points`, which are indexed by level and subject, and each level's mean.

    Lines join each subject's points, if there are few enough to stay legible.
    """
    levels, subjects = (points.index.get_level_values(n) for n in range(2))
    x = places[levels].to_numpy() + _jitter(subjects, spread)
    if subjects.has_duplicates and subjects.nunique() <= 40 and spread > 0.1:
        for _, own in pd.Series(points.to_numpy(), x).groupby(subjects.to_numpy()):
            axes.plot(own.sort_index(), color=FAINT, lw=0.6, zorder=1)
    _scatter(axes, x, points, look["color"])
    means = points.groupby(level=0).mean().reindex(places.index).dropna()
    axes.plot(places[means.index], means, ls="-" if is_trend else "", zorder=3, **look)


def _draw_differences(
    axes: Axes, points: pd.Series, rows: pd.DataFrame, places: pd.Series, spread: float, look: Any
) -> None:
    for row in rows[rows.difference.notna()].itertuples():
        x = places[row.level]
        if row.test == PAIRED:
            own = (points.loc[row.level] - points.loc[row.reference]).dropna()
            _scatter(axes, x + _jitter(own.index, spread), own, look["color"])
        axes.plot([x, x], [row.ci_low, row.ci_high], color=INK, lw=1.4, zorder=3)
        axes.plot(x, row.difference, zorder=4, **look)


def _jitter(subjects: pd.Index, spread: float) -> Any:
    """Return each point's sideways shift, which keeps it off the mean in the middle.

    A subject has the same shift at every level.
    """
    codes, distinct = subjects.factorize(sort=True)
    if len(distinct) <= 6:
        return -spread * (0.5 + 0.7 * codes / len(distinct))
    return spread * (2 * (codes * 0.618034 % 1) - 1)


def _scatter(axes: Axes, x: Any, y: pd.Series, colour: str) -> None:
    size, alpha = (16, 0.6) if len(y) < 100 else (5, 0.3)
    axes.scatter(x, y, size, colour, alpha=alpha, lw=0, rasterized=len(y) > MAX_VECTOR_POINTS)


def _name_levels(axes: Axes, levels: list[str], by: str) -> None:
    room = 40 // len(levels)
    if max(len(word) for level in levels for word in level.split()) <= room:
        axes.set_xticks(range(len(levels)), [textwrap.fill(shorten(x), room) for x in levels])
    else:
        names = [shorten(level, 18) for level in levels]
        axes.set_xticks(range(len(levels)), names, rotation=45 if room > 3 else 90)
        axes.tick_params("x", labelsize=min(10, 200 / len(levels)))
        for label in axes.get_xticklabels():
            label.set(ha="right", va="center", rotation_mode="anchor")
    axes.set(xlim=(-0.5, len(levels) - 0.5), xlabel=by.capitalize() if by in SPLITS else None)


def _set_title(axes: Axes, title: str) -> None:
    axes.set_title(textwrap.fill(shorten(title, 76), 38), loc="left", fontsize=10, weight="bold")


def _axis_title(what: str, unit: str) -> str:
    return f"{what}\n({unit})" if unit else what


def _check_size(count: int, most: int, what: str) -> None:
    if count > most:
        raise InputError(f"A figure holds {most} {what}, not {count:,}. Choose fewer.")
