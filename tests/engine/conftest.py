"""Aligned faces for the engine's tests. Each video is read once a session."""

import csv
from functools import cache

import pytest

from engine.calibration import Calibration, CalibrationSegment
from engine.labels import BASIC_LABELS
from engine.presets import PRESETS
from femap.drawing import write_video
from femap.files import checksum_of
from femap.training import FoundCategories
from tests.support.following import read_subject


@pytest.fixture(scope="session")
def read_faces(face_weights, computed_once):
    """The usable faces of the video at a path."""

    def read(path):
        faces = read_subject(path, face_weights)[1].aligned
        return faces.take(faces.usable)

    return cache(lambda path: computed_once(f"faces-{checksum_of(path)}", lambda: read(path)))


@pytest.fixture(scope="session")
def known_calibration(test_data, read_faces):
    """One subject of a set with known answers. Each recording's id is its file in the manifest."""

    def calibration(folder, subject):
        with (test_data / folder / "manifest.csv").open() as manifest:
            rows = [row for row in csv.DictReader(manifest) if row["subject"] == subject]
        return Calibration(
            [
                CalibrationSegment(
                    read_faces(test_data / folder / row["file"]),
                    row["expression"],
                    row["pattern"],
                    row["file"],
                )
                for row in rows
            ]
        )

    return calibration


@pytest.fixture(scope="session")
def drawn(calibration_videos, read_faces):
    """The drawn face's calibration: neutral and six expressions, three times each."""
    return Calibration(
        [
            CalibrationSegment(read_faces(path), name, pattern, path.stem)
            for path, name, pattern in calibration_videos
        ]
    )


@pytest.fixture(scope="session")
def drawn_visit(tmp_path_factory, read_faces):
    """By label, held faces from a recording that is no part of `drawn`."""
    path = tmp_path_factory.mktemp("visit") / "visit.mp4"
    write_video(path, [(label, 1.5) for label in BASIC_LABELS])
    faces = read_faces(path)
    return {
        label: faces.take((faces.ticks >= 15 * i + 5) & (faces.ticks < 15 * i + 12))
        for i, label in enumerate(BASIC_LABELS)
    }


@pytest.fixture(scope="session")
def learn():
    """From a calibration to its categories and a model, with every suggestion accepted."""

    def run(calibration, preset=PRESETS["default"], seed=0):
        found = FoundCategories(
            calibration, lambda frames: calibration.faces(frames).portraits, preset, seed
        )
        return list(found.leaves.values()), found.train(found.suggestions).recognisers

    return run
