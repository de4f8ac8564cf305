"""A report in plain words, for the page and the command line alike."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from femap.notes import TOO_LITTLE
from webapp.evaluations.accuracy import frames_by_label, held_out
from webapp.evaluations.models import Evaluation, MarkedRecording, Report
from webapp.evaluations.service import why_stale
from webapp.messages import counted

if TYPE_CHECKING:  # importing these would load scikit-learn
    from engine.evaluation.held_out import Design
    from engine.evaluation.scores import BaselineComparison, Score

WEAK_RECALL = 0.8
NOTABLE_CONFUSION = 0.1

PIECES = {
    "recordings": ("whole recording", "whole recordings"),
    "repetitions": ("whole repetition", "whole repetitions"),
    "blocks": ("block of the neutral recording", "blocks of the neutral recording"),
}
SOURCES = {
    "episodes": "the reference episodes.",
    "takes": "the takes that a person corrected, and neutral at rest between them.",
    "held": "what their recording was said to show throughout.",
    "alternating": (
        "what their recording was said to show, or neutral at rest. The app itself found the "
        "takes, so one too faint for it counts as neutral; reference episodes are a surer test."
    ),
    "categories": "your labels on the categories. That shows consistency, not correctness.",
}
CONTESTS = {
    "svm": ("The modified kernel", "the plain one"),
    "gpso": ("The swarms", "the nearest target"),
}


@dataclass(frozen=True)
class Confusion:
    label: str
    taken_for: str
    share: float


@dataclass(frozen=True)
class EvaluationFindings:
    """The FEMap's commonest confusions, and advice on what to record again.

    Both follow the reference episodes, for the labels that have any.
    """

    held_out: list[str]
    reference_labels: list[str]
    baselines: list[str]
    confusions: list[Confusion]
    record_again: list[str]
    not_scored: list[str]


def findings_of(report: Report) -> EvaluationFindings | None:
    design, scores = report["held_out"], report["scores"]
    if design is None or scores is None:
        return None
    surer = (report["references"]["scores"] or scores)["femap"]
    recall = scores["femap"]["recall"] | surer["recall"]
    return EvaluationFindings(
        held_out=_held_out(design),
        reference_labels=[
            f"{counted(frames, 'frame')} scored against {SOURCES[source]}"
            for source, frames in design["frames_by_source"].items()
        ],
        baselines=[_verdict(comparison) for comparison in report["comparisons"] or []],
        confusions=_confusions(surer)
        + [each for each in _confusions(scores["femap"]) if each.label not in surer["recall"]],
        record_again=sorted((x for x in recall if recall[x] < WEAK_RECALL), key=recall.__getitem__),
        not_scored=[label for label in report["labels"] if label not in recall],
    )


def as_json(evaluation: Evaluation) -> dict[str, Any]:
    model, findings = evaluation.model, findings_of(evaluation.report)
    return {
        "subject": model.subject.code,
        "model": model.number,
        "preset": model.preset,
        "stale": why_stale(evaluation) is not None,
        "message": " ".join(findings.held_out + findings.reference_labels)
        if findings
        else TOO_LITTLE,
        "accuracy": str(held_out(evaluation.report) or "") or None,
        **evaluation.report,
        "findings": asdict(findings) if findings else None,
    }


def _held_out(design: Design) -> list[str]:
    pieces = design["pieces"]
    what = " and ".join(counted(pieces[kind], *PIECES[kind]) for kind in PIECES if kind in pieces)
    sentences = [
        f"Held out {what}, in {counted(design['folds'], 'fold')}. Each fold made its own "
        "features, categories and recognisers from the rest."
    ]
    if set(pieces) != {"recordings"}:
        sentences.append(
            "Parts of one recording share its light and posture, so expect less on another day."
        )
    if unscored := design["unscored_frames"]:
        sentences.append(
            f"{counted(unscored, 'frame')} not scored: in passing, in a blink, excluded, or of a "
            "label that could not be held out."
        )
    if missing := design["missing_frames"]:
        sentences.append(f"Those include {missing:,} that were obscured or doubted, so missing.")
    return sentences


def coverage(row: MarkedRecording) -> str:
    """Describe which of a recording's marked frames were scored, and why the others were not."""
    if row["doubted"]:
        return "Not scored: the recording is doubted until someone confirms who it shows."
    counts = {
        "outside calibration, read by the model itself": row["frames_by_model"],
        "inside calibration, read by models made without them": row["frames_by_folds"],
        "obscured, so missing": row["obscured_frames"],
    }
    others = "not scored: no face, an unknown label, or too close to what was trained on"
    counts[others] = row["marked_frames"] - sum(counts.values())
    sentences = [f"{counted(frames, 'frame')} {how}." for how, frames in counts.items() if frames]
    if row["unknown_labels"]:
        sentences.append(f"The model does not know {', '.join(row['unknown_labels'])}.")
    return " ".join(sentences)


def _verdict(comparison: BaselineComparison) -> str:
    method, baseline = CONTESTS[comparison["method"]]
    if round(100 * comparison["difference"], 1) == 0:
        return f"{method} did no better and no worse than {baseline}."
    verb = {"better": "beat", "worse": "did worse than", "unclear": "did not clearly differ from"}
    points = f"{100 * comparison['difference']:+.1f}".replace("-", "−")
    return f"{method} {verb[comparison['verdict']]} {baseline} ({points} points)."


def _confusions(score: Score) -> list[Confusion]:
    totals = frames_by_label(score)
    found = [
        Confusion(label, answer, share)
        for label, row in score["confusion"].items()
        for answer, frames in row.items()
        if answer != label and (share := frames / totals[label]) >= NOTABLE_CONFUSION
    ]
    return sorted(found, key=lambda confusion: -confusion.share)
