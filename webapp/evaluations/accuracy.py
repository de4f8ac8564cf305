"""The FEMap's accuracy, with the context that accompanies it on pages and in exports."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlalchemy import select

from engine.labels import NEUTRAL
from femap.columns import Column, share
from webapp.database import db
from webapp.evaluations.models import Evaluation, MarkedRecording, Report
from webapp.evaluations.service import why_stale
from webapp.messages import counted, percent
from webapp.training.models import StoredModel

if TYPE_CHECKING:  # importing these would load scikit-learn
    from engine.evaluation.scores import Interval, Score

REFERENCES = {
    "categories": "the app's own categories (consistency only)",
    "alternating": "the app's own takes (consistency only)",
    "held": "what recordings were said to show",
    "takes": "takes that a person corrected",
    "marked": "episodes that a rater marked",
    "imported": "an imported truth table",
}
"""What an accuracy can be scored against, least independent first.

The last two keys are the first word of a reference episode's origin.
"""

DECIDED_BY = (
    "Under the default preset, the nearest category's centre decides the FEMap's label, and the "
    "map only places the frame."
)

ACCURACY_COLUMNS = [
    share(
        "held_out_accuracy",
        f"The FEMap's balanced accuracy on held-out calibration frames. {DECIDED_BY}",
    ),
    share("held_out_ci_low", "The lower end of that accuracy's 95% interval, over takes."),
    share("held_out_ci_high", "The upper end. Both are empty if no takes were counted."),
    Column("held_out_reference", "text", "What it was scored against, least independent first."),
    Column("held_out_labels", "text", "The labels that were scored."),
    Column("held_out_takes", "integer", "The takes that were scored, without rests."),
    share("held_out_unfamiliar", "The share of scored frames that were unfamiliar, so not right."),
]


@dataclass(frozen=True)
class Accuracy:
    """A balanced accuracy, with its interval and what it was scored on."""

    value: float
    references: list[str]
    labels: list[str]
    interval: Interval | None  # None if no takes were counted
    takes: int
    rests: int
    unfamiliar: float  # share of the scored frames

    @classmethod
    def of(cls, score: Score, sources: Iterable[str]) -> Accuracy:
        used = set(sources)
        references = [words for source, words in REFERENCES.items() if source in used]
        known = (score["balanced_accuracy"], references, list(score["recall"]))
        takes, unfamiliar = score["takes_by_label"], sum(score["unfamiliar_by_label"].values())
        rests = takes.get(NEUTRAL, 0)
        frames = sum(frames_by_label(score).values())
        return cls(
            *known, score["interval"], sum(takes.values()) - rests, rests, unfamiliar / frames
        )

    @property
    def basis(self) -> str:
        """The text that follows the figure: its interval, and what it was scored on."""
        against = f"{counted(len(self.labels), 'label')} ({', '.join(self.labels)})"
        against += f" against {' and '.join(self.references)}"
        if self.interval is None:
            return (
                f"over {against}. An earlier version scored it, with no interval or count of "
                "takes, and with unfamiliar frames under their best guess."
            )
        unfamiliar = (
            f"{self.unfamiliar:.1%} of the frames were unfamiliar, and count as not right."
            if self.unfamiliar
            else "No frame was unfamiliar."
        )
        return (
            f"(95% interval {percent_range(self.interval)}) over {counted(self.takes, 'take')} and "
            f"{counted(self.rests, 'rest')} of {against}. {unfamiliar}"
        )

    def __str__(self) -> str:
        return f"{percent(self.value)} {self.basis}"


def percent_range(interval: Interval | None) -> str:
    return f"{100 * interval[0]:.0f}–{percent(interval[1])}" if interval else ""


def frames_by_label(score: Score) -> dict[str, int]:
    unfamiliar = score["unfamiliar_by_label"]
    return {x: sum(row.values()) + unfamiliar[x] for x, row in score["confusion"].items()}


def held_out(report: Report) -> Accuracy | None:
    """Return the accuracy on held-out frames, or None if nothing could be held out."""
    design, scores = report["held_out"], report["scores"]
    if design is None or scores is None:
        return None
    inside = [row for row in report["references"]["recordings"] if row["frames_by_folds"]]
    return Accuracy.of(scores["femap"], [*design["frames_by_source"], *_origins(inside)])


def on_references(report: Report) -> Accuracy | None:
    """Return the accuracy on reference episodes, pooled over the recordings, or None."""
    scores, rows = report["references"]["scores"], report["references"]["recordings"]
    scored = [row for row in rows if row["scores"]]
    return Accuracy.of(scores["femap"], _origins(scored)) if scores else None


def surest(report: Report) -> Accuracy | None:
    """Return the accuracy on reference episodes if there is one, else that on held-out frames."""
    return on_references(report) or held_out(report)


def on_recording(row: MarkedRecording) -> Accuracy | None:
    return Accuracy.of(row["scores"]["femap"], _origins([row])) if row["scores"] else None


def _origins(rows: Sequence[MarkedRecording]) -> list[str]:
    return [origin.split()[0] for row in rows for origin in row["origins"]]


def evaluation_of(model: StoredModel) -> Evaluation | None:
    return db.session.scalar(select(Evaluation).filter_by(model_id=model.id))


def accuracy_of(model: StoredModel) -> Accuracy | None:
    """Return a model's held-out accuracy, or None if it is unevaluated or nothing was held out."""
    evaluation = evaluation_of(model)
    return held_out(evaluation.report) if evaluation else None


def accuracy_row(model: StoredModel) -> dict[str, Any]:
    if not (found := accuracy_of(model)):
        return {}
    row = {
        "held_out_accuracy": found.value,
        "held_out_reference": "; ".join(found.references),
        "held_out_labels": "; ".join(found.labels),
    }
    if found.interval:
        row |= dict(zip(("held_out_ci_low", "held_out_ci_high"), found.interval, strict=True))
        row |= {"held_out_takes": found.takes, "held_out_unfamiliar": found.unfamiliar}
    return row


def accuracies_by_subject(models: Sequence[StoredModel]) -> dict[str, Any]:
    """Return the accuracies by subject code, and the codes of stale ones, for `methods.txt`."""
    found = {m.subject.code: e for m in models if (e := evaluation_of(m))}
    return {
        "held_out": {code: a for code, e in found.items() if (a := held_out(e.report))},
        "references": {code: a for code, e in found.items() if (a := on_references(e.report))},
        "stale": [code for code, evaluation in found.items() if why_stale(evaluation)],
        "decided_by": DECIDED_BY,
    }
