"""What action units are read from: the mesh, and the skin's edges and creases on a standard face.

Each side of the face has the same features, with the picture's right mirrored onto its left.
"""

import math
from functools import cache

import cv2
import numpy as np

from engine.face.alignment import EXPRESSION_WINDOW
from engine.face.faces import Faces
from engine.features.creases import crease_strengths
from engine.features.gradients import gradient_histograms
from engine.measures.geometry import LEVEL_PITCH, Pairs, by_side, frontal_points
from engine.types import FloatArray, ImageArray, IntArray

POINTS: dict[str, Pairs] = {
    "eyes": (
        *((70, 300), (63, 293), (105, 334), (66, 296), (107, 336), (9, 9), (8, 8)),  # brows
        *((46, 276), (53, 283), (52, 282), (65, 295), (55, 285), (223, 443), (230, 450)),
        *((160, 387), (159, 386), (158, 385), (144, 373), (145, 374), (153, 380)),  # lids
    ),
    "cheeks": (
        *((98, 327), (129, 358), (2, 2), (114, 343), (198, 420)),  # nose
        *((205, 425), (50, 280), (118, 347)),
    ),
    "mouth": (
        *((61, 291), (40, 270), (37, 267), (0, 0), (91, 321), (84, 314), (17, 17)),  # lips
        *((78, 308), (81, 311), (13, 13), (178, 402), (14, 14)),
        *((57, 287), (43, 273), (92, 322), (164, 164), (200, 200), (152, 152), (172, 397)),
    ),
}
_PAIRS = [pair for pairs in POINTS.values() for pair in pairs]
MESH_FEATURES = 2 * len(_PAIRS)

CELLS = np.nonzero(np.arange(6) >= np.array([0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 2, 2, 3])[:, None])
"""The rows and columns of the cells in the picture's left half that hold no background."""

_STANDARD_FACE = {  # mesh points, their pixels from the midline, and their row
    (33, 263): (30.8, 29.8),
    (133, 362): (13.3, 30.7),
    (111, 340): (41.1, 38.7),
    (50, 280): (35.2, 52.7),
    (129, 358): (15.4, 55.4),
    (61, 291): (19.0, 77.4),
    (214, 434): (33.6, 79.2),
    (168, 168): (0, 25.9),
    (2, 2): (0, 61.9),
    (0, 0): (0, 71.8),
    (17, 17): (0, 86.0),
    (199, 199): (0, 101.9),
}
_WARP_STEP, _STIFFNESS = 4, 10


def side_features(faces: Faces) -> FloatArray:
    """Return (n, sides, features): `MESH_FEATURES` coordinates, then each of `CELLS`' values."""

    def halves(cells: FloatArray) -> FloatArray:
        rows, columns = CELLS
        mirrored = cells[:, rows, -1 - columns][..., -np.arange(cells.shape[-1])]
        both = np.stack([cells[:, rows, columns], mirrored], axis=1)
        return both.reshape(len(cells), 2, len(rows), math.prod(cells.shape[3:]))

    images = on_standard_face(faces)
    cells = np.concatenate(
        [halves(gradient_histograms(images)), halves(crease_strengths(images))], 3
    )
    mesh = by_side(frontal_points(faces.points), _PAIRS)
    flat = [each.reshape(len(faces), 2, math.prod(each.shape[2:])) for each in (mesh, cells)]
    return np.concatenate(flat, axis=2)


def symmetric_terms(sides: FloatArray, pose: FloatArray) -> FloatArray:
    """Return the terms that mirroring leaves alone, for the mean of a unit's sides.

    Products with the head's angles let a linear read-out trust the side that faces the camera, and
    undo what a turn or a nod does to the mesh.
    """
    mean, difference, (yaw, pitch) = sides.mean(axis=1), sides[:, 1] - sides[:, 0], _sines(pose)
    mesh = mean[:, :MESH_FEATURES]
    return np.hstack([mean, yaw * difference, pitch * mesh, yaw**2 * mesh, pitch, yaw**2])


def antisymmetric_terms(sides: FloatArray, pose: FloatArray) -> FloatArray:
    """Return the terms whose sign mirroring flips, for the difference of a unit's sides."""
    yaw, _ = _sines(pose)
    return np.hstack([sides[:, 1] - sides[:, 0], yaw * sides.mean(axis=1), yaw])


def on_standard_face(faces: Faces) -> ImageArray:
    """Warp the aligned images so that eyes, nose and lips lie alike in all.

    A cell then holds the same skin in every face, whatever its proportions, turn or expression.
    The brows stay free, since the picture shows where they are better than the mesh does.
    """
    points, weights, grid, pixels = _spline()
    shifts = (weights @ faces.points[:, points, :2] - grid.reshape(-1, 2)).astype(np.float32)
    warped = np.empty_like(faces.images)
    for image, shift, target in zip(faces.images, shifts, warped, strict=True):
        sources = pixels + cv2.resize(shift.reshape(grid.shape), image.shape[::-1])
        cv2.remap(image, sources, None, cv2.INTER_LINEAR, target, cv2.BORDER_REPLICATE)
    return warped


@cache
def _spline() -> tuple[list[int], FloatArray, IntArray, FloatArray]:
    """Return the warp's thin-plate spline as (mesh points, weights, coarse grid, all pixels)."""
    width, height = EXPRESSION_WINDOW[:2]
    places = {
        point: (width / 2 + side * across, row)
        for pair, (across, row) in _STANDARD_FACE.items()
        for point, side in zip(pair, (-1, 1), strict=True)
    }
    grid = np.mgrid[_WARP_STEP // 2 : width : _WARP_STEP, _WARP_STEP // 2 : height : _WARP_STEP].T
    weights = spline_weights(np.array(list(places.values())), grid.reshape(-1, 2), _STIFFNESS)
    pixels = np.ascontiguousarray(np.mgrid[:width, :height].T, np.float32)
    return list(places), weights, grid, pixels


def spline_weights(knots: FloatArray, places: FloatArray, stiffness: float) -> FloatArray:
    """Return the (places, knots) weights by which a thin-plate spline interpolates in the plane.

    SciPy's `RBFInterpolator` gives the same, but importing it takes as long as 20 stills.
    """

    def terms(points: FloatArray) -> FloatArray:
        distances = np.linalg.norm(points[:, None] - knots, axis=2)
        bending = distances**2 * np.log(np.maximum(distances, 1e-9))
        return np.column_stack([bending, np.ones(len(points)), points])

    count, at_knots = len(knots), terms(knots)
    system = np.vstack([at_knots, np.c_[at_knots[:, count:].T, np.zeros((3, 3))]])
    system[:count, :count] += stiffness * np.eye(count)
    return terms(places) @ np.linalg.inv(system)[:, :count]


def _sines(pose: FloatArray) -> FloatArray:
    """Return the sines of the yaw and the pitch, shape (2, n, 1)."""
    return np.sin(np.radians(pose[:, :2] - (0, LEVEL_PITCH))).T[:, :, None].astype(np.float32)
