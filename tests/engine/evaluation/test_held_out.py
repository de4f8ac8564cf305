from dataclasses import replace

import numpy as np
import pytest

from engine.calibration import Calibration, CalibrationSegment
from engine.categories import find_categories
from engine.evaluation import Labelling, ReferenceEpisode, evaluate
from engine.evaluation.refit import NO_CATEGORY, NO_LABEL
from engine.evaluation.scores import SCORED
from engine.evaluation.truth import SOURCES, find_ground_truth
from engine.face.faces import Faces
from engine.runs import runs_of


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
    assert {each["tau"]: each["balanced_accuracy"] for each in found.taus}[None] == plain
    takes = found.scores["femap"]["takes_by_label"]
    assert (takes["happiness"], takes["gasp"]) == (3, 3)


@pytest.mark.slow
def test_a_persons_takes_are_the_reference_and_a_doubted_recording_is_missing(drawn, recipe_of):
    """The person says that there is a further take, where the face is in fact at rest."""
    inputs = recipe_of(some_of(drawn, "neutral", "happiness", "surprise"))
    segments = {segment.expression: segment for segment in inputs.calibration.segments}
    own = {segment.expression: frames for segment, frames in inputs.calibration.spans()}
    smiling = inputs.labelling.given[own["happiness"]] == inputs.labelling.labels.index("happiness")
    smile, rest = segments["happiness"], segments["neutral"].faces
    late = replace(rest, ticks=rest.ticks + smile.faces.ticks[-1] + 1)
    takes = [*runs_of(smile.faces.ticks[smiling]), (late.ticks[12], late.ticks[22])]
    segments["happiness"] = replace(
        smile, faces=Faces.concatenate([smile.faces, late]), takes=takes
    )

    found = evaluate(recipe_of(Calibration(list(segments.values()))), {}, doubted={"surprise"})
    score = found.scores["femap"]
    assert set(found.design["frames_by_source"]) == {"takes", "held"}
    assert found.design["missing_frames"] > 0
    assert set(score["recall"]) == {"neutral", "happiness"}
    assert score["takes_by_label"]["happiness"] == 4
    assert score["recall"]["happiness"] < 0.9


def test_frames_in_no_category_are_neither_excluded_nor_scored(drawn, recipe_of):
    inputs = recipe_of(some_of(drawn, "neutral", "happiness"))
    leaves = list(find_categories(inputs.calibration, inputs.preset, 0)[1].leaves())
    few = [(leaf.frames[::3], leaf.suggestion, leaf.suggestion) for leaf in leaves]
    labelling = Labelling.of(inputs.labelling.labels, len(inputs.calibration), few)
    inputs = replace(inputs, labelling=labelling)
    relabelled = [(each.label, len(each.frames)) for each in inputs.labelled(leaves)]
    assert relabelled == [(leaf.suggestion, len(leaf.frames)) for leaf in leaves]
    truth = find_ground_truth(inputs, {})
    found_by_app = truth.clear & (truth.sources != SOURCES.index("held"))
    assert found_by_app.any()
    assert NO_CATEGORY not in labelling.given[found_by_app]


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
