"""A report as plain text."""

from collections.abc import Iterator

from engine.evaluation.scores import Scores
from webapp.evaluations.findings import TOO_LITTLE, findings_of
from webapp.evaluations.models import Report
from webapp.messages import SCORED_NAMES, counted, percent


def report_lines(report: Report) -> Iterator[str]:
    yield from _held_out(report)
    references = report["references"]
    if references["recordings"]:
        yield "\nAgainst reference episodes"
    for row in references["recordings"]:
        scored = row["frames_by_model"] + row["frames_by_folds"]
        marked = counted(row["marked_frames"], "frame")
        yield f"{row['name']}: {scored:,} of {marked} scored; {'; '.join(row['origins'])}."
        if row["unknown_labels"]:
            yield f"  The model does not know {', '.join(row['unknown_labels'])}."
    if references["scores"]:
        yield from _table(references["scores"])


def _held_out(report: Report) -> Iterator[str]:
    findings, scores, stability = findings_of(report), report["scores"], report["stability"]
    if not (findings and scores and stability):
        yield TOO_LITTLE
        return
    yield from _table(scores)
    yield from (*findings.held_out, *findings.reference_labels, *findings.baselines)
    taus = (
        f"{t['tau'] or 'plain'} {percent(t['balanced_accuracy'])}" for t in report["taus"] or []
    )
    yield f"The SVM by tau: {', '.join(taus)}."
    yield (
        f"Agreement across {len(stability['seeds'])} seeds (adjusted Rand index): "
        f"categories {stability['categories']['mean']:.2f}, "
        f"labels {stability['labels']['mean']:.2f}."
    )
    for each in findings.confusions:
        yield f"The FEMap took {percent(each.share)} of {each.label} for {each.taken_for}."
    if findings.not_scored:
        yield f"Not scored, as no second take was found: {', '.join(findings.not_scored)}."
    if again := findings.record_again + findings.not_scored:
        yield f"Record again: {', '.join(again)}."


def _table(scores: Scores) -> Iterator[str]:
    columns = [scores[method] for method in SCORED_NAMES]
    rows = [
        ("", list(SCORED_NAMES.values())),
        ("balanced accuracy", [percent(score["balanced_accuracy"]) for score in columns]),
        *((x, [percent(score["recall"][x]) for score in columns]) for x in columns[0]["recall"]),
    ]
    width = max(len(name) for name, _ in rows)
    for name, cells in rows:
        padded = (cell.rjust(len(head)) for cell, head in zip(cells, rows[0][1], strict=True))
        yield "  ".join([name.ljust(width), *padded])
    yield ""
