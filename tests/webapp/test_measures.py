"""A recording is useful as soon as it is read, with or without a model."""

import base64
import io
import zipfile

import cv2
import pandas as pd
import pytest

import femap
from femap.columns import csv_pieces
from femap.drawing import draw_face
from femap.measures import MEASURES
from tests.webapp.lab import JSON
from webapp.accounts.service import add_account
from webapp.analyses.service import analysis_of
from webapp.database import db
from webapp.labelling.service import current_tree, is_outdated
from webapp.measures.service import measure_when_idle
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of
from webapp.subjects.service import add_subject


@pytest.fixture
def stranger(p01):
    return add_subject(p01.study, "p02")


@pytest.fixture
def upload(lab, ada):
    def upload(subject, path, **fields):
        stored = ada.upload(
            subject, path.name, path.read_bytes(), **fields or {"purpose": "analysis"}
        )
        lab.work()
        return db.session.get(Recording, stored.json["id"])

    return upload


def table(client, recording):
    return pd.read_csv(io.BytesIO(client.get(f"/recordings/{recording.id}/measures.csv").data))


def exported(client, study):
    return zipfile.ZipFile(io.BytesIO(client.get(f"/studies/{study.id}/export.zip").data))


def test_a_subject_without_a_model_gets_the_library_s_measures(
    lab, ada, stranger, upload, visit_video
):
    visit = upload(stranger, visit_video)
    url = f"/recordings/{visit.id}"
    assert ada.get(f"{url}/measures.csv").data == b"".join(
        csv_pieces(MEASURES, [femap.measure(visit_video)])
    )
    rows = table(ada, visit)
    assert rows.au12[15:22].min() > rows.au12[:8].max() + 0.3
    track = ada.get(f"{url}/track.json?name=au12").json["values"]
    assert track == pytest.approx(rows.au12.tolist(), abs=0.001)
    named = ada.get(f"{url}/track.json?name=expression").json
    assert [label or "" for label in named["values"]] == rows.expression.fillna("").tolist()
    assert "happiness" in named["colours"].keys() & named["values"]
    assert "an average face" in ada.get(url).text
    assert "See the measures" in ada.get(f"/studies/{stranger.study_id}").text

    ada.post(f"{url}/marker", start="1", end="2", name="joke")
    study = pd.read_csv(exported(ada, stranger.study).open("measures.csv"))
    own = study[study.subject == "p02"].reset_index()
    pd.testing.assert_frame_equal(own[rows.columns], rows)
    assert own.time_s[own.stimulus == "joke"].agg(["min", "max"]).tolist() == [1, 1.9]

    add_account("eve", "correct horse")
    for path in ("measures.csv", "track.json?name=au12", "overlay.json"):
        assert lab.client("eve").get(f"{url}/{path}").status_code == 404


def test_neutral_calibration_makes_them_personal_until_it_is_removed(
    ada, stranger, upload, visit_video, calibration_videos
):
    visit = upload(stranger, visit_video)
    average = table(ada, visit)
    rest = next(path for path, expression, _ in calibration_videos if expression == "neutral")
    neutral = upload(stranger, rest, expression="neutral")
    personal = table(ada, visit)
    assert personal.filter(regex="^au")[:8].abs().mean().max() < 0.15
    for rows in (personal, average):  # the second is from an estimate of the rest
        assert rows.amplitude[:8].mean() < rows.amplitude[15:22].mean() / 3
    assert personal.au12.tolist() == pytest.approx(
        femap.measure(visit_video, rest=rest).au12.tolist(), abs=0.001
    )
    assert "neutral calibration" in ada.get(f"/recordings/{visit.id}").text
    ada.post(f"/recordings/{neutral.id}/remove")
    pd.testing.assert_frame_equal(table(ada, visit), average)


def test_a_mirrored_camera_swaps_the_sides_and_can_be_unticked(ada, stranger, upload, visit_video):
    visit = upload(stranger, visit_video)
    plain, url = table(ada, visit), f"/recordings/{visit.id}/mirrored"
    ada.post(url, mirrored="on")
    mirrored = table(ada, visit)
    assert mirrored.yaw.tolist() == (-plain.yaw).tolist()
    assert mirrored.eye_opening_left.tolist() == plain.eye_opening_right.tolist()
    ada.post(url)
    pd.testing.assert_frame_equal(table(ada, visit), plain)


def test_a_file_without_a_face_has_rows_that_say_so(ada, stranger, upload, faceless_video):
    wall = upload(stranger, faceless_video)
    assert table(ada, wall).status.tolist() == ["no_face"] * 10
    assert ada.get(f"/recordings/{wall.id}").status_code == 200
    assert ada.get(f"/recordings/{wall.id}/track.json?name=yaw").json["values"] == [None] * 10


def test_what_an_earlier_version_read_is_measured_from_its_original(
    trained, lab, ada, p01, upload, visit_video
):
    visit = upload(p01, visit_video)
    fresh, analysis = table(ada, visit), analysis_of(visit)
    db.session.commit()
    forget = "UPDATE recording SET measures = NULL, measures_version = 0"
    trained.sql(f"{forget} WHERE NOT for_analysis")
    # Not against an average face in the meantime.
    assert ada.get(f"/recordings/{visit.id}/measures.csv").status_code == 400
    archive = exported(ada, p01.study)
    assert pd.read_csv(archive.open("measures.csv")).empty
    assert "measures.csv lacks" in archive.read("notices.txt").decode()
    db.session.commit()
    trained.sql(forget)

    assert "Measuring again" in ada.get(f"/recordings/{visit.id}").text
    # It, and the neutral recording that it is read against.
    assert [job.kind for job in lab.work()].count("measure") == 2
    pd.testing.assert_frame_equal(table(ada, visit), fresh)
    measure_when_idle()
    measure_when_idle()
    assert len(lab.work()) == 1
    db.session.commit()
    trained.run("export", p01.study.name, "out")
    rows = pd.read_csv(trained.folder / "out" / "measures.csv")
    assert set(rows.recording) == {recording.name for recording in recordings_of(p01)}
    assert (analysis_of(visit), is_outdated(current_tree(p01))) == (analysis, False)


def test_the_live_view_measures_without_a_model(ada, stranger):
    def au12(expression):
        frame = base64.b64encode(cv2.imencode(".jpg", draw_face(expression))[1]).decode()
        body = {"frame": frame, "tick": 0, "state": {}}
        answer = ada.request("POST", f"/subjects/{stranger.id}/live", json=body, headers=JSON).json
        assert "labels" not in answer
        return answer["measures"]["au12"]

    assert au12("happiness") > au12("neutral") + 0.3


def test_unnamed_recordings_get_suggestions_with_a_reason(ada, stranger, upload, test_data):
    rows = pd.read_csv(test_data / "posed" / "manifest.csv")
    for file in rows.query("subject == 'p04' and expression in ('neutral', 'happiness')").file:
        upload(stranger, test_data / "posed" / file, expression="")
    suggested = {c.suggestion: c.units for c in current_tree(stranger).categories}
    assert "lip corners up" in suggested["happiness"]
    assert set(suggested) <= {"neutral", "happiness", None}
    assert "lip corners up" in ada.get(f"/subjects/{stranger.id}/categories").text
