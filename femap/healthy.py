"""How alike the two sides of healthy faces read. `learning.healthy` measures it."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

NUMBERS = Path(__file__).with_name("healthy.txt")
PERCENTILE = 5
CREDIT = "the Face Research Lab London Set (DeBruine and Jones 2017, CC BY 4.0)"


class HealthyRange(NamedTuple):
    """The weaker side's share of the stronger, in healthy faces. Its upper end is 1.

    Attributes:
        low: the `PERCENTILE`th percentile, so that most healthy faces lie above it.
        people: how many it was measured on.
        is_real: False if their photos were made to move alike on both sides. The range then holds
            only the measurement's error, and that of real faces is wider.
    """

    low: float
    median: float
    people: int
    is_real: bool


@cache
def healthy_ranges() -> dict[str, HealthyRange]:
    """Return the ranges of `au02`, `au43` and `au12` in `sides`, and of a summary's `symmetry`.

    That is measured from an average face, and `symmetry_with_rest` from the person's own rest.
    """
    lines = [line for line in NUMBERS.read_text("utf-8").splitlines() if not line.startswith("#")]
    return {
        figure: HealthyRange(float(low), float(median), int(people), movement == "real")
        for figure, low, median, people, movement in csv.reader(lines[1:])
    }
