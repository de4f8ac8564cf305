"""The Celery app, which carries job ids to the workers."""

import logging

from celery import Celery
from flask import Flask, current_app
from kombu.transport import sqlalchemy as sqlite_transport

from webapp import storage
from webapp.jobs.kinds import KINDS
from webapp.settings import settings

log = logging.getLogger(__name__)

# As a transport option this raises TypeError, and the default of a second is felt.
sqlite_transport.Transport.polling_interval = 0.1


def init_app(app: Flask) -> None:
    url = settings().broker_url or f"sqla+sqlite:///{storage.sqlite_file('broker.sqlite')}"
    celery = Celery("femap", broker=url, set_as_current=False)
    celery.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    app.extensions["celery"] = celery


def celery_app() -> Celery:
    return current_app.extensions["celery"]


def send(job_id: str, kind: str) -> None:
    """Wake a worker. A lost message loses nothing: idle workers look for waiting rows."""
    celery = celery_app()
    try:
        with celery.connection_for_write(connect_timeout=2) as connection:
            connection.ensure_connection(max_retries=0)
            celery.send_task(
                f"femap.{kind}", [job_id], queue=KINDS[kind].queue.value, connection=connection
            )
    except Exception as error:  # each transport has errors of its own
        log.warning("Job %s waits for the broker (%s).", job_id, type(error).__name__)
