from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation
from sklearn.datasets import load_sample_images

from engine.face.confidence import confidence
from engine.face.finder import FaceFinder, Orientation
from engine.face.tracker import Tracker
from tests.engine.face.scenes import scene, still
from tests.support.following import LiveView


@pytest.fixture
def face(finder):
    return LiveView(finder).locate(still("neutral", 0))


def turned(face, yaw, pitch=0):
    rotation = Rotation.from_euler("yx", [yaw, pitch], degrees=True).as_matrix()
    return replace(face, alignment=replace(face.alignment, rotation=rotation))


@pytest.mark.parametrize(
    ("yaw", "pitch", "usable", "readable"),
    [
        (30, 0, True, True),
        (-50, 0, False, True),
        (0, 35, False, True),
        (60, 0, False, False),
        (0, -45, False, False),
    ],
)
def test_a_turned_face_is_read_further_than_it_is_trained_on(face, yaw, pitch, usable, readable):
    face = turned(face, yaw, pitch)
    assert (face.usable, face.readable) == (usable, readable)
    assert not replace(face, covered=True).readable


@pytest.mark.parametrize(
    ("mesh", "detector", "clear", "readable"),
    [(12, 0, True, True), (6, 1.5, True, True), (6, 0.2, False, False), (1, 2.5, True, False)],
)
def test_the_detector_can_vouch_for_a_face_that_the_mesh_doubts(
    face, mesh, detector, clear, readable
):
    face = replace(face, mesh=replace(face.mesh, logit=mesh), detector_logit=detector)
    assert (face.clear, face.readable) == (clear, readable)


def test_confidence_falls_with_size_angle_blur_and_fit_but_not_with_light(finder, face):
    image, alignment = LiveView(finder).step(still("neutral", 0)).images[0], face.alignment
    best = confidence(image, alignment, 20)
    assert 0.9 < best <= 1
    assert confidence(image // 3, alignment, 20) == pytest.approx(best, abs=0.02)
    for worse in (
        [confidence(image, replace(alignment, scale=scale), 20) for scale in (30, 15)],
        [confidence(image, turned(face, yaw).alignment, 20) for yaw in (30, 50)],
        [confidence(cv2.GaussianBlur(image, (0, 0), blur), alignment, 20) for blur in (2, 4)],
        [confidence(image, alignment, logit) for logit in (8, 3)],
    ):
        assert best > worse[0] > worse[1] > 0
    assert confidence(np.zeros_like(image), alignment, 20) == 0


def test_pictures_of_other_things_have_no_face(finder):
    for photo in load_sample_images().images:
        for turns in range(4):
            assert LiveView(finder).step(np.rot90(photo[..., ::-1], turns).copy()) is None


def test_a_picture_is_searched_once_for_its_orientation_and_its_subject(face_weights, monkeypatch):
    finder = FaceFinder(face_weights)
    ((_, picture, found),) = Orientation(finder).upright([(0, scene((0, 160, 1), (1, 460, 1)))])
    monkeypatch.setattr(finder, "search", None)
    assert len(Tracker(finder).step(picture, 0, 0.0, found)) == 2


def test_real_people_with_dark_skin_or_of_old_age_are_read(finder, test_data):
    table = pd.read_csv(test_data / "everyone" / "faces.csv")
    table = table[(table.found == 1) & (table.yaw.abs() <= 30) & (table.pitch.abs() <= 25)]
    files = table.file[(table.race == "Black") | table.age.isin(["60-69", "more than 70"])][::5]
    pictures = (cv2.imread(str(test_data / "everyone" / file)) for file in files)
    faces = [LiveView(finder).locate(picture) for picture in pictures]
    assert np.mean([bool(face and face.readable) for face in faces]) >= 0.94
