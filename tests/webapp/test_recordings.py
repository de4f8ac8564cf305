import pytest

from engine.labels import BASIC_LABELS
from webapp.recordings.naming import Shows, guess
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
    assert guess(name, [*BASIC_LABELS, "sharp pain"]) == Shows(expression, pattern)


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
