"""Making the next frames in another thread, while the caller works on earlier ones."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_DEPTH = 2  # a 4K frame takes 25 MB


def read_ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """Yield the items in order, computing the next ones in another thread.

    No item may be None. Errors are raised in order too. Closing the generator waits for the thread.
    """
    with ThreadPoolExecutor(max_workers=1) as thread:
        pending = deque(thread.submit(next, items, None) for _ in range(_DEPTH))
        while (item := pending.popleft().result()) is not None:
            pending.append(thread.submit(next, items, None))
            yield item
