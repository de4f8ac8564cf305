"""The WSGI application, for a server of your own: `gunicorn wsgi:app`."""

from flask import Flask

from webapp.workers.processes import limit_thread_pools


def _load() -> Flask:
    limit_thread_pools()
    from webapp.app import create_server_app
    from webapp.database import db

    app = create_server_app()
    with app.app_context():
        db.engine.dispose()  # processes that are forked from this one must not share a connection
    return app


app = application = _load()
