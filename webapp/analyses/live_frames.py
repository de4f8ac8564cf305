"""Answering one frame of the live view, with networks and models that stay loaded."""

import base64
import io
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from engine.errors import InputError
from engine.face.finder import FaceFinder
from engine.types import ImageArray
from engine.video.ticks import RATE
from femap.analysis import INTENSITY, graded_columns
from femap.face_models import face_weights
from femap.measures import MEASURE_TRACKS
from femap.model import Model
from femap.stream import Row, Stream
from webapp.database import db
from webapp.measures.service import cached_rest_for
from webapp.recordings.people import subject_likeness
from webapp.settings import settings
from webapp.subjects.models import Subject
from webapp.training.fitting import open_model
from webapp.training.models import StoredModel

LAST_TICK = 2**30
MAX_SIDE = 1280


def answer_frame(sent: object, subject: Subject, stored: StoredModel | None) -> dict[str, Any]:
    """Return the answer to one frame, given the browser's JSON as `sent`.

    Without a model, the answer holds only measures.
    """
    model = _opened(stored.id, tuple(stored.labels)) if stored else None
    match sent:
        case {"frame": str(jpeg), "tick": int(tick), "state": dict(state)} if 0 <= tick < LAST_TICK:
            image, known = _decode(jpeg), subject_likeness(subject)
            rest = cached_rest_for(subject)
            stream = Stream.resumed(state, model, _finder(settings().models_dir), known, rest)
            return _answer(stream, stream.push(image, tick / RATE), model)
    raise InputError("A live frame needs its picture, its tick and the last answer's state.")


def _answer(stream: Stream, row: Row, model: Model | None) -> dict[str, Any]:
    """Convert a row to the JSON that the page expects, with None for NaN."""
    cells = {name: value if value == value else None for name, value in row.items()}
    answer = {"status": row["status"], "doubted": stream.is_doubted, "state": stream.state}
    if cells["confidence"] is not None:
        measures = {column.name: cells[column.name] for column in MEASURE_TRACKS}
        answer |= {"expression": row["expression"], "measures": measures}
    if model and stream.labels:
        tracks = [INTENSITY, *graded_columns(model.labels)]
        answer["tracks"] = {column.name: cells[column.name] for column in tracks}
        answer["cell"] = row["map_row"] * len(model.recognisers.femap.categories) + row["map_col"]
        answer["labels"] = stream.labels
    if model:
        answer["episodes"] = stream.episodes
    return answer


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
    """Open a model, cached by its id and labels: ids are never reused, and only labels change."""
    return open_model(db.session.get_one(StoredModel, model_id))


@cache
def _finder(folder: Path | None) -> FaceFinder:
    """Return a face finder, cached because checking the networks' files would slow every frame."""
    return FaceFinder(face_weights(folder))
