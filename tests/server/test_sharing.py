"""Several people and several workers at one subject."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.conftest import on_both, on_server
from tests.support.installation import Installation, wait_for
from tests.support.visitor import (
    BLOCKED,
    Visitor,
    assert_sound,
    computing,
    count,
    faces_withheld,
    latest,
    reaches,
    running,
    wait_until_idle,
)
from tests.webapp.lab import open_lab
from webapp.accounts.service import find_account
from webapp.database import db
from webapp.studies.models import Member, Role
from webapp.training.service import is_stale, latest_model


def together(*actions):
    with ThreadPoolExecutor(len(actions)) as pool:
        return [each.result() for each in [pool.submit(action) for action in actions]]


def leaves(installation):
    return [row.id for row in installation.sql("SELECT id FROM category WHERE NOT is_split")]


@on_both
def test_two_people_label_at_once_and_during_training(trained, ada, p01):
    trained.add_account("bob")
    with open_lab(trained) as lab:
        study_id, account_id = lab.subject().study_id, find_account("bob").id
        db.session.add(Member(study_id=study_id, account_id=account_id, role=Role.EDITOR))
        db.session.commit()
    bob, categories = Visitor(trained, "bob"), leaves(trained)

    def label_all(visitor, last):
        for name in ("pain", "contempt", last):
            for category in categories:
                visitor.do(f"/categories/{category}/label", label=name)

    ada.do(f"/subjects/{p01}/femap")
    computing(trained, "train")
    together(lambda: label_all(ada, "awe"), lambda: label_all(bob, "doubt"))
    given = trained.sql(
        "SELECT category_id, account.name, label.name FROM label "
        "JOIN account ON account.id = rater_id"
    )
    wanted = [(id_, *own) for id_ in categories for own in (("ada", "awe"), ("bob", "doubt"))]
    assert sorted(given) == sorted(wanted)
    assert count(trained, "own_label") == 4

    reaches(trained, "train", "done")
    with open_lab(trained) as lab:
        model = latest_model(lab.subject())
        assert (model.number, len(model.labels), is_stale(model)) == (2, 7, True)
    assert_sound(trained, ada)


@on_both
def test_a_recording_is_deleted_during_training(trained, ada, p01):
    (fear,) = trained.sql("SELECT id FROM recording WHERE name = 'fear.mp4'")
    ada.do(f"/subjects/{p01}/femap")
    computing(trained, "train")
    ada.do(f"/recordings/{fear.id}/remove")
    training = reaches(trained, "train", "failed")
    assert "removed" in training.message
    reaches(trained, "categories", "done")
    assert count(trained, "model") == 0
    ada.do(f"/jobs/{training.id}/retry")
    reaches(trained, "train", "done")
    assert_sound(trained, ada)
    with open_lab(trained) as lab:
        model = latest_model(lab.subject())
        assert (model.number, "fear" in model.labels, is_stale(model)) == (2, False, False)
    assert not (trained.data / "subjects" / p01 / fear.id).exists()


@on_server
def test_a_recording_is_deleted_just_as_its_reading_is_stored(trained, ada, p01, clip):
    recording = ada.upload(p01, clip)
    computing(trained, "read")
    with trained.transaction() as remover:
        remover.exec_driver_sql("UPDATE subject SET revision = revision")
        wait_for(lambda: trained.sql(f"SELECT 1 {BLOCKED}"))
        # Taken in the other order, the two locks would be a deadlock.
        remover.exec_driver_sql("SELECT 1 FROM recording FOR UPDATE NOWAIT")
    ada.do(f"/recordings/{recording}/remove")
    assert_sound(trained, ada)
    assert count(trained, "analysis") == 0


@on_both
def test_training_passes_long_video_and_jobs_are_cancelled_and_retried(
    trained, ada, p01, long_video, visit_video
):
    long = ada.upload(p01, long_video)
    reading = computing(trained, "read")
    ada.upload(p01, visit_video)
    waiting = latest(trained, "read")
    with faces_withheld(trained, "fear.mp4"):
        ada.do(f"/subjects/{p01}/femap")
        training = running(trained, "train")
        ada.do(f"/jobs/{training.id}/cancel")
    assert trained.sql("SELECT state FROM job WHERE id = :id", id=reading.id) == [("running",)]

    for job in (waiting, reading):
        assert f"/jobs/{job.id}/cancel" in ada.get("/jobs").text
        ada.do(f"/jobs/{job.id}/cancel")
    assert ada.get("/jobs").text.count("It was cancelled.") == 3
    ada.do(f"/jobs/{training.id}/retry")
    reaches(trained, "train", "done")
    together(*[lambda: ada.do(f"/jobs/{waiting.id}/retry")] * 3)
    reaches(trained, "analyse", "done")
    assert (count(trained, "model"), count(trained, "analysis")) == (2, 1)
    trained.run("check")
    ada.do(f"/recordings/{long}/remove")
    assert_sound(trained, ada)


def test_a_job_is_not_retried_beside_its_replacement(trained, visit_video):
    trained.run("analyze", "p01", visit_video, "--queue")
    first = latest(trained, "read")
    with open_lab(trained) as lab:
        ada = lab.client("ada")
        ada.post(f"/jobs/{first.id}/cancel")
        ada.upload(lab.subject(), "again.mp4", visit_video.read_bytes(), purpose="analysis")
        assert "started again" in ada.post(f"/jobs/{first.id}/retry").json["error"]


def test_cancelling_the_last_reading_lets_the_others_go_on(trained, visit_video):
    with open_lab(trained) as lab:
        ada, subject = lab.client("ada"), lab.subject()
        ada.upload(subject, "more.mp4", visit_video.read_bytes())
        (fear,) = trained.sql("SELECT id FROM recording WHERE name = 'fear.mp4'")
        ada.post(f"/recordings/{fear.id}/remove")
        ada.post(f"/jobs/{latest(trained, 'read').id}/cancel")
        assert [job.kind for job in lab.work()] == ["categories"]


@on_server
@pytest.mark.afresh
@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="only Linux can choose a core")
def test_single_workers_share_a_batch_and_agree_with_one_process(
    installation, calibration_videos, trained_data, tmp_path_factory
):
    rows = [f"p01,{path},{shows},{pattern}" for path, shows, pattern in calibration_videos]
    manifest = installation.folder / "manifest.csv"
    manifest.write_text("\n".join(["subject,file,expression,pattern", *rows]))
    installation.fork_server = None  # an import may start threads, which must keep to the core too
    workers = [installation.work("--single") for _ in range(2)]  # they also race to migrate
    installation.run("import", manifest, "--queue")
    installation.run("train", "p01", "--accept-suggestions", "--queue")
    wait_until_idle(installation)
    assert set(installation.sql("SELECT state, attempts FROM job")) == {("done", 1)}
    assert (count(installation, "tree"), count(installation, "model")) == (1, 1)
    alone = Installation(tmp_path_factory.mktemp("alone"))
    shutil.copytree(trained_data, alone.data)
    assert installation.json("show", "p01") == alone.json("show", "p01")

    cores = set()
    for worker in workers:
        threads = [int(path.name) for path in Path(f"/proc/{worker.pid}/task").iterdir()]
        (core,) = set().union(*map(os.sched_getaffinity, threads))
        cores.add(core)
        assert os.getpriority(os.PRIO_PROCESS, worker.pid) > os.getpriority(os.PRIO_PROCESS, 0)
    assert len(cores) == min(2, len(os.sched_getaffinity(0)))
    assert installation.log.read_text() == ""
