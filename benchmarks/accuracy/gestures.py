"""How nods and shakes are scored: on rendered heads, since no real ones are labelled."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd

import femap
from benchmarks.accuracy.figures import Measure
from engine.face.picture import Picture
from engine.runs import runs_of
from engine.video.encoder import write_mp4
from engine.video.ticks import RATE
from femap.reading import face_finder
from learning.acting import random_for
from learning.data import people_in
from learning.head import Action, Head
from learning.puppet import SIZE, Puppet

GESTURES = {"shake": 0, "nod": 1}  # with the axis of each
SCENES = ("nod", "shake", "slow turn", "glance", "speech", "shaken camera")
REPEATS, PEOPLE = 3, 8
NECK = (30, 80)  # pixels from the face back to where the head turns: about 3 to 9 cm


def gestures(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Score `nod` and `shake` by row, and count them where nobody was asked for one."""
    head, rows = Head(data / "head" / "head.npz"), []
    with TemporaryDirectory() as folder:
        for person in people_in(data / "turned")[-PEOPLE:]:
            truth = script(random_for(f"{person.name} gestures {seed}"))
            video = render(person, head, truth, Path(folder) / "head.mp4")
            rows.append(truth.join(femap.measure(video).add_suffix("_found")))
    both = pd.concat(rows)
    for name in GESTURES:
        true, found = both[name], both[f"{name}_found"].fillna(0) == 1
        yield f"rendered heads, {name}: F1", 2 * (true & found).sum() / (true.sum() + found.sum())
    silent = pd.concat(map(femap.measure, sorted(data.glob("takes/*.mov"))), ignore_index=True)
    found = sum(len(runs_of(np.flatnonzero(silent[name].fillna(0)))) for name in GESTURES)
    yield "takes: nods and shakes a minute", 60 * RATE * found / len(silent)


def script(rng: np.random.Generator) -> pd.DataFrame:
    """Return a script of head movements, with a row for each tick.

    A row has the head's `yaw` and `pitch`, its `jaw`, the camera's `jolt` in pixels, and whether it
    is a `nod` or a `shake`.
    """
    scenes = [_scene(kind, rng) for kind in rng.permutation(SCENES * REPEATS)]
    rows = pd.concat(scenes, ignore_index=True)
    seconds = np.arange(len(rows)) / RATE
    for axis in ("yaw", "pitch"):  # nobody holds still
        rows[axis] += 2 * np.sin(2 * np.pi * (rng.uniform(0.05, 0.2) * seconds + rng.random()))
    return rows


def _scene(kind: str, rng: np.random.Generator) -> pd.DataFrame:
    """Return one movement, and a pause. Half of all gestures are made while speaking."""
    axis, sign = GESTURES.get(kind, rng.integers(2)), rng.choice([-1, 1])
    if kind in GESTURES:
        hertz = rng.uniform(1, 4)
        cycles = max(round(hertz * rng.uniform(1, 2.5)), 2)
        phase = np.arange(0, cycles, hertz / RATE) + rng.random() * hertz / RATE
        # The head swings either to one side of rest or to both.
        wave = rng.choice([1 - np.cos(2 * np.pi * phase), np.sin(2 * np.pi * phase)]) / 2
        angles = rng.uniform(3, 12) * wave
    elif kind == "slow turn":
        angles = rng.uniform(10, 25) * np.hanning(round(rng.uniform(3, 6) * RATE))
    elif kind == "glance":
        ramp = np.linspace(0, 1, rng.integers(3, 6))
        angles = rng.uniform(8, 25) * np.r_[ramp, np.ones(rng.integers(0, 8)), ramp[::-1]]
    else:
        angles = np.zeros(3 * RATE)
    moving = np.arange(len(angles) + round(rng.uniform(1, 2) * RATE)) < len(angles)
    turn = np.zeros((2, len(moving)))
    turn[axis, moving] = sign * angles
    speaks = kind == "speech" or (kind in GESTURES and rng.random() < 0.5)
    jaw = speaks * moving * rng.uniform(-0.2, 0.6, len(moving)).clip(0)
    jolt = (
        (kind == "shaken camera") * moving * 4 * np.sin(rng.uniform(1, 2) * np.arange(len(moving)))
    )
    marks = {name: moving & (kind == name) for name in GESTURES}
    return pd.DataFrame({"yaw": turn[0], "pitch": turn[1], "jaw": jaw, "jolt": jolt, **marks})


def render(person: Path, head: Head, truth: pd.DataFrame, video: Path) -> Path:
    """Write a video in which a person's photo, laid on the head, follows a `script`."""
    photo = Picture(cv2.imread(str(person / "neutral-front.jpg")))
    face = (finder := face_finder()).search(photo, [photo.whole])[0]
    puppet = Puppet(head, photo, finder.measure(face, 0, {}).landmarks[0], face.region)
    noise = random_for(person.name)
    neck = noise.uniform(*NECK)

    def frame(yaw: float, pitch: float, jaw: float, jolt: float) -> np.ndarray:
        # One seed for every frame, or the light and the style would flicker.
        style = np.random.default_rng(0)
        pixels, _ = puppet.act(Action({"au26": (jaw, jaw)}), (yaw, pitch), style, relit=False)
        # The puppet turns about its face, and a head about its neck.
        x, y = neck * np.sin(np.radians([yaw, -pitch]))
        shift = np.array([[1, 0, x], [0, 1, y + jolt]])
        pixels = cv2.warpAffine(pixels, shift, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
        return (pixels + noise.normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8)

    write_mp4(
        video,
        enumerate(map(frame, truth.yaw, truth.pitch, truth.jaw, truth.jolt)),
        (SIZE, SIZE),
        RATE,
        23,
    )
    return video
