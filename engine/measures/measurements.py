"""What is measured on each face by itself, before rest, mirroring and time are considered."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from engine.face.faces import FacesInFrame
from engine.measures import geometry, speech
from engine.measures.action_units import ReadOut, default_read_out
from engine.measures.gaze import gaze_of
from engine.records import ByTick
from engine.types import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Measurements(ByTick):
    """The ticks that have one person's face, at about 200 bytes each.

    An axis of sides has the picture's left first, which is the person's right unless the camera
    mirrors.

    Attributes:
        seconds, frames: (n,) the time, and the number of the source frame.
        usable, readable, mouth_seen, eyes_seen, confidence, centres, widths, irises, to_frame: as
            in `FacesInFrame`.
        pose: (n, 3) yaw, pitch and roll in degrees.
        gaze: (n, 2) the eyes' yaw and pitch within the head, in degrees. NaN if they are shut.
        eye_opening: (n, sides) the gap between the lids, as a share of the eye's width.
        lip_parting: (n,) how far the lips are parted and rounded, in face widths.
        blink, speaking: (n,) verdicts on the whole recording, which `of` leaves False.
        units: (n, `UNITS`) the read-out's scores, from an average face.
        asymmetry: (n, `SIDED`) their second side minus their first.
        shape: (n, sides, points, 2) brows, lids and lips in face widths, outwards and down.
    """

    seconds: FloatArray
    frames: IntArray
    usable: BoolArray
    readable: BoolArray
    mouth_seen: BoolArray
    eyes_seen: BoolArray
    confidence: FloatArray
    centres: FloatArray
    widths: FloatArray
    irises: FloatArray
    to_frame: FloatArray
    pose: FloatArray
    gaze: FloatArray
    eye_opening: FloatArray
    lip_parting: FloatArray
    blink: BoolArray
    speaking: BoolArray
    units: FloatArray
    asymmetry: FloatArray
    shape: FloatArray

    @classmethod
    def of(
        cls,
        faces: FacesInFrame,
        seconds: FloatArray,
        frames: IntArray,
        read_out: ReadOut | None = None,
    ) -> Self:
        """Measure each face, given its time and the number of its source frame."""
        frontal = geometry.frontal_points(faces.points)
        read_out = read_out or default_read_out()
        scores = read_out.read(faces)
        return cls(
            ticks=faces.ticks,
            seconds=seconds,
            frames=frames.astype(np.int32),
            usable=faces.usable,
            readable=faces.readable,
            mouth_seen=faces.mouth_seen,
            eyes_seen=faces.eyes_seen,
            confidence=faces.confidence.astype(np.float16),
            centres=faces.centres,
            widths=faces.widths,
            irises=faces.irises.astype(np.float16),
            to_frame=faces.to_frame,
            pose=geometry.head_pose(faces.pose).astype(np.float16),
            gaze=gaze_of(faces, scores, read_out).astype(np.float16),
            eye_opening=geometry.eye_opening(faces.points).astype(np.float16),
            lip_parting=speech.lip_parting(frontal).astype(np.float16),
            blink=np.zeros(len(faces), bool),
            speaking=np.zeros(len(faces), bool),
            units=scores.units.astype(np.float16),
            asymmetry=scores.asymmetry.astype(np.float16),
            shape=geometry.by_side(frontal, geometry.KEY_POINTS).astype(np.float16),
        )

    @classmethod
    @cache
    def none(cls) -> Self:
        return cls.of(FacesInFrame.none(), np.empty(0), np.empty(0, int))

    @property
    def seen_lip_parting(self) -> FloatArray:
        """The `lip_parting`, with NaN where the mouth is hidden."""
        return np.where(self.mouth_seen, self.lip_parting.astype(float), np.nan)

    def at(self, ticks: IntArray) -> tuple[BoolArray, IntArray]:
        """Return a mask of the `ticks` that have a face, and the indices of those faces."""
        seen = np.isin(ticks, self.ticks)
        return seen, np.searchsorted(self.ticks, ticks[seen])

    def unmirrored(self) -> Self:
        """Return a mirroring camera's measurements with the person's own sides and angles.

        Positions in the frame do not change.
        """
        return replace(
            self,
            pose=self.pose * np.array([-1, 1, -1], np.float16),
            gaze=self.gaze * np.array([-1, 1], np.float16),
            eye_opening=self.eye_opening[:, ::-1],
            asymmetry=-self.asymmetry,
            shape=self.shape[:, ::-1],
        )
