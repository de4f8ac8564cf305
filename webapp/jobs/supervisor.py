"""Keeps one worker process alive for each queue, for as long as this process lives."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

from webapp.jobs.kinds import Queue

RESTART_SECONDS = 1
WATCH_SECONDS = 0.25


def supervise_workers() -> None:
    for queue in Queue:
        threading.Thread(target=_keep_alive, args=(queue,), daemon=True).start()


def _keep_alive(queue: Queue) -> None:
    # -P: a folder named `engine` or `webapp` in the working directory must not shadow ours.
    command = [sys.executable, "-P", "-m", "webapp.cli", "worker", "--only", queue]
    # The id is passed because on Windows a worker's parent is the virtual environment's launcher.
    command += ["--supervisor", str(os.getpid())]
    while True:
        # Its own group keeps Ctrl-C from reaching it; Windows takes a flag for that.
        # In a session of its own, Linux would not weigh its niceness against the web process.
        subprocess.call(
            command,
            stdin=subprocess.DEVNULL,
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        time.sleep(RESTART_SECONDS)


def exit_with_supervisor(pid: int) -> None:
    """In a worker: leave as soon as the supervisor is gone, even if it was killed outright."""

    # It polls: on Windows, a thread blocked on a pipe at stdin hangs the loading of SciPy's DLLs.
    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            supervisor = psutil.Process(pid)
            while supervisor.is_running() and supervisor.status() != psutil.STATUS_ZOMBIE:
                time.sleep(WATCH_SECONDS)
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
