import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.measures.gestures import nods_and_shakes

AXES = {"shake": 0, "nod": 1}


def found(seconds, turns, shifts=0.0, lever=1.2, blink=False):
    """Of a head that turns by (n, 2) degrees about its neck, and is shifted by eye distances."""
    moves = (lever * np.sin(np.radians(turns)) + shifts) * (1, -1) * 46
    to_frame = np.tile(np.eye(2, 3), (len(seconds), 1, 1))
    to_frame[:, :, 2] = 200 + moves
    jitter = np.random.default_rng(0).normal(0, 0.3, (len(seconds), 3))
    pose = np.column_stack([turns, np.zeros(len(seconds))]) + jitter
    nod, shake = nods_and_shakes(seconds, pose, to_frame / [[640], [480]], blink | (seconds < 0))
    return {"nod": nod, "shake": shake}


def about(axis, angles):
    return np.outer(angles, np.eye(2)[axis])


@given(
    st.sampled_from(list(AXES)),
    st.floats(3, 12),
    st.floats(1, 4),
    st.sampled_from([10, 14, 30, 60]),
    st.floats(0, 0.1),
)
def test_a_swinging_head_is_marked_while_it_swings(name, degrees, hertz, rate, delay):
    seconds = np.arange(0, 8, 1 / rate)
    length = max(round(2 * hertz), 2) / hertz
    since = seconds - 3 - delay
    truth = (since >= 0) & (since < length)
    marks = found(seconds, about(AXES[name], truth * degrees * np.sin(np.pi * hertz * since) ** 2))
    own = marks.pop(name)
    assert 2 * (own & truth).sum() / (own.sum() + truth.sum()) > 0.85
    assert not marks.popitem()[1].any()


SECONDS = np.arange(100) / 10
SWINGS = np.sin(2 * np.pi * 2 * SECONDS)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    ("turn", "shift", "lever"),
    [
        (20 * np.sin(2 * np.pi * 0.3 * SECONDS), 0 * SECONDS, 1.2),
        (np.interp(SECONDS, [3, 3.2, 3.4], [0, 25, 0]), 0 * SECONDS, 1.2),
        (np.interp(SECONDS, [3, 3.2, 4, 4.2, 5, 5.2], [0, 9, 9, 0, 0, 9]), 0 * SECONDS, 1.2),
        (0 * SECONDS, 0.2 * SWINGS, 1.2),
        (SWINGS, 0 * SECONDS, 0),
    ],
    ids=[
        "slow turns",
        "a glance",
        "looks with pauses",
        "a shaken camera",
        "angles that speech moves",
    ],
)
def test_other_movements_are_no_gesture(axis, turn, shift, lever):
    assert not np.any(list(found(SECONDS, about(axis, turn), about(axis, shift), lever).values()))


def test_two_blinks_that_pull_the_mesh_aside_are_no_shake():
    blink = np.isin(np.arange(100), [30, 36])
    assert found(SECONDS, about(0, 3.0 * blink))["shake"].any()
    assert not found(SECONDS, about(0, 3.0 * blink), blink=blink)["shake"].any()


def test_strokes_on_either_side_of_an_absence_are_not_joined():
    angles = np.tile([0, 0, 5, 10, 5, 0], 2)
    assert found(np.arange(12) / 10, about(1, angles))["nod"].any()
    assert not found(np.r_[0:6, 20:26] / 10, about(1, angles))["nod"].any()
