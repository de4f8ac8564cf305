"""Answering one webcam frame. Nothing is kept: the caller carries what must be remembered."""

from dataclasses import asdict
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.face.doubts import LiveDoubt, is_stranger
from engine.face.finder import Detection, FaceFinder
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
from femap.live_episodes import RecentEpisodes
from femap.measures import MEASURE_TRACKS, Measurements, Rest, measure_values
from femap.model import Model


def answer(
    model: Model | None,
    finder: FaceFinder,
    image: ImageArray,
    tick: int,
    state: dict[str, Any],
    known: Likeness | None = None,
    rest: Rest | None = None,
    mirrored: bool = False,
) -> dict[str, Any]:
    """Return what a frame shows, as plain values, with the `state` for the next frame.

    There is always a `status`, and `doubted`: whether the camera seems to show someone else than
    the `known` person. A face has `measures`, with None for what cannot be read. A model adds each
    method's label, the cell, the tracks, and the subject's latest `episodes` that have ended.
    A face that is unlike the person has a label only while it is `doubted`.

    `state` is empty at the start. `known` and `rest` default to the model's.
    """
    known = model.likeness if model and known is None else known
    carried = state.get("tracker")
    follower = Follower.restored(finder, carried) if carried else Follower(Tracker(finder))
    seen = follower.step(Picture(image), tick, lambda: known)
    in_view = _likenesses(follower, seen)
    doubt = LiveDoubt.restored(state.get("doubt", LiveDoubt())).after(known, in_view)
    is_unlike = seen is not None and any(is_stranger(known, each) for each in in_view)
    if is_unlike:
        follower.subject = None  # choose again, so that the subject is followed when they come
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
    own = None
    if face and model and analyser and (doubt.is_raised or not is_unlike):
        predictions = analyser.feed(face.aligned)
        own = None if doubt.is_raised else predictions
        analysis = model.analysis(predictions, range(tick, tick + 1))
        found["status"] = analysis.status.item()
        if predictions.readable.item():
            found |= {
                "labels": {m: PER_FACE[LABEL](analysis, m).item() for m in METHODS},
                "cell": int(predictions.cells[0]),
                "tracks": {c.name: values.item() for c, values in analysis.tracks().items()},
            }
    if doubt.is_raised and in_view:
        found["status"] = "doubted"
    kept = {"tracker": follower.state(), "doubt": list(doubt), "recent": recent.tolist()}
    if model and analyser:
        episodes = RecentEpisodes(model, state.get("episodes"))
        found["episodes"] = list(map(asdict, episodes.step(tick, own)))
        kept |= {"analyser": analyser.state, "episodes": episodes.state}
    return found | {"doubted": doubt.is_raised, "state": kept}


def _likenesses(follower: Follower, seen: Detection | None) -> list[Likeness]:
    """Return the likeness of the followed face's track, or without one, those of all in view.

    A face that is covered or turned away is no ground for doubt, and is left out.
    """
    tracks = follower.tracker.tracks
    if seen and follower.subject:
        return [t.likeness for t in tracks if t.number == follower.subject.number and seen.readable]
    return [track.likeness for track in tracks if track.last.likeness[-1] == 1]  # its full weight


def _recent(plain: Any, tick: int) -> FloatArray:
    """The tick, eye openings and lip parting of the latest faces. They come from a client."""
    try:
        rows = np.array(plain, float).reshape(-1, 4)
        if not (np.abs(rows) < 2**31).all() or (np.diff(rows[:, 0]) <= 0).any():
            raise ValueError("not finite, or not in order")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError("The measures so far are not valid. Start again.") from error
    return rows[(rows[:, 0] < tick) & (rows[:, 0] >= tick - speech.MEMORY * RATE)]
