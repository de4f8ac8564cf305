"""The Celery app, which carries job ids to the workers."""

import logging
import math
import sqlite3
import time
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from flask import current_app
from sqlalchemy import URL

from webapp import storage
from webapp.jobs.kinds import Kind, Queue
from webapp.settings import settings

if TYPE_CHECKING:
    from celery import Celery

OWN_FILE = "broker.sqlite"
PATIENCE_SECONDS = 1
PAUSE_SECONDS = 10
"""How long nothing is sent after a failure, so that a page that adds many jobs does not hang."""

log = logging.getLogger(__name__)

_failed_at = -math.inf


class _Relay(logging.Handler):
    """Logs Celery's errors, which would otherwise be lost, as one line each."""

    def emit(self, record: logging.LogRecord) -> None:
        log.warning("Celery: %s", " ".join(record.getMessage().split()))


logging.getLogger("celery.worker").addHandler(_Relay(logging.ERROR))


def celery_app() -> "Celery":
    """Return the Celery app, made on first use because most commands and requests send no job."""
    if "celery" not in current_app.extensions:
        current_app.extensions.setdefault("celery", _make_celery())
    return current_app.extensions["celery"]


def _make_celery() -> "Celery":
    from celery import Celery
    from kombu.transport import sqlalchemy as sqlite_transport

    # The default of one second is a noticeable delay. Set it on the class, because passing it as a
    # transport option raises TypeError.
    sqlite_transport.Transport.polling_interval = 0.1
    celery = Celery("femap", broker=settings().broker_url or _own_url(), set_as_current=False)
    celery.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    return celery


def _own_url() -> str:
    return f"sqla+{URL.create('sqlite', database=str(storage.sqlite_file(OWN_FILE)))}"


def send(job_id: str, kind: str, queue: Queue | None = None) -> None:
    """Send a job's id to the workers.

    A lost message does no harm, because idle workers also look for queued rows.
    """
    global _failed_at
    if time.monotonic() - _failed_at < PAUSE_SECONDS:
        return
    celery, queue = celery_app(), queue or Kind(kind).queue
    timeouts = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), PATIENCE_SECONDS)
    is_redis = celery.conf.broker_url.startswith("redis")
    try:
        with celery.connection_for_write(
            connect_timeout=PATIENCE_SECONDS, transport_options=timeouts if is_redis else {}
        ) as connection:
            connection.ensure_connection(max_retries=0)
            celery.send_task(f"femap.{kind}", [job_id], queue=queue.value, connection=connection)
    except Exception as error:  # each transport has errors of its own
        _failed_at = time.monotonic()
        log.warning("The broker did not take job %s (%s).", job_id, type(error).__name__)


def declare_queues() -> None:
    """Create the SQLite transport's tables under a lock, since workers start together."""
    if not settings().broker_url:
        with storage.lock("broker"), celery_app().connection_for_write() as connection:
            for queue in Queue:
                connection.default_channel.queue_declare(queue.value)


def drop_delivered() -> None:
    """Delete delivered messages, which the SQLite transport would keep for ever."""
    if not settings().broker_url:
        # The file may be busy, or have no tables yet. A later call will catch up.
        with (
            suppress(sqlite3.OperationalError),
            closing(sqlite3.connect(storage.sqlite_file(OWN_FILE))) as connection,
            connection,
        ):
            connection.execute("DELETE FROM kombu_message WHERE NOT visible")
