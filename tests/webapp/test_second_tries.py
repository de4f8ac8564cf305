"""A form that arrives twice does its work once, and a restored file is tried again."""

from sqlalchemy import select

from webapp.database import db
from webapp.recordings.service import recordings_of
from webapp.subjects.models import Subject


def test_a_second_request_for_the_demo_leads_to_the_one_being_drawn(ada):
    first, second = ada.post("/demo"), ada.post("/demo")
    assert first.location == second.location
    assert sorted(db.session.scalars(select(Subject.code))) == ["demo", "p01"]


def test_teaching_a_stretch_twice_adds_it_once_and_is_no_failure(lab, ada, p01, visit_video):
    ada.upload(p01, "visit.mp4", visit_video.read_bytes(), purpose="analysis")
    lab.work()
    visit = recordings_of(p01)[-1]

    def teach(name):
        return ada.post(f"/recordings/{visit.id}/teach", start="3.8", end="5", name=name)

    assert [teach("Gasp").status_code, teach("gasp").status_code] == [303, 303]
    assert "is calibration already" in teach("fear").json["error"]
    assert [segment.expression for segment in visit.segments] == ["Gasp"]


def test_the_player_works_again_once_its_original_is_restored(lab, ada, p01):
    recording = recordings_of(p01)[0]
    page, video = f"/recordings/{recording.id}", recording.original.read_bytes()
    recording.original.unlink()
    recording.preview.unlink(missing_ok=True)
    ada.get(page)
    lab.work()
    assert "is missing" in ada.get(page).text

    assert ada.upload(p01, recording.name, video, purpose="analysis").json["restored"]
    assert "is missing" not in ada.get(page).text
    lab.work()
    assert "<video" in ada.get(page).text
