"""Stored data means what the code that made it meant.

If one of these fails, either undo the change, or raise that stage's number in `engine/versions.py`
and run `python -m tests.test_versions`, which records its new fingerprints. Each stage is given
fixed inputs, so that a change to one fails its own test alone.
"""

import json
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from engine.calibration import Calibration, CalibrationSegment
from engine.face.faces import SWARM_POINTS, Faces, FacesInFrame
from engine.features.descriptors import DESCRIPTORS
from engine.features.prior import default_prior
from engine.features.space import OTHER_AXES, FeatureSpace
from engine.measures.action_units import default_read_out
from engine.measures.measurements import Measurements
from engine.measures.rest import rest_of
from engine.model import Analyser, LabelledCategory, train_model, with_faint_episodes
from engine.predictions import Predictions
from engine.presets import PRESETS
from engine.versions import VERSIONS
from femap.analysis import Analysis
from femap.drawing import draw_face
from femap.experiment import StudyPlan
from femap.face_models import face_weights
from femap.recording_summary import summary_of
from femap.summaries import Shares
from tests.support.following import read_subject

HEIGHT, WIDTH = 104, 96
FINGERPRINTS = Path(__file__).with_name("fingerprints.json")  # by stage, then by version


def fingerprint(values):
    """A few sums that change with any value, and with their order."""
    flat = np.nan_to_num(np.ravel(values).astype(float), nan=-1)
    waves = np.cos(np.outer([0, 1, 2.3, 7.9], np.arange(flat.size)))
    return [flat.size, *(waves @ flat / np.sqrt(flat.size))]


def random_faces(count):
    random = np.random.RandomState(0)  # its stream is frozen
    images = gaussian_filter(random.uniform(0, 1, (count, HEIGHT, WIDTH)), (0, 2, 2))
    images = (255 * (images - images.min()) / np.ptp(images)).astype(np.uint8)
    points = random.uniform(0, WIDTH, (count, 468, 3)).astype(np.float32)
    unused, ones = np.zeros(count), np.ones(count)
    pose = random.uniform(-20, 20, (count, 3))
    seen = ones > 0
    return Faces(np.arange(count), images, points, unused, unused, pose, 100 * ones, seen, seen)


def features():
    faces = random_faces(3)
    found = {name: fingerprint(describe(faces)) for name, describe in DESCRIPTORS.items()}
    prior = {name: fingerprint(array) for name, array in default_prior().to_arrays().items()}
    return found | prior | {"swarm points": fingerprint(SWARM_POINTS)}


def reading():
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(draw_face("happiness")[..., ::-1]).save(still := Path(folder, "face.png"))
        reader, faces = read_subject(still, face_weights())
    face = faces.aligned
    rows = np.array_split(face.images[0], 4)
    return {
        "arrays": " ".join(sorted(face.to_arrays())),
        "size": list(face.images.shape[1:]),
        "points": face.points[0, [10, 33, 61, 152, 263, 291], :2].ravel().tolist(),
        "brightness": [float(part.mean()) for part in rows],
        "likeness": fingerprint(20 * reader.subject.likeness),
    }


class CornerPixels(FeatureSpace):
    """Stands for the features, which have a version of their own."""

    def describe(self, faces):
        return faces.images[:, 0, : 4 + OTHER_AXES] / np.float32(16)

    def beyond(self, rows):
        return rows[:, 4:], np.zeros((len(rows), 1), np.float32)


def model():
    return {f"{preset} {name}": x for preset in PRESETS for name, x in predictions(preset).items()}


def predictions(preset):
    shown = np.repeat([0, 1, 0, 2, 0, 1, 0, 2], 10)
    faces, random = random_faces(len(shown)), np.random.RandomState(1)
    faces.images[:, 0, : 4 + OTHER_AXES] = random.normal(60, 6, (len(shown), 4 + OTHER_AXES))
    faces.images[np.arange(len(shown)), 0, shown] += 150
    faces = replace(faces, points=faces.points[0] + 0.1 * faces.points + 5 * shown[:, None, None])
    space = CornerPixels("corner", 1.0, np.zeros(4 + OTHER_AXES), np.eye(4 + OTHER_AXES, 4))
    categories = [
        LabelledCategory(label, label, frames, space.transform(faces.take(frames[:5])))
        for number, label in enumerate(["neutral", "happiness", "surprise"])
        for frames in [np.flatnonzero(shown == number)]
    ]
    calibration = Calibration([CalibrationSegment(faces, None, "held", "one")])
    trained = train_model(calibration, space, categories, PRESETS[preset], seed=0)
    found = with_faint_episodes(Analyser(trained).feed(faces), trained)
    # Cells that are all but equal may win in either order.
    steady = {name: x for name, x in found.to_arrays().items() if name != "cells"}
    arrays = {"map": trained.femap.blend, "rest": trained.intensity.rest}
    stored = " ".join(sorted({name.partition(".")[0] for name in trained.to_arrays()}))
    return {name: fingerprint(x) for name, x in (steady | arrays).items()} | {"arrays": stored}


