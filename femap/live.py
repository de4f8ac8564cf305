"""Answering one webcam frame. Nothing is kept: the caller carries what must be remembered."""

from collections.abc import Callable
from typing import Any

from engine.face.finder import FaceFinder
from engine.face.state import TrackerState
from engine.face.tracker import Tracker
from engine.model import Analyser
from engine.predictions import METHODS
from engine.types import FloatArray, ImageArray
from femap.analysis import LABEL, PER_FACE, TRACKS
from femap.model import Model


def answer(
    model: Model,
    finder: FaceFinder,
    image: ImageArray,
    tick: int,
    state: dict[str, Any],
    known: Callable[[], FloatArray | None],
) -> dict[str, Any]:
    """Plain values: the status, each method's label, the cell, the tracks, and the next `state`.

    `state` is empty at the start. `known` is asked for the person's appearance until one is seen.
    """
    followed = TrackerState.from_dict(state["tracker"]) if state.get("tracker") else TrackerState()
    face = Tracker(finder, followed, known=None if followed.subject else known()).step(image, tick)
    analyser = Analyser(model.recognisers, state.get("analyser"))
    found: dict[str, Any] = {"status": "no_face"}
    if face:
        predictions = analyser.feed(face)
        analysis = model.analysis(predictions, range(tick, tick + 1))
        found = {
            "status": analysis.status.item(),
            "labels": {m: PER_FACE[LABEL](analysis, m).item() for m in METHODS},
            "cell": int(predictions.cells[0]),
            "tracks": {c.name: PER_FACE[c](analysis, "femap").item() for c in TRACKS},
        }
    return found | {"state": {"tracker": followed.to_dict(), "analyser": analyser.state}}
