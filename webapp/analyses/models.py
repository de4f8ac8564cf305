"""The tables of analyses, and of the spans that people mark on recordings."""

from enum import StrEnum

import numpy as np
from sqlalchemy import String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from engine import archive
from engine.predictions import Predictions
from femap.analysis import Analysis
from webapp.database import Row, belongs_to, refers_to
from webapp.recordings.models import Recording
from webapp.studies.models import Study
from webapp.training.models import StoredModel


class StoredAnalysis(Row):
    """One model's predictions for one reading of a recording."""

    __tablename__ = "analysis"
    __table_args__ = (UniqueConstraint("model_id", "reading"),)

    recording_id: Mapped[str] = belongs_to("recording")
    model_id: Mapped[str] = belongs_to("model")
    reading: Mapped[str] = mapped_column(String(20))
    packed: Mapped[bytes] = mapped_column(deferred=True)

    recording: Mapped[Recording] = relationship()
    model: Mapped[StoredModel] = relationship()

    @property
    def study(self) -> Study:
        return self.recording.study

    def open(self, name: str | None = None) -> Analysis:
        """Unpack the predictions as an `Analysis`, whose tables call the recording `name`."""
        recording, model = self.recording, self.model
        predictions = Predictions.from_arrays(archive.unpack(self.packed))
        return Analysis(
            predictions=predictions.between(0, recording.ticks),  # a later reading may end sooner
            labels=model.labels,
            cells=np.array([c["name"] for c in model.categories], object)[model.cells],
            ticks=range(recording.ticks),
            damaged=recording.damaged,
            doubted=recording.is_doubted,
            subject=recording.subject.code,
            recording=name,
            lead_in=recording.lead_in,
        )


class SpanKind(StrEnum):
    REFERENCE = "reference"  # an episode to score the model against; its name is a label
    MARKER = "marker"  # a stimulus, placed by hand


class Span(Row):
    """A named stretch of a recording that a person marked or imported."""

    __tablename__ = "span"

    recording_id: Mapped[str] = belongs_to("recording")
    kind: Mapped[str]
    name: Mapped[str]
    start: Mapped[int]  # ticks
    end: Mapped[int]  # just past the last tick
    author_id: Mapped[str | None] = refers_to("account")
    imported_from: Mapped[str | None]  # the table's file name; None if marked in the browser

    recording: Mapped[Recording] = relationship()

    @property
    def study(self) -> Study:
        return self.recording.study
