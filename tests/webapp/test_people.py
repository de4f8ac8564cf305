"""Recordings that show several people, from the upload to the choice among them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from flask import current_app

from engine.face.reader import FaceReader
from engine.video.encoder import write_mp4
from femap.drawing import draw_frames
from webapp.analyses.service import analysis_of
from webapp.database import db
from webapp.jobs.kinds import Kind
from webapp.jobs.models import Job
from webapp.jobs.service import active_jobs, add_job
from webapp.recordings import people
from webapp.recordings.service import recordings_of
from webapp.subjects.service import add_subject
from webapp.workers.inline import JobBatch
from webapp.workers.runner import run_job


def film(path, frames):
    frames = list(frames)
    write_mp4(path, enumerate(frames), frames[0].shape[1::-1], 10, 18)
    return path.name, path.read_bytes()


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A stranger on the left, and p01 on the right."""
    people = draw_frames([("surprise", 2)], person=1), draw_frames([("happiness", 2)])
    frames = map(np.hstack, zip(*people, strict=True))
    return film(tmp_path_factory.mktemp("pair") / "two.mp4", frames)


@pytest.fixture
def p02(p01):
    subject = add_subject(p01.study, "p02")
    db.session.commit()
    return subject


def side(recording):
    return "left" if recording.measurements().centres[:, 0].max() < 320 else "right"


def pick(ada, recording, *faces, listing=None):
    fields = {"face": list(map(str, faces)), "listing": listing or recording.listing}
    return ada.post(f"/recordings/{recording.id}/follow", **fields)


def test_a_close_choice_is_put_to_the_user_until_it_is_answered(lab, ada, p02, pair):
    ada.upload(p02, *pair, purpose="analysis")
    lab.work()
    (recording,) = recordings_of(p02)
    page = ada.get(f"/recordings/{recording.id}").text
    assert ("Which of these 2 faces is p02?" in page, page.count("2.0 s in view")) == (True, 2)
    assert "check 1 of 1" in ada.get(f"/studies/{p02.study_id}").text

    pick(ada, recording, recording.people.index(*recording.followed))
    assert Kind.READ not in [job.kind for job in lab.work()]
    assert "check 1 of 1" not in ada.get(f"/studies/{p02.study_id}").text


def test_the_subject_is_followed_and_another_can_be_picked_for_good(lab, ada, p01, pair):
    ada.upload(p01, *pair, purpose="analysis")
    lab.work()
    recording = recordings_of(p01)[-1]
    assert (side(recording), recording.is_close) == ("right", False)
    first = analysis_of(recording).id

    pick(ada, recording, 0)
    lab.work()
    assert side(recording) == "left"
    assert analysis_of(recording).id != first
    assert ada.get(f"/analyses/{first}/frames.csv").status_code == 404
    (folder,) = recording.folder.glob("faces-*")
    assert sorted(path.suffix for path in folder.iterdir()) == [".jpg", ".jpg", ".npz"]

    add_job(Kind.READ, p01.id, recording.id)
    db.session.commit()
    lab.work()
    assert (side(recording), recording.is_doubted) == ("left", False)


@pytest.mark.parametrize(
    ("faces", "listing", "cause"),
    [
        ((), None, "Tick the face of p02"),
        ((2,), None, "no such face"),
        ((0, 1), None, "in view at the same time"),
        ((0,), "1", "read again in the meantime"),
    ],
)
def test_a_pick_that_cannot_be_right_is_refused(lab, ada, p02, pair, faces, listing, cause):
    ada.upload(p02, *pair, purpose="analysis")
    lab.work()
    (recording,) = recordings_of(p02)
    assert cause in pick(ada, recording, *faces, listing=listing).json["error"]
    assert (recording.choice, recording.confirmed) == ([], False)


def test_two_faces_can_be_joined_and_that_withdraws_nothing(lab, ada, p02, tmp_path):
    script = [("neutral", 1), ("happiness", 1)]
    frames = [*draw_frames(script), *draw_frames(script[1:], person=2)]
    ada.upload(p02, *film(tmp_path / "cut.mp4", frames), purpose="analysis")
    lab.work()
    (recording,) = recordings_of(p02)
    assert ([person["seconds"] for person in recording.people], recording.faces) == ([2, 1], 20)
    pick(ada, recording, 0, 1)
    lab.work()
    assert (recording.faces, recording.face) == (30, 0)
    pick(ada, recording, 1)
    lab.work()
    assert (recording.faces, recording.face) == (10, 1)


@pytest.mark.parametrize("is_second_known", [False, True])
def test_one_video_serves_two_subjects_and_is_read_once(
    ada, p02, pair, tmp_path, monkeypatch, is_second_known
):
    p03 = add_subject(p02.study, "p03")
    db.session.commit()
    for subject in (p02, p03):
        ada.upload(subject, *pair, purpose="analysis")
    if is_second_known:
        rest = film(tmp_path / "rest.mp4", draw_frames([("neutral", 2)], person=1))
        ada.upload(p03, *rest, expression="neutral")
    read, sizes = FaceReader.read, []
    monkeypatch.setattr(FaceReader, "read", lambda r, *a: (read(r, *a), sizes.append(r.size)))
    batch = JobBatch([p02.id, p03.id])
    assert {job.state for each in (p02, p03) for job in batch.finish(each.id)} == {"done"}
    assert sizes.count((640, 240)) == 1
    sides = [side(recordings_of(subject)[0]) for subject in (p02, p03)]
    assert sorted(sides) == ["left", "right"]
    assert sides[1] == "left" or not is_second_known


def test_two_workers_that_read_one_video_at_once_both_finish(ada, p02, pair, monkeypatch):
    p03 = add_subject(p02.study, "p03")
    db.session.commit()
    for subject in (p02, p03):
        ada.upload(subject, *pair, purpose="analysis")
    first, second = (active_jobs(subject.id)[0].id for subject in (p02, p03))
    list_people, listed = people.list_people, []

    def let_the_other_worker_in(*arguments):
        listed.append(found := list_people(*arguments))
        if len(listed) == 2:  # the second subject's faces are about to be written
            with ThreadPoolExecutor() as pool:
                pool.submit(work_in, current_app._get_current_object(), second).result()
        return found

    def work_in(app, job):
        with app.app_context():
            run_job(job)

    monkeypatch.setattr(people, "list_people", let_the_other_worker_in)
    run_job(first)
    db.session.expire_all()
    assert [db.session.get(Job, job).state for job in (first, second)] == ["done", "done"]
    for subject in (p02, p03):
        (recording,) = recordings_of(subject)
        assert list(recording.folder.glob("faces-*")) == [recording.faces_folder]
