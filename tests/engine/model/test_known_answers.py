"""One person's hard recordings with known answers. The benchmark scores everyone's."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.calibration import Calibration, CalibrationSegment
from engine.model import Analyser, with_faint_episodes
from engine.runs import runs_of
from femap.analysis import Analysis
from learning.truth import PosedTruth, balanced_accuracy
from tests.support.following import read_subject

SAME = (
    *("variable-rate.mp4", "rotated.mp4", "no-duration.webm", "hevc-10bit.mov", "late-start.mp4"),
    *("light-change.mp4", "distant.mp4", "bystander.mp4", "gap.mp4"),
)


@pytest.fixture(scope="module")
def model(known_calibration, learn):
    return learn(known_calibration("posed", "p01"))[1]


@pytest.fixture(scope="module")
def read_awkward(test_data, model, read_faces):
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
    apart = replace(faces, ticks=2 * faces.ticks)  # gaps make them stills
    predictions = Analyser(model).feed(apart)

    for method in ("femap", "svm"):
        said = np.array(model.labels)[predictions.labels(method)]
        assert balanced_accuracy(truth.labels[faces.ticks], said) >= 0.9


@pytest.fixture(scope="module")
def analyse(face_weights):
    def run(model, path):
        reader, faces = read_subject(path, face_weights, portraits=False)
        found = with_faint_episodes(Analyser(model).feed(faces.aligned), model)
        return Analysis(found, model.labels, np.empty((0, 0), object), range(reader.ticks))

    return run


def right_and_ok(analysis, truth, unscored=()):
    said = analysis.by_tick(
        np.array(analysis.labels)[analysis.predictions.labels("femap")], "", "O"
    )
    scored = truth.clear & ~np.isin(np.arange(len(said)), unscored)
    said[analysis.status != "ok"] = ""
    return balanced_accuracy(truth.labels[scored], said[scored])


def test_faint_reactions_become_episodes(test_data, model, analyse):
    folder = test_data / "lifelike" / "p01"
    episodes = analyse(model, folder / "faint.mp4").episodes("femap")
    events = pd.read_csv(folder / "faint-events.csv").query("label != 'neutral'")
    found = [
        any(
            e.label == label and e.status == "ok" and 0 <= e.peak / 10 - at <= 2.2 for e in episodes
        )
        for at, label in zip(events.onset, events.label, strict=True)
    ]
    assert np.mean(found) >= 0.8
    assert len(episodes) - sum(found) <= 4


def test_a_turning_head_is_read(test_data, model, analyse):
    video = test_data / "lifelike" / "p01" / "turning.mp4"
    assert right_and_ok(analyse(model, video), PosedTruth.of(video)) >= 0.9


def test_a_stretch_with_its_ramps_teaches_a_label_and_spoils_none(
    test_data, known_calibration, learn, read_faces, analyse
):
    visit = test_data / "posed" / "p01" / "visit2.mp4"
    truth, faces = PosedTruth.of(visit), read_faces(visit)
    start, end = runs_of(np.flatnonzero(truth.clear & (truth.labels == "disgust")), bridge=3)[0]
    stretch = faces.take((faces.ticks >= start - 6) & (faces.ticks < end + 6))
    others = [s for s in known_calibration("posed", "p01").segments if s.expression != "disgust"]
    _, model = learn(
        Calibration([*others, CalibrationSegment(stretch, "disgust", "held", "visit")])
    )
    assert right_and_ok(analyse(model, visit), truth, range(start - 6, end + 10)) >= 0.9


def test_weak_takes_are_found_and_another_day_at_rest_has_no_episode(
    test_data, known_calibration, learn, analyse
):
    folder = test_data / "takes"
    _, model = learn(known_calibration("takes", pd.read_csv(folder / "manifest.csv").subject[0]))
    for video, takes in pd.read_csv(folder / "takes.csv").groupby("video"):
        peaks = np.array([e.peak / 10 for e in analyse(model, folder / video).episodes("femap")])
        for take in takes.itertuples():
            assert any((take.start_s <= peaks) & (peaks <= take.end_s)), take
    assert analyse(model, test_data / "wild" / "leaves-and-returns.mov").episodes("femap") == []
