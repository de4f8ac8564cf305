"""Describe a person's categories by their action units, and suggest labels for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import logsumexp

from engine.calibration import Calibration
from engine.features.sampling import spread
from engine.labels import NEUTRAL
from engine.measures.action_units import INDEX, UNITS, default_read_out
from engine.measures.expressions import (
    LABELS,
    SPEECH_UNITS,
    log_likelihoods,
    name_expressions,
    noise_of_scores,
)
from engine.measures.rest import Rest, split_rest
from engine.types import FloatArray, IntArray

SAMPLE = 60
"""The number of a category's frames whose action units are read."""
SLIGHT, PLAIN = 0.15, 0.3
"""The least strengths at which a unit is mentioned: with the word "slight", and without it."""
MENTIONED = 3
CLEAR_RISE = 1.5
"""The least rise of a unit's own score, in its standard deviations within a person."""
SHUT = 0.5
"""The strength of AU43 under which the eyes merely look down."""
LIPS_APART = 2.0
"""AU25, in standard deviations of resting faces, from which a face may be speaking."""
USUAL_SHARE = 0.25
"""The least share of all frames at which a category of speech is suggested as neutral."""

_BESIDE_SPEECH = [INDEX[unit] for unit in UNITS if unit not in SPEECH_UNITS]


class Description(NamedTuple):
    """What a category shows.

    Attributes:
        units: in plain words, such as "cheeks and lip corners up".
        suggestion: a basic label, where the units clearly match one.
    """

    units: str
    suggestion: str | None


def describe_categories(
    calibration: Calibration, categories: Sequence[IntArray], rest: Rest | None = None
) -> list[Description]:
    """Describe all of a calibration's categories, each given by its frames.

    Without a `rest`, it is sought among them.
    """
    sizes = np.array([len(frames) for frames in categories])
    samples = (calibration.faces(spread(frames, SAMPLE)) for frames in categories)
    scores = np.array([np.median(default_read_out().read(f).units, axis=0) for f in samples])
    return describe_scores(scores, sizes, None if rest is None else split_rest(rest)[0])


def describe_scores(
    scores: FloatArray, sizes: IntArray, rest: FloatArray | None = None
) -> list[Description]:
    """Describe one person's categories from their typical scores, shape (categories, `UNITS`).

    `sizes` is the number of frames in each category.
    """
    au25 = INDEX["au25"]
    lips_apart = scores[:, au25] > LIPS_APART * default_read_out().between_people[au25, au25] ** 0.5
    # An open mouth is taken for speech if it is what this person does most of the time.
    speaks = bool(np.average(lips_apart, weights=sizes) > 0.5)
    rest = _find_rest(scores, speaks) if rest is None else rest
    moved = scores if rest is None else scores - rest
    actions = np.array([_actions(each, rest is not None, speaks) for each in moved])
    labels = name_expressions(moved, rest is not None, speaking=lips_apart & speaks)

    is_calm = actions[:, _BESIDE_SPEECH].max(axis=1) < SLIGHT
    is_rest = (labels == NEUTRAL) & is_calm & (rest is not None)
    is_clear = is_rest | (labels != NEUTRAL) & ~is_calm
    if speaks:
        # Speakers raise their brows for emphasis, and speech hides a slight expression. So with
        # the lips apart, only a plain smile or a frequent calm face gets a suggestion.
        is_usual = sizes >= USUAL_SHARE * sizes.sum()
        smiles = (labels == "happiness") & (actions[:, INDEX["au12"]] >= PLAIN)
        is_clear &= ~lips_apart | smiles | is_rest & is_usual
    labels[~is_clear] = None
    return [Description(_in_words(a), label) for a, label in zip(actions, labels, strict=True)]


def _find_rest(scores: FloatArray, speaking: bool) -> FloatArray | None:
    """Return the scores of the resting category, or None if no category could be at rest.

    It is the category from which the others are best explained. The one nearest the average face
    would not do, since faces differ at rest.
    """
    read_out = default_read_out()
    alone = log_likelihoods(scores, False, read_out, speaking)
    explained = [
        logsumexp(log_likelihoods(scores - rest, True, read_out, speaking), axis=1).sum()
        for rest in scores
    ]
    best = np.argmax(alone[:, LABELS.index(NEUTRAL)] + explained)
    shows = name_expressions(scores[[best]], own_rest=False).item()
    # A speaking face's open mouth passes for surprise, so only a smile rules it out.
    could_rest = shows != "happiness" if speaking else shows in (NEUTRAL, None)
    return scores[best] if could_rest and len(scores) > 1 else None


def _actions(moved: FloatArray, own_rest: bool, speaking: bool) -> FloatArray:
    """Return the strengths of the units that best explain (`UNITS`,) scores.

    Each unit raises the scores of its neighbours too, so the highest scores would name too many.
    """
    read_out = default_read_out()
    white = np.linalg.inv(np.linalg.cholesky(noise_of_scores(own_rest, read_out, speaking)))
    # A unit that can hardly be read must not explain noise by a large strength.
    system = np.vstack([white @ read_out.responses.T, np.eye(len(UNITS)) / PLAIN])
    needed = nnls(system, np.r_[white @ moved, np.zeros(len(UNITS))])[0]
    needed[moved < CLEAR_RISE * np.sqrt(read_out.within_person.diagonal())] = 0
    needed[INDEX["au43"]] *= read_out.strengths(moved)[INDEX["au43"]] > SHUT
    return needed


def _in_words(actions: FloatArray) -> str:
    """Name the strongest units from the brows down, as in "cheeks and lip corners up"."""
    least = PLAIN if actions[_BESIDE_SPEECH].max() >= PLAIN else SLIGHT
    shown = sorted(unit for unit in np.argsort(-actions)[:MENTIONED] if actions[unit] >= least)
    parts_by_movement: dict[str, list[str]] = {}
    for unit in shown:
        part, _, movement = list(UNITS.values())[unit].rpartition(" ")
        parts_by_movement.setdefault(movement, []).append(part)
    phrases = [f"{_listed(parts)} {how}".strip() for how, parts in parts_by_movement.items()]
    if not phrases:
        return "no clear movement"
    return ", ".join(phrases) + ("" if actions.max() >= PLAIN else " (slight)")


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
