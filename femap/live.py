"""Answering one webcam frame. Nothing is kept: the caller carries what must be remembered."""

from collections.abc import Callable
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.face.finder import FaceFinder
from engine.face.following import Follower
from engine.face.likeness import Likeness
from engine.face.picture import Picture
from engine.face.tracker import Tracker
from engine.measures import blinks, speech
from engine.model import Analyser
from engine.predictions import METHODS
from engine.types import FloatArray, ImageArray
from engine.video.ticks import RATE
from femap.analysis import LABEL, PER_FACE
from femap.measures import MEASURE_TRACKS, Measurements, Rest, measure_values
from femap.model import Model


def answer(
    model: Model | None,
    finder: FaceFinder,
    image: ImageArray,
    tick: int,
    state: dict[str, Any],
    known: Callable[[], Likeness | None],
    rest: Rest | None = None,
    mirrored: bool = False,
) -> dict[str, Any]:
    """Plain values: the status, each method's label, the cell, the tracks, and the next `state`.

    A face also has `measures`, with None for what cannot be read. Without a model it has only
    those and their status. `rest` defaults to the model's.
    `state` is empty at the start. `known` is asked for the person's likeness until one is seen.
    """
    carried = state.get("tracker")
    follower = Follower.restored(finder, carried) if carried else Follower(Tracker(finder))
    seen = follower.step(Picture(image), tick, known)
    face = finder.measure(seen, tick, eyes={}) if seen else None
    analyser = Analyser(model.recognisers, state.get("analyser")) if model else None
    recent = _recent(state.get("recent", []), tick)
    found: dict[str, Any] = {"status": "no_face"}
    if face:
        now = Measurements.of(face, face.ticks / RATE, face.ticks)
        values = measure_values(
            now, model.rest_for(mirrored) if model and rest is None else rest, mirrored
        )
        recent = np.vstack([recent, (tick, *now.eye_opening[0], now.lip_parting[0])])
        ticks, opening, parting = recent[:, 0], recent[:, 1:3], recent[:, 3]
        values["blink"] = blinks.blinking(ticks / RATE, opening, ongoing=True)[-1:]
        if face.mouth_seen[0]:
            # Judged as of a moment ago, for which the frames on both sides are known.
            middle = np.searchsorted(ticks, tick - speech.LAG * RATE)
            values["speaking"] = speech.speaking(ticks / RATE, parting)[middle:]
        numbers = {column.name: float(values[column.name][0]) for column in MEASURE_TRACKS}
        found = {
            "status": values["status"][0],
            "expression": values["expression"][0] if face.mouth_seen[0] else None,
            "measures": {name: None if np.isnan(x) else x for name, x in numbers.items()},
        }
    if face and model and analyser:
        predictions = analyser.feed(face.aligned)
        analysis = model.analysis(predictions, range(tick, tick + 1))
        found["status"] = analysis.status.item()
        if predictions.readable.item():
            found |= {
                "labels": {m: PER_FACE[LABEL](analysis, m).item() for m in METHODS},
                "cell": int(predictions.cells[0]),
                "tracks": {c.name: values.item() for c, values in analysis.tracks().items()},
            }
    kept = {"tracker": follower.state(), "recent": recent.tolist()}
    return found | {"state": kept | ({"analyser": analyser.state} if analyser else {})}


def _recent(plain: Any, tick: int) -> FloatArray:
    """The tick, eye openings and lip parting of the latest faces. They come from a client."""
    try:
        rows = np.array(plain, float).reshape(-1, 4)
        if not (np.abs(rows) < 2**31).all() or (np.diff(rows[:, 0]) <= 0).any():
            raise ValueError("not finite, or not in order")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError("The measures so far are not valid. Start again.") from error
    return rows[(rows[:, 0] < tick) & (rows[:, 0] >= tick - speech.MEMORY * RATE)]
