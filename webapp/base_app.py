"""The setup that every service needs: the settings, the data folder and the database."""

from flask import Flask

from webapp import database, storage
from webapp.settings import Settings


def init_app(app: Flask, settings: Settings | None, send_jobs: bool) -> None:
    app.config.update(SETTINGS=settings or Settings.from_environment(), SEND_JOBS=send_jobs)
    with app.app_context():
        storage.prepare_data_folder()
        app.secret_key = storage.secret_key()
        database.init_app(app)
