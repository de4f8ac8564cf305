"""Whether a recording shows the person of a calibration.

This is no face recognition: nothing is learnt from other people, and it can only tell that a face
is unlike one known person. A false doubt costs data, so whatever else could explain a difference,
such as light, glasses or a turned head, raises the limit that it must pass.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.face.appearance import colours, log_colours
from engine.face.faces import Faces
from engine.features.sampling import spread
from engine.records import Record
from engine.types import FloatArray, ImageArray, IntArray

_FACES_A_BATCH = 32
_CELL, _BINS, _PATCH = 8, 12, 3  # pixels, directions, and cells
_MIRRORED_BINS = (_BINS // 2 - np.arange(_BINS)) % _BINS

_MIN_LIMIT = 0.29  # between a real person's recordings and most strangers' in the same light
_BEYOND_SPREAD = 0.06
# Skin of another tone in the same light is evidence too, so less is needed from the edges.
_OTHER_SKIN, _SAME_SCENE, _SPREADS_IF_OTHER_SKIN = 0.4, 0.25, 2
_FOR_ONE_RECORDING, _FOR_ONE_FRAME = 0.16, 0.12

# For each condition: the change that is no news, the rise of the limit for each unit of
# change beyond it, and the largest rise.
_TOLERATED, _RISE, _MAX_RISE = np.transpose(
    [
        (0.10, 0.40, 0.15),  # light from the side
        (0.12, 0.40, 0.10),  # light from above, or a fringe
        (0.05, 1.20, 0.12),  # glasses
        (5.00, 0.015, 1.0),  # yaw
        (8.00, 0.015, 1.0),  # pitch
        (0.20, 0.10, 0.08),  # resolution
        (0.15, 0.30, 0.04),  # the scene's blueness
        (0.15, 0.30, 0.04),  # its redness
        (0.50, 0.08, 0.04),  # its lightness
        (0.00, 0.00, 0.00),  # the skin's lightness, which is no excuse
    ]
)
_SHARP_WIDTH = 100  # pixels; a wider face shows no more once it is aligned


@dataclass(frozen=True)
class FaceSample(Record):
    """How the followed person looks in one recording, on average.

    Attributes:
        edges: (rows, columns, bins) histograms of signed gradients of the aligned face.
        conditions: how they were lit and seen, in the order of `_RISE`.
        frames: () how many usable faces it stands for.
    """

    edges: FloatArray
    conditions: FloatArray
    frames: IntArray


class FaceSampler:
    """Takes a recording's faces a batch at a time."""

    def __init__(self) -> None:
        self._batches: list[tuple[FloatArray, FloatArray, int]] = []

    def add(self, faces: Faces) -> None:
        if len(usable := np.flatnonzero(faces.usable)):
            some = faces.take(spread(usable, _FACES_A_BATCH))
            edges = np.mean([_edges(image) for image in some.images], axis=0)
            self._batches.append((edges, _conditions(some), len(usable)))

    def finish(self, signature: FloatArray | None) -> FaceSample | None:
        """None if the face was never seen well, which is no ground for doubt."""
        if signature is None or not self._batches:
            return None
        edges, conditions, counts = zip(*self._batches, strict=True)
        return FaceSample(
            np.average(edges, axis=0, weights=counts).astype(np.float16),
            np.append(np.average(conditions, axis=0, weights=counts), colours(signature)),
            np.array(sum(counts)),
        )


class KnownFace:
    """A person, as all of their calibration recordings show them."""

    def __init__(self, samples: Sequence[FaceSample]) -> None:
        self._frames = np.array([sample.frames for sample in samples])
        self._conditions = np.array([sample.conditions for sample in samples])
        self._patches = np.array([_patches(sample) for sample in samples])
        self._between = np.array([self._differences(sample) for sample in samples])
        for number, row in enumerate(self._between):
            row[number] = np.inf  # no recording is its own nearest

    def doubts(self, sample: FaceSample | None) -> bool:
        """Whether a recording seems to show someone else."""
        if sample is None or not len(self._frames):
            return False
        nearest, within = self._differences(sample).min(axis=0), self._between.min(axis=1)
        return _excess(nearest, int(sample.frames), _distance(within), self._frames) > 0

    def strangers(self, confirmed: Container[int] = ()) -> list[int]:
        """The indices of samples that are unlike the others, apart from the `confirmed`."""
        kept = list(range(len(self._frames)))
        while len(kept) > 1:
            nearest, frames = self._between[np.ix_(kept, kept)].min(axis=1), self._frames[kept]
            within = _distance(nearest)
            excess = {
                number: _excess(nearest[i], frames[i], np.delete(within, i), np.delete(frames, i))
                for i, number in enumerate(kept)
                if number not in confirmed
            }
            if not (unlike := [number for number in excess if excess[number] > 0]):
                break
            # Of two that differ, neither is the odd one out, so the first is believed.
            kept.remove(unlike[-1] if len(kept) == 2 else max(unlike, key=excess.__getitem__))
        return [number for number in range(len(self._frames)) if number not in kept]

    def _differences(self, sample: FaceSample) -> FloatArray:
        """From each recording: first in the conditions, then in the patches."""
        # Either half of the face may match either, which allows for mirrors and side light.
        matches = (_patches(sample) @ self._patches.swapaxes(-1, -2)).max(axis=(-1, -2))
        return np.hstack([np.abs(sample.conditions - self._conditions), 1 - matches])


