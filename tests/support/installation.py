"""An installation driven as its users drive it: through the `femap` command, in real processes."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.request
from functools import cache
from pathlib import Path

from sqlalchemy import NullPool, create_engine, text

FEMAP = str(Path(sys.executable).with_name("femap"))
GUNICORN = str(Path(FEMAP).with_name("gunicorn"))
PASSWORD = "correct horse"


def wait_for(condition, seconds=180, pause=0.1):
    """The first true value of `condition`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(pause)
    return value


def descendants(process):
    """The ids of the processes that one of ours has started, which share its session."""
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.getsid(pid := int(path.name)) == process.pid != pid:
                found.append(pid)
    return found


def kill(*pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@cache
def _engine(url):
    """Kept because tests poll, but with no connection, which would hold the database open."""
    return create_engine(url, poolclass=NullPool)


class Installation:
    """With nothing configured: waitress, and SQLite as database and broker."""

    command = FEMAP
    fork_server = None
    """The tests set it. With None, as in benchmarks, each command starts a new interpreter."""

    def __init__(self, folder, **variables):
        self.folder = folder
        self.data = folder / "data"
        inherited = {
            k: v
            for k, v in os.environ.items()
            if not k.startswith("FEMAP_") or k in ("FEMAP_MODELS_DIR", "FEMAP_PROCESSES")
        }
        self.environment = inherited | {"FEMAP_DATA_DIR": str(self.data)} | variables
        self.log = folder / "log.txt"
        self.processes = []
        self.url = None
        self.supervisor = None  # the process whose children are the workers

    @property
    def database_url(self):
        return f"sqlite:///{self.data / 'femap.sqlite'}?timeout=30"

    def transaction(self):
        return _engine(self.database_url).begin()

    def sql(self, statement, **values):
        with self.transaction() as connection:
            result = connection.execute(text(statement), values)
            return result.all() if result.returns_rows else None

    def can_fork(self, program):
        """Whether the program can be forked from the fork server."""
        # Python reads its own variables only as it starts.
        changed = {name for name, _ in self.environment.items() ^ os.environ.items()}
        is_usual = not any(name.startswith("PYTHON") for name in changed)
        return is_usual and program in (FEMAP, GUNICORN) and self.fork_server is not None

    def run(self, *arguments, ok=True, stdin="", under=()):
        command = [*under, self.command, *map(str, arguments)]
        if self.can_fork(command[0]):
            result = self.fork_server.run(command, self.environment, self.folder, stdin)
        else:
            result = subprocess.run(
                command,
                env=self.environment,
                cwd=self.folder,
                input=stdin,
                capture_output=True,
                text=True,
                check=False,
            )
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode == 0) == ok, result.stdout + result.stderr
        return result

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def add_account(self, name):
        self.run("user", "add", name, "--password-stdin", stdin=PASSWORD + "\n")

    def start(self, *command):
        with self.log.open("a") as log, Path(os.devnull).open() as nothing:
            if self.can_fork(command[0]):
                streams = nothing, log, log
                process = self.fork_server.start(command, self.environment, self.folder, streams)
            else:
                process = subprocess.Popen(
                    command,
                    env=self.environment,
                    cwd=self.folder,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        self.processes.append(process)
        return process

    def serve(self, port=0):
        self.supervisor = self.listen(self.command, "serve", "--port", str(port))
        return self.supervisor

    def serve_pages(self, port=0):
        return self.listen(
            GUNICORN,
            *("--preload", "--workers", "2", "--threads", "8", "--no-control-socket"),
            *("--bind", f"127.0.0.1:{port}", "--pythonpath", Path(__file__).parents[2]),
            "wsgi:app",
        )

    def listen(self, *command):
        earlier = len(self.log.read_text()) if self.log.exists() else 0
        process = self.start(*command)
        self.url = self.logged(r"http://127\.0\.0\.1:\d+", earlier)
        urllib.request.urlopen(f"{self.url}/login").close()  # answered once it is up
        return process

    def work(self, *options):
        return self.start(self.command, "worker", *options)

    def logged(self, pattern, start=0):
        return wait_for(lambda: re.search(pattern, self.log.read_text()[start:]))[0]

    def stop(self):
        """As a power cut would: nothing gets the time to tidy up."""
        for process in self.processes:
            if process.poll() is None:
                process.send_signal(signal.SIGSTOP)  # or it would replace its children
                kill(*descendants(process), process.pid)
            process.wait()
        self.processes.clear()


class LabServer(Installation):
    """gunicorn, PostgreSQL, Redis and separate workers."""

    def __init__(self, folder, database_url):
        super().__init__(folder, FEMAP_DATABASE_URL=database_url)

    @property
    def database_url(self):
        return self.environment["FEMAP_DATABASE_URL"].replace("://", "+psycopg://")

    def serve(self, port=0):
        self.supervisor = self.work()
        return self.serve_pages(port)
