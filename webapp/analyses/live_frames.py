"""Answering one webcam frame. Nothing is stored: the browser carries what must be remembered."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from queue import Empty, LifoQueue
from typing import Any

import cv2
import numpy as np
from PIL import Image

from engine.errors import InputError
from engine.face.finder import FaceFinder
from engine.face.state import TrackerState
from engine.face.tracker import Tracker
from engine.model import Analyser, Recognisers
from engine.predictions import METHODS
from engine.types import ImageArray
from webapp.database import db
from webapp.recordings.face_models import face_weights
from webapp.recordings.reading import known_appearance
from webapp.settings import settings
from webapp.training.fitting import recognisers_of
from webapp.training.models import Model

MAX_SIDE = 1280

_idle_finders: LifoQueue[FaceFinder] = LifoQueue()


def answer_frame(model: Model, jpeg: str, tick: int, state: dict[str, Any]) -> dict[str, Any]:
    """`jpeg` is in base64. `state` is the one in the answer before, or empty at the start."""
    image = _decode(jpeg)
    followed = TrackerState.from_plain(state["tracker"]) if state.get("tracker") else TrackerState()
    known = None if followed.subject else known_appearance(model.subject_id)
    with _finder() as finder:
        face = Tracker(finder, followed, known=known).step(image, tick)
    analyser = Analyser(_recognisers(model.id), state.get("analyser"))
    answer: dict[str, Any] = {"status": "no_face"}
    if face:
        answers = analyser.feed(face)
        answer = {
            "status": "unfamiliar" if answers.unfamiliar[0] else "ok",
            "labels": {method: model.labels[answers.labels(method)[0]] for method in METHODS},
            "intensity": float(answers.intensity[0]),
            "cell": int(answers.cells[0]),
        }
    return answer | {"state": {"tracker": followed.to_plain(), "analyser": analyser.state}}


def _decode(jpeg: str) -> ImageArray:
    try:
        picture = Image.open(io.BytesIO(base64.b64decode(jpeg)), formats=["JPEG"])
        if max(picture.size) > MAX_SIDE:
            raise InputError(f"A live frame may be at most {MAX_SIDE} pixels on a side.")
        pixels = np.asarray(picture.convert("RGB"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError("The frame is not a JPEG picture.") from error
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), np.uint8)


@lru_cache(maxsize=4)
def _recognisers(model_id: str) -> Recognisers:
    """Safe to keep, since a model never changes and its id is never reused."""
    return recognisers_of(db.session.get_one(Model, model_id))


@contextmanager
def _finder() -> Iterator[FaceFinder]:
    """Networks are slow to load and serve one thread at a time, so requests borrow them."""
    try:
        finder = _idle_finders.get_nowait()
    except Empty:
        finder = FaceFinder(face_weights(settings()))
    try:
        yield finder
    finally:
        _idle_finders.put(finder)
