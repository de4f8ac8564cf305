"""A conversation's two tracks with their lagged correlation, and a study's pairs."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from engine.errors import InputError
from engine.video.ticks import RATE
from femap.conversations.partners import SMILE
from femap.conversations.study import StudySynchrony
from femap.conversations.synchrony import MAX_LAG, Pairing, pairings_in
from femap.conversations.turns import turns
from femap.experiment.settings import title_of, unit_of
from femap.plotting import style
from femap.plotting.legends import shorten
from femap.plotting.limits import MAX_LEVELS, MAX_VECTOR_POINTS
from femap.plotting.style import Drawing
from femap.plotting.trials import COLOURS, FAINT, INK, WIDTH, contrast_drawing

PAGE_WIDTH = 7.0  # inches
_PARTNERS, _TURN = COLOURS[1:3], "#e4e2dc"


def plot_synchrony(
    a: pd.DataFrame,
    b: pd.DataFrame | None = None,
    *,
    measure: str = SMILE,
    max_lag: float = MAX_LAG,
    seed: int = 0,
) -> Figure:
    """Draw two people's measure and speaking turns, above their correlation at each lag.

    The arguments are those of `synchrony`, for one conversation and one `measure`. Of more than two
    faces, it draws the two that are seen together longest.
    """
    if not isinstance(measure, str):
        raise InputError("The figure shows one measure. Give its name.")
    if not (pairings := pairings_in(a, b, [measure], max_lag, seed)):
        raise InputError("The table has no rows.")
    if any(each.names is not pairings[0].names for each in pairings):
        raise InputError("The table has several conversations. Filter it down to one.")
    pairing = max(pairings, key=lambda each: each.seconds)
    if pairing.left_out:
        raise InputError(f"There is no synchrony to draw, since {pairing.left_out}.")
    said: list[Any] = []
    if all("speaking" in each for each in (a, b) if each is not None):
        said = turns(a, b).to_dict("records")
    names = [f"Face {each.face}" for each in (pairing.a, pairing.b)]
    return style.show(*synchrony_drawing(pairing, said, names))


def synchrony_drawing(
    pairing: Pairing,
    said: Sequence[Mapping[str, Any]],
    names: Sequence[str],
    is_narrow: bool = False,
) -> Drawing:
    """Draw a pairing, given the conversation's turns (`said`) and the partners' `names`."""
    width = WIDTH if is_narrow else PAGE_WIDTH
    times, names = np.array(pairing.ticks) / RATE, [shorten(name, 14) for name in names]

    def draw(figure: Figure) -> None:
        above, below = figure.subfigures(2, height_ratios=(3, 2.3), squeeze=False).ravel()
        tracks = above.subplots(2, sharex=True, sharey=True)
        for axes, own, name, colour in zip(
            tracks, (pairing.a, pairing.b), names, _PARTNERS, strict=True
        ):
            spans = [(t["start_s"], t["duration_s"]) for t in said if t["face"] == own.face]
            axes.broken_barh(spans, (0, 1), fc=_TURN, transform=axes.get_xaxis_transform())
            values, is_long = pairing.during(own.track), len(times) > 10 * MAX_VECTOR_POINTS
            axes.plot(times, values, color=colour, lw=1.1 if len(times) < 1500 else 0.6)
            axes.lines[-1].set_rasterized(is_long)
            axes.set(ylabel=name, xlim=times[[0, -1]])
        unit = unit_of(pairing.measure)
        title = title_of(pairing.measure) + f" ({unit})" * bool(unit)
        _set_title(tracks[0], title, width)
        tracks[1].set_xlabel("Time (s)")
        keys = _draw_lags(below.subplots(), pairing, names, width)
        keys += [Patch(fc=_TURN, label="Speaking turn")] * bool(said)
        columns = 1 if is_narrow else len(keys)
        below.legend(handles=keys, loc="outside lower center", ncols=columns, frameon=False)

    return Drawing(draw, (width, 6.2 if is_narrow else 5.6))


def _draw_lags(axes: Axes, pairing: Pairing, names: Sequence[str], width: float) -> list[Any]:
    found, chance = pairing.correlation, pairing.chance
    lags = (np.arange(len(found.curve)) - len(found.curve) // 2) / RATE
    axes.axhline(0, color=FAINT, lw=0.6, zorder=0)
    axes.axvline(0, color=FAINT, lw=0.6, zorder=0)
    label = "Mean peak of shifted partners"
    by_chance = axes.axhline(chance.mean, color=COLOURS[0], ls="--", lw=1, label=label)
    axes.plot(lags, found.curve, color=INK, lw=1.6)
    axes.plot(found.lag / RATE, found.r, "o", color=INK, ms=5)
    axes.set(xlabel=f"Lag of {names[1]} after {names[0]} (s)", ylabel="Correlation, r", xmargin=0)
    title = f"r = {found.r:z.2f} at {found.lag / RATE:z.1f} s, {_p_text(chance.p)}"
    _set_title(axes, title.replace("-", "−"), width)
    return [by_chance]


def swap_drawing(study: StudySynchrony) -> Drawing:
    """Draw each real pair's r beside the spread of swapped partners, for each setting."""
    tests = study.swap_tests[:MAX_LEVELS]

    def draw(figure: Figure) -> None:
        axes, names = figure.subplots(), []
        for place, test in enumerate(tests):
            low, lower, middle, upper, high = np.percentile(test.swapped, [5, 25, 50, 75, 95])
            y = place + 0.2
            axes.plot([low, high], [y, y], color=COLOURS[0], lw=1)
            axes.barh(y, upper - lower, 0.2, lower, fc=_TURN, ec=COLOURS[0], lw=1, zorder=2)
            axes.plot([middle, middle], [y - 0.1, y + 0.1], color=COLOURS[0], lw=1.4, zorder=3)
            heights = place - 0.26 + 0.22 * (np.arange(len(test.real)) * 0.618034 % 1)
            axes.scatter(test.real, heights, 18, COLOURS[1], alpha=0.7, lw=0)
            setting = ", ".join(filter(None, test.names.values())) or "All pairs"
            names.append(f"{textwrap.fill(shorten(setting, 28), 14)}\n{_p_text(test.p)}")
        axes.use_sticky_edges = False
        axes.set_yticks(range(len(tests)), names)
        axes.set(xlabel="Highest r at any lag", ylim=(len(tests) - 0.5, -0.5))
        _set_title(axes, title_of(study.measure), WIDTH)
        keys = [
            Line2D([], [], color=COLOURS[1], marker="o", ms=4.5, ls="", label="A real pair"),
            Patch(fc=_TURN, ec=COLOURS[0], label="Swapped partners: middle 50% and 90%"),
        ]
        figure.legend(handles=keys, loc="outside lower center", frameon=False)

    return Drawing(draw, (WIDTH, 1.7 + 0.8 * len(tests)))


def pair_contrast_drawing(study: StudySynchrony, by: str) -> Drawing:
    """Draw each pair's synchrony at each level, above the differences and their 95% intervals."""
    comparison = study.comparison(by)
    drawing = contrast_drawing(comparison, comparison.contrasts(), study.measure)

    def draw(figure: Figure) -> None:
        drawing.draw(figure)
        figure.axes[0].set_ylabel("Synchrony\n(held-out r)")

    return Drawing(draw, drawing.size)


def _p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _set_title(axes: Axes, title: str, width: float) -> None:
    axes.set_title(textwrap.fill(title, round(8 * width)), loc="left", fontsize=10, weight="bold")
