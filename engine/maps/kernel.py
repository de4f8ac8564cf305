"""The compiled loops of Kohonen's rule, for a line and for a torus.

Units are numbered row by row. At each step the unit nearest to one input moves toward it at the
step's rate, and every other unit within the step's radius moves at half of that.
"""

from typing import NamedTuple

import numpy as np

from engine.compiling import compiled
from engine.types import FloatArray, IntArray

# Units that share a wide neighbourhood for long become equal but for rounding. Distances this
# close count as a tie, won by the first unit, so that rounding does not steer the training.
_TIE = 1e-10
# Values that decay toward zero end as subnormal floats, on which processors are many times slower.
_NEGLIGIBLE = 1e-100
# A share this small cannot change a float64 sum of shares.
_FORGOTTEN = 1e-20


class Lattice(NamedTuple):
    rows: int
    columns: int
    wraps: bool


class Schedule(NamedTuple):
    """The sample drawn, the rate and the radius at each step. All have shape (steps,)."""

    draws: IntArray
    rates: FloatArray
    radii: IntArray


@compiled(fastmath={"contract"})
def run_steps(
    units: FloatArray, inputs: FloatArray, as_distances: bool, lattice: Lattice, schedule: Schedule
) -> IntArray:
    """Train `units` in place and return each step's winner.

    The rows of `units` and `inputs` are either feature vectors or, with `as_distances`, squared
    distances to all N inputs. In the second form a move costs N instead of D, and finding the
    winner is a look-up. It is exact: by Stewart's theorem, when w moves to (1 - r)w + rx, its
    squared distance to any y becomes (1 - r)|w - y|² + r|x - y|² - r(1 - r)|w - x|².
    """
    winners = np.empty(len(schedule.draws), np.int64)
    moved = np.empty(len(units), np.int64)
    for step, draw in enumerate(schedule.draws):
        winner, bound = 0, np.inf
        for unit in range(len(units) - 1, -1, -1):
            distance = units[unit, draw] if as_distances else _distance(units, unit, inputs, draw)
            if distance <= bound:
                winner, bound = unit, min(bound, distance + _TIE * abs(distance))
        winners[step] = winner

        for index in range(_neighbourhood(lattice, winner, schedule.radii[step], moved)):
            unit = moved[index]
            rate = schedule.rates[step] if unit == winner else schedule.rates[step] / 2
            keep = 1 - rate
            offset = _NEGLIGIBLE - (rate * keep * units[unit, draw] if as_distances else 0.0)
            for column in range(units.shape[1]):
                units[unit, column] = keep * units[unit, column] + (
                    rate * inputs[draw, column] + offset
                )
    return winners


@compiled()
def trace_shares(
    winners: IntArray, n_inputs: int, lattice: Lattice, schedule: Schedule
) -> FloatArray:
    """Return the inputs' shares in each trained unit, (units, inputs). The rest is its start.

    The steps are walked backwards, so that the walk can end once earlier ones no longer matter.
    """
    n_units = lattice.rows * lattice.columns
    shares = np.zeros((n_units, n_inputs))
    unexplained = np.ones(n_units)
    moved = np.empty(n_units, np.int64)
    open_units = n_units
    for step in range(len(winners) - 1, -1, -1):
        winner = winners[step]
        for index in range(_neighbourhood(lattice, winner, schedule.radii[step], moved)):
            unit = moved[index]
            if unexplained[unit] == 0:
                continue
            rate = schedule.rates[step] if unit == winner else schedule.rates[step] / 2
            shares[unit, schedule.draws[step]] += rate * unexplained[unit]
            unexplained[unit] *= 1 - rate
            if unexplained[unit] < _FORGOTTEN:
                unexplained[unit] = 0
                open_units -= 1
        if open_units == 0:
            break
    return shares


@compiled(fastmath={"contract", "reassoc"})
def _distance(units: FloatArray, unit: int, inputs: FloatArray, draw: int) -> float:
    total = 0.0
    for column in range(units.shape[1]):
        total += (units[unit, column] - inputs[draw, column]) ** 2
    return total


@compiled()
def _neighbourhood(lattice: Lattice, centre: int, radius: int, out: IntArray) -> int:
    """Write the units of the square around `centre` into `out`, and return how many there are."""
    rows, columns, wraps = lattice
    top, bottom = _span(centre // columns, radius, rows, wraps)
    left, right = _span(centre % columns, radius, columns, wraps)
    count = 0
    for row in range(top, bottom):
        first = (row if row < rows else row - rows) * columns
        for column in range(left, right):
            out[count] = first + (column if column < columns else column - columns)
            count += 1
    return count


@compiled()
def _span(centre: int, radius: int, size: int, wraps: bool) -> tuple[int, int]:
    """Return the range within `radius` along one axis. If it wraps, it may run past `size`."""
    if not wraps:
        return max(centre - radius, 0), min(centre + radius + 1, size)
    first = (centre - radius) % size
    return first, first + min(2 * radius + 1, size)
