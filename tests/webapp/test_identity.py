"""Video of someone else, from the upload to the summaries."""

import io

import pandas as pd
import pytest

import femap
from femap.drawing import write_video
from webapp.analyses.service import analysis_of
from webapp.database import db
from webapp.jobs.kinds import Kind
from webapp.jobs.service import add_job
from webapp.labelling.service import current_tree
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of
from webapp.subjects.service import add_subject

QUESTION = "Is it the right person?"


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    path = tmp_path_factory.mktemp("stranger") / "other.mp4"
    write_video(path, [("neutral", 1), ("happiness", 1)], person=1)
    return path


def upload(lab, ada, subject, file, **fields):
    stored = ada.upload(subject, file.name, file.read_bytes(), **fields)
    lab.work()
    return db.session.get(Recording, stored.json["id"])


def statuses(ada, recording):
    table = ada.get(f"/analyses/{analysis_of(recording).id}/frames.csv").text
    return set(pd.read_csv(io.StringIO(table)).status)


def test_a_stranger_is_doubted_until_confirmed_and_that_lasts(lab, ada, p01, stranger, visit_video):
    own = upload(lab, ada, p01, visit_video, purpose="analysis")
    other = upload(lab, ada, p01, stranger, purpose="analysis")
    assert (statuses(ada, other), own.is_doubted) == ({"doubted"}, False)
    assert "Yes, this is p01" in ada.get(f"/recordings/{other.id}").text

    ada.post(f"/recordings/{other.id}/confirm")
    add_job(Kind.READ, p01.id, other.id)
    db.session.commit()
    lab.work()
    assert "doubted" not in statuses(ada, other)
    page = ada.get(f"/recordings/{other.id}").text
    assert ("Confirmed as p01" in page, QUESTION in page) == (True, False)

    ada.post(f"/recordings/{other.id}/confirm", undo="1")
    assert statuses(ada, other) == {"doubted"}


def test_doubts_follow_the_calibration(lab, ada, p01, stranger, visit_video):
    subject = add_subject(p01.study, "p02")
    db.session.commit()
    for number in range(2):
        data = stranger.read_bytes() + b"\0" * 8 * number
        ada.upload(subject, f"wrong{number}.mp4", data, expression="fear")
    visit = upload(lab, ada, subject, visit_video, purpose="analysis")
    assert [r.is_doubted for r in recordings_of(subject)] == [False, False, True]
    for wrong in recordings_of(subject)[:2]:
        ada.post(f"/recordings/{wrong.id}/remove")
    assert not visit.is_doubted

    wrong = upload(lab, ada, p01, stranger, expression="fear")
    assert [r for r in recordings_of(p01) if r.doubt] == [wrong]


def test_a_stranger_is_not_trained_on_until_confirmed(lab, ada, p01, stranger):
    def sources():
        return {source["recording"] for source in current_tree(p01).sources}

    before = sources()
    wrong = upload(lab, ada, p01, stranger, expression="fear")
    assert sources() == before
    page = ada.get(f"/subjects/{p01.id}/categories").text
    assert ("left out of training" in page, "Yes, this is p01" in page) == (True, True)
    ada.post(f"/recordings/{wrong.id}/confirm")
    lab.work()
    assert sources() == {*before, wrong.id}
    assert "left out of training" not in ada.get(f"/subjects/{p01.id}/categories").text


def test_without_a_calibration_recordings_are_judged_against_each_other(
    lab, ada, p01, stranger, visit_video, calibration_videos
):
    subject = add_subject(p01.study, "p02")
    db.session.commit()
    first = upload(lab, ada, subject, stranger, purpose="analysis")
    assert "Not checked: p02 has no other recording" in ada.get(f"/recordings/{first.id}").text
    upload(lab, ada, subject, visit_video, purpose="analysis")
    assert [r.is_doubted for r in recordings_of(subject)] == [False, True]
    upload(lab, ada, subject, calibration_videos[0][0], purpose="analysis")
    assert [r.is_doubted for r in recordings_of(subject)] == [True, False, False]
    assert "Not checked" not in ada.get(f"/recordings/{first.id}").text


def test_commands_confirm_a_recording(trained, stranger):
    def analyze(*options, model="p01"):
        result = trained.run("analyze", model, stranger, "--csv", "-", *options)
        return ",doubted," in result.stdout, QUESTION in result.stderr

    assert analyze() == (True, True)
    result = trained.run("confirm", "p01", "absent.mp4", "other.mp4", ok=False)
    assert "p01 has no recording “absent.mp4”" in result.stderr
    assert analyze() == (False, False)
    trained.run("confirm", "p01", stranger, "--undo")
    assert trained.sql("SELECT name FROM recording WHERE confirmed") == []
    assert analyze("--confirm") == (False, False)
    trained.run("save", "p01", "p01.femap")
    assert analyze(model="p01.femap") == (True, True)


def test_a_model_file_doubts_a_stranger(calibration_videos, stranger, visit_video, tmp_path):
    recordings = {expression: path for path, expression, _ in calibration_videos[:3]}
    with pytest.warns(femap.RecordingWarning, match="other.mp4: The face is unlike") as warned:
        trained = femap.calibrate({"fear": stranger} | recordings)
    trained.save(tmp_path / "p01.femap")
    assert "fear" not in trained.labels
    assert "fear" in femap.calibrate({"fear": stranger} | recordings, confirmed=True).labels
    assert sum(QUESTION in str(each.message) for each in warned) == 1
    model = femap.load(tmp_path / "p01.femap")
    with pytest.warns(femap.RecordingWarning) as warned:
        assert set(model.analyze(stranger).status) == {"doubted"}
        assert "doubted" not in set(model.analyze(stranger, confirmed=True).status)
        assert "doubted" not in set(model.analyze(visit_video).status)
    assert sum(QUESTION in str(each.message) for each in warned) == 1
