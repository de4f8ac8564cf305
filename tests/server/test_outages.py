"""Redis and PostgreSQL going away, and messages that are lost or come twice."""

import signal
import sqlite3
import time
from contextlib import closing

import psutil
import pytest
from redis import Redis

from tests.conftest import on_both, on_server
from tests.support.installation import wait_for
from tests.support.visitor import (
    BLOCKED,
    Visitor,
    age_heartbeats,
    assert_sound,
    computing,
    count,
    latest,
    reaches,
    wait_until_idle,
)
from tests.webapp.lab import open_lab
from webapp.jobs import broker


def messages(installation):
    """How many the broker holds."""
    if url := installation.environment.get("FEMAP_BROKER_URL"):
        with Redis.from_url(url) as client:
            return client.llen("short") + client.llen("video")
    with closing(sqlite3.connect(installation.data / "broker.sqlite", timeout=30)) as connection:
        return connection.execute("SELECT count(*) FROM kombu_message").fetchone()[0]


@on_server
def test_work_goes_on_while_redis_is_emptied_down_or_frozen(trained, redis, p01, visit_video):
    trained.serve_pages()
    ada = Visitor(trained)
    ada.upload(p01, visit_video)
    assert messages(trained) == 1
    assert "waiting for a worker" in ada.get("/jobs").text
    redis.stop()
    redis.start()
    assert messages(trained) == 0
    trained.work("--single")
    reaches(trained, "analyse", "done")

    redis.process.send_signal(signal.SIGSTOP)
    ada.do(f"/subjects/{p01}/femap")
    wait_until_idle(trained)
    redis.stop()
    ada.do(f"/subjects/{p01}/femap")
    wait_until_idle(trained)
    assert (count(trained, "model"), count(trained, "analysis")) == (3, 3)

    redis.start()
    with Redis.from_url(redis.url) as client:
        wait_for(lambda: "brpop" in {each["cmd"] for each in client.client_list()})
    assert_sound(trained, ada)


@on_both
@pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SADeprecationWarning")  # in kombu
def test_a_task_delivered_again_and_again_runs_once(trained, visit_video):
    trained.run("analyze", "p01", visit_video, "--queue")
    job = latest(trained, "read")
    with open_lab(trained):
        for _ in range(5):
            broker.send(job.id, job.kind)
        assert messages(trained) == 6
        trained.work("--single")
        trained.work("--single")
        reaches(trained, "analyse", "done")
        broker.send(job.id, job.kind)
    wait_for(lambda: messages(trained) == 0)  # so the SQLite file does not grow either
    assert {attempts for (attempts,) in trained.sql("SELECT attempts FROM job")} == {1}
    assert count(trained, "analysis") == 1
    trained.run("check")
    assert trained.log.read_text() == ""


def is_open(path):
    opened = (process.info["open_files"] or [] for process in psutil.process_iter(["open_files"]))
    return any(file.path == str(path) for files in opened for file in files)


@on_server
def test_a_job_outlives_a_restart_of_postgresql(trained, postgresql, ada, p01, clip):
    recording = ada.upload(p01, clip)
    computing(trained, "read")
    wait_for(lambda: latest(trained, "read").progress)
    age_heartbeats(trained)  # as after a long absence
    postgresql.stop()
    try:
        for answer in (ada.get("/jobs"), ada.post(f"/subjects/{p01}/femap")):
            assert answer.status == 503
            assert "database cannot be reached" in answer.text
        assert "database cannot be opened" in trained.run("jobs", ok=False).stderr
        wait_for(lambda: not is_open(trained.data / "subjects" / p01 / recording / "original"))
        time.sleep(1)  # the reading is over, and finds nowhere to put its result
    finally:
        postgresql.start()
    reaches(trained, "analyse", "done")
    assert latest(trained, "read").attempts == 1
    assert (count(trained, "model"), count(trained, "analysis")) == (1, 1)
    assert_sound(trained, ada)


@on_server
def test_a_job_that_is_cut_off_while_it_stores_is_done_again(trained, ada, p01, clip):
    ada.upload(p01, clip)
    computing(trained, "read")
    with trained.transaction() as other:
        other.exec_driver_sql("UPDATE subject SET revision = revision")
        wait_for(lambda: trained.sql(f"SELECT pg_terminate_backend(pid) {BLOCKED}"))
    reaches(trained, "analyse", "done")
    assert latest(trained, "read").attempts == 2
    assert_sound(trained, ada)
