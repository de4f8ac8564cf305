"""The demo: a subject with a drawn face, who goes through the same steps as a real one."""

import tempfile
from itertools import count
from pathlib import Path
from random import Random

from sqlalchemy import exists, select

from engine.labels import NEUTRAL
from engine.video.ticks import RATE
from femap import files
from femap.labels import CalibrationLabel
from webapp.accounts.models import Account
from webapp.analyses.models import SpanKind
from webapp.analyses.spans import Mark, add_spans
from webapp.database import db, lock_row
from webapp.imports.storing import add_recording
from webapp.jobs.kinds import Kind
from webapp.jobs.models import ACTIVE, Job
from webapp.jobs.run import Run
from webapp.jobs.service import add_job
from webapp.studies.models import Study
from webapp.studies.service import own_study
from webapp.subjects.models import Subject
from webapp.subjects.service import add_subject, find_subject

VISIT = [
    ("neutral", 1.5),
    ("happiness", 2.5),
    ("neutral", 1.5),
    ("surprise", 1.5),
    ("fear", 1.5),
    ("neutral", 1.5),
    ("anger", 2),
    ("neutral", 1),
    ("sadness", 2),
    ("neutral", 1),
]
"""The (expression, seconds) script of a video that gives the first model something to analyse."""

REACTIONS = {
    "pleasant": ["happiness"] * 4,
    "control": ["neutral"] * 4,
    "unpleasant": ["disgust", "anger", "sadness", "disgust"],
}
"""A small experiment: by condition, what the face shows in each trial."""
PAUSE, TRIAL = 12, 20  # ticks


def has_real_subjects(study: Study) -> bool:
    drawn = exists().where(Job.subject_id == Subject.id, Job.kind == Kind.DEMO)
    real = select(Subject.id).filter_by(study_id=study.id).where(~drawn)
    return db.session.scalar(real.limit(1)) is not None


def start_demo(owner: Account | None) -> Subject:
    """Add a drawn subject in a study of its own, so that it never counts among real people.

    While one of the owner's is still being drawn, return that: a form may arrive twice.
    """
    if owner:
        lock_row("account", owner.id)
        drawing = select(Subject).join(Subject.study).join(Job, Job.subject_id == Subject.id)
        is_new = Study.owner_id == owner.id, Job.kind == Kind.DEMO, Job.state.in_(ACTIVE)
        if begun := db.session.scalar(drawing.where(*is_new).limit(1)):
            return begun
    studies = (own_study(owner, f"Demo {n + 1}" if n else "Demo") for n in count())
    study = next(study for study in studies if not has_real_subjects(study))
    person, code = next(
        (n, code) for n in count() if not find_subject(code := f"demo-{n + 1}" if n else "demo")
    )
    subject = add_subject(study, code)
    add_job(Kind.DEMO, subject.id, person=person)
    return subject


def draw_videos(subject: Subject, run: Run) -> None:
    from femap.drawing import PEOPLE, write_calibration, write_video

    person = run.job.options["person"] % len(PEOPLE)
    run.stage("Drawing the demo's videos")
    with tempfile.TemporaryDirectory(files.PARTIAL) as folder:
        for path, expression, pattern in write_calibration(Path(folder), person):
            add_recording(subject, path, path.name, CalibrationLabel(expression, pattern))
        visit = Path(folder) / "visit.mp4"
        write_video(visit, VISIT, person, seed=1)
        add_recording(subject, visit, visit.name, None)
        script, markers = _experiment(person)
        write_video(path := Path(folder) / "experiment.mp4", script, person, seed=2)
        recording, _ = add_recording(subject, path, path.name, None)
        add_spans(recording, SpanKind.MARKER, markers, None)


def _experiment(seed: int) -> tuple[list[tuple[str, float]], list[Mark]]:
    """Return the demo experiment's script and markers. Reactions vary in delay and length."""
    random = Random(seed)
    trials = [(name, shown) for name, each in REACTIONS.items() for shown in each]
    random.shuffle(trials)
    turns, markers = [], []
    for number, (condition, expression) in enumerate(trials):
        delay, length = random.randint(2, 6), random.randint(7, 12)
        turns += [(NEUTRAL, PAUSE + delay), (expression, length), (NEUTRAL, TRIAL - delay - length)]
        end = (number + 1) * (PAUSE + TRIAL)
        markers.append(Mark(end - TRIAL, end, condition))
    return [(expression, ticks / RATE) for expression, ticks in turns], markers
