"""What commands show in the terminal: jobs at work, a subject's FEMap, and an evaluation."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from femap.labels import ink_on
from femap.notes import TOO_LITTLE
from webapp.cli.shell import complain, progress_bar, say
from webapp.database import db
from webapp.evaluations.accuracy import DECIDED_BY, held_out, on_references, percent_range
from webapp.evaluations.findings import coverage, findings_of
from webapp.evaluations.models import Report
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job
from webapp.jobs.run import Watcher
from webapp.labelling.models import Tree
from webapp.messages import SCORED_NAMES, percent
from webapp.recordings.models import Recording
from webapp.recordings.service import name_of
from webapp.retraining.service import comparison_of
from webapp.studies.service import palette
from webapp.subjects.models import Subject
from webapp.training.models import ModelStatus, StoredModel
from webapp.training.service import waiting_model
from webapp.workers.inline import JobBatch

if TYPE_CHECKING:  # importing these would load scikit-learn
    from engine.evaluation.scores import Interval, Scores


def finish_jobs(subject: Subject) -> bool:
    """Run a subject's jobs to their end, and return whether none failed or was cancelled."""
    with finishing([subject]) as finish:
        return finish(subject)


@contextmanager
def finishing(subjects: Iterable[Subject]) -> Iterator[Callable[[Subject], bool]]:
    """Yield a function like `finish_jobs`, while idle processes work ahead on later subjects."""
    ids = {subject: subject.id for subject in subjects}  # a deleted row's id can no longer be read
    with closing(JobBatch(ids.values(), _watching)) as batch:
        yield lambda subject: _report(subject, batch.finish(ids[subject]))


def _about(job: Job) -> str:
    code = db.session.get_one(Subject, job.subject_id).code
    recording = db.session.get(Recording, job.recording_id) if job.recording_id else None
    return f"{code}, {name_of(recording)}" if recording else code


def _watching(job: Job) -> AbstractContextManager[Watcher]:
    return progress_bar(f"{_about(job)}: {job.title}")


def _report(subject: Subject, jobs: list[Job]) -> bool:
    for job in jobs:
        if job.has_stopped:
            complain(f"{_about(job)}: {job.message}")
    has_trained = any(j.kind in (Kind.TRAIN, Kind.CALIBRATE) and not j.has_stopped for j in jobs)
    if has_trained or waiting_model(subject):
        _warn_of_changes(subject)
    return not any(job.has_stopped for job in jobs)


def _warn_of_changes(subject: Subject) -> None:
    if (comparison := comparison_of(subject)) is None:
        return
    new, old = f"model {comparison.number}", f"model {comparison.earlier}"
    if comparison.status == ModelStatus.WAITING:
        say(f"Note: {subject.code}: {old} is used, while {new} waits for a choice in the browser.")
    elif comparison.is_large:
        say(
            f"Warning: {subject.code}: {new} replaces the results of {old}. {comparison.summary} "
            "You can go back on the FEMap page."
        )


def print_subject(tree: Tree | None, model: StoredModel | None) -> None:
    console = Console()
    if tree is None:
        console.print("No categories yet. Import calibration recordings first.")
        return
    table = Table("category", "label", "suggested", "frames", box=None)
    for category in tree.categories:
        label = "(excluded)" if category.excluded else category.label
        cells = (category.name, label, category.suggestion, str(category.frame_count))
        table.add_row(*(Text(cell or "–") for cell in cells))
    console.print(table, "")
    if model is None:
        console.print("No FEMap yet. Train one with femap train.")
        return
    colours = palette(model.study)
    for row in model.cell_labels:
        parts = ((f"{name[:2]:<2}", f"{ink_on(colours[name])} on {colours[name]}") for name in row)
        console.print(Text.assemble(*parts))


def report_lines(report: Report) -> Iterator[str]:
    references = report["references"]
    if references["recordings"]:  # the more reliable score comes first
        yield "Against reference episodes"
    for row in references["recordings"]:
        yield f"{row['name']}, {'; '.join(row['origins'])}: {coverage(row)}"
    if references["scores"]:
        yield f"The FEMap's balanced accuracy is {on_references(report)}"
        yield from _table(references["scores"])
    if references["recordings"]:
        yield ""
    yield from _held_out(report)


def _held_out(report: Report) -> Iterator[str]:
    findings, scores, stability = findings_of(report), report["scores"], report["stability"]
    if not (findings and scores and stability):
        yield TOO_LITTLE
        return
    yield f"The FEMap's balanced accuracy on held-out frames is {held_out(report)}"
    if not scores["femap"]["interval"]:
        yield "Pass --again to score it with this version."
    yield from _table(scores)
    yield from (*findings.held_out, DECIDED_BY, *findings.reference_labels, *findings.baselines)
    taus = (
        f"{t['tau'] or 'plain'} {_share(t['balanced_accuracy'], t['interval'])}"
        for t in report["taus"] or []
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


def _share(share: float, interval: Interval | None) -> str:
    return f"{percent(share)} ({percent_range(interval)})" if interval else percent(share)


def _table(scores: Scores) -> Iterator[str]:
    columns = [scores[method] for method in SCORED_NAMES]
    rows = [
        ["", *SCORED_NAMES.values()],
        [
            "balanced accuracy",
            *(_share(s["balanced_accuracy"], s["interval"]) for s in columns),
        ],
        *(
            [x, *(_share(s["recall"][x], s["recall_interval"].get(x)) for s in columns)]
            for x in columns[0]["recall"]
        ),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
    yield ""
