"""Photographs of real people that act random action units, and what the reader sees in them."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from engine.face.faces import FacesInFrame
from engine.face.picture import Picture, Region
from engine.measures.features import side_features
from engine.types import FloatArray
from femap.interactive import progress_bar
from femap.reading import face_finder
from learning.data import people_in
from learning.head import SHAPES, Action, Head
from learning.puppet import Puppet

ACTED = sorted([*SHAPES, "au25"])
"""The units whose strengths are known."""

# Units that often come together. The upper and lower face are drawn independently, so that the
# read-out cannot guess one from the other.
_UPPER = (
    *("", "", "", "1", "2", "1 2", "1 2", "1 2 5", "1 2 5", "4", "4", "4 7", "4 7", "1 4", "1 4"),
    *("1 2 4 5", "1 4 5", "5", "4 5", "7", "6", "6 7", "4 6 7", "43", "43", "4 6 7 43", "1 2 43"),
    *("9", "4 7 9", "4 6 7 9"),
)
_LOWER = (
    *("", "", "", "12", "12", "12 10 16", "12 10 16", "12 10 16 26", "12 17", "14", "14", "14 23"),
    *("15", "15 17", "15 17", "15 20 16", "17", "17 23", "17 23", "23", "18", "18 26", "20"),
    *("20 16", "20 16 26", "20 16 10", "10", "10 17", "10 16", "10 15", "26", "26", "26", "26 22"),
    *("16", "28", "28 17"),
)
_SLIGHT_BESIDE = {"12": {"10": 0.4, "26": 0.4}, "20": {"26": 0.4, "10": 0.5}, "18": {"26": 0.4}}
_ONE_SIDED = ("au01", "au02", "au04", "au06", "au07", "au12", "au14", "au15", "au20", "au43")

Turn = tuple[float, float]
"""A further yaw and pitch of the head, in degrees."""


class Photo(NamedTuple):
    """A photo of someone's resting face, and how many pictures it acts in."""

    file: Path
    person: str
    pictures: int


@dataclass(frozen=True)
class Acted:
    """A photo's acting pictures as they were read, and what each shows.

    Attributes:
        units: (n, `ACTED`, sides) in the picture's order.
        gaze: (n, 2) degrees of yaw and pitch, from wherever the photo looks.
    """

    photo: Photo
    faces: FacesInFrame
    units: FloatArray
    gaze: FloatArray

    @cached_property
    def features(self) -> FloatArray:
        return side_features(self.faces)


def resting_photos(data: Path) -> list[Photo]:
    """Return the photos of resting faces in `everyone/`, `turned/` and `tilted/`."""
    everyone = pd.read_csv(data / "everyone" / "faces.csv").query("resting == 1")
    tilted = pd.read_csv(data / "tilted" / "poses.csv")
    return [
        *(Photo(data / "everyone" / file, file, 36) for file in everyone.file),
        *(
            Photo(person / f"neutral-{view}.jpg", person.name, 48 if view == "front" else 18)
            for person in people_in(data / "turned")
            for view in ("front", "left", "right")
        ),
        *(Photo(data / "tilted" / t.file, f"t{t.person:02}", 5) for t in tilted.itertuples()),
    ]


@cache
def acted_photos(data: Path) -> list[Acted]:
    """Draw and read about 12,000 pictures, which takes some minutes."""
    head, photos, acted = Head(data / "head" / "head.npz"), resting_photos(data), []
    with progress_bar("Drawing the acting photos") as progress:
        for done, photo in enumerate(photos):
            progress(done / len(photos))
            acted.append(act(photo, head))
    return list(filter(None, acted))


def photo_faces(files: Iterable[Path]) -> FacesInFrame:
    """Read the central face of each photo, with less searching than an unknown file needs."""
    return FacesInFrame.concatenate([found[0] for file in files if (found := _read(file))])


_finder = cache(face_finder)


