"""Synchrony across a study's pairs: real against swapped partners, and between conditions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine import archive
from engine.synchrony import BLOCKS, DRIFT_SECONDS, REARRANGEMENTS, against_swaps
from engine.types import FloatArray
from femap.columns import Column, seconds, table
from femap.conversations.partners import CONDITION, PAIR
from femap.conversations.synchrony import (
    MAX_LAG,
    MEASURE,
    SYNCHRONY,
    Pairing,
    Partner,
    Swaps,
    swaps_of,
    synchrony_rows,
)
from femap.conversations.turns import PAUSE, TURNS, speech_of, turns_among
from femap.experiment.contrasts import CONTRASTS, Comparison, compare_pairs, number
from femap.experiment.contrasts import PAIR_OUTCOME as COMPARED
from femap.experiment.levels import in_order
from femap.plotting.limits import MAX_CONDITIONS, MAX_LEVELS
from femap.recording_rows import TimedRows, numbers
from femap.summaries import VISIT

FACTORS = ("group", "condition", "visit")
_GROUP = Column("group", "text", "The partners' group, or both of their groups with a plus.")
_ABOUT = [PAIR, _GROUP, CONDITION, VISIT]
_SIDES = "ab"

PAIR_SYNCHRONY = [
    *_ABOUT,
    *(Column(f"subject_{x}", "text", f"The code of partner {x}.") for x in _SIDES),
    *(
        Column("leader", "text", "The subject who comes first, if p and the lag's sign are clear.")
        if column.name == "leader"
        else column
        for column in SYNCHRONY[2:]
    ),
    *(Column(f"turns_{x}", "integer", f"The turns of partner {x}.") for x in _SIDES),
    *(seconds(f"speaking_{x}_s", f"The time in the turns of partner {x}.") for x in _SIDES),
]
PAIR_TURNS = [
    *_ABOUT,
    Column("subject", "text", "The code of the one who speaks."),
    replace(TURNS[1], meaning="When they began, on the pair's clock: video time less the offset."),
    *TURNS[2:],
]
SWAP_TESTS = [
    *(MEASURE, CONDITION, VISIT),
    Column("pairs", "integer", "The pairs among which partners were swapped."),
    number("r", "The real pairs' mean r.", 3),
    number("r_swapped", "The mean r of people from different pairs.", 3),
    number("p", "The share of ways to give out the partners that reach the real pairs' mean.", 4),
]
_REWORDED = {
    "by": "group, condition or visit.",
    "condition": "The condition in which groups or visits are compared.",
    "test": "paired t, Welch's t or partly paired t, with the pair as the unit.",
    "n": "The level's pairs.",
    "mean": f"The level's mean of the pairs' {COMPARED}.",
    "p_holm": "Corrected by Holm's method for the tests with this `by` and measure.",
    "n_both": "The pairs who have both levels.",
    "left_out": "The pairs who have no level, or no value to test.",
}
PAIR_CONTRASTS = [
    replace(column, meaning=_REWORDED.get(column.name, column.meaning))
    for column in CONTRASTS
    if column.name not in ("outcome", "unit")
]


METHOD = {
    "max_lag": MAX_LAG,
    "drift": DRIFT_SECONDS,
    "blocks": BLOCKS,
    "rearrangements": REARRANGEMENTS,
    "pause": PAUSE,
}
"""The figures that a description of the method gives."""


def pack_series(frames: pd.DataFrame, measures: Sequence[str]) -> bytes:
    """Return what a `PairMember` needs of a measures table, for `unpack_series`."""
    series = {name: numbers(frames, name).astype(np.float32) for name in (*measures, "speaking")}
    codes, statuses = pd.factorize(frames.status)
    status = {"status": codes.astype(np.int8), "statuses": np.array(list(statuses), str)}
    return archive.pack(series | status | {"time_s": numbers(frames, "time_s")})


def unpack_series(data: bytes) -> pd.DataFrame:
    arrays = dict(archive.unpack(data))
    statuses = arrays.pop("statuses").tolist()
    return pd.DataFrame(arrays | {"status": pd.Categorical.from_codes(arrays["status"], statuses)})


class PairMember(NamedTuple):
    """A subject's measures table in a conversation, and the time in it at which the clock is 0."""

    subject: str
    group: str | None
    frames: pd.DataFrame
    offset: float = 0.0


