"""The live view. Each frame is one request, answered in the web process and stored nowhere."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from queue import Empty, LifoQueue
from typing import Any

import cv2
import numpy as np
from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from PIL import Image

from engine.errors import InputError
from engine.face.finder import FaceFinder
from engine.predictions import Predictions
from engine.types import ImageArray
from femap import live
from femap.analysis import Analysis, intensity_column
from femap.columns import Column
from femap.measures import MEASURE_TRACKS
from femap.model import Model
from femap.reading import face_weights
from webapp.database import db
from webapp.measures.service import cached_rest_for, request_rest
from webapp.recordings.reading import known_appearance
from webapp.settings import settings
from webapp.studies.access import load
from webapp.studies.service import palette
from webapp.subjects.models import Subject
from webapp.training.fitting import open_model
from webapp.training.models import StoredModel
from webapp.training.service import latest_model, request_upgrade

blueprint = Blueprint("live", __name__)

LAST_TICK = 2**30
MAX_SIDE = 1280

_idle_finders: LifoQueue[FaceFinder] = LifoQueue()


@blueprint.get("/subjects/<subject_id>/live")
def page(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id)
    model = latest_model(subject)
    request_rest(subject)
    is_upgrading = model is not None and request_upgrade(model)
    return render_template(
        "analyses/live.html",
        subject=subject,
        model=model,
        is_upgrading=is_upgrading,
        tracks=_tracks(model) if model else {},
        measures=MEASURE_TRACKS,
    )


def _tracks(model: StoredModel) -> dict[Column, str | None]:
    """The columns that the model answers with. A label's own intensity has its colour."""
    colours = {intensity_column(label): colour for label, colour in palette(model.study).items()}
    nothing = Analysis(
        Predictions.none(len(model.labels)), model.labels, np.empty(0, object), range(0)
    )
    return {column: colours.get(column) for column in nothing.tracks()}


@blueprint.post("/subjects/<subject_id>/live")
def measured_frame(subject_id: str) -> ResponseReturnValue:
    return _answer(load(Subject, subject_id), None)


@blueprint.post("/models/<model_id>/live")
def frame(model_id: str) -> ResponseReturnValue:
    model = load(StoredModel, model_id)
    return _answer(model.subject, _opened(model.id, tuple(model.labels)))


def _answer(subject: Subject, model: Model | None) -> dict[str, Any]:
    # JSON rather than a form, whose larger files would be spooled to disk.
    match request.get_json():
        case {"frame": str(jpeg), "tick": int(tick), "state": dict(state)} if 0 <= tick < LAST_TICK:
            image, known = _decode(jpeg), partial(known_appearance, subject.id)
            rest = cached_rest_for(subject)
            with _finder() as finder:
                return live.answer(model, finder, image, tick, state, known, rest)
    raise InputError("A live frame needs its picture, its tick and the last answer's state.")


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
def _opened(model_id: str, labels: tuple[str, ...]) -> Model:
    """Cached: only a model's labels can change, and its id is never reused."""
    return open_model(db.session.get_one(StoredModel, model_id))


@contextmanager
def _finder() -> Iterator[FaceFinder]:
    """Networks are slow to load and serve one thread at a time, so requests borrow them."""
    try:
        finder = _idle_finders.get_nowait()
    except Empty:
        finder = FaceFinder(face_weights(settings().models_dir))
    try:
        yield finder
    finally:
        _idle_finders.put(finder)
