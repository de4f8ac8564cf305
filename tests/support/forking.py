"""`femap` commands as processes forked from one that has imported everything already.

Importing takes seconds, which is longer than most of the tests' commands run. A forked command
is otherwise like any other: it has its own environment, files, signals and exit code.
"""

import json
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

PROGRAMS = {"femap": ("webapp.cli", "main"), "gunicorn": ("gunicorn.app.wsgiapp", "run")}
ROOT = Path(__file__).parents[2]
PRELOADED_PACKAGES = ("engine", "femap", "webapp")
PRELOADED_MODULES = """
    ai_edge_litert.interpreter alembic.command celery.app.amqp celery.app.base celery.worker
    celery.worker.consumer filelock flask_bootstrap flask_login flask_migrate flask_sqlalchemy
    flask_wtf gunicorn.app.wsgiapp kombu.transport.redis kombu.transport.sqlalchemy loky
    matplotlib.backends.backend_agg matplotlib.backends.backend_svg openpyxl psutil psycopg
    rich.progress rich.table sqlalchemy.dialects.postgresql sqlalchemy.dialects.sqlite waitress
""".split()  # noqa: SIM905


class ForkServer:
    """The process that commands are forked from. It starts on first use."""

    def __init__(self):
        self._process = self._requests = None

    def start(self, arguments, environment, folder, streams):
        """Run one of `PROGRAMS` in a new session, with its three standard `streams`."""
        if self._process is None:
            self._requests, theirs = socket.socketpair()
            with theirs:
                command = [sys.executable, "-m", __name__]
                # In a session of its own, so that Ctrl-C leaves it to end with the tests.
                self._process = subprocess.Popen(
                    command, cwd=ROOT, stdin=theirs, start_new_session=True
                )
        return ForkedProcess(self._requests, arguments, environment, folder, streams, "setsid")

    def run(self, arguments, environment, folder, stdin):
        """Like `subprocess.run`, with text captured."""
        with (
            tempfile.TemporaryFile("w+") as given,
            tempfile.TemporaryFile("w+") as output,
            tempfile.TemporaryFile("w+") as errors,
        ):
            given.write(stdin)
            given.seek(0)
            process = self.start(arguments, environment, folder, (given, output, errors))
            try:
                code = process.wait()
            finally:
                process.kill()
            output.seek(0)
            errors.seek(0)
            return subprocess.CompletedProcess(arguments, code, output.read(), errors.read())

    def close(self):
        if self._process:
            self._requests.close()
            self._process.wait()


class ForkedProcess:
    """The part of `subprocess.Popen` that the tests use."""

    def __init__(self, requests, arguments, environment, folder, streams, detach):
        self.args, self.returncode = list(map(str, arguments)), None
        self._line, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(requests, [b"!"], [each.fileno() for each in (theirs, *streams)])
        order = [self.args, dict(environment), str(folder), detach]
        self._line.sendall(json.dumps(order).encode() + b"\n")
        self.pid = self._receive()
        assert self.pid, "The fork server has ended."

    def _receive(self):
        return int.from_bytes(self._line.recv(4, socket.MSG_WAITALL), signed=True)

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._line], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._line:
                assert self._line.recv(1, socket.MSG_PEEK), "The fork server has ended."
                self.returncode = self._receive()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _preload():
    from webapp.workers.processes import limit_thread_pools

    limit_thread_pools()  # as a command does first; a pool's threads would not survive a fork
    for package in map(import_module, PRELOADED_PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__"):
                import_module(module.name)
    for name in PRELOADED_MODULES:
        with suppress(ImportError):  # not every platform has them all
            import_module(name)

    from numba.core.registry import cpu_target
    from sqlalchemy.orm import configure_mappers

    configure_mappers()
    cpu_target.target_context.refresh()  # most of the time that a first kernel takes to load


def _serve(requests):
    """Fork for each request until they end. Returns only in a child, with its descriptors."""
    lines = {}  # by a child's pidfd: its id, and where its exit code goes
    while True:
        for ready in select.select([requests, *lines], [], [])[0]:
            if ready is not requests:
                pid, line = lines.pop(ready)
                code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                with suppress(BrokenPipeError):
                    os.write(line, code.to_bytes(4, signed=True))
                _close(ready, line)
            elif not (descriptors := socket.recv_fds(requests, 1, 4)[1]):
                for pid, _ in lines.values():
                    os.kill(pid, signal.SIGTERM)
                os._exit(0)
            elif pid := os.fork():
                lines[os.pidfd_open(pid)] = pid, descriptors[0]
                _close(*descriptors[1:])
            else:
                requests.close()
                _close(*lines, *(line for _, line in lines.values()))
                return descriptors


def _close(*descriptors):
    for descriptor in descriptors:
        os.close(descriptor)


def _become_command(line, *streams):
    import numpy as np

    with socket.socket(fileno=line) as asker, asker.makefile() as text:
        arguments, environment, folder, detach = json.loads(text.readline())
        getattr(os, detach)()
        asker.sendall(os.getpid().to_bytes(4))
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    _close(*streams)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = arguments
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    np.random.seed()  # or unseeded code would seem repeatable


def _fork_workers_too():
    """Give a supervisor a fork server in its own session. Returns in it, and in each worker."""
    from webapp.workers import processes

    ours, theirs = socket.socketpair()
    if not os.fork():
        ours.close()
        _become_command(*_serve(theirs))
        return
    theirs.close()

    def call(command, **_):
        arguments = ["femap", *command[command.index("worker") :]]
        with Path(os.devnull).open() as nothing:
            streams = nothing, sys.stdout, sys.stderr
            worker = ForkedProcess(ours, arguments, os.environ, Path.cwd(), streams, "setpgrp")
        return worker.wait()

    processes.subprocess = SimpleNamespace(call=call, DEVNULL=subprocess.DEVNULL)


def _main():
    import gc

    _preload()
    from tests.support import remembering  # after the thread pools are limited

    remembering.install()
    sys.path.remove(str(ROOT))  # a command finds the app where it is installed
    sys.modules["__main__"].__package__ = None  # or click would call itself `python -m`
    gc.freeze()  # a collection would copy every shared page
    requests = socket.socket(fileno=os.dup(0))
    _become_command(*_serve(requests))
    if sys.argv[1:2] == ["serve"] or sys.argv[1:] == ["worker"]:
        _fork_workers_too()
    module, function = PROGRAMS[Path(sys.argv[0]).name]
    sys.exit(getattr(import_module(module), function)())


if __name__ == "__main__":
    _main()
