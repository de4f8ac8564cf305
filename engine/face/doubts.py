"""Whether a recording shows its subject, judged against all else that is known of them."""

from collections.abc import Collection, Sequence

import numpy as np

from engine.face.likeness import Likeness, averaged, odds_between
from engine.features.sampling import spread
from engine.types import BoolArray

_MAX_LEADERS = 20  # recordings that are tried as the typical one


def pooled(likenesses: Sequence[Likeness]) -> Likeness | None:
    """Return one likeness for several recordings, in which each counts alike."""
    return averaged(np.array(likenesses)).sum(axis=0) if len(likenesses) else None


def is_stranger(known: Likeness | None, seen: Likeness | None) -> bool:
    """Whether a face seems not to be the known one. Without either there is no ground for doubt."""
    return known is not None and seen is not None and bool(odds_between(known, seen) < 0)


def strangers(
    likenesses: Sequence[Likeness], preferred: Collection[int] = (), confirmed: Collection[int] = ()
) -> list[int]:
    """Return the indices of one subject's recordings that seem to show someone else.

    The subject is the person whom most of the `preferred` recordings show, or without any, most
    of all. In a tie the first is believed. Each recording that is likely theirs then adds to what
    the others are judged against, as the `confirmed` ones do.
    """
    if not len(likenesses):
        return []
    each = averaged(np.array(likenesses))
    voters = sorted(preferred) or list(range(len(each)))
    leaders = spread(np.array(voters), _MAX_LEADERS)
    votes = [(odds_between(each[i], each[voters]) > 0).sum() for i in leaders]
    is_own = _with_likely(each, np.arange(len(each)) == leaders[np.argmax(votes)])
    # Added only now, so that confirming an unlike recording casts no doubt on the others.
    is_own = _with_likely(each, is_own | np.isin(range(len(each)), list(confirmed)))
    return np.flatnonzero(~is_own).tolist()


def _with_likely(each: Likeness, is_own: BoolArray) -> BoolArray:
    """Add the recordings that are likely the same person's as those which are known to be."""
    while True:
        odds = np.where(is_own, -np.inf, odds_between(each[is_own].sum(axis=0), each))
        if odds.max() < 0:
            return is_own
        is_own = is_own | (odds >= odds.max() / 2)  # the surest first, to sharpen the others' odds


def own_likeness(likenesses: Sequence[Likeness]) -> Likeness | None:
    """Return the `pooled` likeness of a subject's recordings, without those of `strangers`."""
    others = strangers(likenesses)
    return pooled([each for number, each in enumerate(likenesses) if number not in others])
