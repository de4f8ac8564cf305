"""The work of each kind of job.

Modules that need scikit-learn are imported when a job runs, which saves other commands seconds.
"""

from webapp.database import db
from webapp.imports.demo import draw_videos
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job, State
from webapp.jobs.run import Run
from webapp.maintenance.removal import withdraw_other_faces
from webapp.maintenance.repair import repair_faces
from webapp.recordings.models import Recording
from webapp.recordings.people import shared_readings
from webapp.recordings.reading import make_preview, read_recording
from webapp.steps import follow_up, must_wait
from webapp.subjects.models import Subject


def perform(run: Run) -> None:
    if run.job.recording_id:
        _on_recording(db.session.get_one(Recording, run.job.recording_id), run)
    else:
        _on_subject(db.session.get_one(Subject, run.subject_id), run)


def _on_recording(recording: Recording, run: Run) -> None:
    match run.job.kind:
        case Kind.READ:
            others = (db.session.get(Job, id_) for id_ in shared_readings().get(run.job.id, ()))
            ready = [j for j in others if j and j.state == State.QUEUED and not must_wait(j)]
            for done in read_recording(recording, ready, run):
                follow_up(done)
            withdraw_other_faces(recording)
        case Kind.REPAIR | Kind.MEASURE:
            repair_faces(recording, run)
        case Kind.PREVIEW:
            make_preview(recording, run)
        case Kind.DOWNLOAD:
            from webapp.downloads.making import make_download

            make_download(recording, run)
        case Kind.ANALYSE:
            from webapp.analyses.analysing import analyse

            analyse(recording, run)
        case other:
            raise NotImplementedError(other)


def _on_subject(subject: Subject, run: Run) -> None:
    from webapp.evaluations.evaluating import evaluate_subject
    from webapp.labelling import finding, splitting
    from webapp.training import fitting

    match run.job.kind:
        case Kind.DEMO:
            draw_videos(subject, run)
        case Kind.CATEGORIES if options := run.job.options:
            finding.find_again(subject, options["preset"], options["seed"], run)
        case Kind.CATEGORIES:
            finding.refresh_categories(subject, run)
        case Kind.SPLIT:
            splitting.split(subject, run)
        case Kind.TRAIN:
            fitting.train(subject, None, run)
        case Kind.CALIBRATE:
            fitting.calibrate(subject, run)
        case Kind.UPGRADE:
            fitting.runnable_model(subject, run)
        case Kind.RESULTS:
            from webapp.results.service import ResultCache

            ResultCache(subject.study).fill(run)
        case Kind.EVALUATE:
            evaluate_subject(subject, run)
        case other:
            raise NotImplementedError(other)
