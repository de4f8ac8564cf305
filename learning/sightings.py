"""The examples for `learning.likeness`: faces of known people, as they are and changed."""

import math
import zlib
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from scipy.interpolate import RBFInterpolator

from engine.face.alignment import EXPRESSION_WINDOW
from engine.face.finder import Detection, FaceFinder
from engine.face.likeness import WARP_NODES, circumstances_of, pattern_of
from engine.face.picture import Picture
from engine.types import FloatArray, ImageArray
from engine.video.frames import Frames
from femap.drawing import EXPRESSIONS, PEOPLE, draw_frames
from femap.interactive import progress_bar
from femap.reading import face_finder
from learning.acting import random_action
from learning.disguises import glasses_shade, side_light_shade
from learning.drawn_covers import FACE, Canvas, poor_camera
from learning.head import Head
from learning.puppet import Puppet

_STIFFNESS = 20  # of the warp, which must not follow each point's jitter
_FRAMES, _ACTS = 16, 8


class Clip(NamedTuple):
    """Frames of one person in one sitting. A still is a clip too."""

    set: str
    person: str
    name: str
    images: list[ImageArray]
    can_act: bool = False


@dataclass(frozen=True)
class Sightings:
    """The example faces. Each array except `warp` has a row for each row of `table`.

    Attributes:
        table: `set`, `person`, `clip`, the `change` that was made, `usable` and `readable`.
    """

    table: pd.DataFrame
    patterns: FloatArray
    circumstances: FloatArray
    warp: FloatArray


@cache
def sightings(data: Path) -> Sightings:
    """Read and change about 20,000 faces, which takes a few minutes."""
    finder, head = face_finder(), Head(data / "head" / "head.npz")
    warp, rows, patterns, circumstances = _warp(data, finder), [], [], []
    with progress_bar("Reading faces") as progress:
        for clip in _clips(data):
            progress(min(len(rows) / 20_000, 1))
            for change, face, view in _variants(clip, finder, head):
                rows.append((*clip[:3], change, face.usable, face.readable))
                patterns.append(pattern_of(face.alignment, view, face.mesh.points, warp))
                circumstances.append(circumstances_of(face.picture, face.alignment, face.view))
    table = pd.DataFrame(rows, columns=["set", "person", "clip", "change", "usable", "readable"])
    return Sightings(table, np.array(patterns), np.array(circumstances), warp)


def _warp(data: Path, finder: FaceFinder) -> FloatArray:
    """Return the weights of a thin-plate spline from the average resting face."""
    stills = [_frames(file)[0] for file in sorted(data.glob("turned/*/neutral-front.jpg"))]
    faces = [face for still in stills for face in _faces([still, still[:, ::-1].copy()], finder)]
    average = np.mean([_points(face)[:, :2] for face in faces], axis=0)
    spline = RBFInterpolator(average, np.eye(len(average)), smoothing=_STIFFNESS)
    return np.asarray(spline(WARP_NODES.reshape(-1, 2)), np.float32)


def _clips(data: Path) -> Iterator[Clip]:
    def clip(file: Path, person: str, step: int = 1, can_act: bool = False) -> Clip:
        name = file.relative_to(data)
        kind = "posed" if name.parts[0] == "lifelike" else name.parts[0]
        return Clip(kind, person, str(name), _frames(file, step), can_act)

    for row in pd.read_csv(data / "everyone" / "faces.csv").query("found == 1").itertuples():
        yield clip(data / "everyone" / row.file, row.file, can_act=row.resting == 1)
    for file in sorted(data.glob("turned/*/*.jpg")):
        yield clip(file, file.parent.name, can_act=file.stem == "neutral-front")
    for file in sorted(data.glob("tilted/*.jpg")):
        yield clip(file, file.name[:3])
    for row in pd.read_csv(data / "spoken" / "manifest.csv").itertuples():
        yield clip(data / "spoken" / row.file, row.subject, step=2)
    timed = set(pd.read_csv(data / "speech" / "speech.csv").dropna().file)  # one speaker's
    for file in sorted(data.glob("speech/*.mp4")):
        yield clip(file, "timed" if file.name in timed else file.stem, step=3)
    for file in sorted([*data.glob("posed/*/*.mp4"), *data.glob("lifelike/*/t*.mp4")]):
        yield clip(file, file.parent.name, step=4)
    for person in range(len(PEOPLE)):  # the demo's people
        for shows in EXPRESSIONS:
            frames = list(draw_frames([(shows, 1.5)], person))
            yield Clip("drawn", f"drawn {person}", f"{person} {shows}", frames[::3])


