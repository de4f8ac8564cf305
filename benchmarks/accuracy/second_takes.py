"""How well an expression is recognised after training on one still of it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.accuracy.figures import Measure
from benchmarks.accuracy.product import prior_without
from engine.calibration import Calibration, CalibrationSegment
from engine.categories import find_categories
from engine.face.faces import Faces, FacesInFrame
from engine.labels import NEUTRAL
from engine.model import Analyser, LabelledCategory, Recognisers, train_model
from engine.presets import PRESETS
from engine.video.ticks import RATE
from femap.analysis import face_status
from learning.acting import random_for
from learning.data import faces_of, people_in
from learning.head import Action
from learning.series import act_series

USUAL_UNITS = {
    NEUTRAL: {},
    "anger": {4: 0.8, 7: 0.7, 17: 0.4, 23: 0.7},
    "disgust": {4: 0.4, 7: 0.5, 9: 0.8, 10: 0.6},
    "fear": {1: 0.8, 2: 0.4, 4: 0.5, 5: 0.7, 16: 0.4, 20: 0.8},
    "happiness": {6: 0.7, 10: 0.3, 12: 0.8},
    "sadness": {1: 0.7, 4: 0.5, 15: 0.8, 17: 0.5},
    "surprise": {1: 0.8, 2: 0.8, 5: 0.7, 26: 0.7},
}
VARIATION = 0.4
VIEWS = ("front", "front", "left", "right")


def acted_takes(person: Path) -> list[FacesInFrame]:
    """Return a frontal series with the usual units, and a varied one for each of `VIEWS`."""
    rng = random_for(f"{person.name} takes")

    def series(view: str, variation: float) -> FacesInFrame:
        actions = [
            Action(
                {
                    f"au{unit:02}": (strength * rng.uniform(1 - variation, 1 + variation),) * 2
                    for unit, strength in units.items()
                }
            )
            for units in USUAL_UNITS.values()
        ]
        return act_series(person, view, actions, rng, relit=False)

    return [series("front", 0), *(series(view, VARIATION) for view in VIEWS)]


def second_takes(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Score models that were trained on one still of each expression."""
    yield from _acting(data, preset, seed)
    yield from _spoken(data, preset, seed)
    yield from _real_takes(data, preset, seed)


def _acting(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Score each person's varied takes; then again with one expression left out."""
    labels = np.array(list(USUAL_UNITS))
    for number, person in enumerate(people_in(data / "turned")):
        first, *later = (faces.aligned for faces in acted_takes(person))
        stills = {str(labels[tick]): first.take([i]) for i, tick in enumerate(first.ticks)}
        left_out = labels[1 + number % (len(labels) - 1)]
        with prior_without(person.name):
            model = model_of(stills, preset, seed)
            for view, faces in zip(VIEWS, later, strict=True):
                said = np.full(len(labels), "no_face", object)
                said[faces.ticks] = answers(model, faces)
                name = f"acting takes, {'frontal' if view == 'front' else 'turned'}"
                yield f"{name}: right and ok", np.mean(said == labels)
                yield f"{name}: wrong and ok", np.mean(np.isin(said, labels) & (said != labels))
                for rule, guesses in _best_guesses(model, faces).items():
                    yield f"{name}: best guess by {rule}", np.mean(guesses == labels[faces.ticks])
            model = model_of({k: v for k, v in stills.items() if k != left_out}, preset, seed)
            for said in answers(model, later[0])[labels[later[0].ticks] == left_out]:
                yield "acting takes, untaught: unfamiliar", said == "unfamiliar"


def _best_guesses(model: Recognisers, stills: Faces) -> dict[str, NDArray[np.str_]]:
    """Return the labels that the FEMap gives, and those that its winning cell alone would."""
    any_cell = replace(model.femap, allowed=np.ones_like(model.femap.allowed))
    vectors = model.features(stills).vectors
    return {
        rule: np.array(model.labels)[femap.scores(femap.winners(vectors)).argmax(axis=1)]
        for rule, femap in {"the preset": model.femap, "the cell alone": any_cell}.items()
    }


def _spoken(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Train on the middle frames of one sentence's clips, and read those of the others."""
    clips = pd.read_csv(data / "spoken" / "manifest.csv")
    clips["still"] = [_middle(faces_of(data / "spoken" / file)) for file in clips.file]
    for (actor, _), taught in clips.groupby(["subject", clips.file.str.split("-").str[1]]):
        others = clips[clips.subject == actor].drop(taught.index)
        with prior_without(str(actor)):
            model = model_of(dict(zip(taught.expression, taught.still, strict=True)), preset, seed)
            said = answers(model, Faces.concatenate(list(others.still)))
        yield "spoken stills: unfamiliar", np.mean(said == "unfamiliar")
        yield "spoken stills: right and ok", np.mean(said == others.expression)


def _real_takes(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Train on the middle frame of each expression's first take, and read those of the others."""
    takes = pd.read_csv(data / "takes" / "takes.csv")
    takes["still"] = [
        _at(faces_of(data / "takes" / take.video), (take.start_s + take.end_s) / 2)
        for take in takes.itertuples()
    ]
    first = takes.groupby("label").head(1)
    rest = _at(faces_of(data / "takes" / first.video.iloc[0]), first.start_s.iloc[0] / 2)
    stills = {NEUTRAL: rest, **dict(zip(first.label, first.still, strict=True))}
    later = takes.drop(first.index)
    said = answers(model_of(stills, preset, seed), Faces.concatenate(list(later.still)))
    yield "takes, one still of each: right and ok", np.mean(said == later.label)


def _middle(faces: FacesInFrame) -> Faces:
    return faces.take([len(faces) // 2]).aligned


def _at(faces: FacesInFrame, seconds: float) -> Faces:
    return faces.take([np.abs(faces.ticks - seconds * RATE).argmin()]).aligned


def model_of(stills: Mapping[str, Faces], preset: str, seed: int) -> Recognisers:
    """Train on one still of each expression."""
    calibration = Calibration([CalibrationSegment(f, k, "held", k) for k, f in stills.items()])
    space, root = find_categories(calibration, PRESETS[preset], seed)
    categories = [
        LabelledCategory(str(number), leaf.suggestion, leaf.frames, leaf.weights)
        for number, leaf in enumerate(root.leaves())
        if leaf.suggestion
    ]
    return train_model(calibration, space, categories, PRESETS[preset], seed)


def answers(model: Recognisers, stills: Faces) -> NDArray[np.object_]:
    """Return each still's label if its status is ok, and else that status."""
    found = Analyser(model).feed(replace(stills, ticks=2 * np.arange(len(stills))))
    status = face_status(found.readable, unfamiliar=found.unfamiliar)
    return np.where(status == "ok", np.array(model.labels)[found.labels("femap")], status)
