"""How closely one person's face follows another's, and whether chance would give as much."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.synchrony import (
    Chance,
    LaggedCorrelation,
    against_shifts,
    each_against_swaps,
    lagged_correlation,
    peak_matrix,
    without_drift,
)
from engine.types import FloatArray
from engine.video.ticks import RATE
from femap.columns import Column, seconds, table
from femap.conversations.partners import (
    SMILE,
    Conversation,
    TickSeries,
    conversations_in,
    name_columns,
    smiling,
    together,
)
from femap.experiment.contrasts import number
from femap.experiment.settings import as_names, check_number
from femap.interactive import warn
from femap.names import first_few
from femap.recording_rows import TimedRows

MAX_LAG, MIN_SECONDS, ALPHA = 5.0, 10, 0.05
SWAPPED_AT_ONCE = 60
"""The most pairs that swap partners in one set. More sets keep the cost linear in the pairs."""

MEASURE = Column("measure", "text", "The column of the measures table that is correlated.")
SYNCHRONY = [
    Column("face_a", "integer", "The lower of the two people's numbers."),
    Column("face_b", "integer", "The higher one."),
    MEASURE,
    number("r", "The highest correlation at any lag, once each person's drift is removed.", 3),
    Column("lag_s", "number", "The lag of that r: how long b comes after a.", "s", decimals=2),
    number("p", "The share of shifted partners who reach as high an r, at any lag.", 4),
    Column("leader", "integer", "The face that comes first, if p and the lag's sign are clear."),
    number("r_shifted", "The mean r of shifted partners, which chance gives.", 3),
    number(
        "r_held_out",
        "r with each tenth of the time read at the lag that the rest gives. Unlike r, it is near "
        "0 by chance, so conversations of different lengths compare.",
        3,
    ),
    number("r_swapped", "The mean r of these two with other pairs' partners.", 3),
    number("p_swapped", "The share of all swapped pairs as far above their people's mean r.", 4),
    seconds("together_s", "The time in which both faces give the measure."),
    seconds("smiling_together_s", "The time in which both are in an episode of AU12."),
    seconds("smiling_chance_s", "The same, had each smiled as much but regardless of the other."),
    Column("left_out", "text", "Why there is no r."),
]


def synchrony(
    a: pd.DataFrame,
    b: pd.DataFrame | None = None,
    *,
    measures: Sequence[str] | None = None,
    max_lag: float = MAX_LAG,
    seed: int = 0,
) -> pd.DataFrame:
    """Return how closely two people's faces follow each other, as a lagged correlation.

    Args:
        a: a table from `measure` with all faces, of any number of recordings and at any rate.
        b: the partner's table, where each has a camera and both are on one clock. The people are
            then the faces 0 and 1. Tables of several pairs are matched by a column `pair`.
        measures: the columns to correlate. By default `au12`, the smile.
        max_lag: the longest lag that is tried, in seconds and in either direction.
        seed: the same seed gives the same `p`.

    Returns:
        A row for each conversation, measure and pair of faces. `r` is the highest correlation at
        any lag, and `lag_s` is how long `face_b` comes after `face_a`. `p` tests whether their
        movements are tied in time, by each other or by something that both see. With several
        conversations, `p_swapped` tests whether they are tied more closely than people from
        different pairs. Where there is no `r`, `left_out` says why.
    """
    pairings = pairings_in(a, b, measures, max_lag, seed)
    return table([*name_columns(a, b), *SYNCHRONY], synchrony_rows(pairings, swaps_of(pairings)))


class Partner(NamedTuple):
    """One person's measure, as it was and `without_drift`, and when they smile."""

    face: int
    track: TickSeries
    steady: TickSeries
    smiling: TickSeries

    @classmethod
    def of(cls, face: int, timed: TimedRows, measure: str) -> "Partner":
        if measure not in timed.rows:
            raise InputError(f"The table has no measure {measure}.")
        track = TickSeries.of(timed, timed.values(measure))
        steady = (
            TickSeries(track.first, without_drift(track.values)) if len(track.values) else track
        )
        return cls(face, track, steady, smiling(timed))


