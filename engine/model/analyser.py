"""Reading new faces with a model, in order of time."""

import numpy as np

from engine.face.faces import Faces
from engine.features.geometry import eye_opening
from engine.features.space import CHUNK
from engine.model.features import Features
from engine.model.memory import History, State
from engine.model.recognisers import Recognisers
from engine.predictions import METHODS, Predictions


class Analyser:
    """Answers for one recording's faces, the same however they are batched.

    A new analyser carries on from another's `state`, which is checked before it is believed.
    """

    def __init__(self, model: Recognisers, state: object = None) -> None:
        self.model = model
        self._history = History.fresh(model) if state is None else History.restored(model, state)

    @property
    def state(self) -> State:
        return self._history.state()

    def feed(self, faces: Faces) -> Predictions:
        parts = [
            self._predict(faces.take(slice(i, i + CHUNK))) for i in range(0, len(faces), CHUNK)
        ]
        return Predictions.concatenate([Predictions.none(len(self.model.labels)), *parts])

    def _predict(self, faces: Faces) -> Predictions:
        model = self.model
        features = self._history.smooth(Features.of(faces, model.space), faces.ticks)
        cells = model.femap.winners(features.vectors)
        scores = {
            "femap": model.femap.scores(cells),
            "svm": model.svm.scores(features),
            "gpso": model.swarms.scores(features, self._history.flight),
        }
        return Predictions(
            ticks=faces.ticks.astype(np.int32),
            scores=np.stack([scores[method] for method in METHODS], axis=1, dtype=np.float32),
            cells=cells.astype(np.int32),
            intensity=model.intensity.of(features.vectors).astype(np.float32),
            unfamiliar=model.familiarity.is_unfamiliar(features.vectors),
            eyes_shut=eye_opening(faces.points) < model.shut_below,
        )
