import numpy as np
import pytest

from engine.categories.variants import find_variants


def variants(places):
    repetitions = np.repeat(range(len(places)), 10)
    rows = np.random.default_rng(0).normal(0, 1, (len(repetitions), 6))
    rows[:, 0] += np.array(places)[repetitions]
    return find_variants(rows, repetitions, resolution=7.0)


def test_two_repeated_ways_are_found():
    assert sorted(variants([0, 5, 0, 5, 0])[:, 0]) == pytest.approx([0, 5], abs=0.7)


@pytest.mark.parametrize("places", [[0, 0, 0, 0, 0], [0, 0, 9, 0, 0], [0, 9, 9]])
def test_noise_and_single_odd_repetitions_are_no_variants(places):
    assert variants(places) is None
