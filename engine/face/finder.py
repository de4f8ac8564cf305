"""Detecting and measuring the faces in one frame, and finding which way is up."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from engine.face.alignment import EXPRESSION_WINDOW, Alignment
from engine.face.confidence import confidence
from engine.face.covers import EYES, MOUTH, cover_odds, is_covered
from engine.face.detector import Detector, tiles
from engine.face.eyelids import EyeCache, Eyelids
from engine.face.faces import READABLE, SWARM_POINTS, USABLE, FacesInFrame
from engine.face.likeness import Likeness, likeness_of
from engine.face.mesh import Mesh, MeshFitter
from engine.face.picture import Picture, Region
from engine.face.portraits import take_portrait
from engine.face.weights import FaceWeights
from engine.types import FloatArray, ImageArray

MAX_FACES = 12
"""The most faces that are followed at once. A search stops at one more, which signals a crowd."""
_BACKGROUND, _BESIDE, _BESIDE_PIXELS = 0.25, 0.5, 60
"""The limits on the narrowest face that is searched for.

A face is skipped if it is under `_BACKGROUND` of the widest in view, or under both `_BESIDE` of it
and `_BESIDE_PIXELS`. Each halving of the size takes four times as many tiles.
"""
_POOR_VIEW = 0.1  # the weight in a likeness of a face that is turned away or covered
_MIN_EVIDENCE, _DETECTOR_WEIGHT = 11, 6
"""The least sum of the mesh's logit and the detector's weighted logit that makes a face clear.

The mesh alone doubts dark, small and blurred faces, but a thing that is no face seldom fools both.
"""
_FOLLOWED_LOGIT = 1.5  # stands in for the detector's, where the face was a frame ago
_MIN_READABLE_LOGIT = 3  # of the mesh: below it the points are a guess

# A close shot often cuts the chin, and with it the edge of the lower lip. Its middle must show.
_MOUTH = [61, 291, 0, 15]
_IN_FRAME = [*_MOUTH, *SWARM_POINTS[:8]]  # with the brows and lids

_MAX_TILT = 65  # degrees; a smaller roll is taken for a leaning head, not a turned camera
_ORIENTATION_SWEEP_EVERY = 20  # frames between searches for small faces
_MIN_LOGIT_TO_TURN, _SURELY_UPRIGHT = 11, 16
"""The mesh's logits from which a face can turn a recording, and is surely upright.

