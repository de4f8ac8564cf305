"""Ellipses around an eye and the lips, fitted to the picture's edges by particle swarms."""

from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import map_coordinates
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state, check_scalar

from engine.types import FloatArray, ImageArray

CORNERS = (33, 133, 61, 291)
"""The mesh points at the corners of the person's right eye and of the mouth."""

# Sizes are in pixels of an aligned face, whose eyes are 46 apart.
_SKIN_WINDOW = 51
_BLUR = 1.4
_BLACK_LEVEL = 8
_FULL_CONTRAST = 0.25
"""The difference in log brightness at which contrast levels off, so teeth do not outweigh lips."""

_LIMITS = np.array([[0.05, 0.7], [-0.1, 0.8], [0.0, 1.1]])
"""Each half-height's range, in half-widths. A smile can lift the corners above the upper lip."""
_ALONG = np.linspace(-0.85, 0.85, 15)
"""Where an arc is sampled, in half-widths. At the corners all arcs meet, so they tell nothing."""
_ACROSS = np.sqrt(1 - _ALONG**2)


class EllipsePSO(BaseEstimator):
    """Fits an ellipse to an eye and a half-ellipse to each lip (after Sangvikar and Sable).

    The corners fix each one's centre, width and tilt, and a swarm searches for its half-height. A
    particle is fitter the more sharply the picture turns to skin across its outline. From x, with
    personal best b and the swarm's best g, it moves by v = ωv + c₁r₁(b - x) + c₂r₂(g - x).

    Parameters
    ----------
    n_particles : in each swarm.
    n_steps : that each swarm takes.
    inertia : ω.
    c1, c2 : the pull of the personal best and of the swarm's best.
    random_state : seeds the start, r₁ and r₂. Faces share them, so no fit depends on other faces.

    Attributes
    ----------
    half_heights_ : (faces, 3), of the eye, the upper lip and the lower lip, in pixels.
    """

    def __init__(
        self,
        n_particles: int = 10,
        n_steps: int = 15,
        inertia: float = 0.6,
        c1: float = 1.5,
        c2: float = 1.5,
        random_state: Any = None,
    ) -> None:
        self.n_particles = n_particles
        self.n_steps = n_steps
        self.inertia = inertia
        self.c1 = c1
        self.c2 = c2
        self.random_state = random_state

    def fit(self, images: ArrayLike, corners: ArrayLike) -> Self:
        """Fit each of the 8-bit grey aligned faces, (faces, height, width).

        `corners` is (faces, 4, 2): x and y of the eye's two, then of the mouth's two, each pair
        from the picture's left. For `Faces`, that is `faces.points[:, CORNERS, :2]`.
        """
        check_scalar(self.n_particles, "n_particles", Integral, min_val=1)
        check_scalar(self.n_steps, "n_steps", Integral, min_val=0)
        check_scalar(self.inertia, "inertia", Real, min_val=0, max_val=1, include_boundaries="left")
        check_scalar(self.c1, "c1", Real, min_val=0)
        check_scalar(self.c2, "c2", Real, min_val=0)
        faces = np.asarray(images)
        if faces.ndim != 3 or faces.dtype != np.uint8:
            raise ValueError("images must be a uint8 array of shape (faces, height, width).")
        points = check_array(corners, dtype=np.float64, allow_nd=True, input_name="corners")
        if points.shape != (len(faces), 4, 2):
            raise ValueError(f"corners must have shape {(len(faces), 4, 2)}, not {points.shape}.")
        if (points < 0).any() or (points > (faces.shape[2], faces.shape[1])).any():
            raise ValueError("corners must lie inside the images, in pixels.")
        if (points[:, 1::2, 0] <= points[:, ::2, 0]).any():
            raise ValueError("Each pair of corners must run from the picture's left to its right.")
        rng = check_random_state(self.random_state)

        # One particle starts in each equal part of the range, so that no edge is overlooked.
        parts = np.arange(self.n_particles) + rng.random_sample((3, self.n_particles))
        start = _LIMITS[:, :1] + np.diff(_LIMITS) * parts / self.n_particles
        draws = rng.random_sample((self.n_steps, 2, *start.shape))
        ratios = [
            self._search(partial(_fitness, _skin_likeness(face), ends), start, draws)
            for face, ends in zip(faces, points, strict=True)
        ]
        half_widths = np.linalg.norm(points[:, 1::2] - points[:, ::2], axis=2) / 2
        self.half_heights_ = np.array(ratios) * half_widths[:, [0, 1, 1]]
        return self

    def _search(
        self, fitness: Callable[[FloatArray], FloatArray], start: FloatArray, draws: FloatArray
    ) -> FloatArray:
        """Return the best position that each swarm finds from `start`, (swarms, particles)."""
        x, v, best, record = start, np.zeros_like(start), start, fitness(start)
        swarms = np.arange(len(start))
        for r1, r2 in draws:
            leader = best[swarms, record.argmax(axis=1), None]
            v = self.inertia * v + self.c1 * r1 * (best - x) + self.c2 * r2 * (leader - x)
            x = np.clip(x + v, _LIMITS[:, :1], _LIMITS[:, 1:])
            found = fitness(x)
            best, record = np.where(found > record, x, best), np.maximum(found, record)
        return best[swarms, record.argmax(axis=1)]


def _skin_likeness(image: ImageArray) -> FloatArray:
    """Return a map that is 0 on skin, and falls to -1 where the image is darker or lighter.

    The iris and the white of an eye then make one shape.
    """
    skin = cv2.medianBlur(image, _SKIN_WINDOW).astype(np.float32)
    contrast = np.abs(np.log((image.astype(np.float32) + _BLACK_LEVEL) / (skin + _BLACK_LEVEL)))
    return np.asarray(cv2.GaussianBlur(-np.tanh(contrast / _FULL_CONTRAST), (0, 0), _BLUR))


def _fitness(likeness: FloatArray, corners: FloatArray, ratios: FloatArray) -> FloatArray:
    """Return the mean outward slope of `likeness` along each outline, shape (3, particles).

    `ratios`, of the same shape, are the outlines' half-heights in half-widths.
    """
    # Points are x + iy. The four arcs are the upper and lower lid, then the upper and lower lip.
    left, right = (corners @ (1, 1j)).reshape(2, 2).repeat(2, axis=0).T[..., None, None]
    centre, axis = (left + right) / 2, (right - left) / 2
    side, ratio = np.array([-1j, 1j, -1j, 1j])[:, None, None], ratios[[0, 0, 1, 2], :, None]
    arcs = centre + axis * (_ALONG + side * ratio * _ACROSS)
    normals = axis * (ratio * _ALONG + side * _ACROSS)
    half_step = normals / np.abs(normals) / 2
    at = np.array([arcs + half_step, arcs - half_step]) - (0.5 + 0.5j)  # from pixels' centres
    outside, inside = map_coordinates(likeness, [at.imag, at.real], order=1, mode="nearest")
    upper_lid, lower_lid, upper_lip, lower_lip = (outside - inside).mean(axis=2)
    return np.array([(upper_lid + lower_lid) / 2, upper_lip, lower_lip])
