"""Learn the space in which a subject's expressions lie far apart and all else lies close."""

import numpy as np
from scipy.linalg import eigh
from sklearn.utils.extmath import randomized_svd

from engine.calibration import Calibration
from engine.features.descriptors import DESCRIPTORS
from engine.features.disturbance import disturb
from engine.features.guide import UNNAMED, Guide
from engine.features.sampling import balanced_sample
from engine.features.space import FeatureSpace
from engine.presets import Preset
from engine.types import FloatArray, IntArray

SAMPLE = 1200
DISTURBED = 300
COMPONENTS = 100
SHRINKAGE = 0.2
FREE_AXES = 20
FREE_WEIGHT = 1.0
DISTURBANCE_WEIGHT = 1.0


def learn_space(calibration: Calibration, guide: Guide, preset: Preset, seed: int) -> FeatureSpace:
    rng = np.random.default_rng(seed)
    describe = DESCRIPTORS[preset.features]
    frames = np.flatnonzero(~guide.blinks)
    groups = np.where(guide.names == UNNAMED, -1 - calibration.segment_of, guide.names)
    frames = frames[balanced_sample(groups[frames], SAMPLE, rng)]
    faces = calibration.faces(frames)
    rows = describe(faces)
    copied = np.resize(rng.permutation(len(frames)), DISTURBED)
    nuisance = describe(disturb(faces.take(copied), rng)) - rows[copied]
    if preset.features == "brightness":
        return FeatureSpace(preset.features, _widest_spread(nuisance, seed))

    centre = rows.mean(axis=0)
    rows -= centre
    basis = randomized_svd(np.vstack([rows, nuisance]), COMPONENTS, n_iter=2, random_state=seed)[
        2
    ].T
    names = np.where(guide.settled[frames], guide.names[frames], UNNAMED)
    axes = _guided_axes(rows @ basis, nuisance @ basis, names)
    return FeatureSpace(preset.features, 1.0, centre, (basis @ axes).astype(np.float32))


def _widest_spread(rows: FloatArray, seed: int) -> float:
    return float(randomized_svd(rows, 1, random_state=seed)[1][0] / np.sqrt(len(rows)))


def _scatter(rows: FloatArray) -> FloatArray:
    rows = rows.astype(np.float64)
    return rows.T @ rows / max(len(rows), 1)


def _guided_axes(rows: FloatArray, nuisance: FloatArray, names: IntArray) -> FloatArray:
    """Axes along which noise has unit spread: those that part the names, then the widest others."""
    named = names != UNNAMED
    present, index = np.unique(names[named], return_inverse=True)
    members = np.eye(len(present))[index]
    means = (members / members.sum(axis=0)).T @ rows[named]
    noise = _scatter(rows[named] - means[index]) + DISTURBANCE_WEIGHT * _scatter(nuisance)
    variances, directions = eigh(noise)
    whitening = directions / np.sqrt((1 - SHRINKAGE) * variances + SHRINKAGE * variances.mean())

    between = (means[1:] - means[:1]) @ whitening
    parting, others = np.split(np.linalg.svd(between)[2].T, [len(between)], axis=1)
    widest = eigh(_scatter(rows @ whitening @ others))[1][:, ::-1][:, :FREE_AXES]
    return whitening @ np.hstack([parting, FREE_WEIGHT * others @ widest])