The mesh can fit an upside-down face too, but seldom with a logit above the first.
"""


@dataclass(frozen=True)
class Detection:
    """One face in one frame."""

    picture: Picture
    mesh: Mesh
    alignment: Alignment
    cover: float  # the log odds that the mouth is hidden
    in_frame: bool  # brows, eyes and lips are all inside the frame
    covered: bool  # the mouth is hidden
    detector_logit: float = _FOLLOWED_LOGIT

    @property
    def region(self) -> Region:
        return self.mesh.region

    @cached_property
    def view(self) -> ImageArray:
        """The aligned face in BGR."""
        return self.alignment.view(self.picture, EXPRESSION_WINDOW)

    @cached_property
    def thumbnail(self) -> FloatArray:
        """A small normalised copy of the view. The dot product of two is their correlation."""
        small = cv2.resize(self.view, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        levels = np.ravel(small[..., 1]).astype(np.float32)
        levels -= levels.mean()
        return levels / np.float32(np.linalg.norm(levels) + 1e-6)

    @cached_property
    def likeness(self) -> Likeness:
        weight = np.float32(1 if self.usable else _POOR_VIEW)
        return weight * likeness_of(self.picture, self.alignment, self.view, self.mesh.points)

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
    """Finds and measures faces, and is thread-safe. Frames are (height, width, 3) BGR."""

    def __init__(self, weights: FaceWeights) -> None:
        self._detector = Detector(weights.detector)
        self._mesh_fitter = MeshFitter(weights.mesh)
        self._eyelids = Eyelids(weights.iris)

    def look_at(
        self, picture: Picture, region: Region, *, detected: bool = False
    ) -> Detection | None:
        """Return the face in or near `region`, or None."""
        mesh = self._mesh_fitter.fit(picture, region, detected=detected)
        if mesh is None:
            return None
        alignment = Alignment.fit(mesh.points)
        moving = mesh.points[_IN_FRAME, :2]
        in_frame = bool(((moving >= 0) & (moving <= (picture.width, picture.height))).all())
        cover = cover_odds(mesh, MOUTH)
        return Detection(picture, mesh, alignment, cover, in_frame, bool(is_covered(cover)))

    def search(
        self, picture: Picture, windows: Iterable[Region], besides: Iterable[Region] = ()
    ) -> list[Detection]:
        """Return every face in the windows, except those at `besides`, from left to right."""
        taken = list(besides)
        found = []
        for region, logit in self._detector.detect(picture, windows).items():
            if len(taken) > MAX_FACES:
                break
            if any(region.is_near(other) for other in taken):
                continue
            face = self.look_at(picture, region, detected=True)
            if face and not any(face.region.is_near(other) for other in taken):
                taken.append(face.region)
                found.append(replace(face, detector_logit=logit))
        return sorted(found, key=lambda face: face.region.x)

    def clear_faces(
        self,
        picture: Picture,
        known: Sequence[Detection] = (),
        near: Sequence[Region] = (),
        *,
        sweep: bool = True,
    ) -> list[Detection]:
        """Return the clear faces other than the `known` ones, from left to right.

        Small faces are searched for around the `near` regions. They are searched for everywhere if
        `sweep` is set, or if the first search finds a face.
        """
        windows = [picture.whole, *(region.surroundings() for region in near)]
        faces = self.search(picture, windows, [face.region for face in known])
        is_sweep = sweep or any(face.clear or not known for face in faces)
        faces = [face for face in faces if face.clear]
        if is_sweep:
            widest = max((face.alignment.width for face in (*known, *faces)), default=0)
            taken = [face.region for face in (*known, *faces)]
            narrowest = max(_BACKGROUND * widest, min(_BESIDE * widest, _BESIDE_PIXELS))
            small = self.search(picture, tiles(picture, narrowest), taken)
            faces += [face for face in small if face.clear]
        return sorted(faces, key=lambda face: face.region.x)

    def measure(
        self, face: Detection, tick: int, eyes: EyeCache, portrait: bool = False
    ) -> FacesInFrame:
        """Return a detection's aligned image, landmarks and pose, as a record of length 1."""
        picture, alignment = face.picture, face.alignment
        points, irises = self._eyelids.refine(picture, face.mesh.points, eyes)
        grey = np.asarray(cv2.cvtColor(face.view, cv2.COLOR_BGR2GRAY), np.uint8)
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
            eyes_seen=np.array([cover_odds(face.mesh, EYES) < 0]),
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

    def upright(
        self, images: Iterable[tuple[int, ImageArray]]
    ) -> Iterator[tuple[int, Picture, list[Detection]]]:
        """Yield each tick's picture, with any faces that were found in it on the way."""
        for count, (tick, image) in enumerate(images):
            picture, faces = _turned(image, self.turns or 0), []
            if self.turns is None:
                sweep = count % _ORIENTATION_SWEEP_EVERY == 0
                faces = self._finder.clear_faces(picture, sweep=sweep)
                self.turns = self._find_turns(image, faces, sweep)
                if self.turns:
                    picture, faces = _turned(image, self.turns), []
            yield tick, picture, faces

    def _find_turns(self, image: ImageArray, faces: list[Detection], sweep: bool) -> int | None:
        votes = _votes(faces, 0)
        if not any(logit >= _SURELY_UPRIGHT and turns == 0 for logit, turns in votes):
            # The detector finds a face that lies on its side, but not one that stands on its head.
            votes += _votes(self._finder.clear_faces(_turned(image, 2), sweep=sweep), 2)
        votes = [
            (logit, turns) for logit, turns in votes if logit >= _MIN_LOGIT_TO_TURN or not turns
        ]
        return max(votes)[1] if votes else None


def _votes(faces: list[Detection], turns: int) -> list[tuple[float, int]]:
    """Return each face's logit and the turns that set it upright, counting `turns` so far."""
    return [(f.mesh.logit, (turns + _quarter_turns(f.alignment.pose[2])) % 4) for f in faces]


def _quarter_turns(roll: float) -> int:
    return round(roll / 90) if abs(roll) > _MAX_TILT else 0


def _turned(image: ImageArray, turns: int) -> Picture:
    return Picture(np.ascontiguousarray(np.rot90(image, turns)))
