"""Stored data means what the code that made it meant. If one of these fails, either undo the
change, or raise that stage's number in `engine/versions.py` and add its new fingerprint here.
"""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from engine.drawing import draw_face
from engine.face.faces import SWARM_POINTS, Faces
from engine.face.reader import FaceReader
from engine.features.descriptors import DESCRIPTORS
from engine.features.prior import default_prior
from engine.versions import VERSIONS

HEIGHT, WIDTH = 104, 96
FEATURES = {
    2: {
        "brightness": [29952, 79.65434, 0.0049, -0.00476, 0.00229],
        "guided": [5676, 39.63479, -0.16042, -0.7051, 0.92446],
        "circumstances": [302720, -0.1749, -0.01134, -0.01231, 0.05074],
        "expressions": [75680, 0.10826, 0.023, 0.00409, 0.00948],
        "swarm points": [14, 625.92583, 8.51269, -13.99932, -98.0944],
    }
}
READING = {
    1: {
        "arrays": "frame_points images points portraits pose ticks usable widths",
        "size": [104, 96],
        "points": [48.0, -15.4, 16.0, 27.8, 24.5, 78.6, 47.4, 119.4, 79.1, 26.9, 72.6, 78.7],
        "brightness": [168.8, 185.6, 184.8, 145.1],
    }
}


def fingerprint(values):
    """A few sums that change with any value, and with their order."""
    flat = np.ravel(values).astype(float)
    waves = np.cos(np.outer([0, 1, 2.3, 7.9], np.arange(flat.size)))
    return [flat.size, *(waves @ flat / np.sqrt(flat.size))]


def features():
    random = np.random.RandomState(0)  # its stream is frozen
    images = gaussian_filter(random.uniform(0, 1, (3, HEIGHT, WIDTH)), (0, 2, 2))
    images = (255 * (images - images.min()) / np.ptp(images)).astype(np.uint8)
    points = random.uniform(0, WIDTH, (3, 468, 3)).astype(np.float32)
    faces = Faces(np.arange(3), images, points, *[np.zeros(3)] * 5)
    found = {name: fingerprint(describe(faces)) for name, describe in DESCRIPTORS.items()}
    prior = {name: fingerprint(array) for name, array in default_prior().to_arrays().items()}
    return found | prior | {"swarm points": fingerprint(SWARM_POINTS)}


def reading(weights, folder):
    Image.fromarray(draw_face("happiness")[..., ::-1]).save(folder / "face.png")
    face = next(FaceReader(folder / "face.png", weights).batches())
    rows = np.array_split(face.images[0], 4)
    return {
        "arrays": " ".join(sorted(face.to_arrays())),
        "size": list(face.images.shape[1:]),
        "points": face.points[0, [10, 33, 61, 152, 263, 291], :2].ravel().tolist(),
        "brightness": [float(part.mean()) for part in rows],
    }


def test_features_change_only_with_their_version():
    expected = FEATURES[VERSIONS["features"]]
    assert features() == {k: pytest.approx(v, rel=1e-3, abs=1e-4) for k, v in expected.items()}


def test_aligned_faces_change_only_with_their_version(face_weights, tmp_path):
    # Each processor and library rounds the networks' sums in its own way.
    expected = READING[VERSIONS["reading"]]
    assert reading(face_weights, tmp_path) == {
        name: pytest.approx(values, abs=0.5) for name, values in expected.items()
    }
