"""The overlay video and the OpenFace table of a recording."""

import io
import re
import zipfile

import av
import numpy as np
import pandas as pd
import pytest

from engine.video.encoder import write_mp4
from femap.drawing import draw_frames
from femap.overlay_canvas import OverlayCanvas
from webapp.database import db
from webapp.downloads.service import KEPT, folder_of, jobs_of
from webapp.jobs.service import cancel
from webapp.labelling.service import current_tree
from webapp.maintenance.backup import back_up, find_problems
from webapp.maintenance.freeing import DiskReport, free
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A stranger on the left, and p01 on the right, at 20 frames a second."""
    people = draw_frames([("surprise", 1.2)], person=1), draw_frames([("happiness", 1.2)])
    frames = enumerate(map(np.hstack, zip(*people, strict=True)))
    write_mp4(path := tmp_path_factory.mktemp("pair") / "two.mp4", frames, (640, 240), 20, 18)
    return path.read_bytes()


@pytest.fixture
def visit(lab, ada, p01, pair):
    stored = ada.upload(p01, "two.mp4", pair, purpose="analysis").json
    lab.work()
    ada.get(stored["page"])  # which asks for the preview
    lab.work()
    return db.session.get_one(Recording, stored["id"])


@pytest.fixture
def make(lab, ada, visit):
    def make(what="overlay", **fields):
        assert ada.post(f"/recordings/{visit.id}/downloads/{what}", **fields).status_code == 303
        assert {job.message for job in lab.work()} <= {""}
        return links(ada, visit)

    return make


def links(client, recording):
    page = client.get(f"/recordings/{recording.id}").text
    return re.findall(r'href="(/recordings/\w+/downloads/\w+)"', page)


def stored(recording):
    return list(folder_of(recording).glob("*"))


def test_both_show_the_pages_person_and_lapse_with_another(lab, ada, visit, make, monkeypatch):
    seen, draw = [], OverlayCanvas.draw

    def spy(self, frame, picture, faces, note):
        ((points, _, _, caption),) = faces
        seen.append((points[:, 0].mean() > 0.5, caption.text, self._lanes[-1].column.name))
        return draw(self, frame, picture, faces, note)

    monkeypatch.setattr(OverlayCanvas, "draw", spy)
    make(tracks=["au12", "yaw"])
    video, table = make("openface")
    sent = ada.get(video)
    assert (sent.mimetype, "p01-two.mp4-overlay.mp4" in sent.headers["Content-Disposition"]) == (
        "video/mp4",
        True,
    )
    with av.open(io.BytesIO(sent.data)) as container:
        assert [frame.time for frame in container.decode()] == pytest.approx(np.arange(12) / 20)
    assert set(seen) == {(True, "happiness", "yaw")}
    rows = pd.read_csv(io.BytesIO(ada.get(table).data))
    assert (rows.frame.tolist(), (rows.x_30 > 320).all()) == (list(range(1, 13)), True)

    ada.post(f"/recordings/{visit.id}/follow", face="0", listing=visit.listing)
    lab.work()
    assert (links(ada, visit), stored(visit), ada.get(video).status_code) == ([], [], 404)
    assert "The last one is gone" in ada.get(f"/recordings/{visit.id}").text
    seen.clear()
    make()
    _, table = make("openface")
    assert {is_right for is_right, *_ in seen} == {False}
    assert (pd.read_csv(io.BytesIO(ada.get(table).data)).x_30 < 320).all()


def test_what_is_offered_follows_mirroring_the_model_and_the_rest(lab, ada, p01, visit, make):
    make()
    video, table = make("openface")
    ada.post(f"/recordings/{visit.id}/mirrored", mirrored="on")
    assert (links(ada, visit), ada.get(table).status_code) == ([], 404)
    ada.post(f"/recordings/{visit.id}/mirrored")
    assert links(ada, visit) == [video, table]

    smile = next(c for c in current_tree(p01).categories if c.label == "happiness")
    ada.post(f"/categories/{smile.id}/label", label="smile")
    lab.retrain(ada, p01)
    lab.work()
    assert (links(ada, visit), len(stored(visit))) == ([table], 1)
    neutral = next(each for each in recordings_of(p01) if each.name == "neutral.mp4")
    ada.post(f"/recordings/{neutral.id}/remove")
    assert stored(visit) == []


def test_nothing_is_made_twice_and_only_the_latest_are_kept(lab, ada, p01, visit, make):
    url, revision = f"/recordings/{visit.id}/downloads/overlay", p01.revision
    assert "no track" in ada.post(url, tracks="mood").json["error"]
    ada.post(url)
    (first,) = make()
    assert (make(), len(jobs_of(visit))) == ([first], 1)
    (folder_of(visit) / "killed-1.partial").mkdir()
    for name in ("yaw", "pitch", "roll"):
        latest = make(tracks=name)
    assert (len(latest), len(stored(visit)), first in latest) == (KEPT, KEPT, False)
    assert p01.revision == revision  # or the study's results would be worked out again


def test_a_cancelled_job_leaves_nothing(lab, ada, visit, monkeypatch):
    def cancel_it(self, *_):
        cancel(jobs_of(visit)[0])
        db.session.commit()
        return self._blank

    monkeypatch.setattr(OverlayCanvas, "draw", cancel_it)
    ada.post(f"/recordings/{visit.id}/downloads/overlay")
    lab.work()
    assert (links(ada, visit), stored(visit)) == ([], [])
    assert "It was cancelled" in ada.get(f"/recordings/{visit.id}").text


def test_downloads_are_counted_freed_and_erased_but_not_backed_up(ada, p01, visit, make, tmp_path):
    (video,) = make()
    size, report = len(ada.get(video).data), DiskReport.of(p01.study)
    assert report.as_json()["kinds"]["downloads"] == size
    assert (
        list(find_problems(lambda _: None)) == back_up(tmp_path / "all.zip", lambda _: None) == []
    )
    with zipfile.ZipFile(tmp_path / "all.zip") as backup:
        assert not [name for name in backup.namelist() if "downloads" in name]
    free(report.chosen(keep_previews=True))
    assert (links(ada, visit), stored(visit)) == ([], [])

    (video,) = make()
    visit.original.unlink()
    page = ada.get(f"/recordings/{visit.id}").text
    assert ("no longer stored" in page, "Make the video" in page, video in page) == (
        True,
        False,
        True,
    )
    assert (
        "no longer stored" in ada.post(f"/recordings/{visit.id}/downloads/openface").json["error"]
    )
    assert not DiskReport.of(p01.study).items  # it may be all that is left of the video
    folder = folder_of(visit)
    ada.post(f"/recordings/{visit.id}/remove")
    assert not folder.exists()
