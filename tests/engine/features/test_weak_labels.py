from dataclasses import replace

import numpy as np
import pytest

from engine.calibration import Calibration, CalibrationSegment
from engine.features.pca import fit_pca
from engine.features.weak_labels import UNNAMED, infer_weak_labels, second_variant
from femap.drawing import write_video


def weak_labels_of(*segments):
    calibration = Calibration(segments)
    return infer_weak_labels(calibration, fit_pca(calibration, seed=0))


def names_of(weak_labels):
    return np.array(weak_labels.expressions)[weak_labels.names]


@pytest.mark.parametrize("company", [slice(0, 1), slice(1, 4), slice(0, 0)])
def test_rest_is_found_with_or_without_other_recordings(drawn, company):
    last = drawn.segments[-1]
    names = names_of(weak_labels_of(last, *drawn.segments[company]))[: len(last.faces)]

    # Half a second of rest, then 1.1 s of the expression and 0.8 s of rest in turn.
    phase = (last.faces.ticks - 5) % 19
    assert set(names[(phase >= 3) & (phase < 10)]) == {last.expression}
    assert set(names[phase >= 14]) == {"neutral"}


def test_rest_is_what_recordings_share_even_when_it_is_brief(drawn, read_faces, tmp_path):
    path = tmp_path / "mostly.mp4"
    write_video(path, [("surprise", 2.5), ("neutral", 0.9), ("surprise", 2.5)])
    others = [each for each in drawn.segments if each.expression in ("anger", "happiness")]

    names = names_of(
        weak_labels_of(
            CalibrationSegment(read_faces(path), "surprise", "alternating", "x"), *others
        )
    )

    assert names[[10, 30, 50]].tolist() == ["surprise", "neutral", "surprise"]


def test_held_and_unnamed_segments_are_taken_at_their_word(drawn):
    held = replace(drawn.segments[1], pattern="held")
    weak_labels = weak_labels_of(held, replace(drawn.segments[2], expression=None))

    assert weak_labels.expressions == (held.expression,)
    assert set(weak_labels.names[: len(held.faces)]) == {0}
    assert set(weak_labels.names[len(held.faces) :]) == {UNNAMED}


def variant_of_each_repetition(places):
    repetitions = np.repeat(range(len(places)), 10)
    rows = np.random.default_rng(0).normal(0, 1, (len(repetitions), 6))
    rows[:, 0] += np.array(places)[repetitions]
    return second_variant(rows, repetitions)[::10].tolist()


def test_two_repeated_ways_are_found():
    assert variant_of_each_repetition([0, 8, 0, 8, 0]) == [False, True, False, True, False]


@pytest.mark.parametrize("places", [[0, 0, 0, 0, 0], [0, 0, 9, 0, 0], [0, 9, 9]])
def test_noise_and_single_odd_repetitions_are_no_variants(places):
    assert not any(variant_of_each_repetition(places))
