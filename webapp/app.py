"""The application factory."""

import ctypes
import platform
import sys
from importlib.resources import files

from flask import Flask, session
from flask.typing import ResponseReturnValue
from flask_bootstrap import Bootstrap5
from sqlalchemy.exc import SQLAlchemyError

import webapp.analyses.models
import webapp.evaluations.models
import webapp.jobs.models
import webapp.labelling.models
import webapp.markers.models
import webapp.results.models  # noqa: F401 (with these, every table is known to a backup)
from webapp import base_app, pages, security
from webapp.accounts import guard
from webapp.accounts.service import setup_token
from webapp.database import db
from webapp.settings import Settings

M_ARENA_MAX = -8  # in glibc's malloc.h


class App(Flask):
    def dispatch_request(self) -> ResponseReturnValue:
        """Commit what the view has changed. One that raises an error changes nothing."""
        response = super().dispatch_request()
        try:
            db.session.commit()
        except SQLAlchemyError:
            session.pop("_flashes", None)  # they would say that it was saved
            raise
        return response


def create_app(
    settings: Settings | None = None, *, send_jobs: bool = True, with_views: bool = True
) -> Flask:
    """Without `send_jobs`, new jobs wait for the caller to run them. A command needs no views."""
    app = App(
        __name__,
        template_folder=str(files("femap_assets.templates")),
        static_folder=str(files("femap_assets.static")),
        static_url_path="/static",
    )
    app.config.update(
        FACTORY=create_app,  # helper processes make an app of their own
        BOOTSTRAP_SERVE_LOCAL=True,
    )
    base_app.init_app(app, settings, send_jobs)
    if with_views:
        _register_blueprints(app)
    Bootstrap5(app)
    with app.app_context():
        for part in (security, guard, pages):
            part.init_app(app)
    return app


def _register_blueprints(app: Flask) -> None:
    """Imported here, since views bring along pandas."""
    from webapp.accounts.views import blueprint as accounts
    from webapp.analyses.live import blueprint as live
    from webapp.analyses.views import blueprint as analyses
    from webapp.evaluations.views import blueprint as evaluations
    from webapp.exports.views import blueprint as exports
    from webapp.imports.upload_views import blueprint as uploads
    from webapp.imports.views import blueprint as imports
    from webapp.labelling.views import blueprint as labelling
    from webapp.maintenance.views import blueprint as maintenance
    from webapp.markers.lanes import blueprint as lanes
    from webapp.markers.views import blueprint as markers
    from webapp.measures.views import blueprint as measures
    from webapp.overview.views import blueprint as overview
    from webapp.raters.views import blueprint as raters
    from webapp.recordings.views import blueprint as recordings
    from webapp.recordings.webcam import blueprint as webcam
    from webapp.relabelling.views import blueprint as relabelling
    from webapp.results.views import blueprint as results
    from webapp.retraining.views import blueprint as retraining
    from webapp.studies.views import blueprint as studies
    from webapp.subjects.views import blueprint as subjects
    from webapp.takes.views import blueprint as takes
    from webapp.training.views import blueprint as training
    from webapp.workers.views import blueprint as workers

    for blueprint in (
        *(accounts, studies, subjects, recordings, webcam, uploads, imports, labelling, raters),
        *(relabelling, training, analyses, live, markers, evaluations, results, exports, overview),
        *(measures, lanes, takes, retraining, maintenance, workers),
    ):
        app.register_blueprint(blueprint)


def create_server_app(address: str = "", settings: Settings | None = None) -> Flask:
    """The app, having printed the link that creates the first account if there is none."""
    _share_one_heap()
    app = create_app(settings)
    with app.app_context():
        if token := setup_token():
            link = f"{address}/setup/{token}"
            print(f"Create the first account at this single-use link: {link}", file=sys.stderr)
    return app


def _share_one_heap() -> None:
    """glibc gives each thread a heap, which stays as large as its largest request has made it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
