"""Decoding in a thread of its own, while the caller works on earlier frames."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def read_ahead(items: Iterator[T], depth: int = 3) -> Generator[T, None, None]:
    """The same items (never None) and errors, in order. Closing it waits for the thread."""
    with ThreadPoolExecutor(max_workers=1) as thread:
        pending = deque(thread.submit(next, items, None) for _ in range(depth))
        while (item := pending.popleft().result()) is not None:
            pending.append(thread.submit(next, items, None))
            yield item
