"""Seeing faces in one frame, with no memory of the frames before."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from engine.face.alignment import EXPRESSION_WINDOW, Alignment
from engine.face.appearance import signature
from engine.face.detector import Detector, tiles
from engine.face.eyelids import EyeCache, Eyelids
from engine.face.faces import SWARM_POINTS, Faces
from engine.face.mesh import Mesh, MeshFitter
from engine.face.mouth import Mouth
from engine.face.picture import Picture
from engine.face.portraits import take_portrait
from engine.face.regions import Region
from engine.face.weights import FaceWeights
from engine.types import FloatArray

MAX_FACES = 12
"""In a crowd, only the surest detections are looked at."""
_BACKGROUND = 0.25  # of the widest first face: smaller ones are not looked for
MAX_YAW = 35
MAX_PITCH = 30
_MIN_CLEAR_LOGIT = 11
"""The mesh is surer than this even of dim or blurred faces, and mostly less of covered ones."""


@dataclass(frozen=True)
class Detection:
    """Somebody's face in one frame."""

    mesh: Mesh
    alignment: Alignment
    appearance: FloatArray
    mouth: Mouth
    in_frame: bool  # brows, eyes and lips all are
    covered: bool  # the mouth is

    @property
    def region(self) -> Region:
        return self.mesh.region

    @property
    def facing(self) -> FloatArray:
        """Yaw and pitch in degrees."""
        return np.array(self.alignment.pose[:2])

    @property
    def clear(self) -> bool:
        return self.mesh.logit >= _MIN_CLEAR_LOGIT

    @property
    def usable(self) -> bool:
        """Whether the face shows its expression well enough to be trained on."""
        yaw, pitch = np.abs(self.facing).tolist()
        in_view = self.in_frame and self.clear and not self.covered
        return in_view and yaw <= MAX_YAW and pitch <= MAX_PITCH


class FaceFinder:
    """Holds the networks, so keep one for each thread. Frames are (height, width, 3) BGR."""

    def __init__(self, weights: FaceWeights) -> None:
        self._detector = Detector(weights.detector)
        self._mesh_fitter = MeshFitter(weights.mesh)
        self._eyelids = Eyelids(weights.iris)

    def look_at(
        self, picture: Picture, region: Region, *, detected: bool = False
    ) -> Detection | None:
        """The face in or near `region`, if there is one."""
        mesh = self._mesh_fitter.fit(picture, region, detected=detected)
        if mesh is None:
            return None
        alignment = Alignment.fit(mesh.points)
        moving = mesh.points[SWARM_POINTS, :2]
        in_frame = bool(((moving >= 0) & (moving <= (picture.width, picture.height))).all())
        mouth = Mouth.measure(picture, mesh.points)
        return Detection(
            mesh, alignment, signature(picture, alignment), mouth, in_frame, mouth.hidden
        )

    def search(
        self, picture: Picture, windows: Iterable[Region], besides: Region | None = None
    ) -> list[Detection]:
        """Every face in the windows but the one at `besides`, from left to right."""
        taken = [besides] if besides else []
        found = []
        for region in self._detector.detect(picture, windows)[:MAX_FACES]:
            if any(region.is_near(other) for other in taken):
                continue
            face = self.look_at(picture, region, detected=True)
            if face and not any(face.region.is_near(other) for other in taken):
                taken.append(face.region)
                found.append(face)
        return sorted(found, key=lambda face: face.region.x)

    def first_faces(self, picture: Picture, *, sweep: bool) -> list[Detection]:
        """Every face, if one is clear. Without `sweep`, it takes a large one to start."""
        large = self.search(picture, [picture.whole])
        if not (sweep or large):
            return []
        widest = max((face.alignment.width for face in large if face.clear), default=0)
        faces = self.search(picture, [picture.whole, *tiles(picture, _BACKGROUND * widest)])
        # To settle on a pattern in the wallpaper would make a bystander of the subject.
        return faces if any(face.clear for face in faces) else []

    def measure(self, picture: Picture, face: Detection, tick: int, eyes: EyeCache) -> Faces:
        """All that is kept of a face, as `Faces` of length 1.

        It shares no network with the other methods, so one other thread may call it meanwhile.
        """
        points = self._eyelids.refine(picture, face.mesh.points, eyes)
        alignment = face.alignment
        grey = cv2.cvtColor(alignment.view(picture, EXPRESSION_WINDOW), cv2.COLOR_BGR2GRAY)
        height, width = picture.height, picture.width
        return Faces(
            ticks=np.array([tick], np.int32),
            images=np.array([grey], np.uint8),
            points=np.array([alignment.place(points, EXPRESSION_WINDOW)], np.float32),
            frame_points=np.array([points[SWARM_POINTS, :2] / (width, height)], np.float32),
            portraits=np.array([take_portrait(picture, alignment)]),
            pose=np.array([alignment.pose], np.float32),
            widths=np.array([alignment.width], np.float32),
            usable=np.array([face.usable]),
        )
