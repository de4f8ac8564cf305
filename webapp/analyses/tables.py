"""An analysis as rows: the frame table and the episodes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from engine.episodes import find_episodes
from engine.predictions import METHODS, Predictions
from webapp.analyses.models import Analysis
from webapp.csv_output import Cells, number, seconds, text
from webapp.training.models import Model

FRAME_COLUMNS = (
    *("subject", "recording", "time_s", "status", "method", "label", "category"),
    *("score", "intensity", "map_row", "map_col"),
)
EPISODE_COLUMNS = (
    *("subject", "recording", "method", "status", "label"),
    *("start_s", "end_s", "duration_s", "peak_s", "peak_intensity"),
)
TICKS_AT_ONCE = 1000


def frame_header(labels: Sequence[str]) -> list[str]:
    return [*FRAME_COLUMNS, *(f"score_{label}" for label in labels)]


def frame_rows(analysis: Analysis, labels: Sequence[str], name: str) -> Iterator[Cells]:
    """A row for each method and tick. A score is empty for any of `labels` that the model lacks."""
    recording = analysis.recording
    source = (text(recording.subject.code), text(name))
    blank = [""] * (len(frame_header(labels)) - 5)
    no_face, damaged = ([[status, m, *blank] for m in METHODS] for status in ("no_face", "damaged"))
    is_damaged = recording.is_damaged
    for start in range(0, recording.ticks, TICKS_AT_ONCE):
        end = min(start + TICKS_AT_ONCE, recording.ticks)
        found = dict(_answer_cells(analysis.answers.between(start, end), analysis.model, labels))
        for tick in range(start, end):
            for cells in found.get(tick, damaged if is_damaged[tick] else no_face):
                yield (*source, seconds(tick), *cells)


def _answer_cells(
    answers: Predictions, model: Model, labels: Sequence[str]
) -> Iterator[tuple[int, list[list[str]]]]:
    names = [text(label) for label in model.labels]
    places = [model.labels.index(label) if label in model.labels else None for label in labels]
    columns: list[Any] = [answers.ticks, answers.scores, answers.scores.argmax(axis=2)]
    columns += [answers.intensity, answers.unfamiliar, *np.divmod(answers.cells, len(model.cells))]
    for tick, scores, best, intensity, unfamiliar, row, col in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        status = "unfamiliar" if unfamiliar else "ok"
        shared = [number(intensity), str(row), str(col)]
        rows = []
        for method, own, winner in zip(METHODS, scores, best, strict=True):
            category = model.categories[model.cells[row][col]]["name"] if method == "femap" else ""
            each = ["" if place is None else f"{own[place]:.7f}" for place in places]
            rows.append(
                [status, method, names[winner], category, f"{own[winner]:.7f}", *shared, *each]
            )
        yield tick, rows


def episode_rows(analysis: Analysis, name: str) -> Iterator[Cells]:
    recording = analysis.recording
    for method in METHODS:
        for episode in find_episodes(analysis.answers, method, analysis.model.labels):
            yield (
                text(recording.subject.code),
                text(name),
                method,
                "unfamiliar" if episode.unfamiliar else "ok",
                text(episode.label),
                *map(seconds, (episode.start, episode.end, episode.end - episode.start)),
                seconds(episode.peak),
                number(episode.peak_intensity),
            )
