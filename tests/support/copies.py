"""The same scene as other cameras and editors would give it."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from engine.types import ImageArray
from engine.video.encoder import write_mp4
from engine.video.frames import Frames
from engine.video.ticks import RATE


def _letterboxed(image: ImageArray) -> ImageArray:
    larger = cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    return np.pad(larger, [(len(image) // 2,) * 2, (len(image),) * 2, (0, 0)]).astype(np.uint8)


def _side_lit(image: ImageArray) -> ImageArray:
    light = 0.65 + 0.45 * np.tanh(np.linspace(-6, 6, image.shape[1]))
    return np.asarray((image * light[:, None]).clip(0, 255), np.uint8)


CHANGES: dict[str, tuple[Callable[[ImageArray], ImageArray], int]] = {  # each with its `crf`
    "grey": (lambda image: np.repeat(image.mean(2, keepdims=True), 3, 2).astype(np.uint8), 20),
    "letterboxed": (_letterboxed, 20),
    "mirrored": (lambda image: np.ascontiguousarray(image[:, ::-1]), 20),
    "dim": (lambda image: (image * 0.3).astype(np.uint8), 20),
    "side-lit": (_side_lit, 20),
    "recompressed": (lambda image: image, 36),
}


def changed(video: Path, name: str, folder: Path) -> Path:
    """A copy of a short video with one of the `CHANGES`."""
    change, crf = CHANGES[name]
    with Frames(video) as frames:
        pictures = [(tick, change(image)) for tick, image in frames.sample()]
    height, width = pictures[0][1].shape[:2]
    write_mp4(path := folder / f"{name}.mp4", pictures, (width, height), RATE, crf)
    return path