def _excess(nearest: FloatArray, frames: int, within: FloatArray, known_frames: IntArray) -> float:
    """How far a recording lies beyond the limit for showing the known person.

    Args:
        nearest: the least of each of its `_differences` from the known recordings.
        within: the distance of each of those from the rest of them.
    """
    changes, (scene, skin) = nearest[: len(_RISE)], nearest[len(_RISE) - 2 : len(_RISE)]
    limit = _MIN_LIMIT
    if len(within) > 1:
        own_spread = float(np.median(within))
        limit = max(limit, own_spread + _BEYOND_SPREAD)
        if skin > _OTHER_SKIN and scene < _SAME_SCENE:
            limit = min(limit, _SPREADS_IF_OTHER_SKIN * own_spread)
    limit += np.clip((changes - _TOLERATED) * _RISE, 0, _MAX_RISE).sum()
    limit += _FOR_ONE_RECORDING / len(within) ** 1.5
    limit += _FOR_ONE_FRAME / min(frames, known_frames.max())
    return float(_distance(nearest) - limit)


def _distance(differences: FloatArray) -> FloatArray:
    """By the better half of the patches: an expression or a shadow changes only part of a face."""
    patches = np.sort(differences[..., len(_RISE) :], axis=-1)
    return np.asarray(np.sqrt(patches[..., : patches.shape[-1] // 2].mean(axis=-1).clip(0)))


def _patches(sample: FaceSample) -> FloatArray:
    """(patches, 2, features) of unit length, from the left half and the mirrored right half."""
    edges = sample.edges.astype(np.float32)
    halves = np.array([edges, edges[:, ::-1, _MIRRORED_BINS]])[:, :, : edges.shape[1] // 2]
    windows = sliding_window_view(halves, (_PATCH, _PATCH), axis=(1, 2))[:, ::2]
    patches = windows.reshape(2, -1, _BINS * _PATCH**2).swapaxes(0, 1)
    return np.asarray(patches / (np.linalg.norm(patches, axis=2, keepdims=True) + 1e-6))


def _edges(image: ImageArray) -> FloatArray:
    """Signed directions tell people apart far better than those that the model's features use."""
    light = cv2.GaussianBlur(log_colours(image), (0, 0), 0.8)
    detail = light - cv2.GaussianBlur(light, (0, 0), _CELL)
    across, down = (cv2.Sobel(detail, cv2.CV_32F, dx, 1 - dx, ksize=1) for dx in (1, 0))
    strength, angle = cv2.cartToPolar(across, down)
    upper, low = np.modf(angle[..., None] * np.float32(_BINS / (2 * np.pi)))
    votes = np.zeros((*image.shape, _BINS), np.float32)
    for step, share in enumerate((1 - upper, upper)):
        bins = (low.astype(int) + step) % _BINS
        np.put_along_axis(votes, bins, share * np.sqrt(strength)[..., None], axis=2)
    half_cells = _shrunk(votes, _CELL // 2)
    cells = _shrunk(np.asarray(cv2.GaussianBlur(half_cells, (0, 0), 0.7), np.float32), 2)
    total = cells.sum(axis=2, keepdims=True)
    cells = np.sqrt(cells / (total + 0.3 * total.mean() + 1e-6))
    return np.asarray(cells - cells.mean(axis=2, keepdims=True))


def _shrunk(values: FloatArray, factor: int) -> FloatArray:
    size = values.shape[1] // factor, values.shape[0] // factor
    return np.asarray(cv2.resize(values, size, interpolation=cv2.INTER_AREA), np.float32)


def _conditions(faces: Faces) -> FloatArray:
    light = cv2.GaussianBlur(log_colours(faces.images).mean(axis=0), (0, 0), 0.8)
    bridge = light[18:42, 44:52].mean(axis=1)  # of the nose, which only glasses cross
    return np.array(
        [
            abs(light[40:90, 12:40].mean() - light[40:90, 56:84].mean()),
            light[2:14, 36:60].mean() - light[45:60, 12:84].mean(),
            np.abs(np.diff(bridge)).max(),
            np.abs(faces.pose[:, 0]).mean(),
            faces.pose[:, 1].mean(),
            np.log(min(faces.widths.mean(), _SHARP_WIDTH)),
        ]
    )
