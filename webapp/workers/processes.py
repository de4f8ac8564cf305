"""Keeping a worker process alive for each queue, and sharing the machine's cores among them."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import AbstractContextManager, nullcontext, suppress

from femap.parallel import THREAD_POOLS, wait_for_exit
from webapp.jobs.kinds import Queue

RESTART_SECONDS = 1
NICENESS = 5


def supervise_workers() -> None:
    for queue in Queue:
        threading.Thread(target=_keep_alive, args=(queue,), daemon=True).start()


def _keep_alive(queue: Queue) -> None:
    # -P: a folder named `engine` or `webapp` in the working directory must not shadow ours.
    command = [sys.executable, "-P", "-m", "webapp.cli", "worker", "--only", queue]
    # The id is passed because on Windows a worker's parent is the virtual environment's launcher.
    command += ["--supervisor", str(os.getpid())]
    while True:
        # A separate process group keeps Ctrl-C from reaching the worker; Windows needs a flag for
        # that. It stays in our session, or Linux would not weigh its niceness against the web
        # process.
        subprocess.call(
            command,
            stdin=subprocess.DEVNULL,
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        time.sleep(RESTART_SECONDS)


def exit_with_supervisor(pid: int) -> None:
    """Make this worker exit as soon as its supervisor is gone, even if that was killed."""

    def watch() -> None:
        wait_for_exit(pid)
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def limit_thread_pools() -> None:
    """Limit the numerical libraries to one thread each. Call it before NumPy is imported.

    With a pool in each process they would compete for the cores, and sums would be rounded
    differently on each machine.
    """
    os.environ.update(dict.fromkeys(THREAD_POOLS, "1"))


def yield_to_pages() -> None:
    """Lower this process's priority, so that the web process answers first."""
    if hasattr(os, "nice"):
        os.nice(NICENESS)


def one_core() -> AbstractContextManager[object]:
    """Pin new threads to one core on Linux, a free one if possible, and return its lock."""
    from filelock import Timeout

    from webapp import storage

    if hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        for core in cores:
            with suppress(Timeout):
                taken = storage.lock(f"core-{socket.gethostname()}-{core}").acquire(blocking=False)
                os.sched_setaffinity(0, {core})
                return taken
        os.sched_setaffinity(0, {cores[os.getpid() % len(cores)]})
    return nullcontext()
