import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.features.sampling import balanced_sample, spread


@given(sizes=st.lists(st.integers(1, 40), min_size=1, max_size=6), limit=st.integers(1, 100))
def test_only_the_largest_groups_give_way(sizes, limit):
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(range(len(sizes)), sizes))

    chosen = balanced_sample(groups, limit, rng)

    counts = np.bincount(groups[chosen], minlength=len(sizes))
    assert len(chosen) == min(limit, len(groups))
    assert (np.diff(chosen) > 0).all()
    assert ((counts == sizes) | (counts >= counts.max() - 1)).all()


def test_spread_covers_the_whole_range():
    assert spread(np.arange(100), 4).tolist() == [0, 25, 50, 75]
    assert spread(np.arange(3), 4).tolist() == [0, 1, 2]
