"""The Categories page, with its editing actions and pictures."""

from dataclasses import dataclass, field
from datetime import datetime

from flask import Blueprint, Response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import IntegerField, SelectField, StringField
from wtforms.validators import InputRequired, NumberRange

from engine.errors import InputError
from engine.presets import MAX_SEED, PRESETS
from femap.category_summary import Example
from webapp.accounts.guard import current_account
from webapp.database import db, now
from webapp.labelling import discovering, service
from webapp.labelling.blindness import note_seen
from webapp.labelling.editing import Editor
from webapp.labelling.examples import loop_of, summaries_of
from webapp.labelling.models import Category, Tree
from webapp.labelling.service import contents_of
from webapp.pages import back, flash_problems, jpeg, valid
from webapp.recordings.calibration import current_sources, recordings_in
from webapp.recordings.models import Recording
from webapp.recordings.quality import calibration_concerns
from webapp.steps import advance
from webapp.studies.access import load, not_found
from webapp.studies.models import Role
from webapp.studies.service import palette
from webapp.subjects.models import Subject

blueprint = Blueprint("labelling", __name__)
blueprint.add_app_template_filter(contents_of)
blueprint.add_app_template_global(calibration_concerns)

ROW_HEIGHT, BRANCHES_WIDTH, MARGIN = 38, 104, 6


class LabelForm(FlaskForm):
    label = StringField("Label", [InputRequired("Type a label.")])


class FindForm(FlaskForm):
    preset = SelectField("Preset", choices=list(PRESETS))
    seed = IntegerField("Seed", [InputRequired(), NumberRange(0, MAX_SEED)])


@blueprint.get("/subjects/<subject_id>/categories")
def index(subject_id: str) -> ResponseReturnValue:
    seen, subject = now(), load(Subject, subject_id)
    trees = service.trees_of(subject)
    if not trees or (trees[0].is_withdrawn and not current_sources(subject)):
        return render_template("labelling/waiting.html", subject=subject)
    tree = trees[0]
    note_seen(tree.categories, current_account().id)
    return render_template(
        "labelling/index.html",
        subject=subject,
        tree=tree,
        earlier=trees[1:],
        diagram=diagram_of(tree),
        recordings=recordings_in(tree.sources),
        summaries=summaries_of(tree, tree.categories),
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


@blueprint.post("/subjects/<subject_id>/discover")
def discover(subject_id: str) -> ResponseReturnValue:
    return _discover(load(Subject, subject_id))


@blueprint.post("/recordings/<recording_id>/discover")
def discover_in(recording_id: str) -> ResponseReturnValue:
    recording = load(Recording, recording_id)
    return _discover(recording.subject, recording)


def _discover(subject: Subject, only: Recording | None = None) -> ResponseReturnValue:
    flash_problems(discovering.discover(subject, only))
    advance(subject)
    return redirect(url_for(".index", subject_id=subject.id), 303)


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
    pictures = _load_for_rater(category_id).arrays.get("pictures", ())
    return jpeg(bytes(pictures[number])) if number < len(pictures) else not_found()


@blueprint.get("/categories/<category_id>/examples/<int:number>.jpg")
def example(category_id: str, number: int) -> ResponseReturnValue:
    chosen, recording = _load_example(category_id, number)
    portrait = recording.portrait(chosen.tick)
    return jpeg(portrait) if portrait else not_found()


@blueprint.get("/categories/<category_id>/examples/<int:number>.webp")
def loop(category_id: str, number: int) -> ResponseReturnValue:
    picture = loop_of(*_load_example(category_id, number))
    return Response(picture, mimetype="image/webp") if picture else not_found()


def _load_example(category_id: str, number: int) -> tuple[Example, Recording]:
    """Load an example by its number, so that the URL tells a blind rater nothing of its video."""
    category = _load_for_rater(category_id)
    recordings = recordings_in(category.tree.sources)
    for chosen in summaries_of(category.tree, [category])[category].examples[number : number + 1]:
        if chosen.recording in recordings:
            return chosen, recordings[chosen.recording]
    return not_found()


def _load_for_rater(category_id: str) -> Category:
    """Load a category for a rater or, past the subject's keep-until date, only for an editor.

    Editors still need to see the faces to decide what becomes of them.
    """
    category = load(Category, category_id, Role.RATER)
    return load(Category, category_id) if category.tree.subject.is_overdue else category


def seen_at() -> datetime | None:
    """Return when the page that sent this form was made, if the form says."""
    moment = request.form.get("was_time", type=datetime.fromisoformat)
    return moment and moment.replace(tzinfo=None)


@dataclass
class Diagram:
    leaves: list[tuple[Category, float]] = field(default_factory=list)  # each with its y coordinate
    forks: list[tuple[float, float]] = field(default_factory=list)
    branches: list[str] = field(default_factory=list)  # SVG paths

    @property
    def height(self) -> int:
        return len(self.leaves) * ROW_HEIGHT


def diagram_of(tree: Tree) -> Diagram:
    diagram = Diagram()
    step = (BRANCHES_WIDTH - MARGIN) / max(max(len(c.path) for c in tree.categories), 1)

    def place(node: Category) -> tuple[float, float]:
        if not node.is_split:
            diagram.leaves.append((node, diagram.height + ROW_HEIGHT / 2))
            return BRANCHES_WIDTH, diagram.leaves[-1][1]
        ends = [place(child) for child in node.children]
        x, y = MARGIN + len(node.path) * step, sum(end[1] for end in ends) / 2
        diagram.forks.append((x, y))
        diagram.branches += [f"M{x:.1f} {y:.1f}V{to_y:.1f}H{to_x:.1f}" for to_x, to_y in ends]
        return x, y

    place(tree.root)
    return diagram
