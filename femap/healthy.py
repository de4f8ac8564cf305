"""How symmetric healthy faces measure. `learning.healthy` computes the figures."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

NUMBERS = Path(__file__).with_name("healthy.txt")
PERCENTILE = 5
CREDIT = "the Face Research Lab London Set (DeBruine and Jones 2017, CC BY 4.0)"


class HealthyRange(NamedTuple):
    """The range, in healthy faces, of the weaker side's share of the stronger. It ends at 1.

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
    """Return the healthy range of each figure of symmetry, by name.

    `au02`, `au43` and `au12` are the ratios in `sides`. `symmetry` is a summary's figure when
    measured from an average face, and `symmetry_with_rest` when from the person's own rest.
    """
    lines = [line for line in NUMBERS.read_text("utf-8").splitlines() if not line.startswith("#")]
    return {
        figure: HealthyRange(float(low), float(median), int(people), movement == "real")
        for figure, low, median, people, movement in csv.reader(lines[1:])
    }
