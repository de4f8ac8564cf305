"""A photograph of a resting face, laid on the head so that it can act."""

import cv2
import numba
import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial.transform import Rotation

from engine.face.eyelids import LEFT_EYE, RIGHT_EYE
from engine.face.picture import Picture, Region
from engine.types import FloatArray, ImageArray, IntArray
from learning.head import EYEBALLS, MOUTH, SKIN, SOCKETS, Action, Head
from learning.wrinkles import draw_furrows, on_chart

SIZE = 240
_VIEW = 1.15  # of the mesh's region
_GRID = 4  # pixels between the samples of the warp
_TO_PICTURE = np.array([1, -1, -1])
_INNER_LOWER_LIP = (95, 88, 178, 87, 14, 317, 402, 318, 324)  # on a shut mouth it has a twin
_ANCHORS = sorted({*range(1, 468, 2), *RIGHT_EYE, *LEFT_EYE, 0, 70, 300} - {*_INNER_LOWER_LIP})


class Puppet:
    """A photo that can act. It needs shut lips and open eyes, a (468, 3) mesh, and its region.

    Attributes:
        region: where the face lies in the pictures that it gives.
    """

    def __init__(self, head: Head, photo: Picture, mesh: FloatArray, region: Region) -> None:
        view = Region(region.x, region.y, _VIEW * region.side)
        zoom = SIZE / view.side
        self._head, self._photo = head, photo.crop(view.matrix(SIZE), SIZE, SIZE)
        self.region = Region(SIZE / 2, SIZE / 2, SIZE / _VIEW, region.angle)
        mesh = (mesh - (view.x, view.y, 0)) * zoom + (SIZE / 2, SIZE / 2, 0)

        # A rigid fit gives the pose, and a smooth warp of the picture the person's proportions.
        own, self._centre = head.landmarks * _TO_PICTURE, mesh.mean(axis=0)
        self._own_centre, spread = own.mean(axis=0), mesh - self._centre
        self._rotation = Rotation.align_vectors(spread, own - self._own_centre)[0]
        self._scale = np.sqrt(np.square(spread).sum() / np.square(own - self._own_centre).sum())
        rigid = self._rigid(head.landmarks)[_ANCHORS, :2]
        grid = np.mgrid[0:SIZE:_GRID, 0:SIZE:_GRID].T
        spline = RBFInterpolator(rigid, mesh[_ANCHORS, :2] - rigid, smoothing=5)
        self._warp = spline(grid.reshape(-1, 2)).reshape(grid.shape).astype(np.float32)

        self._gums = head.colours[MOUTH, 2] < 80  # and the tongue, which are paler in some
        self._rest_normals = self._facing(head.normals(head.rest))
        in_photo = self._placed(head.rest)[:, :2]
        self._sources = np.hstack([in_photo - 0.5, on_chart(head.rest)])
        self._paint, self._photographed = self._hidden_parts(mesh, in_photo)

    def act(
        self, action: Action, turn: tuple[float, float], rng: np.random.Generator, relit: bool
    ) -> tuple[ImageArray, float]:
        """Return the acting face, and its AU25.

        `turn` is a further yaw and pitch of the head, in degrees. If `relit`, the light and the
        camera are random; otherwise they are the photo's own.
        """
        vertices = self._head.pose(action, rng)
        rotation = Rotation.from_euler("yx", (-turn[0], -turn[1]), degrees=True)
        placed = rotation.apply(self._placed(vertices) - self._centre) + self._centre

        shading = np.ones(len(vertices))
        normals = rotation.apply(self._facing(self._head.normals(vertices)))
        shading[SKIN] = self._shading(normals, rng, relit)
        paint = self._paint.copy()
        paint[MOUTH][self._gums] *= rng.uniform(1, 3)
        paint[MOUTH] *= rng.uniform(0.5, 1.1) * _in_shade(vertices[MOUTH])
        values = np.column_stack([self._sources, shading * self._photographed, paint])
        values[:, -3:] *= 1 - self._photographed[:, None]

        # Where the head does not reach, the photo stays.
        drawn = np.zeros((SIZE, SIZE, values.shape[1]), np.float32)
        drawn[..., :2], drawn[..., 4] = np.mgrid[:SIZE, :SIZE].T, 1
        _rasterise(placed.astype("f4"), self._head.triangles, values.astype("f4"), drawn)
        skin = _sample(self._photo, drawn[..., :2])
        light = _sample(draw_furrows(action, rng), drawn[..., 2:4]) * drawn[..., 4]
        picture = skin * light[..., None] + drawn[..., 5:]
        pixels = _photograph(picture, rng) if relit else picture.clip(0, 255).astype(np.uint8)
        return pixels, self._head.lips_part(vertices)

    def _rigid(self, vertices: FloatArray) -> FloatArray:
        turned = self._rotation.apply(vertices * _TO_PICTURE - self._own_centre)
        return self._scale * turned + self._centre

    def _placed(self, vertices: FloatArray) -> FloatArray:
        """Return the head's vertices in the picture.

        They are warped after they have moved, which keeps shut lids together.
        """
        placed = self._rigid(vertices)
        placed[:, :2] += _sample(self._warp, placed[:, None, :2] / _GRID)[:, 0]
        return placed

    def _facing(self, normals: FloatArray) -> FloatArray:
        return self._rotation.apply(normals * _TO_PICTURE)

    def _shading(self, normals: FloatArray, rng: np.random.Generator, relit: bool) -> FloatArray:
        """Return the factors that turn the photo's light, taken as frontal, into the new light.

        The lamp moves only if `relit`.
        """

        def lit(facing: FloatArray, lamp: FloatArray) -> FloatArray:
            return 0.3 + 0.7 * np.maximum(facing @ lamp / np.linalg.norm(lamp), 0)

        own = np.array([0, -rng.uniform(0.1, 0.6), -1])
        moved = rng.exponential(0.5) * np.array([rng.normal(0, 0.7), rng.normal(-0.6, 0.7), 0])
        new = own + relit * moved
        return (lit(normals, new) / lit(self._rest_normals, own)) ** rng.uniform(0.6, 1.4)

    def _hidden_parts(
        self, mesh: FloatArray, in_photo: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return colours for teeth and eyeballs, and how much the photo shows of each vertex."""
        eyes = np.zeros((SIZE, SIZE), np.uint8)
        for outline in (RIGHT_EYE, LEFT_EYE):
            cv2.fillConvexPoly(eyes, cv2.convexHull(mesh[outline, :2].astype(np.int32)), 1)
        dark, bright = np.percentile(self._photo[eyes > 0], (12, 93), axis=0)
        cheeks = np.median(_sample(self._photo, mesh[None, [50, 280, 101, 330, 5], :2])[0], axis=0)

        paint = self._head.colours * np.clip(max(cheeks.max(), bright.max()) / 220, 0.35, 1.1)
        paint[EYEBALLS] = np.where(self._head.colours[EYEBALLS, 2:] > 200, bright, dark)
        paint[SOCKETS] = cheeks / 2
        photographed = np.zeros(len(paint))
        photographed[SKIN] = 1
        inner = cv2.erode(eyes, np.ones((2, 2), np.uint8)).astype(np.float32)
        photographed[EYEBALLS] = _sample(inner, in_photo[None, EYEBALLS] - 0.5)[0]
        return paint, photographed


def _in_shade(inside: FloatArray) -> FloatArray:
    """Return the light that reaches each part of the mouth, (n, 1). It falls with depth."""
    return np.interp(inside[:, 2:], (7, 10.5), (0.15, 1))


def _sample(image: np.ndarray, places: FloatArray) -> np.ndarray:
    places = np.ascontiguousarray(places, np.float32)
    return cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _photograph(picture: FloatArray, rng: np.random.Generator) -> ImageArray:
    """Apply a random camera's tone curve, blur and noise, and sometimes turn the picture grey."""
    if rng.random() < 0.25:
        picture = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    picture = cv2.GaussianBlur(picture, (0, 0), 0.3 + rng.exponential(0.35))
    curve = 255 * rng.uniform(0.6, 1.3) * np.linspace(0, 1, 256) ** rng.lognormal(0, 0.2)
    noise = rng.standard_normal((SIZE, SIZE, 1), np.float32) * rng.exponential(1.5)
    return cv2.LUT((picture + noise).clip(0, 255).astype(np.uint8), curve.clip(0, 255).astype("u1"))


@numba.njit(cache=True, fastmath=True)
def _rasterise(
    vertices: FloatArray, triangles: IntArray, values: FloatArray, drawn: FloatArray
) -> None:
    """Interpolate the vertices' values over the nearest triangle at each pixel's centre."""
    nearest = np.full(drawn.shape[:2], np.inf, np.float32)
    for a, b, c in triangles:
        x, y = vertices[a, 0] - 0.5, vertices[a, 1] - 0.5
        bx, by = vertices[b, 0] - vertices[a, 0], vertices[b, 1] - vertices[a, 1]
        cx, cy = vertices[c, 0] - vertices[a, 0], vertices[c, 1] - vertices[a, 1]
        area = bx * cy - by * cx
        if abs(area) < 1e-9:
            continue
        top, bottom = int(np.ceil(y + min(0, by, cy))), int(y + max(0, by, cy))
        left, right = int(np.ceil(x + min(0, bx, cx))), int(x + max(0, bx, cx))
        for row in range(max(top, 0), min(bottom + 1, SIZE)):
            for column in range(max(left, 0), min(right + 1, SIZE)):
                to_b = ((column - x) * cy - (row - y) * cx) / area
                to_c = (bx * (row - y) - by * (column - x)) / area
                to_a = 1 - to_b - to_c
                depth = to_a * vertices[a, 2] + to_b * vertices[b, 2] + to_c * vertices[c, 2]
                if min(to_a, to_b, to_c) >= 0 and depth < nearest[row, column]:
                    nearest[row, column] = depth
                    for k in range(values.shape[1]):
                        mixed = to_a * values[a, k] + to_b * values[b, k] + to_c * values[c, k]
                        drawn[row, column, k] = mixed
