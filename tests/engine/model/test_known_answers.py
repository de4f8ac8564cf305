"""Stills and awkward files of a person with known answers. The benchmark scores the rest."""

from dataclasses import replace

import numpy as np
import pytest

from engine.calibration import Calibration, CalibrationSegment
from engine.model import Analyser
from tests.support.truth import PosedTruth, balanced_accuracy

SAME = (
    *("variable-rate.mp4", "rotated.mp4", "no-duration.webm", "hevc-10bit.mov", "late-start.mp4"),
    *("light-change.mp4", "distant.mp4", "bystander.mp4", "gap.mp4"),
)


@pytest.fixture(scope="module")
def read_awkward(test_data, known_calibration, learn, read_faces):
    _, model = learn(known_calibration("posed", "p01"))
    return lambda name: Analyser(model).feed(read_faces(test_data / "awkward" / name))


@pytest.mark.parametrize("name", SAME)
def test_an_awkward_file_reads_as_the_clean_one(read_awkward, name):
    clean, awkward = read_awkward("clean.mp4"), read_awkward(name)
    assert len(awkward) >= (155 if name == "gap.mp4" else 195)
    for method in ("femap", "svm"):
        assert np.mean(awkward.labels(method) == clean.labels(method)[awkward.ticks]) >= 0.9


def test_a_frozen_face_is_one_expression(read_awkward):
    assert len(np.unique(read_awkward("frozen.mp4").scores.argmax(axis=2))) == 1


@pytest.mark.parametrize("count", [1, 2])
def test_a_few_stills_name_those_of_another_day(
    test_data, known_calibration, learn, read_faces, count
):
    rng, stills = np.random.default_rng(0), []
    for video in known_calibration("posed", "p03").segments:
        truth = PosedTruth.of(test_data / "posed" / video.recording)
        clear = (truth.clear & (truth.labels == video.expression))[video.faces.ticks]
        stills += [
            CalibrationSegment(
                video.faces.take([frame]), video.expression, "held", f"{video.recording}{frame}"
            )
            for frame in rng.choice(np.flatnonzero(clear), count, replace=False)
        ]
    visit = test_data / "posed" / "p03" / "visit2.mp4"
    truth, faces = PosedTruth.of(visit), read_faces(visit)
    faces = faces.take(truth.clear[faces.ticks])

    _, model = learn(Calibration(stills))
    predictions = Analyser(model).feed(
        replace(faces, ticks=2 * faces.ticks)
    )  # gaps make them stills

    for method in ("femap", "svm"):
        said = np.array(model.labels)[predictions.labels(method)]
        assert balanced_accuracy(truth.labels[faces.ticks], said) >= 0.9
