"""One pool of helper processes, for the parts of a long recording and for batches of files."""

import atexit
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from multiprocessing import resource_tracker
from typing import Any, TypeVar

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
CORES_EACH = 2  # a reading decodes, follows and measures in threads of its own
_IDLE_SECONDS = 20
_WATCH_SECONDS = 0.25
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def process_count() -> int:
    """Return how many processes may read video at once. With 1, no helper is started."""
    # A daemon, such as a process in the user's own pool, may have no children.
    if multiprocessing.current_process().daemon:
        return 1
    if not (given := os.environ.get(_SETTING, "").strip()):
        return max(1, _cores() // CORES_EACH)
    if not (given.isdecimal() and int(given) > 0):
        raise SetupError(f"{_SETTING} is “{given}”, but must be a whole number from 1.")
    return int(given)


@cache
def _cores() -> int:
    from loky import cpu_count  # it heeds a container's limit and the process's affinity

    return int(cpu_count())


def forgo_helpers() -> None:
    """Make this process and its children start no helper processes."""
    os.environ[_SETTING] = "1"


class _Pool(Executor):
    """A process pool that starts when first needed, and again after a death or a shutdown.

    loky's own reusable executor would give each thread a pool.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._executor: Any = None
        self._size = 0

    def submit(self, work: Callable[..., R], /, *args: Any, **kwargs: Any) -> Future[R]:
        with self._lock:
            if self._executor and self._size == process_count():
                with suppress(BrokenExecutor), _signals_held():
                    return self._executor.submit(work, *args, **kwargs)
            self._executor, self._size = _new_executor(), process_count()
            with _signals_held():
                return self._executor.submit(work, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop the processes. With `cancel_futures`, work that has begun is ended too."""
        with self._lock:
            executor, self._executor = self._executor, None
            if executor:
                executor.shutdown(wait, kill_workers=cancel_futures)


_pool = _Pool()
atexit.register(_pool.shutdown)  # loky fails if it is collected while Python shuts down


def pool() -> Executor:
    """Return the shared pool of helper processes.

    They start no helpers themselves, and exit when idle or orphaned. They ignore Ctrl-C and
    SIGTERM, which are for their owner to act on. When one is killed, all unfinished futures raise
    `BrokenExecutor`.
    """
    return _pool


def in_order(
    work: Callable[[T], R], items: Iterable[T], threads: Executor | None = None
) -> Generator[Future[R], None, None]:
    """Yield a future for each item, from the pool or else from some `threads`.

    Few are begun ahead of the caller, so that results cannot pile up.
    """
    submitted = ((threads or pool()).submit(work, item) for item in items)
    pending = deque(islice(submitted, 2 * CORES_EACH if threads else process_count()))
    # Never cancel a future: loky has queued it already, and cannot kill a pool with a cancelled
    # one.
    while pending:
        pending.extend(islice(submitted, 1))
        yield pending.popleft()


def wait_for_exit(pid: int) -> None:
    """Return once that process is gone, even if it was killed outright."""
    import psutil

    # It polls: on Windows, a thread blocked on a pipe at stdin hangs the loading of SciPy's DLLs.
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_WATCH_SECONDS)


def _new_executor() -> Executor:
    # Unlike multiprocessing, loky does not run the caller's script again in each process.
    from loky import ProcessPoolExecutor

    # It warns when an idle process leaves just as work comes, although it starts another.
    warnings.filterwarnings("ignore", "A worker stopped while", UserWarning)
    executor: Executor = ProcessPoolExecutor(
        process_count(),
        timeout=_IDLE_SECONDS,
        initializer=_serve,
        initargs=(os.getpid(),),
        # A safe path keeps files in the working directory from shadowing modules.
        env=dict.fromkeys((*THREAD_POOLS, _SETTING, "PYTHONSAFEPATH"), "1"),
    )
    return executor


@contextmanager
def _signals_held() -> Iterator[None]:
    """Block Ctrl-C and SIGTERM for the length of the block.

    A new process inherits that. Otherwise Ctrl-C during its start would print a traceback.
    """
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it unblocks the signals
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(owner: int) -> None:
    def leave_with_owner() -> None:
        wait_for_exit(owner)
        os._exit(1)

    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=leave_with_owner, daemon=True).start()
