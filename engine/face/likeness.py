"""How alike two faces are: the one measure for following, joining, choosing and doubting.

A likeness is a vector. Its main part is the pattern of light and dark in the face, with the head's
turn warped out, on axes along which people differ most and expression, light and glasses least.
The rest is how the face was seen: its angles, and the colours of skin, outfit and scene.
`learning/likeness.py` learns the axes, and the odds that two likenesses are one person's.

It tells a few people apart. It is far too weak to pick someone out of thousands.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

from engine.face.alignment import EXPRESSION_WINDOW, Alignment, Window
from engine.face.picture import Picture, transform
from engine.records import Record
from engine.types import FloatArray, ImageArray

MODEL_FILE = Path(__file__).with_name("likeness.npz")

Likeness = FloatArray
"""A vector of shape (..., `SIZE`), scaled by its weight, so that summing several pools them."""

AXES = 160
SIZE = AXES + 18
_FACE, _ANGLES, _COLOURS = slice(AXES), slice(AXES, AXES + 2), slice(AXES + 2, -1)

_WIDTH, _HEIGHT = EXPRESSION_WINDOW[:2]
_PIXELS = np.mgrid[:_WIDTH, :_HEIGHT].T.astype(np.float32)
WARP_NODES = _PIXELS[4::8, 4::8]
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 12)  # 12 keeps noise in the dark small
_BLUR, _NEIGHBOURHOOD, _NOISE, _CELL = 1.4, (13, 13), 0.0015, 3
_ONE_HALF_ALONE = 40  # degrees of yaw from which the far half of the face is ignored

_CHEEKS = np.s_[44:66:3, 16:80:3]
_HEAD_UNITS = Window(0, 0, 1, 0)  # eye distances, from between the eyes
_OUTFIT_PLACES = np.array(
    [
        [(x, y) for x in np.linspace(-0.4, 0.4, 8) for y in (-1.65, -1.5, -1.35)],  # the crown
        [(x, y) for x in (-1.2, -1.05, 1.05, 1.2) for y in np.linspace(-0.7, -0.1, 6)],  # temples
        [(x, y) for x in np.linspace(-1.1, 1.1, 8) for y in (3.1, 3.5, 3.9)],  # the chest
    ]
)
FACE_TERMS = slice(-3)
"""The terms of `evidence` that hold from one day to the next."""
_EXCUSES, _BENEFIT = slice(2, 4), 1.5  # of the evidence: the turn, and the change of scene
_OTHER_COLOUR = 0.5  # a distance in logarithms, beyond which more says little more


@dataclass(frozen=True)
class LikenessModel(Record):
    """The learnt arrays that turn a face into a likeness, and two likenesses into odds.

    Attributes:
        warp: (nodes, 468) gives, from a mesh, where each of the average face's `WARP_NODES` lies.
        average: (terms, length) the average pattern, as a function of `angle_terms`.
        axes: (length, `AXES`)
        within, between: logistic weights of `evidence`, in one recording and across recordings.
    """

    warp: FloatArray
    average: FloatArray
    axes: FloatArray
    within: FloatArray
    between: FloatArray

    def likeness(self, pattern: FloatArray, circumstances: FloatArray) -> Likeness:
        """Return the likeness of each face, with a weight of 1."""
        face = (pattern - angle_terms(circumstances) @ self.average) @ self.axes
        face /= np.linalg.norm(face, axis=-1, keepdims=True) + 1e-9
        return np.concatenate([face, circumstances, np.ones_like(face[..., :1])], -1, dtype="f")


@cache
def default_model() -> LikenessModel:
    with np.load(MODEL_FILE, allow_pickle=False) as arrays:
        return LikenessModel.from_arrays({name: a.astype(np.float32) for name, a in arrays.items()})


def likeness_of(
    picture: Picture, alignment: Alignment, view: ImageArray, mesh: FloatArray
) -> Likeness:
    """Describe one face, given its BGR `view` in the expression window and its (468, 3) mesh."""
    model = default_model()
    pattern = pattern_of(alignment, view, mesh, model.warp)
    return model.likeness(pattern, circumstances_of(picture, alignment, view))


def pattern_of(
    alignment: Alignment, view: ImageArray, mesh: FloatArray, warp: FloatArray
) -> FloatArray:
    """Return the lines and spots of half a face, warped to the average face's shape.

    The halves are averaged, the nearer one weighing more, so a mirror changes nothing.
    """
    nodes = warp @ alignment.place(mesh, EXPRESSION_WINDOW)[:, :2].astype(np.float32)
    sources = _PIXELS + cv2.resize(nodes.reshape(WARP_NODES.shape) - WARP_NODES, (_WIDTH, _HEIGHT))
    light = cv2.LUT(cv2.cvtColor(view, cv2.COLOR_BGR2GRAY), _LOGARITHMS)
    frontal = cv2.remap(light, sources, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    detail = cv2.Laplacian(cv2.GaussianBlur(frontal, (0, 0), _BLUR), -1)
    detail = np.tanh(detail / (cv2.blur(np.abs(detail), _NEIGHBOURHOOD) + _NOISE))
    cells = cv2.resize(detail, (_WIDTH // _CELL, _HEIGHT // _CELL), interpolation=cv2.INTER_AREA)
    left, right = np.hsplit(cells, 2)
    share = min(max(0.5 + 0.5 * alignment.pose[0] / _ONE_HALF_ALONE, 0), 1)
    return np.ravel(share * left + (1 - share) * right[:, ::-1])


def circumstances_of(picture: Picture, alignment: Alignment, view: ImageArray) -> FloatArray:
    """Return the turn and the pitch in radians, and logarithms of the colours."""
    yaw, pitch, _ = np.radians(alignment.pose)
    stride = max(1, max(picture.width, picture.height) // 24)
    skin, scene = _median_colour(view[_CHEEKS]), _median_colour(picture.pixels[::stride, ::stride])
    places = transform(alignment.matrix(_HEAD_UNITS), _OUTFIT_PLACES)
    # Against the skin, hair and clothes keep their colours when the light changes.
    outfit = _LOGARITHMS[picture.colours_at(places)].mean(axis=1) - skin
    return np.concatenate([(abs(yaw), pitch), skin - scene, *outfit, scene], dtype=np.float32)


def angle_terms(circumstances: FloatArray) -> FloatArray:
    """Return the terms (..., 6) of a quadratic in the turn and the pitch."""
    turn, pitch = circumstances[..., 0], circumstances[..., 1]
    return np.stack([np.ones_like(turn), turn, pitch, turn**2, pitch**2, turn * pitch], axis=-1)


def _median_colour(pixels: ImageArray) -> FloatArray:
    levels = np.sort(pixels.reshape(-1, 3), axis=0, kind="stable")
    return _LOGARITHMS[levels[len(levels) // 2]]


def averaged(likeness: Likeness) -> Likeness:
    """Return the likeness rescaled to a weight of 1, so that each recording can count equally."""
    return likeness / likeness[..., -1:]


def similarity(a: Likeness, b: Likeness) -> FloatArray:
    """Return the cosine of two patterns: about 0.8 for one person's clips, 0.2 for two people's."""
    a, b = a[..., _FACE], b[..., _FACE]
    lengths = np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1)
    return np.asarray((a * b).sum(axis=-1) / (lengths + 1e-9))


def change_of_circumstances(a: Likeness, b: Likeness) -> float:
    """Return the largest change of any angle, in radians, or of any colour's logarithm."""
    return float(np.abs(averaged(a) - averaged(b))[AXES:].max())


