"""Whether a recording or a camera shows the subject, judged against all that is known of them."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from engine.errors import InputError
from engine.face.likeness import Likeness, averaged, odds_between
from engine.face.people import SURE
from engine.features.sampling import spread
from engine.types import BoolArray

_MAX_LEADERS = 20  # recordings that are tried as the typical one
PATIENCE = 5
"""The ticks in a row (half a second) that it takes to change a verdict on weak evidence."""


def pooled(likenesses: Sequence[Likeness]) -> Likeness | None:
    """Return one likeness for several recordings, each with equal weight, or None for none."""
    return averaged(np.array(likenesses)).sum(axis=0) if len(likenesses) else None


def is_stranger(known: Likeness | None, seen: Likeness | None) -> bool:
    """Return whether a face seems not to be the known one, or False if either is None."""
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
    """Return the mask `is_own`, extended to recordings that likely show the same person."""
    while True:
        odds = np.where(is_own, -np.inf, odds_between(each[is_own].sum(axis=0), each))
        if odds.max() < 0:
            return is_own
        is_own = is_own | (odds >= odds.max() / 2)  # the surest first, to sharpen the others' odds


def own_likeness(likenesses: Sequence[Likeness]) -> Likeness | None:
    """Return the `pooled` likeness of a subject's recordings, without those of `strangers`."""
    others = strangers(likenesses)
    return pooled([each for number, each in enumerate(likenesses) if number not in others])


class LiveDoubt(NamedTuple):
    """The live verdict on whether a camera shows a stranger, smoothed so as not to flicker.

    Attributes:
        against: the ticks in a row for which the frames have contradicted the verdict.
    """

    is_raised: bool = False
    against: int = 0

    def after(self, known: Likeness | None, in_view: Sequence[Likeness], ticks: int = 1) -> Self:
        """Return the verdict after one more frame, given the faces in view.

        A frame supports doubt if it shows only strangers. `ticks` is the number of ticks that it
        covers: it can be 0 if the camera is fast, and several if it is slow.
        """
        says_stranger = bool(in_view) and all(is_stranger(known, each) for each in in_view)
        if says_stranger == self.is_raised:
            return self._replace(against=0)
        odds = [] if known is None else [float(odds_between(known, each)) for each in in_view]
        if abs(max(odds, default=0)) > SURE or self.against + ticks >= PATIENCE:
            return self._replace(is_raised=says_stranger, against=0)
        return self._replace(against=self.against + ticks)

    @classmethod
    def restored(cls, plain: Any) -> Self:
        """Rebuild a doubt from its JSON values, which are checked since a client may send them."""
        match plain:
            case [bool(is_raised), int(against)] if 0 <= against < PATIENCE:
                return cls(is_raised, against)
        raise InputError("The doubt so far is not valid. Start again.")
