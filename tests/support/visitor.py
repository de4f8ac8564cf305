"""A person at a running server, over real HTTP, and a look at its job rows."""

import html
import json
import os
import re
import urllib.error
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from tests.support.installation import PASSWORD, wait_for

BLOCKED = "FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
"""PostgreSQL's connections that wait for a lock."""


@dataclass
class Answer:
    status: int
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Visitor:
    def __init__(self, installation, name="ada", tls=None):
        self.installation = installation
        self.cookies = urllib.request.HTTPCookieProcessor()
        self.opener = urllib.request.build_opener(
            self.cookies, urllib.request.HTTPSHandler(context=tls), urllib.request.ProxyHandler({})
        )
        self.token = ""
        self.get("/login")
        assert "Log out" in self.post("/login", name=name, password=PASSWORD, page=True).text

    def request(self, method, path, data=None, *, page=False):
        url = self.installation.url
        headers = {"X-CSRFToken": self.token, "Referer": f"{url}/jobs"}
        headers["Accept"] = "text/html" if page else "application/json"
        if method == "PUT":
            headers["Content-Type"] = "application/octet-stream"
        try:
            response = self.opener.open(
                urllib.request.Request(url + path, data, headers, method=method), timeout=120
            )
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            text = response.read().decode(errors="replace")
        if token := re.search(r'name="csrf-token" content="(.+?)"', text):
            self.token = token[1]
        return Answer(response.status, html.unescape(text))

    def get(self, path):
        return self.request("GET", path, page=True)

    def post(self, path, page=False, **fields):
        return self.request("POST", path, urlencode(fields, doseq=True).encode(), page=page)

    def do(self, path, **fields):
        answer = self.post(path, **fields)
        assert answer.status == 200, answer.text
        return answer

    def begin(self, subject_id, name, size):
        return self.post(f"/subjects/{subject_id}/uploads", name=name, size=size, stamp=1)

    def upload(self, subject_id, path):
        """For analysis. Like the browser, it goes on from what has arrived. Gives the id."""
        data = path.read_bytes()
        begun = self.begin(subject_id, path.name, len(data)).json
        for offset in range(begun["received"], len(data), begun["chunk"]):
            chunk = data[offset : offset + begun["chunk"]]
            assert self.request("PUT", f"{begun['url']}?offset={offset}", chunk).status == 200
        return self.do(begun["url"], purpose="analysis").json["id"]


def latest(installation, kind):
    rows = installation.sql("SELECT * FROM job WHERE kind = :kind ORDER BY created_at", kind=kind)
    return rows[-1] if rows else None


def reaches(installation, kind, state):
    def there():
        job = latest(installation, kind)
        assert not job or job.state in (state, "queued", "running"), job
        return job and job.state == state and job

    return wait_for(there)


def running(installation, kind, attempt=1):
    """The latest job of this kind, as soon as a worker has taken it for that attempt."""

    def taken():
        job = latest(installation, kind)
        assert not job or job.state != "failed", job
        return job and (job.state, job.attempts) == ("running", attempt) and job

    return wait_for(taken, pause=0.02)


def computing(installation, kind, attempt=1):
    """The same, once it has read what it needs and begun its computation."""
    running(installation, kind, attempt)
    wait_for(lambda: latest(installation, kind).stage not in ("", "Starting"), pause=0.02)
    return latest(installation, kind)


@contextmanager
def faces_withheld(installation, name):
    """Keeps a job that needs this recording's faces running, since they are a pipe to wait on."""
    (row,) = installation.sql("SELECT id, subject_id FROM recording WHERE name = :name", name=name)
    (faces,) = (installation.data / "subjects" / row.subject_id / row.id).rglob("*.npz")
    kept, pipe = faces.rename(installation.folder / f"{name}.npz"), installation.folder / name
    os.mkfifo(pipe)
    os.link(pipe, faces)
    yield
    kept.replace(faces)
    os.close(os.open(pipe, os.O_RDWR))  # lets a waiting job go on, to find it empty
    pipe.unlink()


def age_heartbeats(installation):
    """Spares a test the wait until a dead worker's silence is long enough."""
    then = datetime.now(UTC).replace(tzinfo=None) - timedelta(minutes=1)
    installation.sql("UPDATE job SET heartbeat_at = :then", then=str(then))


def count(installation, table):
    return installation.sql(f"SELECT count(*) FROM {table}")[0][0]


def wait_until_idle(installation, **patience):
    active = "SELECT 1 FROM job WHERE state IN ('queued', 'running')"
    wait_for(lambda: not installation.sql(active), **patience)


def assert_sound(installation, visitor):
    """How every fault must end."""
    wait_until_idle(installation)
    page = visitor.get("/jobs").text
    assert "Under way" not in page
    assert "did not finish" not in page
    installation.run("check")
    assert list(installation.data.rglob("*.partial")) == []
    assert "Traceback" not in installation.log.read_text(), installation.log.read_text()
