"""Redis and PostgreSQL of the tests' own, on loopback, which a test may stop and start again."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support.installation import wait_for


def free_port():
    """Below the range that outgoing connections draw from, so that it stays free over a restart."""
    while True:
        port = 15_000 + secrets.randbelow(15_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Service:
    user = None
    stop_signal = signal.SIGKILL

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="femap-test-"))
        if self.user:
            shutil.chown(self.folder, self.user)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log.txt"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, user=self.user, stdout=output, stderr=output
            )
        wait_for(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Redis(Service):
    """It saves nothing, so it always restarts empty."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]


class PostgreSQL(Service):
    user = "postgres" if os.name == "posix" and os.geteuid() == 0 else None  # it refuses root
    stop_signal = signal.SIGINT  # cuts every connection

    @staticmethod
    def programs():
        found = shutil.which("initdb") or max(
            Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
        )
        return found and Path(found).resolve().parent

    def __init__(self):
        super().__init__()
        # As on a real server, text is sorted by a language's rules and not as SQLite sorts it.
        locale = ("--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US")
        self._run("initdb", "data", "--username=femap", "--auth=trust", "--no-sync", *locale)

    def command(self):
        options = ("-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F")
        return [self.programs() / "postgres", "-D", "data", *options]

    def is_ready(self):
        return self._run("pg_isready", *self._address(), check=False).returncode == 0

    def new_database(self, name=None, template="template1"):
        name = name or f"test_{secrets.token_hex(6)}"
        self._run("createdb", *self._address(), "--template", template, name)
        return f"postgresql://femap@127.0.0.1:{self.port}/{name}"

    def _address(self):
        return "-h", "127.0.0.1", "-p", str(self.port), "-U", "femap"

    def _run(self, program, *arguments, check=True):
        command = [self.programs() / program, *arguments]
        return subprocess.run(
            command, cwd=self.folder, user=self.user, capture_output=True, check=check
        )
