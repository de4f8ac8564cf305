"""One pool of helper processes, for the parts of a long recording and for batches of files."""

import os
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future
from contextlib import suppress
from itertools import islice
from typing import TypeVar

from engine.errors import SetupError

T = TypeVar("T")
R = TypeVar("R")

THREAD_POOLS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
_SETTING = "FEMAP_PROCESSES"
_CORES_EACH = 2  # a reading decodes, follows and measures in threads of its own
_IDLE_SECONDS = 20
_WATCH_SECONDS = 0.25


def process_count() -> int:
    """How many processes may read video at once. With 1, no helper is started."""
    if not (given := os.environ.get(_SETTING, "").strip()):
        from loky import cpu_count  # it heeds a container's limit and the process's affinity

        return max(1, int(cpu_count()) // _CORES_EACH)
    if not (given.isdecimal() and int(given) > 0):
        raise SetupError(f"{_SETTING} is “{given}”, but must be a whole number from 1.")
    return int(given)


def pool() -> Executor:
    """Its processes start no helpers themselves, and leave when idle or orphaned."""
    # Unlike multiprocessing, loky does not run the caller's script again in each process.
    from loky import get_reusable_executor

    # It warns when an idle process leaves just as work comes, although it starts another.
    warnings.filterwarnings("ignore", "A worker stopped while", UserWarning)
    executor: Executor = get_reusable_executor(
        process_count(),
        timeout=_IDLE_SECONDS,
        initializer=_serve,
        initargs=(os.getpid(),),
        env=dict.fromkeys((*THREAD_POOLS, _SETTING), "1"),
    )
    return executor


def in_order(work: Callable[[T], R], items: Iterable[T]) -> Generator[Future[R], None, None]:
    """A future for each item. Few are begun ahead of the caller, so that results cannot pile up."""
    submitted = (pool().submit(work, item) for item in items)
    pending = deque(islice(submitted, process_count()))
    try:
        while pending:
            pending.extend(islice(submitted, 1))
            yield pending.popleft()
    finally:
        for future in pending:
            future.cancel()


def wait_for_exit(pid: int) -> None:
    """Return once that process is gone, even if it was killed outright."""
    import psutil

    # It polls: on Windows, a thread blocked on a pipe at stdin hangs the loading of SciPy's DLLs.
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_WATCH_SECONDS)


def _serve(owner: int) -> None:
    def leave_with_owner() -> None:
        wait_for_exit(owner)
        os._exit(1)

    threading.Thread(target=leave_with_owner, daemon=True).start()
