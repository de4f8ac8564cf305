from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from engine.errors import InputError
from webapp.accounts.guard import current_account
from webapp.database import db, now
from webapp.labelling import service
from webapp.labelling.diagram import diagram_of
from webapp.labelling.editing import Editor
from webapp.labelling.forms import FindForm, LabelForm, seen_at
from webapp.labelling.models import Category, Tree
from webapp.labelling.versions import contents_of
from webapp.pages import back, jpeg, valid
from webapp.recordings.calibration import current_sources, recordings_in
from webapp.steps import advance
from webapp.studies.access import load, not_found
from webapp.studies.labels import palette
from webapp.studies.models import Role
from webapp.subjects.models import Subject

blueprint = Blueprint("labelling", __name__)
blueprint.add_app_template_filter(contents_of)


@blueprint.get("/subjects/<subject_id>/categories")
def index(subject_id: str) -> ResponseReturnValue:
    seen, subject = now(), load(Subject, subject_id)
    trees = service.trees_of(subject)
    if not trees or (trees[0].is_withdrawn and not current_sources(subject)):
        return render_template("labelling/waiting.html", subject=subject)
    tree = trees[0]
    return render_template(
        "labelling/index.html",
        subject=subject,
        tree=tree,
        earlier=trees[1:],
        diagram=diagram_of(tree),
        recordings=recordings_in(tree.sources),
        palette=palette(subject.study),
        last_step=Editor(tree, current_account().id).last_step(),
        splitting=service.pending_splits(tree),
        seen=seen.isoformat(),
        find_form=FindForm(obj=tree),
    )


@blueprint.post("/subjects/<subject_id>/categories")
def find(subject_id: str) -> ResponseReturnValue:
    subject, form = load(Subject, subject_id), valid(FindForm())
    service.request_categories(subject, form.preset.data, form.seed.data)
    return back()


@blueprint.post("/trees/<tree_id>/choose")
def choose(tree_id: str) -> ResponseReturnValue:
    service.choose_tree(load(Tree, tree_id))
    return back()


@blueprint.post("/trees/<tree_id>/dismiss")
def dismiss(tree_id: str) -> ResponseReturnValue:
    service.dismiss_notices(load(Tree, tree_id), max(request.form.get("count", 0, type=int), 0))
    return back()


@blueprint.post("/trees/<tree_id>/accept")
def accept(tree_id: str) -> ResponseReturnValue:
    Editor(load(Tree, tree_id), current_account().id).accept_suggestions()
    return back()


@blueprint.post("/trees/<tree_id>/undo")
def undo(tree_id: str) -> ResponseReturnValue:
    tree = load(Tree, tree_id)
    refusal = Editor(tree, current_account().id).undo()
    advance(tree.subject)  # it may have ended a split
    if refusal:
        db.session.commit()
        raise InputError(refusal)
    return back()


@blueprint.post("/categories/<category_id>/label")
def label(category_id: str) -> ResponseReturnValue:
    category = load(Category, category_id)
    Editor(category.tree, current_account().id, seen_at()).label(
        category, valid(LabelForm()).label.data
    )
    return back()


@blueprint.post("/categories/<category_id>/exclude")
def exclude(category_id: str) -> ResponseReturnValue:
    category = load(Category, category_id)
    Editor(category.tree, current_account().id, seen_at()).exclude(
        category, request.form.get("excluded") == "yes"
    )
    return back()


@blueprint.post("/categories/<category_id>/split")
def split(category_id: str) -> ResponseReturnValue:
    category = load(Category, category_id)
    Editor(category.tree, current_account().id, seen_at()).split(category)
    return back()


@blueprint.post("/categories/<category_id>/merge")
def merge(category_id: str) -> ResponseReturnValue:
    category = load(Category, category_id)
    Editor(category.tree, current_account().id, seen_at()).merge(category)
    return back()


@blueprint.get("/categories/<category_id>/representatives/<int:number>.jpg")
def representative(category_id: str, number: int) -> ResponseReturnValue:
    pictures = load(Category, category_id, Role.RATER).arrays.get("pictures", ())
    return jpeg(bytes(pictures[number])) if number < len(pictures) else not_found()


@blueprint.get("/categories/<category_id>/examples/<int:number>.jpg")
def example(category_id: str, number: int) -> ResponseReturnValue:
    """By its place in the category, so that a blind rater learns nothing of the recording."""
    category = load(Category, category_id, Role.RATER)
    recordings = recordings_in(category.tree.sources)
    for recording_id, tick in category.examples[number : number + 1]:
        recording = recordings.get(recording_id)
        if recording and (portrait := recording.portrait(tick)):
            return jpeg(portrait)
    return not_found()
