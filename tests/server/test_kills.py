"""Processes that die or are stopped in the middle of a job."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.conftest import on_both
from tests.support.installation import descendants, kill, wait_for
from tests.support.visitor import (
    age_heartbeats,
    assert_sound,
    computing,
    count,
    faces_withheld,
    latest,
    reaches,
    running,
)


def kill_workers(installation):
    """Each leads a process group, unlike the fork server beside them."""
    supervisor = installation.supervisor
    kill(*(pid for pid in descendants(supervisor) if os.getpgid(pid) != supervisor.pid))


def kill_twice(installation, kind, when=computing):
    """The job's worker, and on the next attempt the whole server."""
    when(installation, kind)
    kill_workers(installation)
    age_heartbeats(installation)
    when(installation, kind, attempt=2)
    installation.stop()
    age_heartbeats(installation)


def labels(installation):
    return installation.sql(
        "SELECT category.name, label.name FROM label JOIN category ON category.id = category_id "
        "WHERE tree_id = (SELECT id FROM tree ORDER BY chosen_at DESC LIMIT 1) ORDER BY 1"
    )


@on_both
def test_every_step_survives_a_killed_worker_and_a_killed_server(trained, ada, p01, clip):
    before, trees = labels(trained), count(trained, "tree")
    with faces_withheld(trained, "fear.mp4"):  # or it may end before the kill does
        ada.do(f"/subjects/{p01}/categories", preset="default", seed=0)
        kill_twice(trained, "categories")
    trained.serve()
    assert reaches(trained, "categories", "done").attempts == 3
    assert (labels(trained), count(trained, "tree")) == (before, trees + 1)

    recording = ada.upload(p01, clip)
    kill_twice(trained, "read")
    trained.serve()
    reaches(trained, "analyse", "done")
    assert latest(trained, "read").attempts == 3
    assert trained.sql("SELECT faces FROM recording WHERE id = :id", id=recording) == [(400,)]

    # These two are over in a moment, unless they have to wait.
    with faces_withheld(trained, clip.name):
        with faces_withheld(trained, "fear.mp4"):
            ada.do(f"/subjects/{p01}/femap")
            kill_twice(trained, "train", when=running)
        trained.serve()
        kill_twice(trained, "analyse")
    trained.serve()
    assert reaches(trained, "analyse", "done").attempts == latest(trained, "train").attempts == 3
    for results in ("SELECT cells FROM model", "SELECT packed FROM analysis"):
        undisturbed, resumed = trained.sql(results)
        assert resumed == undisturbed
    assert_sound(trained, ada)


@on_both
def test_a_job_that_always_kills_its_worker_fails_after_three_tries(trained, ada, p01, clip):
    ada.upload(p01, clip)
    for attempt in (1, 2, 3):
        computing(trained, "read", attempt)
        kill_workers(trained)
        age_heartbeats(trained)
    job = reaches(trained, "read", "failed")
    assert "Its worker died 3 times" in ada.get("/jobs").text
    trained.run("check")

    ada.do(f"/jobs/{job.id}/retry")
    reaches(trained, "analyse", "done")
    assert_sound(trained, ada)


def test_a_job_resumes_within_a_minute_of_the_restart(trained, ada, p01, clip):
    ada.upload(p01, clip)
    computing(trained, "read")
    trained.stop()
    trained.serve()
    restarted = time.monotonic()
    wait_for(lambda: "gone quiet" in ada.get("/jobs").text or latest(trained, "read").attempts > 1)
    wait_for(lambda: latest(trained, "read").attempts == 2)
    assert time.monotonic() - restarted < 60
    reaches(trained, "analyse", "done")
    assert_sound(trained, ada)


def test_a_worker_that_is_told_to_stop_hands_its_job_back(trained, long_video):
    trained.run("analyze", "p01", long_video, "--queue")
    trained.fork_server = None  # how a supervisor starts its workers is under test
    for options in (["--single"], []):
        worker = trained.work(*options)
        computing(trained, "read")
        for pid in (*descendants(worker), worker.pid):  # as a service manager does
            os.kill(pid, signal.SIGTERM)
        assert reaches(trained, "read", "queued").attempts == 0
    assert "Traceback" not in trained.log.read_text()


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_workers_hand_back_and_leave_when_their_supervisor_is_killed(trained, long_video):
    trained.run("analyze", "p01", long_video, "--queue")
    trained.fork_server = None  # how a supervisor starts its workers is under test
    supervisor = trained.work()
    computing(trained, "read")
    workers = psutil.Process(supervisor.pid).children()
    assert len(workers) == 2
    try:
        # On Windows, a read that waits on a pipe there would hang the import of SciPy.
        assert all(Path(f"/proc/{each.pid}/fd/0").samefile(os.devnull) for each in workers)
        supervisor.kill()  # and not reaped, so its id is still taken
        wait_for(lambda: all(map(has_ended, workers)), seconds=60)
    finally:
        kill(*(worker.pid for worker in workers if not has_ended(worker)))
    job = latest(trained, "read")
    assert (job.state, job.attempts) == ("queued", 0)


def test_a_worker_leaves_if_its_supervisor_died_while_it_started(installation):
    (gone := installation.start("true")).wait()
    worker = installation.work("--only", "short", "--supervisor", str(gone.pid))
    assert worker.wait(60) in (0, -signal.SIGTERM)
