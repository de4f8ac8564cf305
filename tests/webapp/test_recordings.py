import csv

import cv2
import pytest

from engine.labels import BASIC_LABELS
from femap.drawing import draw_face, draw_frames
from femap.labels import CalibrationLabel
from tests.conftest import on_both
from tests.support.installation import wait_for
from webapp.imports.uploads import guess
from webapp.recordings.calibration import current_sources
from webapp.recordings.service import recordings_of
from webapp.subjects.service import add_subject


@pytest.fixture
def video(calibration_videos):
    return calibration_videos[1][0].read_bytes()


@pytest.fixture
def newcomer(p01):
    return add_subject(p01.study, "p02")


@pytest.mark.parametrize(
    ("name", "expression", "pattern"),
    [
        ("happy_2.mp4", "happiness", "alternating"),
        ("P01Angry.MOV", "anger", "alternating"),
        ("neutral.mp4", "neutral", "held"),
        ("neutral-to-sad.webm", "sadness", "alternating"),
        ("fear held 3.mp4", "fear", "held"),
        ("sharp_pain.mp4", "sharp pain", "alternating"),
        ("danger.mp4", None, "alternating"),
        ("unhappy.mp4", None, "alternating"),
        ("happy and sad.mp4", None, "alternating"),
    ],
)
def test_a_file_name_suggests_what_it_shows(name, expression, pattern):
    assert guess(name, [*BASIC_LABELS, "sharp pain"]) == CalibrationLabel(expression, pattern)


def test_an_upload_resumes_where_it_was_cut_off(ada, newcomer, video):
    details = {"name": "smile.mp4", "size": len(video), "stamp": "1"}
    url = ada.post(f"/subjects/{newcomer.id}/uploads", **details).json["url"]
    ada.put(url, 0, video[:1000])
    assert "Only part" in ada.post(url).json["error"]
    assert "out of place" in ada.put(url, 2000, video[2000:]).json["error"]
    assert recordings_of(newcomer) == []

    resumed = ada.post(f"/subjects/{newcomer.id}/uploads", **details).json
    assert (resumed["url"], resumed["received"]) == (url, 1000)
    ada.put(url, 1000, video[1000:])
    ada.post(url, expression="Happy")
    (recording,) = recordings_of(newcomer)
    assert recording.original.read_bytes() == video
    assert recording.whole_segment.expression == "happiness"
    assert list(newcomer.folder.iterdir()) == [recording.folder]


def test_the_same_file_is_stored_once(ada, newcomer, video):
    assert ada.upload(newcomer, "a.mp4", video, expression="happiness").json["new"]
    assert not ada.upload(newcomer, "b.mp4", video, expression="happiness").json["new"]
    assert "already stored" in ada.upload(newcomer, "c.mp4", video, expression="fear").json["error"]
    assert len(list(newcomer.folder.iterdir())) == len(recordings_of(newcomer)) == 1


@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (b"plain words", "not a video")])
def test_a_refused_file_leaves_nothing(ada, newcomer, data, cause):
    assert cause in ada.upload(newcomer, "a.mp4", data).json["error"]
    assert recordings_of(newcomer) == list(newcomer.folder.glob("*")) == []


def test_removing_a_recording_removes_its_files(ada, p01):
    recording = recordings_of(p01)[0]
    folder, face = recording.folder, f"/recordings/{recording.id}/faces/0.jpg"
    assert ada.get(face).status_code == 200
    ada.post(f"/recordings/{recording.id}/remove")
    assert not folder.exists()
    assert ada.get(face).status_code == 404
    assert ada.get(f"/subjects/{p01.id}/categories").status_code == 200


def test_the_quality_report_follows_what_a_recording_is_said_to_show(ada, p01):
    neutral = next(r for r in recordings_of(p01) if r.name == "neutral.mp4")

    def concerns():
        findings = ada.get(f"/recordings/{neutral.id}/check.json").json["findings"]
        return [finding["topic"] for finding in findings if not finding["ok"]]

    assert concerns() == []
    ada.post(f"/recordings/{neutral.id}/shows", expression="anger", pattern="alternating")
    assert concerns() == ["Expression"]


