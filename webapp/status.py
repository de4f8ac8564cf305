"""What a subject has so far, in plain values that a study's pages can list by the hundred."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version
from typing import Any, Self, cast

from sqlalchemy import String, exists, select
from sqlalchemy.orm import aliased

from engine.versions import VERSIONS
from webapp.analyses.service import analyses_of
from webapp.database import db
from webapp.evaluations.accuracy import Accuracy, evaluation_of, surest
from webapp.jobs.kinds import Kind
from webapp.jobs.models import ACTIVE, Job, State
from webapp.labelling.service import current_tree, is_outdated
from webapp.recordings.quality import quality_reports
from webapp.recordings.service import recordings_of
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_if_unchanged, until_changed
from webapp.training.models import ModelStatus
from webapp.training.service import follows_labels, last_trained, latest_model


@dataclass(frozen=True)
class Status:
    recordings: int
    has_calibration: bool
    with_concerns: int
    for_analysis: int
    discoverable: int  # recordings that could be added to the calibration
    analysed: int  # by the latest model
    categories: int  # that are not excluded
    is_single: bool  # only one category was found
    unlabelled: int
    disputed: int  # and not settled
    is_only_disputed: bool  # every unlabelled category is a disputed one
    has_ratings: bool  # by anyone, also of categories that have gone
    rated_by: Counter[str | None]  # how many categories, by the rater's id
    outdated: bool  # the recordings have changed since the categories were found
    model_id: str | None
    model_status: str | None  # of the model that was trained last, if one is in use
    # Whether the last trained model, in use or not, has the current labels.
    model_follows_labels: bool
    upgrade_note: str | None
    accuracy: Accuracy | None  # on reference episodes, or else on held-out frames
    is_evaluated: bool  # by this version, though there may have been too little to score

    @property
    def has_results_due(self) -> bool:
        """Whether any analysis is missing, or comes from a model that is out of date."""
        is_current = self.model_follows_labels and not self.outdated
        is_current &= self.model_status != ModelStatus.WAITING
        return self.for_analysis > 0 and not (is_current and self.analysed == self.for_analysis)

    def to_json(self) -> dict[str, Any]:
        accuracy = self.accuracy and asdict(self.accuracy)
        # As pairs, since a key of JSON cannot be null.
        return vars(self) | {"rated_by": list(self.rated_by.items()), "accuracy": accuracy}

    @classmethod
    def from_json(cls, plain: dict[str, Any]) -> Self:
        accuracy = plain["accuracy"] and Accuracy(**plain["accuracy"])
        values = plain | {"rated_by": Counter(dict(plain["rated_by"])), "accuracy": accuracy}
        return cls(**cast(Any, values))


def status_of(subject: Subject) -> Status:
    """Return a subject's stored status if it is current, which takes no query. Else compute it."""
    if subject.status and subject.status_stamp == f"{subject.revision}{_release()}":
        return Status.from_json(subject.status)
    return _computed_status(subject)


def statuses_due() -> Sequence[str]:
    """Return the ids of the subjects who have no current stored status, and no job under way."""
    stamp = Subject.revision.cast(String) + _release()
    is_busy = exists().where(Job.subject_id == Subject.id, Job.state.in_(ACTIVE))
    due = select(Subject.id).where(Subject.status_stamp.is_distinct_from(stamp), ~is_busy)
    return db.session.scalars(due).all()


def store_status(subject_id: str) -> None:
    """Store a subject's status, unless they change or are erased meanwhile."""
    if subject := db.session.get(Subject, subject_id):
        revision, status = subject.revision, _computed_status(subject)
        if lock_if_unchanged(subject_id, revision):
            subject.status, subject.status_stamp = status.to_json(), f"{revision}{_release()}"


@cache
def _release() -> str:
    """Return the end of a stamp, which changes with any code that may give another status."""
    return f" {version('femap-lab')} {list(VERSIONS.values())}"


@until_changed
def _computed_status(subject: Subject) -> Status:
    recordings = recordings_of(subject)
    reports = quality_reports(recordings)
    tree, model = current_tree(subject), latest_model(subject)
    last = model and (last_trained(subject) or model)
    kept = tree.kept if tree and not tree.is_withdrawn else []
    has_calibration = any(r.segments and r.usable_faces for r in recordings)
    evaluation = evaluation_of(model) if model else None
    accuracy = surest(evaluation.report) if evaluation else None
    return Status(
        recordings=len(recordings),
        has_calibration=has_calibration,
        with_concerns=sum(
            bool(r.shortfall or r.file_notes or r.doubt or r.is_close)
            or not all(finding.ok for finding in reports.get(r.id, ()))
            for r in recordings
        ),
        for_analysis=sum(recording.for_analysis for recording in recordings),
        discoverable=sum(recording.is_discoverable for recording in recordings),
        analysed=sum(analysis.model is model for analysis in analyses_of(subject).values()),
        categories=len(kept),
        is_single=bool(tree and not tree.is_withdrawn and len(tree.categories) == 1),
        unlabelled=sum(category.label is None for category in kept),
        disputed=sum(category.is_disputed and not category.is_settled for category in kept),
        is_only_disputed=all(category.label or category.is_disputed for category in kept),
        has_ratings=bool(
            tree and (tree.earlier_ratings or any(n.given_labels for n in tree.nodes))
        ),
        rated_by=Counter(rater for category in kept for rater in category.ratings),
        outdated=bool(tree and is_outdated(tree)),
        model_id=model.id if model else None,
        model_status=last.status if last else None,
        model_follows_labels=bool(last and tree and follows_labels(last, tree)),
        upgrade_note=model.upgrade_note if model else None,
        accuracy=accuracy,
        is_evaluated=bool(evaluation and (not accuracy or accuracy.interval)),
    )


def open_jobs(subjects: Sequence[Subject]) -> dict[str, list[Job]]:
    """Return, by subject id, the active jobs and the stopped ones that no later job replaced."""
    subject_ids, found = [subject.id for subject in subjects], defaultdict(list)
    later, asides = aliased(Job), (Kind.PREVIEW, Kind.MEASURE, Kind.RESULTS, Kind.DOWNLOAD)
    overtaken = exists().where(
        later.subject_id == Job.subject_id,
        later.recording_id.is_not_distinct_from(Job.recording_id),
        later.kind.not_in((*asides, Kind.SPLIT)),
        later.created_at > Job.created_at,
        Job.finished_at.is_not(None),
    )
    query = select(Job).where(
        Job.subject_id.in_(subject_ids),
        Job.kind.not_in(asides),
        Job.state != State.DONE,
        ~overtaken,
    )
    for job in db.session.scalars(query.order_by(Job.created_at)):
        found[job.subject_id].append(job)
    return found
