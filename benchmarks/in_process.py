"""The app inside the benchmark's own process, with no server and no workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from threadpoolctl import threadpool_limits

from tests.support.jobs import run_jobs
from webapp.app import create_app
from webapp.database import db
from webapp.settings import Settings
from webapp.subjects.models import Subject


@contextmanager
def installation(folder: Path) -> Iterator[None]:
    """Run the app in this process, on one BLAS thread like a worker.

    More threads would round differently and give another tree.
    """
    settings = Settings(data_dir=folder, models_dir=Settings.from_environment().models_dir)
    with threadpool_limits(1), create_app(settings, send_jobs=False).app_context():
        try:
            yield
        finally:
            db.session.remove()
            db.engine.dispose()


def finish_jobs(subject: Subject) -> None:
    for job in run_jobs(subject.id):
        if job.has_stopped:
            raise RuntimeError(f"{subject.code}: {job.message}")
