"""The application factory."""

import sys
from importlib import import_module
from importlib.resources import files

from flask import Flask
from flask_bootstrap import Bootstrap5

from webapp import database, pages, security, storage
from webapp.accounts import guard
from webapp.accounts.service import setup_token
from webapp.jobs import broker
from webapp.settings import Settings

VIEWS = (
    "accounts.views",
    "studies.views",
    "subjects.views",
    "recordings.views",
    "recordings.upload_views",
    "recordings.webcam",
    "labelling.views",
    "training.views",
    "analyses.views",
    "analyses.live",
    "markers.views",
    "evaluations.views",
    "workflows.teaching",
    "workflows.study.overview",
    "workflows.study.import_views",
    "workflows.study.label_views",
    "workflows.study.raters",
    "workflows.study.result_views",
    "workflows.care.views",
    "workflows.job_pages",
)
TABLES_AND_TASKS = (
    "markers.erasure",
    "evaluations.models",
    "recordings.tasks",
    "labelling.tasks",
    "training.tasks",
    "analyses.tasks",
    "evaluations.tasks",
    "workflows.demo",
    "workflows.unattended",
    "workflows.chain",
)


def create_app(
    settings: Settings | None = None, *, send_jobs: bool = True, with_views: bool = True
) -> Flask:
    """Without `send_jobs`, new jobs wait for the caller to run them. A command needs no views."""
    app = Flask(
        __name__,
        template_folder=str(files("femap_assets.templates")),
        static_folder=str(files("femap_assets.static")),
        static_url_path="/static",
    )
    app.config.update(
        SETTINGS=settings or Settings.from_environment(),
        SEND_JOBS=send_jobs,
        BOOTSTRAP_SERVE_LOCAL=True,
    )
    for name in TABLES_AND_TASKS:
        import_module(f"webapp.{name}")
    for name in VIEWS if with_views else ():
        app.register_blueprint(import_module(f"webapp.{name}").blueprint)
    Bootstrap5(app)
    with app.app_context():
        storage.prepare_data_folder()
        for part in (security, guard, pages, database, broker):
            part.init_app(app)
    return app


def create_server_app(address: str = "", settings: Settings | None = None) -> Flask:
    """The app, having printed the link that creates the first account if there is none."""
    app = create_app(settings)
    with app.app_context():
        if token := setup_token():
            link = f"{address}/setup/{token}"
            print(f"Create the first account at this single-use link: {link}", file=sys.stderr)
    return app
