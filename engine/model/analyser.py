"""Predictions for a recording's faces in order of time, with the state kept between batches."""

from base64 import b64decode, b64encode
from collections.abc import Collection
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from engine.errors import InputError
from engine.face.faces import Faces
from engine.features.geometry import joint_eye_opening
from engine.features.space import CHUNK
from engine.model.features import BESIDE_VECTORS, Features, smooth
from engine.model.recognisers import Recognisers
from engine.predictions import METHODS, Predictions
from engine.runs import runs_of
from engine.swarm import Flight
from engine.types import FloatArray, IntArray

State = dict[str, int | str]

MAX_VALUE = 1e6
MAX_COUNT = 2**31
TURNED, TURNED_MARGIN = 25, 0.45
"""The turn beyond the calibration's, in degrees, and the margin that together obscure a face.

A face that is turned further cannot be labelled if it is closer than the margin to another label.
The margin is in noise standard deviations.
"""


@dataclass
class History:
    """The joined features of the ticks just before `next_tick`, and the state of the swarms."""

    window: int
    next_tick: int
    recent: FloatArray
    flight: Flight | None

    @classmethod
    def fresh(cls, model: Recognisers) -> Self:
        width = model.femap.representatives.shape[1] + BESIDE_VECTORS
        flight = model.swarms.classifier.launch() if model.swarms.memory else None
        return cls(model.window, 0, np.empty((0, width), np.float32), flight)

    def smooth(self, features: Features, ticks: IntArray) -> Features:
        """Smooth one or more frames with the earlier ones, and keep the last for the next call."""
        kept = len(self.recent)
        rows = np.vstack([self.recent, features.joined()])
        ticks = np.r_[np.arange(self.next_tick - kept, self.next_tick), ticks]
        # Treat a repeated or earlier tick as a gap.
        steps = np.where(np.diff(ticks, prepend=0) == 1, 1, 2)
        places = np.cumsum(steps)
        start, end = runs_of(places)[-1]
        self.recent = rows[len(rows) - min(end - start, self.window - 1) :].copy()
        self.next_tick = int(ticks[-1]) + 1
        return smooth(Features.from_joined(rows), places, self.window).after(kept)

    def state(self) -> State:
        state: State = {"next_tick": self.next_tick, "recent": _as_text(self.recent)}
        if self.flight:
            state |= {"particles": _as_text(self.flight.particles), "steps": self.flight.steps}
        return state

    @classmethod
    def restored(cls, model: Recognisers, state: Any) -> Self:
        history = cls.fresh(model)
        try:
            history.next_tick = _count(state["next_tick"])
            history.recent = _from_text(state["recent"]).reshape(-1, history.recent.shape[1])
            if len(history.recent) >= history.window:
                raise ValueError("too many frames")
            if history.flight:
                particles = _from_text(state["particles"]).reshape(history.flight.particles.shape)
                history.flight = Flight(particles, _count(state["steps"]))
        except (LookupError, TypeError, ValueError) as error:
            raise InputError("The analysis so far does not fit this model. Start again.") from error
        return history


def _as_text(values: FloatArray) -> str:
    return b64encode(values.astype("<f4").tobytes()).decode()


def _from_text(text: str) -> FloatArray:
    values = np.frombuffer(b64decode(text, validate=True), "<f4").astype(np.float32)
    if not (np.isfinite(values).all() and np.all(np.abs(values) < MAX_VALUE)):
        raise ValueError("values out of range")
    return values


def _count(value: object) -> int:
    if not (isinstance(value, int) and 0 <= value < MAX_COUNT):
        raise ValueError("not a count")
    return value


class Analyser:
    """Predicts one recording's faces. The result does not depend on how they are batched.

    Pass another analyser's `state` to continue from it. It may come from a client, so is validated.
    Naming fewer `methods` saves time, and leaves the others' scores NaN. The FEMap always runs.
    """

    def __init__(
        self, model: Recognisers, state: object = None, methods: Collection[str] = METHODS
    ) -> None:
        self.model, self._methods = model, methods
        self._history = History.fresh(model) if state is None else History.restored(model, state)

    @property
    def state(self) -> State:
        return self._history.state()

    def feed(self, faces: Faces) -> Predictions:
        """Return the predictions for the next faces of the recording."""
        parts = [
            self._predict(faces.take(slice(i, i + CHUNK))) for i in range(0, len(faces), CHUNK)
        ]
        return Predictions.concatenate([Predictions.none(len(self.model.labels)), *parts])

    def peek(self, face: Faces) -> Predictions:
        """Predict one face between this tick and the next, and remember nothing of it."""
        trial = copy(self)
        trial._history = deepcopy(self._history)
        return replace(trial._predict(replace(face, ticks=face.ticks + 1)), ticks=face.ticks)

    def _predict(self, faces: Faces) -> Predictions:
        model = self.model
        plain = model.features(faces)
        features = self._history.smooth(plain, faces.ticks)
        cells = model.femap.winners(features.vectors)
        scores = dict.fromkeys(METHODS, np.full((len(faces), len(model.labels)), np.nan))
        scores["femap"] = model.femap.scores(cells)
        if "svm" in self._methods:
            scores["svm"] = model.svm.scores(features)
        if "gpso" in self._methods:
            scores["gpso"] = model.swarms.scores(features, self._history.flight)
        # Smoothing would delay a faint rise by a third of a second.
        intensities = model.intensity.of(plain.vectors).astype(np.float32)
        unfamiliar, obscured = np.zeros(len(faces), bool), ~faces.readable
        if model.familiarity:
            unfamiliar = model.familiarity.is_unfamiliar(features, faces.pose[:, 0])
            turned = model.familiarity.turn(faces.pose[:, 0]) > TURNED
            obscured |= turned & (model.femap.margins(features.vectors) < TURNED_MARGIN)
        return Predictions(
            ticks=faces.ticks.astype(np.int32),
            scores=np.stack([scores[method] for method in METHODS], axis=1, dtype=np.float32),
            cells=cells.astype(np.int32),
            intensity=intensities.max(axis=1).clip(0, 1),
            unfamiliar=unfamiliar,
            eyes_shut=joint_eye_opening(faces.points) < model.shut_below,
            intensities=intensities,
            obscured=obscured,
        )
