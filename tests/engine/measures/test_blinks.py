import numpy as np
import pytest

from engine.measures.blinks import blinking
from engine.runs import runs_of

OPEN, SHUT = 0.4, 0.15


def eyes(rate, *dips):
    """Six seconds of both eyes. A dip is its start, its length, and the opening of each eye."""
    seconds = np.arange(6 * rate) / rate
    opening = np.full((len(seconds), 2), OPEN)
    for start, length, *level in dips:
        opening[(seconds >= start) & (seconds < start + length - 1e-9)] = level
    return seconds, opening


@pytest.mark.parametrize("rate", [10, 30, 120])
def test_a_blink_is_brief_at_any_rate(rate):
    seconds, opening = eyes(rate, (1, 0.2, SHUT), (3, 2, SHUT))
    assert (blinking(seconds, opening) == (opening[:, 0] < OPEN) & (seconds < 2)).all()


@pytest.mark.parametrize(
    ("dips", "count"),
    [
        pytest.param([(1, 0.1, 0.3)], 1, id="partial"),
        pytest.param([(1, 0.6, SHUT)], 1, id="slow"),
        pytest.param([(1, 3, 0.28), (2, 0.1, SHUT)], 1, id="within a squint"),
        pytest.param([(1, 0.2, SHUT, 0.33)], 0, id="wink"),
        pytest.param([(1, 0.4, 0.28)], 0, id="glance down"),
        pytest.param([(1, 3, 0.2), (2, 0.1, 0.12)], 0, id="jitter of shut lids"),
    ],
)
def test_what_counts_as_a_blink(dips, count):
    assert len(runs_of(np.flatnonzero(blinking(*eyes(30, *dips))))) == count


def test_blinks_between_rows_mark_the_row_before_and_stay_apart():
    seconds, opening = eyes(30, (1.02, 0.12, SHUT), (1.22, 0.07, SHUT), (4.02, 0.07, SHUT))
    between = np.delete(np.column_stack([seconds, opening]), np.s_[::3], axis=0)
    assert np.flatnonzero(blinking(seconds[::3], opening[::3], between)).tolist() == [10, 12, 40]


def test_a_live_view_sees_a_blink_as_it_begins():
    assert blinking(*eyes(10, (5.9, 1, 0.28)), ongoing=True)[-1]


def test_nothing_is_made_of_faces_far_apart():
    assert not blinking(np.arange(10.0), np.tile([[OPEN] * 2, [SHUT] * 2], (5, 1))).any()
