"""The app in this process, with a logged-in client and jobs that run when the test says so."""

import io
from contextlib import contextmanager

from sqlalchemy import select

from tests.support.installation import PASSWORD
from tests.support.jobs import run_jobs
from webapp.app import create_app
from webapp.database import db
from webapp.settings import Settings
from webapp.subjects.models import Subject
from webapp.subjects.service import subject_coded
from webapp.training.service import last_trained

JSON = {"Accept": "application/json"}


@contextmanager
def open_lab(installation):
    app = create_app(Settings.from_environment(installation.environment), send_jobs=False)
    app.config["WTF_CSRF_ENABLED"] = False
    with app.app_context():
        try:
            yield Lab(app)
        finally:
            db.session.remove()
            db.engine.dispose()


class Client:
    """Each request gets a context of its own, and the test then sees what it changed."""

    def __init__(self, app):
        self.app = app
        self.http = app.test_client()

    def request(self, method, url, **options):
        db.session.commit()
        with self.app.app_context():
            response = self.http.open(url, method=method, buffered=True, **options)
        db.session.expire_all()
        return response

    def get(self, url, **options):
        return self.request("GET", url, **options)

    def post(self, url, /, **fields):
        return self.request("POST", url, data=fields, headers=JSON)

    def upload(self, subject, name, data, **fields):
        begun = self.post(f"/subjects/{subject.id}/uploads", name=name, size=len(data), stamp="1")
        if begun.status_code != 200:
            return begun
        self.put(begun.json["url"], 0, data)
        return self.post(begun.json["url"], **fields)

    def put(self, url, offset, data):
        return self.request(
            "PUT", f"{url}?offset={offset}", input_stream=io.BytesIO(data), headers=JSON
        )


class Lab:
    def __init__(self, app):
        self.app = app

    def client(self, name=None):
        client = Client(self.app)
        if name:
            assert client.post("/login", name=name, password=PASSWORD).status_code == 302
        return client

    def subject(self, code="p01"):
        return subject_coded(code)

    def retrain(self, client, subject):
        """Train from the page, and use the model however much it changes."""
        client.post(f"/subjects/{subject.id}/femap")
        self.work()
        client.post(f"/models/{last_trained(subject).id}/use", shown="waiting")

    def work(self):
        """Run the waiting jobs, and return them."""
        subject_ids = db.session.scalars(select(Subject.id).order_by(Subject.created_at)).all()
        return [job for subject_id in subject_ids for job in run_jobs(subject_id)]
