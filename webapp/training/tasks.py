from webapp.database import db
from webapp.jobs.kinds import Queue, task
from webapp.jobs.run import Run
from webapp.subjects.models import Subject


@task("train", "Training", Queue.SHORT)
def train(run: Run) -> None:
    from webapp.training import fitting

    fitting.train(db.session.get_one(Subject, run.job.subject_id), None, run)
