"""What the player draws its timeline from."""

from typing import Any

import numpy as np

from engine.types import BoolArray, FloatArray, IntArray
from webapp.analyses.methods import METHOD_NAMES
from webapp.analyses.models import Analysis
from webapp.studies.labels import palette

NO_FACE = -1


def timeline_of(analysis: Analysis) -> dict[str, Any]:
    """Lists with one whole number for each tick, which is `NO_FACE` where there is none."""
    answers, colours = analysis.answers, palette(analysis.study)

    def by_tick(values: IntArray | BoolArray | FloatArray) -> list[int]:
        full = np.full(analysis.recording.ticks, NO_FACE)
        full[answers.ticks] = values
        return full.tolist()

    return {
        "labels": [{"name": label, "colour": colours[label]} for label in analysis.model.labels],
        "methods": [
            {"name": name, "guesses": by_tick(answers.labels(method))}
            for method, name in METHOD_NAMES.items()
        ],
        "intensity": by_tick(np.round(100 * answers.intensity)),
        "unfamiliar": by_tick(answers.unfamiliar),
        "damaged": analysis.recording.damaged,
        "cells": by_tick(answers.cells),
    }
