"""Made-up conversations: series with a known relation, and videos joined from clips."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import pandas as pd
from scipy import ndimage, signal

from engine.types import FloatArray, ImageArray
from engine.video.encoder import write_mp4
from engine.video.sound import SAMPLE_RATE, sound_pieces
from femap.drawing import draw_frames
from tests.support.sounds import dub

FPS, WIDTH, HEIGHT = 25, 360, 288
Series = Callable[[np.random.Generator, int], FloatArray]
"""Draws so many values, ten to a second."""


def slow(memory: float) -> Series:
    """Return autoregressive series that forget in so many seconds."""

    def draw(random: np.random.Generator, size: int) -> FloatArray:
        kept = np.exp(-0.1 / memory)
        noise = random.normal(0, 0.2 * np.sqrt(1 - kept**2), size + 1000)
        return np.asarray(signal.lfilter([1], [1, -kept], noise)[1000:])

    return draw


def smooth(random: np.random.Generator, size: int) -> FloatArray:
    return np.asarray(ndimage.gaussian_filter1d(random.normal(size=size + 200), 10)[100:-100])


def smiles(random: np.random.Generator, size: int, every: float = 15) -> FloatArray:
    """Return a still face with a smile of one to four seconds now and then."""
    values = np.zeros(size + 100)
    for start in random.integers(0, size + 50, max(random.poisson(size / 10 / every), 1)):
        shape = random.uniform(0.5, 1) * signal.windows.tukey(random.integers(10, 40))
        values[start : start + len(shape)] = np.maximum(values[start : start + len(shape)], shape)
    return values[50:-50] + random.normal(0, 0.02, size)


def drifting(random: np.random.Generator, size: int) -> FloatArray:
    """Return a series whose drift, five times its own spread, is the same in every draw."""
    through = np.linspace(0, 1, size)
    return np.asarray(slow(1)(random, size) + through + 0.3 * np.sin(4 * through))


def with_gaps(random: np.random.Generator, size: int) -> FloatArray:
    values = slow(1)(random, size)
    for start in random.integers(0, size, size // 150):
        values[start : start + random.integers(5, 60)] = np.nan
    return values


def table_of(*faces: FloatArray, rate: float = 10, **names: object) -> pd.DataFrame:
    """Return a measures table with these values of `au12`. A missing one has no face."""
    parts = [
        pd.DataFrame({"face": face, "time_s": np.arange(len(own)) / rate, "au12": own})
        for face, own in enumerate(faces)
    ]
    table = pd.concat(parts, ignore_index=True)
    return table.assign(status=np.where(table.au12.isna(), "no_face", "ok"), **names)


def pictures_of(video: Path, first: int = 0, count: int | None = None) -> list[ImageArray]:
    with av.open(video) as source:
        frames = islice(source.decode(video=0), first, count and first + count)
        return [
            np.asarray(f.to_ndarray(width=WIDTH, height=HEIGHT, format="bgr24")) for f in frames
        ]


def join_clips(
    clips: Sequence[tuple[int, Path, float, float]],
    path: Path,
    listener: Sequence[ImageArray] = (),
    has_sound: bool = True,
) -> Path:
    """Film two people side by side, who say each (face, clip, from, until) in turn.

    Whoever is silent holds their last picture, or their first before they have spoken. A
    `listener` takes the right half throughout. The sound is one track.
    """
    halves: list[list[ImageArray]] = [[], []]
    track, length = [], 0
    for face, clip, start, end in clips:
        first, count = round(start * FPS), round(end * FPS) - round(start * FPS)
        own = pictures_of(clip, first, count)
        halves[face] += (halves[face][-1:] or own[:1]) * (length - len(halves[face])) + own
        length += len(own)
        samples = np.concatenate([*(each for _, each in sound_pieces(clip, 0)), np.zeros(800)])
        track.append(samples[first * SAMPLE_RATE // FPS :][: len(own) * SAMPLE_RATE // FPS])
    halves[1] = list(islice(cycle(listener), length)) or halves[1]
    left, right = (half + half[-1:] * (length - len(half)) for half in halves)
    pictures = (np.hstack([a, b[:, ::-1]]) for a, b in zip(left, right, strict=True))
    silent = path.with_stem(f"{path.stem}-silent") if has_sound else path
    write_mp4(silent, enumerate(pictures), (2 * WIDTH, HEIGHT), FPS, 20)
    return dub(silent, [np.concatenate(track)], path) if has_sound else path


def film_chat(folder: Path) -> None:
    """Draw Ann, and Bob, who smiles 0.8 s after her.

    In chat.mp4 she is on the left. ann.mp4 and bob.mp4 show one each, and his starts 2 s late.
    """
    lengths = (2.2, 0.7, 1.1, 1.8, 2.6, 0.6, 0.7, 1.3, 1.5, 0.9, 1.6)
    script = list(zip(cycle(["neutral", "happiness"]), lengths, strict=False))
    ann = list(draw_frames(script))
    bob = list(draw_frames([("neutral", 0.8), *script], person=1))[: len(ann)]
    both = [np.hstack(pictures) for pictures in zip(ann, bob, strict=True)]
    for name, pictures in (("chat", both), ("ann", ann), ("bob", bob[20:])):
        height, width, _ = pictures[0].shape
        write_mp4(folder / f"{name}.mp4", enumerate(pictures), (width, height), 10, 18)
