"""Making the report on a subject's latest model."""

from sqlalchemy import delete, select

from engine.errors import InputError
from engine.evaluation import Labelling, Recipe, evaluate
from engine.evaluation.references import Referee
from engine.evaluation.stability import measure_stability
from engine.presets import PRESETS
from webapp.analyses.service import trained_model
from webapp.database import db
from webapp.evaluations.models import Evaluation, Report
from webapp.evaluations.references import digest_of, marked_recordings, score_references
from webapp.jobs.run import Run
from webapp.labelling.models import Category
from webapp.recordings.calibration import load_calibration
from webapp.subjects.models import Subject
from webapp.subjects.service import lock_subject
from webapp.training.fitting import recognisers_of
from webapp.training.models import Model


def evaluate_subject(subject: Subject, run: Run) -> None:
    model = trained_model(subject)
    recipe, recognisers = _recipe_of(model), recognisers_of(model)
    marked = marked_recordings(subject)
    episodes = {each.recording.checksum: each.episodes for each in marked}

    found = evaluate(recipe, episodes, run.stage("Testing on held-out frames", 0, 0.55))
    seeds = run.stage("Trying other seeds", 0.55, 0.95)
    stability = measure_stability(recipe, seeds) if found else None
    referee = Referee(recognisers, recipe.calibration, found.guesses if found else None)
    references = score_references(marked, referee, run.stage("Scoring reference episodes", 0.95))
    report = Report(
        labels=model.labels,
        held_out=found.design if found else None,
        scores=found.scores if found else None,
        taus=found.taus if found else None,
        comparisons=found.comparisons if found else None,
        stability=stability,
        references=references,
    )

    model_id = model.id
    lock_subject(subject.id)
    if not db.session.scalar(select(Model.id).filter_by(id=model_id)):
        raise InputError("The model was removed in the meantime, with one of its recordings.")
    db.session.execute(delete(Evaluation).filter_by(model_id=model.id))
    db.session.add(
        Evaluation(
            model_id=model.id,
            references_digest=digest_of(marked),
            accuracy=found.scores["femap"]["balanced_accuracy"] if found else None,
            report=report,
        )
    )


def _recipe_of(model: Model) -> Recipe:
    """With the labels that the model was trained on, whatever they have become since."""
    categories = []
    for trained in model.categories:
        category = db.session.get(Category, trained["id"])
        if category is None:
            raise InputError("This model's categories have been replaced. Train again first.")
        categories.append((category.arrays["frames"], trained["label"], category.suggestion))
    calibration = load_calibration(model.sources)
    labelling = Labelling.of(model.labels, len(calibration), categories)
    return Recipe(calibration, labelling, PRESETS[model.preset], model.seed)