def _frames(file: Path, step: int = 1) -> list[ImageArray]:
    with Frames(file) as frames:
        return [image for _, image in islice(frames.sample(), 0, _FRAMES * step, step)]


def _faces(images: list[ImageArray], finder: FaceFinder) -> Iterator[Detection]:
    """Yield the face in the middle of each image that has one."""
    face = None
    for picture in map(Picture, images):
        face = (face and finder.look_at(picture, face.region)) or min(
            finder.search(picture, [picture.whole]),
            key=lambda each: math.dist(each.region[:2], picture.whole[:2]),
            default=None,
        )
        if face:
            yield face


def _points(face: Detection) -> FloatArray:
    return face.alignment.place(face.mesh.points, EXPRESSION_WINDOW)


def _variants(
    clip: Clip, finder: FaceFinder, head: Head
) -> Iterator[tuple[str, Detection, ImageArray]]:
    """Yield the name of each change, the changed face, and its view with any shade drawn on."""
    rng = np.random.default_rng(seed := zlib.crc32(clip.name.encode()))
    for face in _faces(clip.images, finder):
        yield "", face, face.view
        if clip.set != "everyone":
            yield "another day", *_on_another_day(face, np.random.default_rng(seed))
        if clip.set not in ("everyone", "turned", "drawn") or not face.readable:
            continue
        yield "light", face, _shaded(face.view, side_light_shade(_points(face), rng))
        yield "glasses", face, _shaded(face.view, glasses_shade(rng))
        plain = Canvas.of(face)
        for canvas in (plain, deepcopy(plain)):
            poor_camera(canvas, rng)
            picture = Picture(np.ascontiguousarray(canvas.image[:, :: rng.choice([1, -1])]))
            if changed := finder.look_at(picture, FACE):
                yield "camera", changed, changed.view
        if clip.can_act:
            mesh = finder.measure(face, 0, {}).landmarks[0]
            puppet = Puppet(head, face.picture, mesh, face.region)
            for _ in range(_ACTS):
                turn = rng.normal(0, (9, 12)).clip(-25, 25)
                picture = Picture(puppet.act(random_action(rng), turn, rng, relit=True)[0])
                if changed := finder.look_at(picture, puppet.region):
                    yield "acting", changed, changed.view


def _on_another_day(face: Detection, rng: np.random.Generator) -> tuple[Detection, ImageArray]:
    """Return the face with some of: other colours, less detail, side light and glasses."""
    pixels = face.picture.pixels.astype(np.float32)
    if rng.random() < 0.15:
        pixels = np.repeat(pixels.mean(axis=2, keepdims=True), 3, axis=2)
    pixels *= np.exp(rng.normal(0, 0.12, 3) + rng.normal(-0.2, 0.35))
    if rng.random() < 0.5:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.005, 0.02) * face.alignment.width)
    face = replace(face, picture=Picture(pixels.clip(0, 255).astype(np.uint8)))
    shade = side_light_shade(_points(face), rng) ** (rng.random() < 0.6)
    return face, _shaded(face.view, shade * glasses_shade(rng) ** (rng.random() < 0.4))


def _shaded(view: ImageArray, shade: FloatArray) -> ImageArray:
    return (view * shade[..., None]).clip(0, 255).astype(np.uint8)