def test_neutral_on_the_way_to_another_expression_leaves_the_pattern(ada, p01):
    fear = next(r for r in recordings_of(p01) if r.name == "fear.mp4")
    for expression, treated_as in (("neutral", "held"), ("anger", "alternating")):
        shown = fear.whole_segment.pattern
        ada.post(f"/recordings/{fear.id}/shows", expression=expression, pattern=shown)
        (source,) = (s for s in current_sources(p01) if s["recording"] == fear.id)
        assert (fear.whole_segment.pattern, source["pattern"]) == ("alternating", treated_as)


def test_stale_forms_of_a_recording_merge_or_stop(ada, p01):
    fear = next(r for r in recordings_of(p01) if r.name == "fear.mp4")
    url, was = f"/recordings/{fear.id}", {"was_expression": "fear", "was_pattern": "alternating"}
    assert 'name="was_expression" value="fear"' in ada.get(f"/subjects/{p01.id}").text
    for _ in range(2):
        sent = ada.post(f"{url}/shows", expression="Angry", pattern="alternating", **was)
        assert sent.status_code == 303
    ada.post(f"{url}/shows", expression="fear", pattern="held", **was)
    refused = ada.post(f"{url}/shows", expression="pain", pattern="alternating", **was)
    assert "“anger”" in refused.json["error"]
    assert (fear.whole_segment.expression, fear.whole_segment.pattern) == ("anger", "held")

    ada.post(f"{url}/visit", visit="1", was_visit="")
    assert "“1”" in ada.post(f"{url}/visit", visit="2", was_visit="").json["error"]
    assert fear.visit == "1"


def test_one_still_of_each_expression_trains_a_model(installation):
    rows = ["subject,file,expression"]
    for expression in BASIC_LABELS:
        cv2.imwrite(installation.folder / f"{expression} é.png", draw_face(expression))
        cv2.imwrite(
            installation.folder / f"{expression}.jpg", list(draw_frames([(expression, 1)]))[5]
        )
        rows.append(f"s1,{expression} é.png,{expression}")
    (installation.folder / "stills.csv").write_text("\n".join(rows))
    installation.run("import", "stills.csv")
    installation.run("train", "s1", "--accept-suggestions")
    table = installation.run(
        "analyze", "s1", *(f"{e}.jpg" for e in BASIC_LABELS), "--csv", "-"
    ).stdout
    answers = [row for row in csv.DictReader(table.splitlines()) if row["method"] != "gpso"]
    assert [row["label"] for row in answers] == [label for label in BASIC_LABELS for _ in range(2)]


def test_a_cut_off_file_is_never_shown_as_complete(trained, visit_video):
    whole = visit_video.read_bytes()
    (trained.folder / "cut.mp4").write_bytes(whole[: len(whole) // 2])
    result = trained.run("analyze", "p01", "cut.mp4", "--csv", "-", ok=False)
    assert "of its 6 s could be read" in result.stderr
    assert 3 < len(result.stdout.splitlines()) < 150


@on_both
@pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SADeprecationWarning")  # in kombu
def test_a_take_is_checked_while_no_video_worker_is_free(
    trained, lab, ada, p01, visit_video, video
):
    """Only its message can bring this job to that worker, so Celery must really deliver."""
    lab.app.config["SEND_JOBS"] = True
    film = ada.upload(p01, "film.mp4", visit_video.read_bytes(), purpose="analysis").json
    take = ada.upload(add_subject(p01.study, "p02"), "take.mp4", video, take="yes").json
    trained.work("--only", "short")
    assert wait_for(lambda: ada.get(take["check"]).json["findings"])[0]["ok"]
    assert ada.get(film["check"]).json["findings"] is None
