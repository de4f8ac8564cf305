from webapp.database import db
from webapp.jobs.kinds import Queue, task
from webapp.jobs.run import Run
from webapp.subjects.models import Subject
from webapp.training import service


@task("train", "Training", Queue.SHORT)
def train(run: Run) -> None:
    subject = db.session.get_one(Subject, run.job.subject_id)
    service.train(subject, run.job.options.get("seed"), run)
