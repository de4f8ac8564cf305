from itertools import groupby
from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.evaluation.folds import MARGIN, plan_folds, training_frames
from engine.evaluation.truth import GroundTruth

REST, TAKE = [0] * 10, 8


class Timeline(SimpleNamespace):
    """As much of a calibration as planning looks at."""

    def __len__(self):
        return len(self.ticks)


def plan(*recordings):
    """Each recording is its frames' labels, and 0 is neutral."""
    labels = np.concatenate(recordings)
    owners = np.repeat(np.arange(len(recordings)), [len(each) for each in recordings])
    ticks = np.concatenate([np.arange(len(each)) for each in recordings])
    timeline = Timeline(ticks=ticks, recording_of=owners, segment_of=owners)
    truth = GroundTruth(labels, np.zeros_like(labels), np.ones(len(labels), bool))
    return timeline, labels, plan_folds(timeline, truth, 0)


def alternating(label, times):
    return REST + ([label] * TAKE + REST) * times


def kinds(folds):
    return sorted(piece.kind for fold in folds for piece in fold)


def test_whole_recordings_are_held_out_where_a_label_has_several():
    _, _, folds = plan(alternating(1, 3), alternating(1, 3), [2] * 20, [2] * 20)
    assert kinds(folds) == ["recordings"] * 4


def test_a_single_recording_is_cut_in_its_rests_and_a_neutral_one_into_blocks():
    _, _, folds = plan([0] * 60, alternating(1, 3))
    assert kinds(folds) == ["blocks"] * 4 + ["repetitions"] * 3
    assert [p.frames[0] - 60 for fold in folds for p in fold if 1 in p.shows] == [0, 23, 41]


def test_a_single_take_is_never_held_out_however_long():
    _, _, folds = plan([1] * 500, alternating(2, 1), [3] * 9, [3] * 9)
    assert {label for fold in folds for piece in fold for label in piece.shows} == {3}


def test_a_flicker_of_neutral_does_not_make_two_takes():
    assert plan([1] * 20 + [0] + [1] * 20)[2] == []


def test_stills_are_recordings():
    assert kinds(plan([0], [0], [1], [1], [2])[2]) == ["recordings"] * 4


stretches = st.lists(st.tuples(st.integers(0, 3), st.integers(3, 40)), min_size=1, max_size=8)


@given(st.lists(stretches, min_size=1, max_size=5))
def test_no_fold_trains_near_what_it_holds_out_or_divides_a_take(recordings):
    timeline, labels, folds = plan(*([x for x, n in r for _ in range(n)] for r in recordings))
    owners = timeline.recording_of
    takes = np.concatenate(
        [
            [i] * len(list(run))
            for i, (_, run) in enumerate(groupby(zip(owners, labels, strict=True)))
        ]
    )
    tested = []
    for fold in folds:
        held, kept = np.concatenate([p.frames for p in fold]), training_frames(timeline, fold)
        place = 10_000 * owners + timeline.ticks
        assert np.abs(place[held, None] - place[kept]).min(initial=99) > MARGIN
        assert not set(takes[held[labels[held] > 0]]) & set(takes[kept])
        assert set(labels[held]) - {0} <= set(labels[kept])
        tested += held.tolist()
    assert len(tested) == len(set(tested))
