"""A subject whose face the project draws, taken through the same steps as a real one."""

import tempfile
from itertools import count
from pathlib import Path

from engine.drawing import PEOPLE, write_calibration
from webapp import storage
from webapp.database import db
from webapp.jobs.kinds import Queue, task
from webapp.jobs.run import Run
from webapp.jobs.service import add_job
from webapp.recordings.naming import Shows
from webapp.recordings.service import add_recording
from webapp.studies.models import Study
from webapp.subjects.models import Subject
from webapp.subjects.service import add_subject, find_subject

DEMO_STUDY = "Demo"
"""Apart, so that a drawn face is never counted among a real study's subjects."""


def start_demo(study: Study) -> Subject:
    person, code = next(
        (n, code) for n in count() if not find_subject(code := f"demo-{n + 1}" if n else "demo")
    )
    subject = add_subject(study, code)
    add_job("demo", subject.id, person=person % len(PEOPLE))
    db.session.commit()
    return subject


@task("demo", "Drawing the demo's videos", Queue.SHORT)
def draw(run: Run) -> None:
    subject = db.session.get_one(Subject, run.job.subject_id)
    run.stage("Drawing")
    with tempfile.TemporaryDirectory(storage.PARTIAL) as folder:
        for path, expression, pattern in write_calibration(Path(folder), run.job.options["person"]):
            add_recording(subject, path, path.name, Shows(expression, pattern))
