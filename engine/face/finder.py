"""Detecting and measuring the faces in one frame, and finding which way is up."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from engine.face.alignment import EXPRESSION_WINDOW, Alignment
from engine.face.appearance import signature
from engine.face.confidence import confidence
from engine.face.detector import Detector, tiles
from engine.face.eyelids import EyeCache, Eyelids
from engine.face.faces import READABLE, SWARM_POINTS, USABLE, FacesInFrame
from engine.face.mesh import Mesh, MeshFitter
from engine.face.mouth import Mouth
from engine.face.picture import Picture, Region
from engine.face.portraits import take_portrait
from engine.face.weights import FaceWeights
from engine.types import FloatArray, ImageArray

MAX_FACES = 12
"""In a crowd, only this many of the most confident detections are fitted."""
_BACKGROUND = 0.25  # of the widest first face: smaller ones are not looked for
_MIN_EVIDENCE, _DETECTOR_WEIGHT = 11, 6
"""A face is clear if the mesh's logit and the detector's, times this weight, add up to the first.

The mesh alone doubts dark, small and blurred faces, but a thing that is no face seldom fools both.
"""
_FOLLOWED_LOGIT = 1.5  # stands in for the detector's, where the face was a frame ago
_MIN_READABLE_LOGIT = 3  # of the mesh: below it the points are a guess

_MOUTH = [61, 291, 0, 17]

_MAX_TILT = 65  # degrees; a smaller roll is taken for a leaning head, not a turned camera
_ORIENTATION_SWEEP_EVERY = 20  # frames between searches for small faces
_MIN_LOGIT_TO_TURN, _SURELY_UPRIGHT = 11, 16
"""The mesh can fit a face on its head too, but seldom with a logit above the first of these."""


@dataclass(frozen=True)
class Detection:
    """One face in one frame."""

    mesh: Mesh
    alignment: Alignment
    appearance: FloatArray
    mouth: Mouth
    in_frame: bool  # brows, eyes and lips are all inside the frame
    covered: bool  # the mouth is hidden
    detector_logit: float = _FOLLOWED_LOGIT

    @property
    def region(self) -> Region:
        return self.mesh.region

    @property
    def facing(self) -> FloatArray:
        """Yaw and pitch in degrees."""
        return np.array(self.alignment.pose[:2])

    @property
    def clear(self) -> bool:
        """Whether this is surely a face, though it may be covered or turned."""
        return self.mesh.logit + _DETECTOR_WEIGHT * self.detector_logit >= _MIN_EVIDENCE

    @property
    def readable(self) -> bool:
        """Whether the face is uncovered, and turned no further than its expression can be read."""
        return self._in_view_within(*READABLE)

    @property
    def usable(self) -> bool:
        """Whether the face shows its expression well enough to be trained on."""
        return self._in_view_within(*USABLE)

    def _in_view_within(self, max_yaw: float, max_pitch: float) -> bool:
        yaw, pitch, _ = self.alignment.pose
        fits = self.clear and self.mesh.logit >= _MIN_READABLE_LOGIT
        in_view = fits and self.in_frame and not self.covered
        return in_view and abs(yaw) <= max_yaw and abs(pitch) <= max_pitch


class FaceFinder:
    """Holds the networks, so keep one for each thread. Frames are (height, width, 3) BGR."""

    def __init__(self, weights: FaceWeights) -> None:
        self._detector = Detector(weights.detector)
        self._mesh_fitter = MeshFitter(weights.mesh)
        self._eyelids = Eyelids(weights.iris)
        # Finding which way is up and then the subject would search each picture twice.
        self._first: WeakKeyDictionary[Picture, tuple[bool, list[Detection]]] = WeakKeyDictionary()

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
        mouth = Mouth.measure(mesh.lip_features)
        return Detection(
            mesh, alignment, signature(picture, alignment), mouth, in_frame, mouth.hidden
        )

    def search(
        self, picture: Picture, windows: Iterable[Region], besides: Iterable[Region] = ()
    ) -> list[Detection]:
        """Every face in the windows but those at `besides`, from left to right."""
        taken = list(besides)
        found = []
        for region, logit in islice(self._detector.detect(picture, windows).items(), MAX_FACES):
            if any(region.is_near(other) for other in taken):
                continue
            face = self.look_at(picture, region, detected=True)
            if face and not any(face.region.is_near(other) for other in taken):
                taken.append(face.region)
                found.append(replace(face, detector_logit=logit))
        return sorted(found, key=lambda face: face.region.x)

    def first_faces(self, picture: Picture, *, sweep: bool) -> list[Detection]:
        """Every clear face, from left to right. Unless `sweep`, small ones need a large one too."""
        swept, faces = self._first.get(picture, (None, []))
        if swept != sweep:
            faces = self._clear_faces(picture, sweep)
            self._first[picture] = sweep, faces
        return list(faces)

    def _clear_faces(self, picture: Picture, sweep: bool) -> list[Detection]:
        large = self.search(picture, [picture.whole])
        if not (sweep or large):
            return []
        # Keep only clear faces, or a false detection could be followed in place of the subject.
        faces = [face for face in large if face.clear]
        widest = max((face.alignment.width for face in faces), default=0)
        windows, taken = tiles(picture, _BACKGROUND * widest), [face.region for face in faces]
        faces += [face for face in self.search(picture, windows, taken) if face.clear]
        return sorted(faces[:MAX_FACES], key=lambda face: face.region.x)

    def measure(
        self, picture: Picture, face: Detection, tick: int, eyes: EyeCache, portrait: bool = False
    ) -> FacesInFrame:
        """A detection's aligned image, landmarks and pose, as a record of length 1.

        It shares no network with the other methods, so one other thread may call it meanwhile.
        """
        points, irises = self._eyelids.refine(picture, face.mesh.points, eyes)
        alignment = face.alignment
        view = alignment.view(picture, EXPRESSION_WINDOW)
        grey = np.asarray(cv2.cvtColor(view, cv2.COLOR_BGR2GRAY), np.uint8)
        height, width = picture.height, picture.width
        to_frame = alignment.matrix(EXPRESSION_WINDOW) / [[width], [height]]
        mouth = points[_MOUTH, :2]
        mouth_in_frame = ((mouth >= 0) & (mouth <= (width, height))).all()
        return FacesInFrame(
            ticks=np.array([tick], np.int32),
            images=np.array([grey], np.uint8),
            points=np.array([alignment.place(points, EXPRESSION_WINDOW)], np.float32),
            frame_points=np.array([points[SWARM_POINTS, :2] / (width, height)], np.float32),
            portraits=np.array([take_portrait(picture, alignment) if portrait else b""]),
            pose=np.array([alignment.pose], np.float32),
            widths=np.array([alignment.width], np.float32),
            usable=np.array([face.usable]),
            readable=np.array([face.readable]),
            irises=np.array([alignment.place(irises, EXPRESSION_WINDOW)[:, :2]], np.float32),
            to_frame=np.array([to_frame], np.float32),
            centres=np.array([face.region[:2]], np.float32),
            frame_sizes=np.array([(width, height)], np.int32),
            mouth_seen=np.array([mouth_in_frame and not face.covered]),
            confidence=np.array([confidence(grey, alignment, face.mesh.logit)], np.float32),
        )


class Orientation:
    """Turns upright a recording that lacks a rotation flag, by the roll of its first clear face.

    Attributes:
        turns: the anticlockwise quarter turns that set it upright; None until a face is seen.
    """

    def __init__(self, finder: FaceFinder, turns: int | None = None) -> None:
        self._finder = finder
        self.turns = turns

    def upright(self, images: Iterable[tuple[int, ImageArray]]) -> Iterator[tuple[int, Picture]]:
        for count, (tick, image) in enumerate(images):
            picture = _turned(image, self.turns or 0)
            if self.turns is None:
                self.turns = self._find_turns(picture, sweep=count % _ORIENTATION_SWEEP_EVERY == 0)
                picture = _turned(image, self.turns) if self.turns else picture
            yield tick, picture

    def _find_turns(self, picture: Picture, sweep: bool) -> int | None:
        votes = self._votes(picture, 0, sweep)
        if not any(logit >= _SURELY_UPRIGHT and turns == 0 for logit, turns in votes):
            # The detector finds a face that lies on its side, but not one that stands on its head.
            votes += self._votes(_turned(picture.pixels, 2), 2, sweep)
        votes = [
            (logit, turns) for logit, turns in votes if logit >= _MIN_LOGIT_TO_TURN or not turns
        ]
        return max(votes)[1] if votes else None

    def _votes(self, picture: Picture, turns: int, sweep: bool) -> list[tuple[float, int]]:
        """Each face's logit and the turns that set it upright, counting the `turns` so far."""
        return [
            (face.mesh.logit, (turns + _quarter_turns(face.alignment.pose[2])) % 4)
            for face in self._finder.first_faces(picture, sweep=sweep)
        ]


def _quarter_turns(roll: float) -> int:
    return round(roll / 90) if abs(roll) > _MAX_TILT else 0


def _turned(image: ImageArray, turns: int) -> Picture:
    return Picture(np.ascontiguousarray(np.rot90(image, turns)))