class RecordedPair(NamedTuple):
    """One conversation, reduced to a `Pairing` for each measure and the turns."""

    names: dict[str, Any]
    pairings: dict[str, Pairing]
    turns: list[dict[str, Any]]

    @classmethod
    def of(
        cls, names: dict[str, Any], members: Sequence[PairMember], measures: Sequence[str]
    ) -> "RecordedPair":
        """Build it from its two members, partner a first.

        `names` are the conversation's pair, condition and visit.
        """
        groups = " + ".join(in_order([each.group for each in members if each.group]))
        subjects = {f"subject_{x}": each.subject for x, each in zip(_SIDES, members, strict=True)}
        names = names | subjects | {"group": groups or None}
        a, b = (TimedRows(m.frames.assign(time_s=m.frames.time_s - m.offset)) for m in members)
        pairings = {
            name: Pairing(names, name, Partner.of(0, a, name), Partner.of(1, b, name))
            for name in measures
        }
        return cls(names, pairings, list(turns_among({0: speech_of(a), 1: speech_of(b)})))

    @property
    def subjects(self) -> list[str]:
        return [self.names[f"subject_{x}"] for x in _SIDES]

    def completed(self, row: dict[str, Any]) -> dict[str, Any]:
        """Return a row of `SYNCHRONY` as one of `PAIR_SYNCHRONY`."""
        row = row | {"leader": dict(enumerate(self.subjects)).get(row.get("leader", -1))}
        for face, x in enumerate(_SIDES):
            own = [turn["duration_s"] for turn in self.turns if turn["face"] == face]
            row |= {f"turns_{x}": len(own), f"speaking_{x}_s": sum(own)}
        if cause := row["left_out"]:
            row["left_out"] = cause.replace(
                *(
                    ("face 0", self.subjects[0])
                    if "face 0" in cause
                    else ("face 1", self.subjects[1])
                )
            )
        return row

    def turn_table(self) -> pd.DataFrame:
        rows = [self.names | turn | {"subject": self.subjects[turn["face"]]} for turn in self.turns]
        return table(PAIR_TURNS, rows)


class SwapTest(NamedTuple):
    """The peak r of the real pairs of one condition and visit, and of their swapped partners."""

    names: dict[str, Any]
    real: FloatArray
    swapped: FloatArray
    p: float


class StudySynchrony:
    """One measure's synchrony in all of a study's pairs. It keeps none of their series.

    Attributes:
        table: `PAIR_SYNCHRONY`, with a row for each of the pairs in their order.
    """

    def __init__(self, pairs: Sequence[RecordedPair], measure: str) -> None:
        self.measure = measure
        pairings = [pair.pairings[measure] for pair in pairs]
        swaps = swaps_of(pairings)
        rows = zip(pairs, synchrony_rows(pairings, swaps), strict=True)
        self.table = table(PAIR_SYNCHRONY, [pair.completed(row) for pair, row in rows])
        self.swap_tests = list(_swap_tests(swaps))

    def swap_table(self) -> pd.DataFrame:
        rows = [
            test.names
            | {"measure": self.measure, "pairs": len(test.real), "p": test.p}
            | {"r": test.real.mean(), "r_swapped": test.swapped.mean()}
            for test in self.swap_tests
        ]
        return table(SWAP_TESTS, rows)

    @cached_property
    def factors(self) -> list[str]:
        """The `FACTORS` that can be compared: two levels have values, and all fit a figure."""
        seen = self.table[self.table[COMPARED].notna()]
        most = {"condition": MAX_CONDITIONS}
        return [
            name
            for name in FACTORS
            if seen[name].nunique() > 1 and self.table[name].nunique() <= most.get(name, MAX_LEVELS)
        ]

    def comparison(self, by: str) -> Comparison:
        """Compare the levels of one of the `factors`.

        Groups and visits are compared within each condition.
        """
        rows, units = self.table, self.table.subject_a + " and " + self.table.subject_b
        is_split = by != "condition" and "condition" in self.factors
        # The same two people are one unit, whatever each of their conversations is called.
        return compare_pairs(rows.assign(pair=units), by, "condition" if is_split else None)

    def contrasts(self, by: str) -> pd.DataFrame:
        return table(PAIR_CONTRASTS, self.comparison(by).contrasts())


def _swap_tests(swaps: Sequence[Swaps]) -> Iterable[SwapTest]:
    settings: dict[tuple[str, str], list[FloatArray]] = {}
    for each in swaps:
        names = each.pairings[0].names
        settings.setdefault((names["condition"] or "", names["visit"] or ""), []).append(each.peaks)
    conditions, visits = (in_order([key[place] for key in settings]) for place in range(2))
    for key in sorted(settings, key=lambda key: (conditions.index(key[0]), visits.index(key[1]))):
        real = np.concatenate([peaks.diagonal() for peaks in settings[key]])
        swapped = np.concatenate(
            [peaks[~np.eye(len(peaks), dtype=bool)] for peaks in settings[key]]
        )
        if np.isfinite(swapped).any():
            names = {"condition": key[0] or None, "visit": key[1] or None}
            p = against_swaps(settings[key], seed=0)
            yield SwapTest(names, real, swapped[np.isfinite(swapped)], p)
