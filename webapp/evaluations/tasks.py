from webapp.database import db
from webapp.jobs.kinds import Queue, task
from webapp.jobs.run import Run
from webapp.subjects.models import Subject


@task("evaluate", "Evaluating", Queue.VIDEO, after=("train", "calibrate"))
def evaluate(run: Run) -> None:
    from webapp.evaluations.evaluating import evaluate_subject

    evaluate_subject(db.session.get_one(Subject, run.job.subject_id), run)
