"""Reading several files at once, in the helper processes."""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from engine.errors import InputError
from engine.types import Progress, ignore_progress
from engine.video.frames import probe
from engine.video.stills import STILL_SUFFIXES
from femap.parallel import CORES_EACH, in_order, pool, process_count

R = TypeVar("R")

LONG_SECONDS = 180
_WAKE_SECONDS = 0.2


@lru_cache(maxsize=1024)
def is_long(path: Path) -> bool:
    try:
        return (probe(path).seconds or 0) > LONG_SECONDS
    except (InputError, OSError):  # the error is reported when the file is read
        return False


def files_to_divide(paths: Iterable[Path]) -> set[Path]:
    """Return the long files, if there are fewer of them than processes.

    Each is then better divided among the processes than given whole to one.
    """
    long = set(islice(filter(is_long, paths), process_count()))
    return long if len(long) < process_count() else set()


def read_each(
    read: Callable[[Path, Progress], R],
    paths: Sequence[Path],
    kept: Callable[[Sequence[Path]], Iterable[Path]] = files_to_divide,
    read_here: Callable[[Path, Progress], R] | None = None,
    threaded: bool = False,
) -> Generator[Callable[[Progress], R], None, None]:
    """Yield a function for each path in turn, which returns or raises what `read` does.

    Close the generator, which stops the helpers.

    Args:
        kept: picks the files that this process must read itself.
        read_here: replaces `read` in this process, where a result need not be pickled.
        threaded: without helpers, read stills in threads. Reading one changes Python's warning
            filters for a moment, so a caller that issues warnings must not set this.
    """
    here = read_here or read
    own = set(kept(paths) if len(paths) > 1 and process_count() > 1 else paths)
    threads = ThreadPoolExecutor(CORES_EACH) if threaded and process_count() == 1 else None
    if threads:  # a video keeps the cores busy by itself
        own = {path for path in own if path.suffix.lower() not in STILL_SUFFIXES}
    shared = [path for path in paths if path not in own]
    futures = in_order(partial(_unwatched, read), shared, threads)
    try:
        for path in paths:
            alone = partial(here, path)
            yield alone if path in own else partial(_result, next(futures), alone)
    finally:
        (threads or pool()).shutdown(cancel_futures=True)


def _unwatched(read: Callable[[Path, Progress], R], path: Path) -> R:
    return read(path, ignore_progress)


def _result(future: Future[R], instead: Callable[[Progress], R], progress: Progress) -> R:
    while True:
        try:
            future.exception(_WAKE_SECONDS)  # on Windows, Ctrl-C does not interrupt a wait
        except TimeoutError:
            continue
        if isinstance(future.exception(), BrokenExecutor):  # a helper died, perhaps for memory
            return instead(progress)
        return future.result()
