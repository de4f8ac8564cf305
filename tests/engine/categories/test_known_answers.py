"""The whole way from video to map, on the recordings with known answers."""

import csv
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from engine.calibration import Calibration, CalibrationSegment
from engine.categories import find_categories
from engine.categories.describing import describe_categories
from engine.features.augmentation import augment
from engine.labels import BASIC_LABELS
from engine.measures.rest import rest_of
from engine.presets import PRESETS

PEOPLE = [f"p0{number}" for number in range(1, 7)]


def truth_of(test_data, person, calibration):
    """Each column of the person's truth table, by calibration frame."""
    with (test_data / "posed" / person / "truth.csv").open() as table:
        rows = {(r["video"], round(float(r["time_s"]) * 10)): r for r in csv.DictReader(table)}
    frames = [
        rows[Path(segment.recording).name, tick]
        for segment in calibration.segments
        for tick in segment.faces.ticks
    ]
    truth = {column: np.array([row[column] for row in frames]) for column in frames[0]}
    return truth | {"apex": truth["intensity"].astype(float) >= 0.7}


def at_home(leaves, kinds):
    """Whether each frame lies in a category where its own kind is the commonest."""
    home = np.zeros(len(kinds), bool)
    for leaf in leaves:
        ((commonest, _),) = Counter(kinds[leaf.frames]).most_common(1)
        home[leaf.frames] = kinds[leaf.frames] == commonest
    return home


def on_the_map(leaves, model):
    return {leaves[category].suggestion for category in model.femap.categories.flat}


@pytest.mark.parametrize("person", PEOPLE)
def test_named_recordings_give_every_label_and_both_smiles(
    test_data, known_calibration, learn, person
):
    calibration = known_calibration("posed", person)
    truth = truth_of(test_data, person, calibration)

    leaves, model = learn(calibration)

    assert 7 <= len(leaves) <= 16
    assert on_the_map(leaves, model) == set(BASIC_LABELS)
    home = at_home(leaves, truth["style"])
    smiles = set(truth["style"][truth["label"] == "happiness"])
    assert len(smiles) == (2 if person in ("p01", "p03", "p05") else 1)
    for smile in smiles:
        assert home[truth["apex"] & (truth["style"] == smile)].mean() >= 0.8
    assert all(np.mean(truth["blink"][leaf.frames] == "1") < 0.3 for leaf in leaves)


@pytest.mark.parametrize("person", PEOPLE)
def test_unnamed_recordings_still_sort_by_expression(test_data, known_calibration, person):
    named = known_calibration("posed", person)
    calibration = Calibration([replace(segment, expression=None) for segment in named.segments])
    truth = truth_of(test_data, person, calibration)

    leaves = list(find_categories(calibration, PRESETS["default"], seed=0)[1].leaves())

    assert len(leaves) <= 12
    assert at_home(leaves, truth["label"])[truth["apex"]].mean() >= 0.9


@pytest.mark.parametrize(("folder", "subject"), [("takes", "t01"), ("spoken", "a04")])
def test_real_people_have_each_expression_on_their_map(known_calibration, learn, folder, subject):
    calibration = known_calibration(folder, subject)
    expressions = {segment.expression for segment in calibration.segments}
    assert on_the_map(*learn(calibration)) == expressions | {"neutral"}


def test_a_speaking_actors_categories_hold_across_sentences(known_calibration):
    named = known_calibration("spoken", "a03")
    calibration = Calibration([replace(segment, expression=None) for segment in named.segments])
    leaves = list(find_categories(calibration, PRESETS["default"], seed=0)[1].leaves())
    truth = np.array([segment.expression for segment in named.segments])[named.segment_of]

    assert len(leaves) <= 12
    assert at_home(leaves, truth).mean() >= 0.8
    # A category that held only one clip would be its posture or its words.
    clips = [np.bincount(named.segment_of[leaf.frames]) for leaf in leaves]
    assert sum(each.sum() for each in clips if each.max() < 0.8 * each.sum()) > 0.6 * len(truth)
    described = describe_categories(calibration, [leaf.frames for leaf in leaves])
    suggested = {d.suggestion: x for d, x in zip(described, leaves, strict=True) if d.suggestion}
    assert set(truth[suggested["happiness"].frames]) == {"happiness"}


def test_a_real_smirk_is_not_suggested_as_neutral(known_calibration):
    segments = known_calibration("takes", "t01").segments
    (smirking,) = (each for each in segments if each.expression == "contempt")
    ticks = smirking.faces.ticks
    spans = [(36, 54), (17, 28), (59, 76), (101, 112)]  # rest, and the middle of each take
    categories = [np.flatnonzero((ticks >= start) & (ticks < end)) for start, end in spans]

    rest, *smirks = describe_categories(Calibration([smirking]), categories)

    assert rest.suggestion == "neutral"
    assert [each.suggestion for each in smirks] == [None] * 3
    assert all(each.units.startswith("one lip corner up") for each in smirks[1:])

    # With the smirk given as the person's rest, it is neutral however the camera shows it.
    faces = smirking.faces.take(categories[3])
    in_mirror = Calibration([replace(smirking, mirrored=True)])
    (found,) = describe_categories(in_mirror, categories[3:], rest_of([faces], [True]))
    assert found.suggestion == "neutral"


def test_a_brief_smile_does_not_drown_in_minutes_of_speech(known_calibration):
    segments, rng = known_calibration("spoken", "a03").segments, np.random.default_rng(0)
    neutral = [s.faces for s in segments if s.expression == "neutral"]
    smile = next(s.faces for s in segments if s.expression == "happiness").take(slice(5, 20))
    calibration = Calibration(
        [
            CalibrationSegment(augment(faces, rng), None, "held", str(number))
            for number, faces in enumerate([*30 * neutral, smile])
        ]
    )
    leaves = list(find_categories(calibration, PRESETS["default"], seed=0)[1].leaves())
    is_smile = calibration.segment_of == calibration.segment_of.max()
    assert at_home(leaves, is_smile)[is_smile].mean() >= 0.8
