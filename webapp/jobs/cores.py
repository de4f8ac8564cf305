"""How a process shares the machine's cores with the others."""

import os
import socket
from contextlib import AbstractContextManager, nullcontext, suppress

NICENESS = 5
THREAD_POOLS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


def limit_thread_pools() -> None:
    """Call before NumPy is imported.

    With a pool of its own in each process they would fight over the cores, and sums would be
    rounded differently on each machine.
    """
    os.environ.update(dict.fromkeys(THREAD_POOLS, "1"))


def yield_to_pages() -> None:
    if hasattr(os, "nice"):
        os.nice(NICENESS)


def one_core() -> AbstractContextManager[object]:
    """On Linux, keep the threads started from now on to one core that no other worker has."""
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
