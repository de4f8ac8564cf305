"""People of the London Set who act one series of expressions, from the front and from each side."""

from collections.abc import Sequence
from functools import cache, reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.face.faces import FacesInFrame
from learning.acting import Photo, act_out, random_action, random_for
from learning.head import Action, Head

RANDOM_ACTIONS = 20
SWAY = 3  # degrees: nobody holds their head alike in two takes


@cache
def _head(data: Path) -> Head:
    return Head(data / "head" / "head.npz")


def act_series(
    person: Path, view: str, actions: Sequence[Action], rng: np.random.Generator, relit: bool
) -> FacesInFrame:
    """Return the faces of a person of `turned/`. Each one's tick is the number of its action."""
    photo = Photo(person / f"neutral-{view}.jpg", person.name, len(actions))
    takes = [(action, (rng.normal(0, SWAY), rng.normal(0, SWAY))) for action in actions]
    acted = act_out(photo, _head(person.parents[1]), takes, rng, relit)
    return acted.faces if acted else FacesInFrame.none()


class Series(NamedTuple):
    """One series of actions, acted four times. Only `relit` changes the light and the camera."""

    front: FacesInFrame
    relit: FacesInFrame
    left: FacesInFrame
    right: FacesInFrame


@cache
def random_series(person: Path) -> Series:
    """Return rest and random actions, without any whose face was not found all four times."""
    rng = random_for(f"{person.name} series")
    actions = [Action(), *(Action(random_action(rng).units) for _ in range(RANDOM_ACTIONS))]
    acted = [
        act_series(person, view.replace("relit", "front"), actions, rng, view == "relit")
        for view in Series._fields
    ]
    found = reduce(np.intersect1d, (faces.ticks for faces in acted))
    return Series(*(faces.take(np.isin(faces.ticks, found)) for faces in acted))