def measures():
    faces, random = random_faces(3), np.random.RandomState(1)
    read = FacesInFrame(
        **faces.to_arrays(),
        irises=random.uniform(0, WIDTH, (3, 2, 2)),
        to_frame=np.zeros((3, 2, 3)),
        centres=np.zeros((3, 2)),
        frame_sizes=np.ones((3, 2), int),
        mouth_seen=faces.usable,
        eyes_seen=faces.usable,
        confidence=np.ones(3),
    )
    found = Measurements.of(read, faces.ticks / 10, faces.ticks)
    measured = {name: x for name, x in found.to_arrays().items() if x.dtype == np.float16}
    arrays = measured | {"rest": rest_of([found]), "lids": default_read_out().read(read).lids}
    arrays |= {"strengths": default_read_out().strengths(found.units)}
    names = " ".join(sorted(found.to_arrays()))
    return {name: fingerprint(x) for name, x in arrays.items()} | {"arrays": names}


def results():
    random, ticks = np.random.RandomState(0), np.delete(np.arange(120), np.s_[40:48])
    smooth = gaussian_filter(random.uniform(0, 1, (len(ticks), 3, 2)), (2, 0, 0))
    flags = random.uniform(0, 1, (3, len(ticks))) < 0.1
    intensities = smooth[:, 0] * (0, 1)
    found = Predictions(
        ticks, smooth, 0 * ticks, intensities[:, 1], *flags[:2], intensities, flags[2]
    )
    analysis = Analysis(found, ["neutral", "happiness"], np.array([["C1"]], object), range(120))
    events = pd.DataFrame(
        {"stimulus": ["a", "b", "a"], "onset_s": [1.25, 3.5, 8], "duration_s": [2, 1.5, np.nan]}
    )
    frames = analysis.frames(["femap"])
    options = {"left_out": None, "peak_until": None, "is_single": False}
    trials, courses = StudyPlan().cut(frames, events, {"subject": "p01"}, **options)
    arrays = dict(trials.values) | {"courses": courses.sums}
    shares = Shares.of(analysis, [(12, 32, "a"), (35, 50, "b")]).to_arrays()
    arrays |= {f"shares' {name}": x for name, x in shares.items() if x.dtype.kind in "fiu"}
    waves = 3 * gaussian_filter(random.normal(0, 1, (len(frames), 4)), (3, 0))
    moving = frames.assign(**dict(zip(["au12", "yaw", "pitch", "roll"], waves.T, strict=True)))
    arrays["summary"] = list(summary_of(moving).values())
    return {name: fingerprint(x) for name, x in arrays.items()}


STAGES = {
    "reading": (reading, {"abs": 0.5}),  # each processor rounds the networks' sums in its own way
    "features": (features, {"rel": 1e-3, "abs": 1e-4}),
    "model": (model, {"rel": 2e-3, "abs": 2e-3}),
    "measures": (measures, {"rel": 2e-3, "abs": 2e-3}),
    "results": (results, {"rel": 1e-4, "abs": 1e-4}),
}


@pytest.mark.parametrize("stage", VERSIONS)
def test_a_stage_gives_other_values_only_under_another_version(stage):
    compute, tolerance = STAGES[stage]
    expected = json.loads(FINGERPRINTS.read_text())[stage][str(VERSIONS[stage])]
    assert compute() == {
        name: x if isinstance(x, str) else pytest.approx(x, **tolerance)
        for name, x in expected.items()
    }


def record_new_versions():
    """Replace the fingerprints of each stage whose number has been raised, and no others."""
    known = json.loads(FINGERPRINTS.read_text())
    for stage, version in VERSIONS.items():
        if str(version) not in known.get(stage, {}):
            found = STAGES[stage][0]().items()
            plain = {k: x if isinstance(x, str) else np.round(x, 5).tolist() for k, x in found}
            known[stage] = {str(version): plain}
    text = json.dumps(known, indent=1)
    FINGERPRINTS.write_text(re.sub(r"\n {4}| *\n {3}(?=])", "", text) + "\n")  # a line for each


if __name__ == "__main__":
    record_new_versions()
