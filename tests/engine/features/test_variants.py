import numpy as np
import pytest

from engine.features.variants import second_variant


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
