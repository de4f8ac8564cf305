"""Progress bars, warnings and thread limits, for functions that run in a script or notebook."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from pathlib import Path

from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from engine.types import Progress
from femap.notes import RecordingWarning

_PACKAGE = str(Path(__file__).parent)
_QUIET_SECONDS = 1  # shorter work shows no progress bar


def one_thread() -> AbstractContextManager[object]:
    """Return a context that limits BLAS to one thread.

    More threads would round sums differently, and give other results than the app's.
    """
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Find the loaded libraries. That is slow, so it is redone only when `modules` changes."""
    return ThreadpoolController()


def tell(message: str) -> None:
    """Print a message on standard error."""
    print(message, file=sys.stderr)


def warn(message: str) -> None:
    """Issue a `RecordingWarning` that points at the line of the library's caller.

    Python shows a warning only once for each line, so a line in the library would hide repeats.
    """
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, RecordingWarning, stacklevel=level)


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(desc=title, total=1000, bar_format=layout, delay=_QUIET_SECONDS, leave=False) as bar:

        def report(share: float) -> None:
            bar.update(max(0, int(1000 * share) - bar.n))

        yield report
