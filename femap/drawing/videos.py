"""Stills and videos of the drawn people. The same arguments always give the same pictures."""

import functools
import itertools
import math
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from engine.labels import NEUTRAL
from engine.types import ImageArray, Pattern
from engine.video.encoder import write_mp4
from engine.video.ticks import RATE
from femap.drawing.canvas import Canvas
from femap.drawing.expressions import EXPRESSIONS, REST, Deformation
from femap.drawing.head import BACKDROP, paint_head
from femap.drawing.parts import paint_parts
from femap.drawing.people import PEOPLE

Script = Sequence[tuple[str, float]]
"""Expressions in turn, each with its seconds."""

SIZE = (320, 240)

_FRAME_HEIGHT = 4.9  # in face units
_EYE_ROW = 0.44  # as a share of the frame's height
_OVERSAMPLING = 2
_RAMP = (0.3, 0.8)  # how far the first ticks of an expression have got
_BLINK_SECONDS = (3.0, 7.0)
_NOISE = 2  # grey levels either way
_CRF = 18


def draw_face(
    expression: str = NEUTRAL, person: int = 0, size: tuple[int, int] = SIZE
) -> ImageArray:
    """Draw a BGR still, in which the face is nearly half as wide as the picture is high."""
    return _paint(person, size, EXPRESSIONS[expression])


def draw_frames(
    script: Script, person: int = 0, size: tuple[int, int] = SIZE, seed: int = 0
) -> Iterator[ImageArray]:
    """Yield one BGR frame for each tick, with head sway, blinks and camera noise."""
    random = np.random.default_rng([seed, person, zlib.crc32(repr(list(script)).encode())])
    phases = random.uniform(0, math.tau, 4)
    next_blink = round(random.uniform(*_BLINK_SECONDS) * RATE)
    paint = functools.lru_cache(maxsize=16)(functools.partial(_paint, person, size))
    for tick, move in enumerate(_deformations(script, random)):
        if tick == next_blink:
            move = move._replace(blink=1.0)
            next_blink += round(random.uniform(*_BLINK_SECONDS) * RATE)
        frame = _sway(paint(move), np.sin(phases + np.array([0.9, 0.7, 1.1, 0.4]) * tick / RATE))
        noise = random.integers(-_NOISE, _NOISE + 1, frame.shape, np.int8)
        yield np.asarray(cv2.add(frame, noise, dtype=cv2.CV_8U), np.uint8)


def write_video(
    path: Path, script: Script, person: int = 0, size: tuple[int, int] = SIZE, seed: int = 0
) -> None:
    """Write the script as an MP4 with one frame for each tick."""
    write_mp4(path, enumerate(draw_frames(script, person, size, seed)), size, RATE, _CRF)


def write_calibration(
    folder: Path, person: int = 0, repetitions: int = 5
) -> list[tuple[Path, str, Pattern]]:
    """Write a video of each expression, and return each one's (file, expression, pattern).

    Neutral is held, and the six others alternate with neutral.
    """
    folder.mkdir(parents=True, exist_ok=True)
    recordings: list[tuple[Path, str, Pattern]] = []
    for expression in EXPRESSIONS:
        path = folder / f"{expression}.mp4"
        if expression == NEUTRAL:
            write_video(path, [(NEUTRAL, 1.0 + repetitions)], person)
            recordings.append((path, expression, "held"))
        else:
            turns = [(expression, 1.1), (NEUTRAL, 0.8)] * repetitions
            write_video(path, [(NEUTRAL, 0.5), *turns], person)
            recordings.append((path, expression, "alternating"))
    return recordings


def _deformations(script: Script, random: np.random.Generator) -> Iterator[Deformation]:
    move: Deformation | None = None
    for expression, seconds in script:
        # Nobody poses twice with quite the same strength.
        apex = REST.towards(EXPRESSIONS[expression], random.uniform(0.9, 1.0))
        start = move or apex
        ramp = [start.towards(apex, share) for share in _RAMP]
        moves = itertools.chain(ramp, itertools.repeat(apex))
        for move in itertools.islice(moves, round(seconds * RATE)):
            yield move


def _paint(person: int, size: tuple[int, int], move: Deformation) -> ImageArray:
    canvas = _head(person, size).copy()
    paint_parts(canvas, PEOPLE[person], move)
    return np.asarray(cv2.resize(canvas.image, size, interpolation=cv2.INTER_AREA), np.uint8)


@functools.lru_cache(maxsize=len(PEOPLE))
def _head(person: int, size: tuple[int, int]) -> Canvas:
    width, height = (side * _OVERSAMPLING for side in size)
    backdrop = np.full((height, width, 3), BACKDROP[::-1], np.uint8)
    canvas = Canvas(backdrop, (width / 2, height * _EYE_ROW), height / _FRAME_HEIGHT)
    paint_head(canvas, PEOPLE[person])
    return canvas


def _sway(picture: ImageArray, waves: np.ndarray) -> ImageArray:
    """Return the picture leant, shifted and scaled by four `waves`, each from -1 to 1."""
    height, width = picture.shape[:2]
    lean, across, down, nearer = waves
    matrix = cv2.getRotationMatrix2D((width / 2, height), 1.5 * lean, 1 + 0.012 * nearer)
    matrix[:, 2] += np.array([0.012 * across, 0.006 * down]) * height
    size = (width, height)
    swayed = cv2.warpAffine(picture, matrix, size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    return np.asarray(swayed, np.uint8)
