"""Reading new faces with a model, in order of time."""

import numpy as np

from engine.face.faces import Faces
from engine.features.geometry import eye_opening
from engine.features.space import CHUNK
from engine.model.memory import Memory, State
from engine.model.readings import Readings
from engine.model.recognisers import Recognisers
from engine.predictions import METHODS, Predictions


class Analyser:
    """Answers for one recording's faces, the same however they are batched.

    A new analyser carries on from another's `state`, which is checked before it is believed.
    """

    def __init__(self, model: Recognisers, state: object = None) -> None:
        self.model = model
        self._memory = Memory.fresh(model) if state is None else Memory.restored(model, state)

    @property
    def state(self) -> State:
        return self._memory.state()

    def feed(self, faces: Faces) -> Predictions:
        parts = [self._answer(faces.take(slice(i, i + CHUNK))) for i in range(0, len(faces), CHUNK)]
        return Predictions.concatenate([Predictions.none(len(self.model.labels)), *parts])

    def _answer(self, faces: Faces) -> Predictions:
        model = self.model
        readings = self._memory.steady(Readings.of(faces, model.space), faces.ticks)
        cells = model.femap.winners(readings.features)
        scores = {
            "femap": model.femap.scores(cells),
            "svm": model.svm.scores(readings),
            "gpso": model.swarms.scores(readings, self._memory.flight),
        }
        return Predictions(
            ticks=faces.ticks.astype(np.int32),
            scores=np.stack([scores[method] for method in METHODS], axis=1, dtype=np.float32),
            cells=cells.astype(np.int32),
            intensity=model.intensity.of(readings.features).astype(np.float32),
            unfamiliar=model.familiarity.is_unfamiliar(readings.features),
            eyes_shut=eye_opening(faces.points) < model.shut_below,
        )
