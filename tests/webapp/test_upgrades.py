"""What happens to stored work when a later version computes other features."""

import pytest

from engine.features import descriptors
from engine.versions import VERSIONS
from webapp.analyses.service import analysis_of
from webapp.database import db
from webapp.labelling.service import current_tree
from webapp.recordings.models import Recording
from webapp.recordings.service import recordings_of
from webapp.training.service import is_stale, latest_model, models_of


@pytest.fixture
def new_features(monkeypatch):
    """Gives the function that upgrades. An old model would misread the new features."""

    def upgrade():
        monkeypatch.setattr(descriptors, "SHAPE_WEIGHT", -descriptors.SHAPE_WEIGHT)
        monkeypatch.setitem(VERSIONS, "features", VERSIONS["features"] + 1)

    return upgrade


def analysed(lab, ada, subject, name, data):
    stored = ada.upload(subject, name, data, purpose="analysis")
    assert not [job.message for job in lab.work() if job.has_stopped]
    return db.session.get(Recording, stored.json["id"])


def labels_in(recording):
    return [episode.label for episode in analysis_of(recording).open().episodes("femap")]


def test_an_old_model_is_trained_again_for_new_video_and_its_results_stay(
    lab, ada, p01, visit_video, new_features
):
    smile = next(c for c in current_tree(p01).categories if c.label == "happiness")
    ada.post(f"/categories/{smile.id}/label", label="smile")
    ada.post(f"/subjects/{p01.id}/femap")
    first = analysed(lab, ada, p01, "first.mp4", visit_video.read_bytes())
    old, tree, analysis = latest_model(p01), current_tree(p01), analysis_of(first)
    pages = [f"/analyses/{analysis.id}/frames.csv", f"/models/{old.id}/map.json"]
    before = [ada.get(page).data for page in pages]

    new_features()
    assert ada.get(f"/subjects/{p01.id}/femap").status_code == 200
    assert not lab.work()
    live = ada.request("POST", f"/models/{old.id}/live", json={"frame": "", "tick": 0, "state": {}})
    assert live.status_code != 200
    second = analysed(lab, ada, p01, "second.mp4", visit_video.read_bytes() + b"\0" * 8)

    new = latest_model(p01)
    assert (new.number, new.categories, is_stale(new)) == (old.number + 1, old.categories, False)
    assert labels_in(second) == ["smile", "surprise"]
    assert (current_tree(p01), analysis_of(first)) == (tree, analysis)
    assert [ada.get(page).data for page in pages] == before
    page = ada.get(f"/recordings/{first.id}").text
    assert f"trained from the labels of model {old.number}" in page
    assert "Analyse again" in page

    ada.post(f"/recordings/{first.id}/analyse")
    lab.work()
    assert (analysis_of(first).model, labels_in(first)) == (new, ["smile", "surprise"])
    assert len(models_of(p01)) == new.number


def test_the_live_view_and_the_download_wait_for_the_new_model(lab, ada, p01, new_features):
    new_features()
    assert "being trained again" in ada.get(f"/subjects/{p01.id}/live").text
    assert ada.get(f"/models/{latest_model(p01).id}/model.femap").status_code == 303
    assert [job.kind for job in lab.work()] == ["upgrade"]
    assert "<fe-map" in ada.get(f"/subjects/{p01.id}/live").text
    assert ada.get(f"/models/{latest_model(p01).id}/model.femap").status_code == 200
    assert ada.get(f"/models/{models_of(p01)[-1].id}/model.femap").status_code == 400


def test_a_command_analyses_again_what_an_earlier_version_analysed(trained, lab, p01, visit_video):
    assert "No analysis" in trained.run("reanalyze", p01.study.name).stdout
    trained.run("analyze", "p01", visit_video, "--csv", "-")
    latest_model(p01).versions = VERSIONS | {"model": VERSIONS["model"] - 1}
    db.session.commit()
    assert "p01: analysed 1 recording." in trained.run("reanalyze", p01.study.name).stdout
    db.session.expire_all()
    assert analysis_of(recordings_of(p01)[-1]).model.is_runnable


def test_faces_of_an_old_reading_are_read_again(lab, ada, p01, visit_video, monkeypatch):
    readings = {recording.id: recording.reading for recording in recordings_of(p01)}
    monkeypatch.setitem(VERSIONS, "reading", VERSIONS["reading"] + 1)
    visit = analysed(lab, ada, p01, "visit.mp4", visit_video.read_bytes())
    assert labels_in(visit) == ["happiness", "surprise"]
    assert {r.reading_version for r in recordings_of(p01)} == {VERSIONS["reading"]}
    assert readings.items() <= {r.id: r.reading for r in recordings_of(p01)}.items()
