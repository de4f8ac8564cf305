"""The job that evaluates a subject's latest model."""

from collections.abc import Collection, Sequence

from sqlalchemy import delete, select

from engine.errors import InputError
from engine.evaluation import Labelling, ReferenceEpisode, TrainingInputs, evaluate
from engine.evaluation.references import ReferencePredictions, ReferenceScorer
from engine.evaluation.stability import measure_stability
from engine.presets import PRESETS
from engine.types import Progress, part_of
from femap.calibration import load_calibration
from femap.face_store import FaceStore
from webapp.database import db
from webapp.evaluations.models import Evaluation, MarkedRecording, References, Report
from webapp.evaluations.service import Marked, digest_of, doubted, marked_recordings
from webapp.jobs.run import Run
from webapp.labelling.nodes import frame_numbers, segments_of, with_images
from webapp.recordings.service import name_of
from webapp.subjects.models import Subject
from webapp.subjects.service import begin_change
from webapp.training.fitting import categories_of, open_model, runnable_model
from webapp.training.models import StoredModel


def evaluate_subject(subject: Subject, run: Run) -> None:
    model = runnable_model(subject, run)
    recognisers, kept = open_model(model).recognisers, categories_of(model)
    numbers = frame_numbers(segments := segments_of(tree := kept[0][0].tree))
    categories = [(with_images(c).among(numbers).frames, label, c.suggestion) for c, label in kept]
    # The tree may have been edited since training, so treat as excluded all its frames that the
    # model lacks.
    in_tree = [with_images(category).among(numbers).frames for category in tree.categories]
    marked, in_doubt = marked_recordings(subject), doubted(subject)
    digest = digest_of(marked, in_doubt)
    faces = [each.recording.current_faces() for each in marked]
    episodes = {each.recording.checksum: _episodes(each) for each in marked}

    progress = run.stage("Testing on held-out frames", 0, 0.55)
    calibration = load_calibration(segments)
    labelling = Labelling.of(model.labels, len(calibration), categories, excluded=in_tree)
    inputs = TrainingInputs(calibration, labelling, PRESETS[model.preset], model.seed)
    found = evaluate(inputs, episodes, progress, in_doubt)
    seeds = run.stage("Trying other seeds", 0.55, 0.95)
    stability = measure_stability(inputs, seeds) if found else None
    scorer = ReferenceScorer(recognisers, inputs.calibration, found.guesses if found else None)
    references = score_references(
        marked, faces, in_doubt, scorer, run.stage("Scoring reference episodes", 0.95)
    )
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
    begin_change(subject.id)
    if not db.session.scalar(select(StoredModel.id).filter_by(id=model_id)):
        raise InputError("The model was removed in the meantime, with one of its recordings.")
    db.session.execute(delete(Evaluation).filter_by(model_id=model.id))
    db.session.add(
        Evaluation(
            model_id=model.id,
            references_digest=digest,
            accuracy=found.scores["femap"]["balanced_accuracy"] if found else None,
            report=report,
        )
    )


def _episodes(marked: Marked) -> list[ReferenceEpisode]:
    return [ReferenceEpisode(*mark) for mark in marked.episodes]


def score_references(
    marked: Sequence[Marked],
    faces: Sequence[FaceStore],
    in_doubt: Collection[str],
    scorer: ReferenceScorer,
    progress: Progress,
) -> References:
    labels, rows, trials = scorer.model.labels, [], []
    for number, each in enumerate(marked):
        recording, episodes = each.recording, _episodes(each)
        batches = faces[number].batches(0, episodes[-1].end, part_of(progress, number, len(marked)))
        is_doubted = recording.checksum in in_doubt
        due = [] if is_doubted else episodes
        by_model = scorer.by_model(recording.checksum, due, batches)
        by_folds = scorer.by_folds(recording.checksum, due)
        trials.append(ReferencePredictions.join([by_model, by_folds]))
        rows.append(
            MarkedRecording(
                id=recording.id,
                name=name_of(recording),
                origins=each.origins,
                marked_frames=sum(episode.end - episode.start for episode in episodes),
                frames_by_model=len(by_model),
                frames_by_folds=len(by_folds),
                obscured_frames=trials[-1].obscured,
                doubted=is_doubted,
                unknown_labels=sorted({episode.label for episode in episodes} - set(labels)),
                scores=trials[-1].scores(labels),
            )
        )
    return References(recordings=rows, scores=ReferencePredictions.join(trials).scores(labels))
