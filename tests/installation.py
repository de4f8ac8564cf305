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
from pathlib import Path

FEMAP = str(Path(sys.executable).with_name("femap"))
PASSWORD = "correct horse"


def wait_for(condition, seconds=90):
    """The first true value of `condition`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.1)
    return value


class Installation:
    def __init__(self, folder, **variables):
        self.folder = folder
        self.data = folder / "data"
        inherited = {
            k: v
            for k, v in os.environ.items()
            if not k.startswith("FEMAP_") or k == "FEMAP_MODELS_DIR"
        }
        self.environment = inherited | {"FEMAP_DATA_DIR": str(self.data)} | variables
        self.log = folder / "log.txt"
        self.processes = []
        self.url = None

    def run(self, *arguments, ok=True, stdin=""):
        result = subprocess.run(
            [FEMAP, *map(str, arguments)],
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
        with self.log.open("a") as log:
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
        self.log.write_text("")
        process = self.start(FEMAP, "serve", "--port", str(port))
        self.url = self.logged(r"http://127\.0\.0\.1:\d+")
        urllib.request.urlopen(f"{self.url}/login").close()  # answered once it is up
        return process

    def work(self, *options):
        return self.start(FEMAP, "worker", *options)

    def logged(self, pattern):
        return wait_for(lambda: re.search(pattern, self.log.read_text()))[0]

    def stop(self):
        for process in self.processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.processes.clear()
