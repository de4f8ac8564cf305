"""The pages for rating a study blind, and for settling raters' disagreements."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts.guard import current_account
from webapp.accounts.service import account_names
from webapp.database import now
from webapp.labelling.blindness import is_blind, note_seen
from webapp.labelling.examples import summaries_of
from webapp.labelling.models import Category
from webapp.labelling.service import current_tree
from webapp.labelling.views import LabelForm, seen_at
from webapp.pages import back, valid
from webapp.raters import service
from webapp.recordings.calibration import recordings_in
from webapp.results.service import consenting_subjects
from webapp.status import status_of
from webapp.studies.access import load
from webapp.studies.models import Role, Study
from webapp.studies.service import palette
from webapp.subjects.models import Subject
from webapp.subjects.service import subjects_of

blueprint = Blueprint("raters", __name__)


def _progress(study: Study) -> dict[Subject, tuple[int, int]]:
    """Return, for each subject with categories, how many this user has labelled and the total."""
    statuses = {subject: status_of(subject) for subject in consenting_subjects(study)}
    return {
        s: (st.rated_by[current_account().id], st.categories)
        for s, st in statuses.items()
        if st.categories
    }


@blueprint.get("/studies/<study_id>/queue")
def queue(study_id: str) -> ResponseReturnValue:
    study = load(Study, study_id, Role.RATER)
    progress = _progress(study)
    waiting = [subject for subject, (done, total) in progress.items() if done < total]
    return render_template("raters/queue.html", study=study, progress=progress, waiting=waiting)


@blueprint.get("/subjects/<subject_id>/blind")
def blind(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id, Role.RATER)
    tree = current_tree(subject)
    if tree is None or tree.is_withdrawn or subject.is_overdue:
        return redirect(url_for(".queue", study_id=subject.study_id))
    own = {
        c: label.name if (label := c.ratings.get(current_account().id)) else None for c in tree.kept
    }
    return render_template(
        "raters/blind.html",
        subject=subject,
        own=own,
        recordings=set(recordings_in(tree.sources)),
        examples={c: summary.examples for c, summary in summaries_of(tree, tree.kept).items()},
        palette=service.blind_palette(subject.study, current_account().id),
        not_blind=[c for c in tree.kept if not is_blind(c, current_account().id)],
    )


@blueprint.get("/subjects/<subject_id>/blind/next")
def next_subject(subject_id: str) -> ResponseReturnValue:
    subject = load(Subject, subject_id, Role.RATER)
    progress, subjects = _progress(subject.study), subjects_of(subject.study)
    place = subjects.index(subject)
    for other in subjects[place + 1 :] + subjects[:place]:
        done, total = progress.get(other, (0, 0))
        if done < total:
            return redirect(url_for(".blind", subject_id=other.id))
    return redirect(url_for(".queue", study_id=subject.study_id))


@blueprint.post("/categories/<category_id>/rating")
def rate(category_id: str) -> ResponseReturnValue:
    category = load(Category, category_id, Role.RATER)
    service.rate_blind(category, current_account().id, valid(LabelForm()).label.data)
    return back()


@blueprint.get("/studies/<study_id>/agreement")
def agreement(study_id: str) -> ResponseReturnValue:
    seen, study = now(), load(Study, study_id)
    trees = service.rated_trees(study)
    pairs = service.agreements(trees)
    disputed = [category for tree in trees for category in tree.kept if category.is_disputed]
    if pairs or disputed:  # the page also reveals that unlisted categories were agreed on
        note_seen((category for tree in trees for category in tree.kept), current_account().id)
    return render_template(
        "raters/agreement.html",
        study=study,
        agreements=pairs,
        disputed=disputed,
        seen=seen.isoformat(),
        names=account_names(),
        palette=palette(study),
    )


@blueprint.post("/categories/<category_id>/settle")
def settle(category_id: str) -> ResponseReturnValue:
    service.settle(
        load(Category, category_id), current_account().id, valid(LabelForm()).label.data, seen_at()
    )
    return back()
