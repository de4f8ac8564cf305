"""Real people's expressions, known again in another take, light or angle."""

from dataclasses import replace

import numpy as np
import pytest

from engine.calibration import Calibration, CalibrationSegment
from engine.face.faces import Faces
from engine.model import Analyser


def stills_of(faces, ticks):
    return faces.take(np.searchsorted(faces.ticks, ticks))


@pytest.fixture(scope="module")
def takes(test_data, read_faces):
    return {name: read_faces(test_data / "takes" / f"{name}.mov") for name in ("smile", "surprise")}


@pytest.fixture(scope="module")
def from_stills(takes, learn):
    shown = {"neutral": ("smile", 13), "happiness": ("smile", 36), "surprise": ("surprise", 27)}
    segments = [
        CalibrationSegment(stills_of(takes[name], [tick]), label, "held", label)
        for label, (name, tick) in shown.items()
    ]
    return learn(Calibration(segments))[1]


@pytest.mark.parametrize(("name", "label"), [("smile", "happiness"), ("surprise", "surprise")])
def test_a_second_take_is_familiar_after_one_still(from_stills, takes, name, label):
    found = Analyser(from_stills).feed(stills_of(takes[name], np.arange(75, 83)))
    assert {from_stills.labels[code] for code in found.labels("femap")} == {label}
    assert not found.unfamiliar.any()


def test_a_face_near_a_border_is_obscured_only_if_it_is_turned(from_stills, takes, monkeypatch):
    rest, smile = (from_stills.features(stills_of(takes["smile"], [t])) for t in (13, 36))
    shares = np.array([[0], [0.5], [1], [0.5]], np.float32)
    between = rest.from_joined((1 - shares) * rest.joined() + shares * smile.joined())
    monkeypatch.setattr(type(from_stills), "features", lambda *_: between)
    faces = Faces.concatenate(4 * [stills_of(takes["smile"], [13])])
    pose = np.array([[45, 0, 0]] * 3 + [[0, 0, 0]], np.float32)
    found = Analyser(from_stills).feed(replace(faces, ticks=2 * np.arange(4), pose=pose))
    assert found.obscured.tolist() == [False, True, False, False]


def test_smirks_on_both_sides_are_learnt_and_side_light_is_none(
    test_data, known_calibration, read_faces, learn
):
    model = learn(known_calibration("takes", "t01"))[1]

    def labels(faces):
        return np.array(model.labels)[Analyser(model).feed(faces).labels("femap")]

    smirks = stills_of(read_faces(test_data / "takes" / "contempt.mov"), [22, 68])
    assert labels(smirks).tolist() == ["contempt", "contempt"]
    side_lit = read_faces(test_data / "wild" / "leaves-and-returns.mov")
    assert np.mean(labels(side_lit) == "neutral") > 0.95
