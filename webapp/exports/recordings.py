"""What an export says of whole recordings: summaries, episodes of measures, and their tests."""

from collections.abc import Iterator

import pandas as pd
from flask import render_template

from femap.analysis import RECORDING, SUBJECT
from femap.experiment import CONTRASTS, USUAL_FIGURE
from femap.measure_episodes import MEASURE_EPISODES, episodes
from femap.plotting.style import Drawing
from femap.plotting.trials import contrast_drawing
from femap.recording_summary import NUMBERS
from femap.summaries import CONTEXT
from webapp.exports.tables import ExportedTable, Section, measured_recordings
from webapp.measures.service import whole_table
from webapp.results.study import StudyResults
from webapp.subjects.models import Subject


def section(subjects: list[Subject], results: StudyResults) -> Section:
    comparisons = results.recording_comparisons
    contrasts = {by: each.contrasts() for by, each in comparisons.items()}
    tables = {
        "recording_summary": ExportedTable(
            [SUBJECT, RECORDING, *CONTEXT, *NUMBERS], [results.recording_summary]
        ),
        "recording_contrasts": ExportedTable(CONTRASTS, contrasts.values()),
        "measure_episodes": ExportedTable(
            [SUBJECT, *MEASURE_EPISODES, *CONTEXT], _episodes(subjects)
        ),
    }
    figures: dict[tuple[str, ...], Drawing] = {
        ("whole recordings by", by): contrast_drawing(each, contrasts[by], USUAL_FIGURE)
        for by, each in comparisons.items()
        if USUAL_FIGURE in each.points
    }
    methods = render_template("exports/recordings.txt", results=results, contrasts=contrasts)
    return Section(tables, figures, methods.strip(), [])


def _episodes(subjects: list[Subject]) -> Iterator[pd.DataFrame]:
    for recording, row, rest in measured_recordings(subjects):
        yield episodes(whole_table(recording, row["recording"], rest)).assign(**row)