def evidence(a: Likeness, b: Likeness) -> FloatArray:
    """Return the terms (..., terms) that the odds are computed from.

    They say how alike the faces are, and what else could explain a difference.
    """
    a, b = averaged(a), averaged(b)
    change = a - b

    shifts = change[..., _COLOURS].reshape(*change.shape[:-1], 5, 3)
    skin, *outfit, scene = np.moveaxis(
        np.tanh(np.linalg.norm(shifts, axis=-1) / _OTHER_COLOUR), -1, 0
    )
    # A mean of many different faces is shorter than one face, and has less noise left in it.
    lengths = np.broadcast_arrays(*(np.linalg.norm(x[..., _FACE], axis=-1) for x in (a, b)))
    turned = np.linalg.norm(change[..., _ANGLES], axis=-1)
    factors = [np.ones_like(turned), similarity(a, b), turned, scene, *np.sort(lengths, axis=0)]
    products = [x * y for x, y in combinations(factors, 2)]
    looks = [skin * (1 - scene), *np.sort(outfit, axis=0)]  # a turn spoils part of the outfit
    return np.stack([factors[0], *products, *looks], axis=-1)


def odds_within(a: Likeness, b: Likeness) -> FloatArray:
    """Return the log likelihood ratio that faces in one recording are one person's."""
    return evidence(a, b) @ default_model().within


def odds_between(a: Likeness, b: Likeness) -> FloatArray:
    """Return the log odds that faces in different recordings are one person's.

    Clothes are ignored, and a value below 0 raises a doubt. Real days differ more than the
    simulated ones that the model was learnt on. So the odds are lowered when pose and scene are
    alike, and raised when they differ.
    """
    terms = evidence(a, b)[..., FACE_TERMS]
    benefit = _BENEFIT * (terms[..., _EXCUSES].sum(axis=-1) - 1)
    return np.asarray(terms @ default_model().between + benefit)
