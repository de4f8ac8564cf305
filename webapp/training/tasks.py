from webapp.database import db
from webapp.jobs.kinds import Queue, task
from webapp.jobs.run import Run
from webapp.subjects.models import Subject


@task("train", "Training", Queue.SHORT)
def train(run: Run) -> None:
    from webapp.training import fitting

    subject = db.session.get_one(Subject, run.job.subject_id)
    fitting.train(subject, run.job.options.get("seed"), run)
