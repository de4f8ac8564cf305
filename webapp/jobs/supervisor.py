"""Keeps one worker process alive for each queue, for as long as this process lives."""

import os
import signal
import subprocess
import sys
import threading
import time

from webapp.jobs.kinds import Queue

RESTART_SECONDS = 1


def supervise_workers() -> None:
    for queue in Queue:
        threading.Thread(target=_keep_alive, args=(queue,), daemon=True).start()


def _keep_alive(queue: Queue) -> None:
    # -P: a folder named `engine` or `webapp` in the working directory must not shadow ours.
    command = [sys.executable, "-P", "-m", "webapp.cli", "worker", "--only", queue, "--supervised"]
    while True:
        # Its own group keeps Ctrl-C from reaching it; it leaves when the pipe closes.
        # In a session of its own, Linux would not weigh its niceness against the web process.
        with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as worker:
            worker.wait()
        time.sleep(RESTART_SECONDS)


def exit_with_supervisor() -> None:
    """In a worker: leave as soon as the supervisor is gone, even if it was killed outright."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
