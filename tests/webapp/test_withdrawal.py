"""Nothing made from a face outlives its recording."""

import subprocess

import numpy as np
from sqlalchemy import select

from engine.video.encoder import write_mp4
from femap.drawing import draw_frames
from tests.webapp.test_carry_over import decided, run_interrupted, split
from tests.webapp.test_labelling import categories_page, labelled, recording_named
from webapp.analyses.models import StoredAnalysis
from webapp.database import db
from webapp.labelling.service import current_tree, trees_of
from webapp.recordings.service import recordings_of
from webapp.training.service import models_of


def holds_faces(tree):
    return bool(tree.space) or any(set(node.arrays) != {"frames"} for node in tree.nodes)


def test_images_and_models_go_with_a_recording_and_decisions_stay(
    trained, lab, ada, p01, visit_video
):
    visit = ada.upload(p01, "visit.mp4", visit_video.read_bytes(), purpose="analysis").json["id"]
    ada.post(f"/subjects/{p01.id}/categories", preset="default", seed=0)
    lab.work()
    smaller, larger = split(lab, ada, labelled(p01, "happiness"))
    ada.post(f"/categories/{smaller.id}/label", label="pain")
    ada.post(f"/categories/{larger.id}/exclude", excluded="yes")
    before, first = decided(p01), trees_of(p01)[-1]
    assert "model 1 with its map, scores and 1 analysis" in ada.get(f"/subjects/{p01.id}").text

    fear = recording_named(p01, "fear.mp4").id
    picture = bytes(labelled(p01, "fear").arrays["pictures"][2])
    pieces = [picture[start : start + 40] for start in (1000, 1500)]  # a page may end in one
    ada.post(f"/recordings/{fear}/remove")
    assert [holds_faces(tree) for tree in trees_of(p01)] == [False, False]
    assert (models_of(p01), db.session.scalar(select(StoredAnalysis))) == ([], None)
    assert ada.get(f"/categories/{smaller.id}/representatives/0.jpg").status_code == 404
    assert "/representatives/" not in categories_page(ada, p01)
    subject_tabs = ("", "/blind", "/femap", "/analyses", "/live", "/evaluation")
    study_tabs = ("", "/queue", "/agreement", "/gallery", "/results")
    for url in (
        f"/recordings/{visit}",
        *(f"/subjects/{p01.id}{tab}" for tab in subject_tabs),
        *(f"/studies/{p01.study_id}{tab}" for tab in study_tabs),
    ):
        assert ada.get(url, follow_redirects=True).status_code == 200, url
    assert "removed" in ada.post(f"/categories/{smaller.id}/split").json["error"]
    assert trained.json("show", "p01")["map"] is None
    trained.run("export", p01.study.name, "out")
    # In another process, since closing a file would drop this one's locks on it.
    stored = subprocess.check_output(["cat", "/dev/null", *trained.data.glob("femap.sqlite*")])
    assert not any(piece in stored for piece in pieces)

    assert "model 2 knows" in trained.run("train", "p01", "--accept-suggestions").stdout
    db.session.expire_all()
    after = decided(p01)
    for key in ("pain", "excluded"):
        assert after[key] == {frame for frame in before[key] if frame[0] != fear}

    ada.post(f"/trees/{first.id}/choose")
    lab.work()
    assert holds_faces(current_tree(p01))
    assert not any(decided(p01).values())


def test_what_was_taught_from_a_face_goes_when_another_is_followed(lab, ada, p01, tmp_path):
    faces = draw_frames([("surprise", 2)], person=1), draw_frames([("happiness", 2)])
    scene = (np.hstack(pair) for pair in zip(*faces, strict=True))
    write_mp4(tmp_path / "two.mp4", enumerate(scene), (640, 240), 10, 18)
    ada.upload(p01, "two.mp4", (tmp_path / "two.mp4").read_bytes(), purpose="analysis")
    lab.work()
    url = f"/recordings/{recordings_of(p01)[-1].id}"
    ada.post(f"{url}/teach", start="0.5", end="1.5", name="grin")
    lab.work()
    assert ada.get(url).text.count("model 2 with its map") == 1

    ada.post(f"{url}/follow", face="0", listing=recordings_of(p01)[-1].listing)
    lab.work()
    assert [model.number for model in models_of(p01)] == [1]
    assert [holds_faces(tree) for tree in trees_of(p01)] == [True, False, True]
    ada.post(f"{url}/remove")
    assert [holds_faces(tree) for tree in trees_of(p01)] == [False, False, True]


def test_jobs_under_way_store_nothing_of_a_removed_recording(lab, ada, p01):
    fear, anger = (recording_named(p01, f"{name}.mp4").id for name in ("fear", "anger"))
    ada.post(f"/subjects/{p01.id}/femap")
    job = run_interrupted(p01, "Training", lambda: ada.post(f"/recordings/{fear}/remove"))
    assert "removed" in job.message
    assert models_of(p01) == []
    lab.work()

    category = labelled(p01, "happiness")
    ada.post(f"/categories/{category.id}/split")
    ada.post(f"/recordings/{anger}/remove")
    lab.work()
    assert not holds_faces(category.tree)
    page = categories_page(ada, p01)
    assert "It was not split. " in page
    assert "did not finish" not in page
