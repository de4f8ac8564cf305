"""Who gets measured: real people of all looks, turned or small, and no cover or other thing.

The model of covered mouths was learnt from `everyone/` and `turned/`, so covers are scored on
`tilted/`. `python -m learning.covers` prints its errors on the former two by folds of people.
"""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from sklearn.datasets import load_sample_images

from benchmarks.accuracy.figures import Measure
from engine.face.faces import FacesInFrame
from engine.face.finder import FaceFinder, Orientation
from engine.face.following import Follower
from engine.face.picture import Picture, Region
from engine.face.tracker import Tracker
from engine.types import ImageArray
from engine.video.frames import Frames
from engine.video.ticks import DEFAULT_LIMITS
from femap.face_models import face_weights
from learning.data import faces_of
from learning.drawn_covers import COVERS, NO_COVERS, Canvas

SMALL_WIDTH = 55  # pixels
OVER_60 = ("60-69", "more than 70")
FACELESS_VIDEOS = ("awkward/no-face.mp4", "wild/browser-no-face.webm")


def coverage(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Score the share of rows that are `ok`."""
    finder, rng = FaceFinder(face_weights()), np.random.default_rng(seed)
    yield from _everyone(data / "everyone", finder)
    for file in sorted(data.glob("turned/*/*.jpg")):
        view = "front" if file.stem.endswith("front") else "three-quarter view"
        yield f"turned, {view}: ok", faces_of(file).readable.any()
    for clip in sorted(data.glob("spoken/*.mp4"))[::6]:
        with Frames(clip, DEFAULT_LIMITS) as frames:
            zoom = SMALL_WIDTH / float(np.median(faces_of(clip).widths))
            images = (image for _, image in frames.sample())
            yield "spoken, small faces: ok", _ok_when_shrunk(images, zoom, finder)
    for file in sorted(data.glob("tilted/*-pitch+0.jpg")):
        yield from _covers(Picture(cv2.imread(str(file))), finder, rng)
    for name in FACELESS_VIDEOS:
        yield "no face, videos: faces found", len(faces_of(data / name))
    for image in _faceless_pictures(rng):
        ((_, picture, _),) = Orientation(finder).upright([(0, image)])
        yield "no face, pictures: a face found", bool(finder.clear_faces(picture))


def _everyone(folder: Path, finder: FaceFinder) -> Iterator[Measure]:
    table = pd.read_csv(folder / "faces.csv")
    table = table[(table.found == 1) & (table.yaw.abs() <= 30) & (table.pitch.abs() <= 25)]
    faces = [faces_of(folder / file) for file in table.file]
    table = table.assign(
        ok=[each.readable.any() for each in faces],
        confidence=[each.confidence[0] if len(each) else np.nan for each in faces],
    )
    by_race = table.groupby("race")[["ok", "confidence"]].mean()
    yield "everyone: ok", table.ok.mean()
    yield "everyone, lowest race group: ok", by_race.ok.min()
    yield "everyone, over 60: ok", table.ok[table.age.isin(OVER_60)].mean()
    yield "everyone, confidence: range of the race groups", np.ptp(by_race.confidence)
    zoom = SMALL_WIDTH / float(np.median(FacesInFrame.concatenate(faces).widths))
    for file in table.file[::10]:
        images = [cv2.imread(str(folder / file))] * 3
        yield "everyone, small faces: ok", _ok_when_shrunk(images, zoom, finder)


def _ok_when_shrunk(images: Iterable[ImageArray], zoom: float, finder: FaceFinder) -> float:
    """Return the share of a video's frames that are `ok` once shrunk, framed and compressed."""
    follower, ok = Follower(Tracker(finder)), []
    for tick, image in enumerate(images):
        small = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        framed = cv2.copyMakeBorder(small, 80, 80, 160, 160, cv2.BORDER_REPLICATE)
        _, jpeg = cv2.imencode(".jpg", framed, (cv2.IMWRITE_JPEG_QUALITY, 60))
        face = follower.step(Picture(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), tick)
        ok.append(face is not None and face.readable)
    return float(np.mean(ok))


def _covers(picture: Picture, finder: FaceFinder, rng: np.random.Generator) -> Iterator[Measure]:
    if (face := Follower(Tracker(finder)).step(picture, 0)) is None:
        return
    plain = Canvas.of(face)
    for draw in (*COVERS, *NO_COVERS):
        canvas = deepcopy(plain)
        draw(canvas, rng)
        found = Follower(Tracker(finder)).step(Picture(canvas.image), 0)
        seen = found is not None and finder.measure(found, 0, {}).mouth_seen[0]
        yield f"tilted, drawn {'cover' if draw in COVERS else 'look-alike'}: mouth seen", seen


def _faceless_pictures(rng: np.random.Generator, count: int = 50) -> Iterator[ImageArray]:
    """Yield parts of two photographs, blotches in the colour of skin, and heaps of ovals."""
    photos = [Picture(photo[..., ::-1].copy()) for photo in load_sample_images().images]
    for _ in range(count):
        for photo in photos:
            part = Region(*rng.uniform((150, 100, 100, 0), (490, 330, 400, 2 * np.pi)))
            yield photo.crop(part.matrix(320), 320, 320)
        blotches = rng.normal(1, 0.3, (rng.integers(5, 40),) * 2)
        blotches = cv2.resize(blotches, (320, 320), interpolation=cv2.INTER_CUBIC)
        yield (blotches[..., None] * (120, 145, 195)).clip(0, 255).astype(np.uint8)
        ovals = np.full((240, 320, 3), rng.integers(0, 255, 3), np.uint8)
        for _ in range(rng.integers(1, 14)):
            centre, radii = rng.integers(40, 240, 2).tolist(), rng.integers(4, 90, 2).tolist()
            colour = rng.integers(0, 255, 3).tolist()
            cv2.ellipse(ovals, centre, radii, rng.uniform(0, 180), 0, 360, colour, cv2.FILLED)
        yield ovals
