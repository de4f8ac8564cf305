"""Describe a person's categories by their action units, and suggest labels for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import logsumexp

from engine.calibration import Calibration
from engine.features.sampling import spread
from engine.labels import NEUTRAL
from engine.measures.action_units import INDEX, SIDED, UNITS, default_read_out
from engine.measures.expressions import (
    LABELS,
    SPEECH_UNITS,
    log_likelihoods,
    name_expressions,
    noise_of_scores,
)
from engine.measures.rest import Rest, split_rest
from engine.types import BoolArray, FloatArray, IntArray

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

LOPSIDED = 0.1
"""The least change in a unit's asymmetry from rest at which a movement can count as one-sided."""

_ONE_SIDED = {"au02": "one brow up", "au43": "one eye shut", "au12": "one lip corner up"}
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
    scores = np.array([_typical_scores(calibration, frames) for frames in categories])
    return describe_scores(scores, sizes, None if rest is None else np.hstack(split_rest(rest)[:2]))


def _typical_scores(calibration: Calibration, frames: IntArray) -> FloatArray:
    """Return the frames' median scores and asymmetry, with the person's own sides."""
    sample = spread(frames, SAMPLE)
    units, asymmetry, _ = default_read_out().read(calibration.faces(sample))
    signs = np.array([-1 if segment.mirrored else 1 for segment in calibration.segments])
    return np.median(np.c_[units, asymmetry * signs[calibration.segment_of[sample], None]], axis=0)


def describe_scores(
    scores: FloatArray, sizes: IntArray, rest: FloatArray | None = None
) -> list[Description]:
    """Describe one person's categories from their typical scores.

    Args:
        scores: (categories, `UNITS` + `SIDED`) the units' scores, and then their asymmetry.
        sizes: the number of frames in each category.
        rest: one such row.
    """
    au25 = INDEX["au25"]
    lips_apart = scores[:, au25] > LIPS_APART * default_read_out().between_people[au25, au25] ** 0.5
    # An open mouth is taken for speech if it is what this person does most of the time.
    speaks = bool(np.average(lips_apart, weights=sizes) > 0.5)
    units, asymmetry = np.hsplit(scores, [len(UNITS)])
    usual = np.quantile(asymmetry, 0.5, axis=0, weights=sizes, method="inverted_cdf")
    beyond_usual = np.abs(asymmetry - usual) * (np.abs(asymmetry) > np.abs(usual))
    leans = beyond_usual.max(axis=1) >= LOPSIDED
    if rest is None and (resting := _find_rest(units, leans, speaks)) is not None:
        rest = scores[resting]
    moved = units if rest is None else units - rest[: len(UNITS)]
    one_sided = [[] if rest is None else _one_sided(each, rest) for each in scores]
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
    labels[~is_clear | np.array(list(map(bool, one_sided)))] = None
    return list(map(Description, map(_in_words, actions, one_sided), labels))


def _one_sided(scores: FloatArray, rest: FloatArray) -> list[str]:
    """Return the units in which one side has moved from rest, and the other hardly has."""
    moved = (scores - rest)[[INDEX[unit] for unit in SIDED]]
    lean = np.abs(scores - rest)[len(UNITS) :]
    is_one_sided = (lean >= np.maximum(moved, LOPSIDED)) & (moved >= lean / 4)
    return [unit for unit in _ONE_SIDED if is_one_sided[SIDED.index(unit)]]


def _find_rest(scores: FloatArray, leans: BoolArray, speaking: bool) -> int | None:
    """Return the index of the resting category, or None if no category could be at rest.

    It is the category from which the others are best explained. The one nearest the average face
    would not do, since faces differ at rest. `leans` marks those that are too lopsided.
    """
    read_out = default_read_out()
    alone = log_likelihoods(scores, False, read_out, speaking)
    explained = [
        logsumexp(log_likelihoods(scores - rest, True, read_out, speaking), axis=1).sum()
        for rest in scores
    ]
    best = np.argmax(np.where(leans, -np.inf, alone[:, LABELS.index(NEUTRAL)] + explained))
    shows = name_expressions(scores[[best]], own_rest=False).item()
    # A speaking face's open mouth passes for surprise, so only a smile rules it out.
    could_rest = shows != "happiness" if speaking else shows in (NEUTRAL, None)
    return int(best) if could_rest and len(scores) > 1 else None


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


def _in_words(actions: FloatArray, one_sided: Sequence[str]) -> str:
    """Name the strongest units from the brows down, as in "cheeks and lip corners up"."""
    actions = np.where(np.isin(list(UNITS), one_sided), 0, actions)
    least = PLAIN if actions[_BESIDE_SPEECH].max() >= PLAIN else SLIGHT
    shown = sorted(unit for unit in np.argsort(-actions)[:MENTIONED] if actions[unit] >= least)
    parts_by_movement: dict[str, list[str]] = {}
    for unit in shown:
        part, _, movement = list(UNITS.values())[unit].rpartition(" ")
        parts_by_movement.setdefault(movement, []).append(part)
    phrases = [f"{_listed(parts)} {how}".strip() for how, parts in parts_by_movement.items()]
    if one_sided:
        return ", ".join([*(_ONE_SIDED[unit] for unit in one_sided), *phrases])
    if not phrases:
        return "no clear movement"
    return ", ".join(phrases) + ("" if actions.max() >= PLAIN else " (slight)")


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
