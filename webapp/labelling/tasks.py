from webapp.database import db
from webapp.jobs.kinds import Queue, task
from webapp.jobs.run import Run
from webapp.subjects.models import Subject


@task("categories", "Finding categories", Queue.SHORT, after=("split",))
def categories(run: Run) -> None:
    from webapp.labelling.finding import find_again, refresh_categories

    subject, options = db.session.get_one(Subject, run.job.subject_id), run.job.options
    if options:
        find_again(subject, options["preset"], options["seed"], run)
    else:
        refresh_categories(subject, run)


@task("split", "Splitting a category", Queue.SHORT)
def split(run: Run) -> None:
    from webapp.labelling import splitting

    splitting.split(db.session.get_one(Subject, run.job.subject_id), run)
