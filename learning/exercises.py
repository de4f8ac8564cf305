"""Photographs of real people that do facial exercises, with one side weakened."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.types import FloatArray, ImageArray
from engine.video.encoder import write_mp4
from engine.video.ticks import RATE
from learning.acting import Acted, Photo, act_out, puppet_of, random_for, resting_photos
from learning.head import Action, Head
from learning.puppet import SIZE

EXERCISES = {"brows up": ("au01", "au02"), "eyes shut": ("au43",), "smile": ("au12",)}
_BESIDE_A_SMILE = ({}, {"au06": 0.6}, {"au06": 0.6, "au10": 0.3, "au16": 0.4})
_COURSE = (0.3, 0.7, 1, 1, 1, 1, 1, 1, 0.7, 0.3)  # of one repeat, by tick
_PAUSE = 7  # ticks
_SWAY, _NOISE, _CRF = 2, 1.5, 20  # degrees, grey levels, and as a camera compresses


class Take(NamedTuple):
    """One repeat. `shares` are of the full movement, on the person's right and left."""

    exercise: str
    shares: tuple[float, float]


def frontal_photos(data: Path) -> list[Photo]:
    """Return the resting faces of `everyone/`, and those of `turned/` from the front."""
    return [
        photo
        for photo in resting_photos(data)
        if photo.file.parent.name == "everyone" or photo.file.stem == "neutral-front"
    ]


@cache
def one_sided_photos(data: Path) -> list[Acted]:
    """Draw each frontal photo at rest, and then in each exercise and AU14 with one side weaker."""
    head, acted = Head(data / "head" / "head.npz"), []
    for photo in frontal_photos(data):
        rng, actions = random_for(f"one-sided {photo.person}"), [Action()]
        for units in (*EXERCISES.values(), ("au14",)):
            shares = rng.permutation([1, rng.uniform(0, 0.75)])
            actions.append(_action(_strengths(units, rng), shares))
        acted.append(act_out(photo, head, ((each, (0, 0)) for each in actions), rng, relit=False))
    return [each for each in acted if each and each.faces.ticks[0] == 0]


def film(photo: Photo, head: Head, takes: Sequence[Take], video: Path, seed: int) -> pd.DataFrame:
    """Write a video of the takes, with rest between them and a swaying head. Return its markers."""
    puppet, rng = puppet_of(photo, head), random_for(f"film {photo.person} {seed}")
    style, phases = rng.integers(2**32), rng.uniform(0, 2 * np.pi, 2)
    actions, markers = [Action()] * _PAUSE, []
    for exercise, shares in takes:
        markers.append((len(actions) / RATE, len(_COURSE) / RATE, exercise))
        strengths = _strengths(EXERCISES[exercise], rng)
        actions += [_action(strengths, level * np.array(shares)) for level in _COURSE]
        actions += [Action()] * _PAUSE

    def pictures() -> Iterator[ImageArray]:
        for tick, action in enumerate(actions):
            yaw, pitch = _SWAY * np.sin(phases + np.array([0.9, 1.3]) * tick / RATE)
            # The same draws in every frame, or the person's style would flicker.
            pixels, _ = puppet.act(action, (yaw, pitch), np.random.default_rng(style), relit=False)
            yield (pixels + rng.normal(0, _NOISE, (SIZE, SIZE, 1))).clip(0, 255).astype(np.uint8)

    write_mp4(video, enumerate(pictures()), (SIZE, SIZE), RATE, _CRF)
    return pd.DataFrame(markers, columns=["onset_s", "duration_s", "stimulus"])


def _strengths(units: Sequence[str], rng: np.random.Generator) -> dict[str, float]:
    """Return random strengths for an exercise's units.

    Eyes always shut fully, and some smiles also move the cheeks and lips.
    """
    level = 1 if "au43" in units else rng.uniform(0.7, 1.1)
    beside = _BESIDE_A_SMILE[rng.integers(len(_BESIDE_A_SMILE))] if "au12" in units else {}
    return {unit: level * share for unit, share in (dict.fromkeys(units, 1) | beside).items()}


def _action(strengths: Mapping[str, float], shares: FloatArray) -> Action:
    return Action({unit: (x * shares[0], x * shares[1]) for unit, x in strengths.items()})
