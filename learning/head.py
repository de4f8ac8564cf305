"""The ICT-FaceKit head (MIT, USC Institute for Creative Technologies), moved by action units.

It is measured in centimetres: x to the person's left, y up, and z towards the camera.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.transform import Rotation

from engine.types import FloatArray

SKIN, MOUTH, EYEBALLS = slice(0, 11248), slice(11248, 21451), slice(21451, None)
SOCKETS = slice(13294, 14062)

SHAPES: dict[str, dict[str, float]] = {
    "au01": {"browInnerUp": 1.2},
    "au02": {"browOuterUp": 1.1},
    "au04": {"browDown": 1.1},
    "au05": {"eyeWide": 0.9},
    "au06": {"cheekRaiser": 0.6, "cheekSquint": 0.5},
    "au07": {"eyeSquint": 1.0, "eyeBlink": 0.12},
    "au09": {"noseSneer": 1.0, "mouthUpperUp": 0.15, "browDown": 0.25, "cheekSquint": 0.25},
    "au10": {"mouthUpperUp": 0.8},
    "au12": {"mouthSmile": 1.1},
    "au14": {"mouthDimple": 1.0, "mouthPress": 0.3},
    "au15": {"mouthFrown": 1.2},
    "au16": {"mouthLowerDown": 1.0},
    "au17": {"mouthShrugLower": 0.7, "mouthShrugUpper": 0.35},
    "au18": {"mouthPucker": 0.9},
    "au20": {"mouthStretch": 1.0},
    "au22": {"mouthFunnel": 0.6},
    "au23": {"mouthPress": 0.9, "mouthRollLower": 0.25, "mouthRollUpper": 0.3, "mouthPucker": 0.2},
    "au26": {"jawOpen": 0.6},
    "au28": {"mouthRollLower": 0.9, "mouthRollUpper": 0.9},
    "au43": {"eyeBlink": 1.0},
}
"""The weights of the head's shapes at a unit's strength of 1. AU25 is the lips' gap."""

_STYLE = 0.2  # the spread of a shape's weight, as a logarithm: people mix their muscles differently
_LIDS_FOLLOW = {"eyeLookUp": 25, "eyeLookDown": -38}  # the gaze's pitch at a weight of 1
_EYE_CENTRE = np.array([3.1, 3.6, 8.0])
_SHUT, _PARTED = 0.06, 0.6  # cm between the lips at rest, and further when AU25 is 1


@dataclass(frozen=True)
class Action:
    """What a face does.

    Attributes:
        units: each one's strength on the person's right and left, so in the picture's order.
        gaze: the eyes' yaw and pitch within the head, in degrees.
    """

    units: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    gaze: tuple[float, float] = (0.0, 0.0)


class Head:
    """The 3D head, which can be posed by action units.

    It has `rest` (vertices, 3), `triangles`, BGR `colours`, and the mesh's `landmarks`.
    """

    def __init__(self, path: Path) -> None:
        with np.load(path, allow_pickle=False) as stored:
            self.rest, self.landmarks = stored["vertices"], stored["landmarks"]
            self.colours = stored["colours"][:, ::-1].astype(np.float32)
            self._shapes = dict(zip(stored["names"], stored["shapes"].astype("f4"), strict=True))
            triangles = stored["triangles"]
        # The back of the head and the shoulders never show.
        shown = (self.rest[:, 2] > 1) & (self.rest[:, 1] > -12)
        self.triangles = triangles[shown[triangles].all(axis=1)]
        self._skin = self.triangles[(self.triangles < SKIN.stop).all(axis=1)]
        corners = (self._skin.ravel(), np.repeat(np.arange(len(self._skin)), 3))
        shape = (SKIN.stop, len(self._skin))
        self._around = csr_array((np.ones(self._skin.size, np.float32), corners), shape)
        self._edges = self._inner_lips()

    def pose(self, action: Action, rng: np.random.Generator) -> FloatArray:
        """Return the vertices of the acting head, in a random personal style."""
        weights: dict[str, FloatArray] = {}
        for unit, sides in action.units.items():
            for name, weight in SHAPES[unit].items():
                style = 1 if unit == "au43" else rng.lognormal(0, _STYLE)
                weights[name] = weights.get(name, 0) + style * weight * np.array(sides)
        for name, degrees in _LIDS_FOLLOW.items():
            share = max(action.gaze[1] / degrees, 0) * rng.lognormal(0, _STYLE / 2)
            weights[name] = share * (1 - weights.get("eyeBlink", np.zeros(2))).clip(0)

        vertices = self.rest.copy()
        for name, (right, left) in weights.items():
            both = {name: (right + left) / 2, f"{name}_R": right, f"{name}_L": left}
            # A set's order differs between processes, and would change the sum's rounding.
            for each in sorted(both.keys() & self._shapes.keys()):
                vertices += np.float32(both[each]) * self._shapes[each]
        eyes = vertices[EYEBALLS]
        centres = _EYE_CENTRE * np.column_stack([np.sign(eyes[:, 0]), np.ones((len(eyes), 2))])
        turn = Rotation.from_euler("yx", (action.gaze[0], -action.gaze[1]), degrees=True)
        vertices[EYEBALLS] = centres + turn.apply(eyes - centres)
        return vertices

    def normals(self, vertices: FloatArray) -> FloatArray:
        """Return the skin's unit normals, (skin vertices, 3)."""
        a, b, c = vertices[self._skin.T]
        sums = self._around @ np.cross(b - a, c - a)
        return sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9)

    def lips_part(self, vertices: FloatArray) -> float:
        """Return AU25: how far the lips' inner edges are apart, from 0 to 1."""
        upper, lower = (vertices[each, 1] for each in self._edges)
        return float(np.clip((upper.min() - lower.max() - _SHUT) / _PARTED, 0, 1))

    def _inner_lips(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the vertices down the middle of the upper lip, and of the lower lip.

        They are told apart by the jaw, since only the lower lip drops with it.
        """
        near = np.abs(self.rest[SKIN] - self.landmarks[13]) < (0.25, 0.9, 1.5)
        middle = np.flatnonzero(near.all(axis=1))
        drops = self._shapes["jawOpen"][middle, 1] < -1.5
        return middle[~drops], middle[drops]
