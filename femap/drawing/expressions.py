"""Expressions as movements of the drawn face."""

from typing import NamedTuple


class Deformation(NamedTuple):
    """Each part's offset from rest: in face units, or from 0 to 1 where marked as a share."""

    inner_brow: float = 0.0  # up
    outer_brow: float = 0.0
    frown: float = 0.0  # share: the brows draw together
    upper_lid: float = 0.0  # up
    lower_lid: float = 0.0
    blink: float = 0.0  # share
    wrinkle: float = 0.0  # share: the nose
    cheeks: float = 0.0  # share: the folds beside the mouth
    stretch: float = 0.0  # the mouth's corners, outwards
    corners: float = 0.0  # up
    upper_lip: float = 0.0  # up
    lower_lip: float = 0.0  # down
    press: float = 0.0  # share: the lips thin

    def towards(self, other: "Deformation", share: float) -> "Deformation":
        return Deformation(*(a + share * (b - a) for a, b in zip(self, other, strict=True)))


REST = Deformation()

EXPRESSIONS = {
    "neutral": REST,
    "happiness": Deformation(
        inner_brow=0.05,
        outer_brow=0.015,
        lower_lid=0.055,
        cheeks=1.0,
        stretch=0.12,
        corners=0.11,
        upper_lip=0.02,
        lower_lip=0.17,
        press=0.3,
    ),
    "sadness": Deformation(
        inner_brow=0.13, outer_brow=-0.06, frown=0.4, upper_lid=-0.04, stretch=-0.01, corners=-0.145
    ),
    "surprise": Deformation(
        inner_brow=0.19,
        outer_brow=0.15,
        upper_lid=0.06,
        lower_lid=-0.015,
        stretch=-0.12,
        corners=-0.145,
        upper_lip=0.04,
        lower_lip=0.33,
        press=0.2,
    ),
    "fear": Deformation(
        inner_brow=0.19,
        outer_brow=0.03,
        frown=0.7,
        upper_lid=0.06,
        lower_lid=0.01,
        cheeks=0.35,
        stretch=0.08,
        corners=-0.165,
        upper_lip=0.01,
        lower_lip=0.16,
        press=0.4,
    ),
    "anger": Deformation(
        inner_brow=-0.16,
        outer_brow=0.06,
        frown=1.0,
        upper_lid=-0.015,
        lower_lid=0.025,
        stretch=-0.07,
        corners=-0.07,
        press=0.9,
    ),
    "disgust": Deformation(
        inner_brow=-0.11,
        outer_brow=-0.07,
        frown=0.5,
        upper_lid=-0.04,
        lower_lid=0.055,
        wrinkle=1.0,
        cheeks=0.9,
        stretch=-0.01,
        corners=-0.075,
        upper_lip=0.12,
        lower_lip=0.01,
    ),
}
