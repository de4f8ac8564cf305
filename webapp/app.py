"""The application factory."""

import ctypes
import gc
import platform
import sys
from importlib import import_module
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
import webapp.pairs.models
import webapp.results.models  # noqa: F401 (with these, every table is known to a backup)
from webapp import base_app, pages, security
from webapp.accounts import guard
from webapp.accounts.service import setup_token
from webapp.database import Row, db
from webapp.settings import Settings

M_ARENA_MAX = -8  # in glibc's malloc.h
VIEW_MODULES = (
    *("accounts.views", "studies.views", "subjects.views", "recordings.views", "recordings.webcam"),
    *("imports.upload_views", "imports.views", "labelling.views", "raters.views"),
    *("relabelling.views", "training.views", "analyses.views", "analyses.live", "markers.views"),
    *("evaluations.views", "results.views", "exports.views", "overview.views", "measures.views"),
    *("markers.lanes", "takes.views", "retraining.views", "maintenance.views", "workers.views"),
    *("downloads.views", "pairs.views", "sides.views"),
)


class App(Flask):
    def dispatch_request(self) -> ResponseReturnValue:
        """Run the view and commit its changes. If the view raises, nothing is committed."""
        response = super().dispatch_request()
        try:
            db.session.commit()
        except SQLAlchemyError:
            session.pop("_flashes", None)  # they would claim that the change was saved
            raise
        return response


def create_app(
    settings: Settings | None = None, *, send_jobs: bool = True, with_views: bool = True
) -> Flask:
    """Create the Flask app.

    Without `send_jobs`, new jobs wait for the caller to run them. Commands and workers leave out
    the views, which are slow to import.
    """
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
    """Import the views, which bring along pandas, and give the app their routes."""
    for name in VIEW_MODULES:
        app.register_blueprint(import_module(f"webapp.{name}").blueprint)


def create_server_app(address: str = "", settings: Settings | None = None) -> Flask:
    """Create the app for a server, and print the link that creates the first account if needed."""
    _share_one_heap()
    app = create_app(settings)
    with app.app_context():
        if token := setup_token():
            link = f"{address}/setup/{token}"
            print(f"Create the first account at this single-use link: {link}", file=sys.stderr)
    _warm_up(app)
    return app


def _warm_up(app: Flask) -> None:
    """Do the work of a process's first requests now. Forked processes share it."""
    for name in app.jinja_env.list_templates(["html", "txt"]):
        app.jinja_env.get_template(name)
    import_module("av")  # portraits are stored as video
    Row.registry.configure()
    gc.freeze()  # or each full collection would go through all of this


def _share_one_heap() -> None:
    """Make all threads share one heap, to save memory.

    By default glibc gives each thread its own, which stays as large as its largest request made it.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
