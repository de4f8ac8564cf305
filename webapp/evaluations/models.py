"""The table of evaluations, and the structure of their reports."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from sqlalchemy import JSON, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from webapp.database import Row, belongs_to
from webapp.training.models import StoredModel

if TYPE_CHECKING:  # every command imports this module, and these would load scikit-learn
    from engine.evaluation.held_out import Design, TauScore
    from engine.evaluation.scores import BaselineComparison, Scores
    from engine.evaluation.stability import Stability


class MarkedRecording(TypedDict):
    id: str
    name: str
    origins: list[str]  # who marked its episodes, or which file they came from
    marked_frames: int
    frames_by_model: int
    frames_by_folds: int
    obscured_frames: int
    doubted: bool  # and so not scored
    unknown_labels: list[str]
    scores: Scores | None


class References(TypedDict):
    recordings: list[MarkedRecording]
    scores: Scores | None


class Report(TypedDict):
    """The results of an evaluation.

    If there was too little to hold out, the fields from `held_out` to `stability` are None.
    """

    labels: list[str]
    held_out: Design | None
    scores: Scores | None
    taus: list[TauScore] | None
    comparisons: list[BaselineComparison] | None
    stability: Stability | None
    references: References


class Evaluation(Row):
    """The latest report on one model."""

    __tablename__ = "evaluation"
    __table_args__ = (UniqueConstraint("model_id"),)

    model_id: Mapped[str] = belongs_to("model")
    references_digest: Mapped[str] = mapped_column(String(64))  # of its episodes and doubts
    accuracy: Mapped[float | None]  # the FEMap's, balanced, on held-out frames
    report: Mapped[Report] = mapped_column(JSON)

    model: Mapped[StoredModel] = relationship()
