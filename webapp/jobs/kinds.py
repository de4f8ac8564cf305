"""The kinds of job. Each topic's `tasks.py` adds its own.

A task that needs scikit-learn imports its service when it runs, which saves other commands seconds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from webapp.jobs.run import Run

Work = Callable[[Run], None]


class Queue(StrEnum):
    """Separate, so that training never waits behind an hour of video."""

    VIDEO = "video"
    SHORT = "short"


@dataclass(frozen=True)
class Kind:
    title: str
    queue: Queue
    work: Work
    after: tuple[str, ...]  # it waits while its subject has a job of these kinds


KINDS: dict[str, Kind] = {}


def task(
    name: str, title: str, queue: Queue, after: tuple[str, ...] = ()
) -> Callable[[Work], Work]:
    def register(work: Work) -> Work:
        KINDS[name] = Kind(title, queue, work, after)
        return work

    return register
