from dataclasses import replace

import numpy as np
import pytest

from engine.calibration import Calibration, CalibrationSegment
from engine.evaluation import Labelling, ReferenceEpisode, evaluate
from engine.evaluation.refit import NO_LABEL
from engine.evaluation.scores import SCORED
from engine.evaluation.truth import SOURCES, find_ground_truth


def some_of(drawn, *names):
    return Calibration([segment for segment in drawn.segments if segment.expression in names])


@pytest.mark.slow
def test_own_labels_and_exclusions_reach_every_fold(drawn, recipe_of):
    calibration = some_of(drawn, "neutral", "happiness", "surprise", "anger")
    found = evaluate(recipe_of(calibration, surprise="gasp", anger=None), {})
    assert found.design["pieces"]["repetitions"] == 6
    assert set(found.design["frames_by_source"]) == {"held", "alternating", "categories"}
    for method in SCORED:
        assert set(found.scores[method]["recall"]) == {"neutral", "happiness", "gasp"}
        assert found.scores[method]["balanced_accuracy"] > 0.85
    plain = found.scores["plain_svm"]["balanced_accuracy"]
    assert {"tau": None, "balanced_accuracy": pytest.approx(plain)} in found.taus


@pytest.mark.slow
def test_meaningless_names_score_near_chance(drawn, recipe_of):
    """Each clip has a look of its own, which a model recognises if it has seen any of the clip."""
    rng = np.random.default_rng(0)
    faces = some_of(drawn, "neutral").segments[0].faces
    clips = []
    for number, name in enumerate(rng.permutation(list("abcd") * 8)):
        clip = faces.take(np.arange(6) + rng.integers(len(faces) - 6))
        stain = rng.normal(0, 12, clip.images.shape[1:])
        images = (clip.images + stain).clip(0, 255).astype(np.uint8)
        clips.append(
            CalibrationSegment(replace(clip, images=images), str(name), "held", f"{number:02}")
        )
    inputs = recipe_of(Calibration(clips))

    names = np.repeat([clip.expression for clip in clips], 6)
    assert np.mean(np.array(inputs.labelling.labels)[inputs.labelling.given] == names) > 0.8
    found = evaluate(inputs, {})
    assert found.design["pieces"] == {"recordings": 32}
    assert max(score["balanced_accuracy"] for score in found.scores.values()) < 0.45


def test_one_take_of_each_label_gives_no_score(drawn_visit, recipe_of):
    clips = [
        CalibrationSegment(faces, label, "held", label) for label, faces in drawn_visit.items()
    ]
    assert evaluate(recipe_of(Calibration(clips)), {}) is None


def test_an_episode_outranks_the_name_and_passing_faces_are_not_scored(drawn, recipe_of):
    inputs = recipe_of(some_of(drawn, "neutral", "happiness"))
    truth = find_ground_truth(
        inputs, {"neutral": [ReferenceEpisode(0, 5, "happiness"), ReferenceEpisode(5, 9, "pain")]}
    )
    frames = {segment.expression: frames for segment, frames in inputs.calibration.spans()}
    happiness, neutral = map(inputs.labelling.labels.index, ("happiness", "neutral"))
    first = frames["neutral"][:10]
    assert truth.labels[first].tolist() == [happiness] * 5 + [NO_LABEL] * 4 + [neutral]
    assert [SOURCES[i] for i in truth.sources[first]] == ["episodes"] * 9 + ["held"]
    assert truth.clear[first].tolist() == [True] * 5 + [False] * 4 + [True]
    assert 0.6 < truth.clear[frames["happiness"]].mean() < 1


@pytest.mark.slow
def test_a_label_that_the_researcher_split_off_is_split_off_again(drawn, recipe_of):
    inputs = recipe_of(some_of(drawn, "neutral", "happiness"))
    old = inputs.labelling
    turned = inputs.calibration.faces(np.arange(len(old.given))).pose[:, 0]
    own = (old.given == old.labels.index("neutral")) & (turned > np.quantile(turned, 0.75))
    labelling = Labelling([*old.labels, "aside"], np.where(own, 2, old.given), old.accepted & ~own)
    before = inputs.find_leaves(lambda share: None)[1]
    assert 2 not in map(labelling.label_for, before)
    after = replace(inputs, labelling=labelling).find_leaves(lambda share: None)[1]
    assert 2 in map(labelling.label_for, after)
