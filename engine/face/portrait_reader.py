"""Reading faces from their portraits, where the video is no longer at hand."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from engine.face.eyelids import EyeCache
from engine.face.faces import FacesInFrame
from engine.face.finder import FaceFinder
from engine.face.likeness import Likeness
from engine.face.picture import Picture, Region
from engine.face.portraits import PORTRAIT_WINDOW, decode
from engine.types import Progress

_FACE = Region(
    PORTRAIT_WINDOW.width / 2,
    PORTRAIT_WINDOW.eye_row + 0.45 * PORTRAIT_WINDOW.eye_distance,
    4.2 * PORTRAIT_WINDOW.eye_distance,
)
"""Where a face lies in its portrait, with the margin that the mesh expects."""


def read_portraits(
    portraits: Mapping[int, bytes], finder: FaceFinder, progress: Progress
) -> tuple[FacesInFrame, list[Likeness]]:
    """Return the faces and likenesses found in one person's JPEGs, keyed by ascending tick.

    Only usable faces are held for training, so all count as usable, however blurred they now are.
    """
    found, likenesses, face = [FacesInFrame.none()], [], None
    eyes: EyeCache = {}
    for done, (tick, jpeg) in enumerate(portraits.items()):
        progress(done / len(portraits))
        picture = Picture(decode(jpeg))
        if face := finder.look_at(picture, face.region if face else _FACE, detected=not face):
            measured = finder.measure(face, tick, eyes)
            yes = np.array([True])
            found.append(replace(measured, portraits=np.array([jpeg]), usable=yes, readable=yes))
            likenesses.append(face.likeness)
    return FacesInFrame.concatenate(found), likenesses