@cache
def _read(file: Path) -> tuple[FacesInFrame, Region] | None:
    picture = _picture(file)
    faces = _finder().search(picture, [picture.whole])
    face = min(faces, key=lambda f: math.dist(f.region[:2], picture.whole[:2]), default=None)
    return (_finder().measure(face, 0, {}), face.region) if face else None


def _picture(file: Path) -> Picture:
    return Picture(np.asarray(cv2.imread(str(file)), np.uint8))


def act(photo: Photo, head: Head) -> Acted | None:
    """Draw and read a photo's random pictures, the same ones each time."""
    rng = random_for(f"{photo.person} {photo.file.name}")
    takes = ((random_action(rng), random_turn(rng)) for _ in range(photo.pictures))
    return act_out(photo, head, takes, rng, relit=True)


def puppet_of(photo: Photo, head: Head) -> Puppet | None:
    """Lay a photo on the head, or return None if no face is found in it."""
    if not (found := _read(photo.file)):
        return None
    resting, region = found
    return Puppet(head, _picture(photo.file), resting.landmarks[0], region)


def act_out(
    photo: Photo,
    head: Head,
    takes: Iterable[tuple[Action, Turn]],
    rng: np.random.Generator,
    relit: bool,
) -> Acted | None:
    """Draw and read a picture of each take, or return None if no face is found.

    Each face's tick is the number of its take.
    """
    if not (puppet := puppet_of(photo, head)):
        return None
    finder = _finder()
    faces, units, gaze = [], [], []
    for tick, (action, turn) in enumerate(takes):
        pixels, lips_part = puppet.act(action, turn, rng, relit)
        if seen := finder.look_at(Picture(pixels), puppet.region):
            faces.append(finder.measure(seen, tick, {}))
            shown = {**action.units, "au25": (lips_part, lips_part)}
            units.append([shown.get(unit, (0, 0)) for unit in ACTED])
            gaze.append(action.gaze)
    if not faces:
        return None
    return Acted(photo, FacesInFrame.concatenate(faces), np.array(units), np.array(gaze))


def random_for(name: str) -> np.random.Generator:
    """Return a random generator that is seeded by the name."""
    return np.random.default_rng(zlib.crc32(name.encode()))


def random_turn(rng: np.random.Generator) -> Turn:
    yaw, pitch = rng.normal(0, (9, 12)).clip(-25, 25) * (rng.random() < 0.5)
    return yaw, pitch


def random_action(rng: np.random.Generator) -> Action:
    upper, lower = (_random_strengths(groups, rng) for groups in (_UPPER, _LOWER))
    if "au12" in lower and rng.random() < 0.5:  # a Duchenne smile
        upper["au06"] = lower["au12"] * rng.uniform(0.5, 1)
        upper.pop("au05", None)
    if "au43" in upper:
        upper["au43"] = min(1.4 * upper["au43"], 1)
    units = {}
    for half in (upper, lower):
        is_sided = rng.random() < (0.5 if half.keys() & {"au14", "au43"} else 0.2)
        sides = rng.permutation([1, rng.uniform(-0.4, 0.6) if is_sided else rng.uniform(0.85, 1)])
        for unit, strength in half.items():
            right, left = strength * (sides.clip(0) if unit in _ONE_SIDED else np.ones(2))
            units[unit] = (right, left)
    pitch = rng.uniform(-35, 20) if rng.random() < 0.3 else rng.normal(0, 4)
    return Action(units, (rng.normal(0, 10), pitch))


def _random_strengths(groups: tuple[str, ...], rng: np.random.Generator) -> dict[str, float]:
    numbers, level = groups[rng.integers(len(groups))].split(), rng.uniform(0.3, 1.15)
    shares = {k: share for each in numbers for k, share in _SLIGHT_BESIDE.get(each, {}).items()}
    return {f"au{n:0>2}": level * shares.get(n, 1) * rng.uniform(0.6, 1.15) for n in numbers}
