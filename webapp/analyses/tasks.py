from webapp.database import db
from webapp.jobs.kinds import Queue, task
from webapp.jobs.run import Run
from webapp.recordings.models import Recording


@task("analyse", "Analysing", Queue.VIDEO)
def analyse(run: Run) -> None:
    from webapp.analyses import analysing

    analysing.analyse(db.session.get_one(Recording, run.job.recording_id), run)
