"""Naming an expression by the action units that usually make it, where they clearly match.

Each usual form predicts the read-out's scores, so Bayes' rule weighs the forms against each other,
against rest, and against movements that are none of them.
"""

from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from engine.labels import NEUTRAL
from engine.measures.action_units import INDEX, UNITS, ReadOut, default_read_out
from engine.types import BoolArray, FloatArray

# By the units' numbers, as in FACS. One in brackets acts at half strength.
FORMS: dict[str | None, tuple[str, ...]] = {
    NEUTRAL: ("",),
    "anger": ("4 7 23 (17)", "4 7 17 23", "4 5 (7) 23", "4 7", "4 (7) 17 (23)", "4 (5) 7 (10) 25"),
    "disgust": (
        "9 (4) 7 17",
        "9 (4) 7 (6) (10) 25",
        "9 (4) (7) (15) (17)",
        "9 (10)",
        "10 (4) (17)",
    ),
    "fear": ("1 (2) (4) 5 20 25", "1 4 (5) 20 25", "1 4 5 (20) 25 (26)", "4 (5) 20 25 (10)"),
    "happiness": ("12", "12 (14)", "12 (6)", "12 6 25 (10)", "12 (6) 25", "12 6 (7) 25 (10) (26)"),
    "sadness": ("1 4 15 17", "1 15 (17)", "4 15 17", "15 17", "1 4 (15)"),
    "surprise": ("1 2 5 25 26", "1 2 5 25 (26)", "1 2 (5) 25 26", "1 2 5", "(1) (2) 5 25 26"),
    None: ("25", "25 26", "25 (26) 18", "14", "18", "28", "17", "23", "20", "2", "7", "6 7"),
}
LABELS = list(FORMS)

_STRENGTHS = (0.35, 0.7, 1.1)
_REST_ODDS = 3  # a face is this much more often at rest than showing any one expression
_STYLE = 0.35  # how much people's forms differ, as a share of each score
_TAILS = 10  # degrees of freedom: real faces stray further than a normal distribution allows
_SURE = 0.58
_CHUNK = 64  # rows, whose distances from all forms fit in the cache
SPEECH_UNITS = ("au18", "au25", "au26")
_WEIGHED = [INDEX[unit] for unit in UNITS if unit != "au43"]  # a blink changes no expression


def _units(form: str) -> FloatArray:
    strengths = {f"au{n.strip('()'):0>2}": 0.5 if "(" in n else 1 for n in form.split()}
    return np.array([strengths.get(unit, 0) for unit in UNITS])


_CASES = [(label, form, x) for label in FORMS for form, x in product(FORMS[label], _STRENGTHS)]
_ACTIONS = np.array([strength * _units(form) for _, form, strength in _CASES])
_PRIOR = np.array([[label == own for label in LABELS] for own, *_ in _CASES], float)
_PRIOR *= [_REST_ODDS if label == NEUTRAL else 1 for label in LABELS] / _PRIOR.sum(axis=0)
"""Each case's weight within its label, times that label's odds, shape (cases, `LABELS`)."""


def noise_of_scores(own_rest: bool, read_out: ReadOut, speaking: bool) -> FloatArray:
    """Return the (`UNITS`, `UNITS`) covariance of the scores that is not due to expression."""
    noise = read_out.within_person + (0 if own_rest else read_out.between_people)
    if speaking:  # an open mouth is then no sign of an expression
        moves = read_out.responses[[INDEX[unit] for unit in SPEECH_UNITS]]
        noise = noise + moves.T @ moves / 2
    return noise


@lru_cache(maxsize=4)
def _whitenings(noise: bytes, means: bytes) -> FloatArray:
    """Return each case's whitening matrix. It is cached, since a stream asks for every frame."""
    size = len(_WEIGHED)
    styles = np.square(_STYLE * np.frombuffer(means).reshape(-1, size))[:, :, None] * np.eye(size)
    return np.linalg.inv(np.linalg.cholesky(np.frombuffer(noise).reshape(size, size) + styles))


def log_likelihoods(
    scores: FloatArray, own_rest: bool, read_out: ReadOut, speaking: bool = False
) -> FloatArray:
    """Return each label's log likelihood, with its prior odds, shape (n, `LABELS`).

    `scores` are measured from the person's own rest if `own_rest`, or else from an average face.
    """
    noise = noise_of_scores(own_rest, read_out, speaking)
    means = (_ACTIONS @ read_out.responses)[:, _WEIGHED]
    weighed = noise[np.ix_(_WEIGHED, _WEIGHED)]
    whitenings = _whitenings(weighed.astype(float).tobytes(), means.astype(float).tobytes())
    centres = np.einsum("kij,kj->ki", whitenings, means).ravel()
    stacked, each = whitenings.reshape(-1, len(_WEIGHED)).T, np.empty((len(scores), len(means)))
    for start in range(0, len(scores), _CHUNK):
        white = scores[start : start + _CHUNK, _WEIGHED] @ stacked - centres
        white = white.reshape(len(white), *means.shape)
        each[start : start + _CHUNK] = np.einsum("nki,nki->nk", white, white)
    each = -(_TAILS + len(_WEIGHED)) / 2 * np.log1p(each / _TAILS)
    each += np.log(whitenings.diagonal(axis1=1, axis2=2)).sum(axis=1)
    best = each.max(axis=1, keepdims=True)
    return best + np.log(np.exp(each - best) @ _PRIOR + 1e-300)


def name_expressions(
    scores: FloatArray,
    own_rest: bool,
    read_out: ReadOut | None = None,
    speaking: BoolArray | None = None,
) -> NDArray[np.object_]:
    """Return a basic label for each of (n, `UNITS`) scores, or None where none is clear."""
    read_out, named = read_out or default_read_out(), np.full(len(scores), None, object)
    speaking = np.zeros(len(scores), bool) if speaking is None else speaking
    for speaks in np.unique(speaking).tolist():
        rows = np.flatnonzero(speaking == speaks)
        logs = log_likelihoods(scores[rows], own_rest, read_out, speaks)
        chances = np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))
        sure = chances.max(axis=1) >= _SURE
        named[rows[sure]] = np.array(LABELS, object)[chances[sure].argmax(axis=1)]
    return named