@dataclass(frozen=True, eq=False)
class Pairing:
    """One measure of two people in a conversation. `names` identify the conversation."""

    names: dict[str, Any]
    measure: str
    a: Partner
    b: Partner
    max_lag: float = MAX_LAG
    seed: int = 0

    @cached_property
    def ticks(self) -> range:
        return together(self.a.track, self.b.track)

    def during(self, track: TickSeries) -> FloatArray:
        return track.between(self.ticks.start, self.ticks.stop)

    @cached_property
    def seconds(self) -> float:
        """The time in which both are seen."""
        return int(np.isfinite(self.during(self.a.track) + self.during(self.b.track)).sum()) / RATE

    @cached_property
    def left_out(self) -> str | None:
        if self.seconds < MIN_SECONDS:
            seen = f"{self.measure} of both faces is seen for {self.seconds:g} s"
            return f"{seen}, and it takes {MIN_SECONDS}"
        for own, other in ((self.a, self.b), (self.b, self.a)):
            unseen = 0 * self.during(other.track)
            if min(np.nanstd(self.during(x) + unseen) for x in (own.track, own.steady)) < 1e-7:
                return f"{self.measure} of face {own.face} does not vary"
        return None

    @cached_property
    def correlation(self) -> LaggedCorrelation:
        return lagged_correlation(*self._compared)

    @cached_property
    def chance(self) -> Chance:
        return against_shifts(*self._compared, self.seed)

    @property
    def _compared(self) -> tuple[FloatArray, FloatArray, int]:
        reach = min(round(self.max_lag * RATE), len(self.ticks) // 3)
        return self.during(self.a.track), self.during(self.b.track), reach

    @property
    def leader(self) -> int | None:
        found = self.correlation
        if self.chance.p < ALPHA and found.has_direction:
            return self.a.face if found.lag > 0 else self.b.face
        return None

    def row(self) -> dict[str, Any]:
        """Return its row of `SYNCHRONY`, without the columns that need other pairs."""
        row = self.names | {"face_a": self.a.face, "face_b": self.b.face, "measure": self.measure}
        row |= {"together_s": self.seconds, "left_out": self.left_out, **self._smiles()}
        if self.left_out:
            return row
        return row | {
            "r": self.correlation.r,
            "lag_s": round(self.correlation.lag / RATE, 2) + 0.0,
            "p": self.chance.p,
            "leader": self.leader,
            "r_shifted": self.chance.mean,
            "r_held_out": self.correlation.r_held_out,
        }

    def _smiles(self) -> dict[str, float]:
        ticks = together(self.a.smiling, self.b.smiling)
        both = np.array([p.smiling.between(ticks.start, ticks.stop) for p in (self.a, self.b)])
        both = both[:, np.isfinite(both).all(axis=0)]
        if not both.size:
            return {}
        return {
            "smiling_together_s": both.prod(axis=0).sum() / RATE,
            "smiling_chance_s": both.mean(axis=1).prod() * both.shape[1] / RATE,
        }


def pairings_in(
    a: pd.DataFrame,
    b: pd.DataFrame | None,
    measures: Sequence[str] | None,
    max_lag: float = MAX_LAG,
    seed: int = 0,
) -> list[Pairing]:
    """Return the pairings for the arguments of `synchrony`. Warn of any single face."""
    check_number(max_lag, "The longest lag", 0, 60, " s")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0 up, not {seed}.")
    if not (chosen := [SMILE] if measures is None else as_names(measures)):
        raise InputError("Name at least one measure.")
    pairings, alone = list[Pairing](), []
    for each in conversations_in(a, b):
        pairings += _pairings(each, chosen, max_lag, seed)
        if len(each.faces) < 2:
            alone.append(" ".join(str(x) for x in each.names.values() if pd.notna(x)))
    if alone and not pairings:
        raise InputError(
            "No conversation in the table has two faces. Measure with `all_faces=True`, or pass "
            "the partner's table as well."
        )
    if alone:
        warn(f"There is only one face in {first_few(alone)}.")
    return pairings


def _pairings(
    conversation: Conversation, measures: Sequence[str], max_lag: float, seed: int
) -> Iterator[Pairing]:
    for measure in measures:
        partners = [Partner.of(face, own, measure) for face, own in conversation.faces.items()]
        for a, b in combinations(partners, 2):
            yield Pairing(conversation.names, measure, a, b, max_lag, seed)


class Swaps(NamedTuple):
    """Pairs of one measure, condition and visit, with the `peak_matrix` of their partners."""

    pairings: list[Pairing]
    peaks: FloatArray

    def of(self, number: int) -> FloatArray:
        """Return the peaks of one pair's two people with everyone else's partners."""
        others = np.delete([self.peaks[number], self.peaks[:, number]], number, axis=1)
        return others[np.isfinite(others)]


def swaps_of(pairings: Sequence[Pairing]) -> list[Swaps]:
    """Swap partners between conversations, using the two people seen longest together in each."""
    alike: dict[str, dict[int, Pairing]] = defaultdict(dict)
    for each in sorted((p for p in pairings if not p.left_out), key=lambda p: -p.seconds):
        setting = [each.measure, each.names.get("condition"), each.names.get("visit")]
        alike[repr(setting)].setdefault(id(each.names), each)
    found = []
    for own in (sorted(each.values(), key=lambda p: repr(p.names)) for each in alike.values()):
        sets = -(-len(own) // SWAPPED_AT_ONCE)
        found += [_swapped(own[number::sets]) for number in range(sets) if len(own) > 1]
    return found


def _swapped(pairings: list[Pairing]) -> Swaps:
    """Correlate each first partner with each second one.

    The pairs are aligned by their clocks or, if those share no moment, by their starts.
    """
    spans = [each.ticks for each in pairings]
    starts = [span.start for span in spans]
    if max(starts) < min(span.stop for span in spans):
        starts = [min(starts)] * len(starts)
    laid = list(zip(pairings, starts, strict=True))
    length = max(each.ticks.stop - start for each, start in laid)
    firsts = np.array([each.a.steady.between(start, start + length) for each, start in laid])
    seconds = np.array([each.b.steady.between(start, start + length) for each, start in laid])
    reach = min(round(pairings[0].max_lag * RATE), length // 3)
    return Swaps(pairings, peak_matrix(firsts, seconds, reach, MIN_SECONDS * RATE))


def synchrony_rows(pairings: Sequence[Pairing], swaps: Sequence[Swaps]) -> list[dict[str, Any]]:
    rows = {each: each.row() for each in pairings}
    for swap in swaps:
        p_values = each_against_swaps(swap.peaks)
        for place, each in enumerate(swap.pairings):
            if len(others := swap.of(place)):
                rows[each] |= {"r_swapped": others.mean(), "p_swapped": p_values[place]}
    return list(rows.values())
