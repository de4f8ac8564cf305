"""Seeing faces in one frame, with no memory of the frames before."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from engine.face.alignment import EXPRESSION_WINDOW, Alignment
from engine.face.appearance import signature
from engine.face.crops import Region
from engine.face.detector import Detector
from engine.face.faces import SWARM_POINTS, Faces
from engine.face.mesh import Mesh, Mesher
from engine.face.portraits import take_portrait
from engine.face.weights import FaceWeights
from engine.types import FloatArray, ImageArray

MAX_FACES = 12
"""In a crowd, only the surest detections are looked at."""


@dataclass(frozen=True)
class Sighting:
    """Somebody's face in one frame."""

    mesh: Mesh
    alignment: Alignment
    appearance: FloatArray

    @property
    def region(self) -> Region:
        return self.mesh.region


class FaceFinder:
    """Holds the networks, so keep one for each thread. Frames are (height, width, 3) BGR."""

    def __init__(self, weights: FaceWeights) -> None:
        self._detector = Detector(weights.detector)
        self._mesher = Mesher(weights)

    def look_at(self, image: ImageArray, region: Region) -> Sighting | None:
        """The face in or near `region`, if there is one."""
        mesh = self._mesher.fit(image, region)
        if mesh is None:
            return None
        alignment = Alignment.fit(mesh.points)
        return Sighting(mesh, alignment, signature(image, alignment))

    def search(
        self, image: ImageArray, windows: Iterable[Region], besides: Region | None = None
    ) -> list[Sighting]:
        """Every face in the windows but the one at `besides`, from left to right."""
        taken = [besides] if besides else []
        found = []
        for region in self._detector.detect(image, windows)[:MAX_FACES]:
            if any(region.is_near(other) for other in taken):
                continue
            face = self.look_at(image, region)
            if face and not any(face.region.is_near(other) for other in taken):
                taken.append(face.region)
                found.append(face)
        return sorted(found, key=lambda face: face.region.x)

    def measure(self, image: ImageArray, face: Sighting, tick: int, *, usable: bool) -> Faces:
        """All that is kept of a face, as `Faces` of length 1."""
        points = self._mesher.with_eyelids(image, face.mesh)
        alignment = face.alignment
        grey = cv2.cvtColor(alignment.view(image, EXPRESSION_WINDOW), cv2.COLOR_BGR2GRAY)
        height, width = image.shape[:2]
        return Faces(
            ticks=np.array([tick], np.int32),
            images=np.array([grey], np.uint8),
            points=np.array([alignment.place(points, EXPRESSION_WINDOW)], np.float32),
            frame_points=np.array([points[SWARM_POINTS, :2] / (width, height)], np.float32),
            portraits=np.array([take_portrait(image, alignment)]),
            pose=np.array([alignment.pose], np.float32),
            widths=np.array([alignment.width], np.float32),
            usable=np.array([usable]),
        )
