"""The app and the library are one pipeline, and a model travels between them."""

import io

import pandas as pd

import femap
from femap.analysis import frame_columns
from femap.columns import csv_pieces
from tests.support.installation import Installation
from webapp.accounts.service import add_account
from webapp.labelling.service import current_tree
from webapp.recordings.service import recordings_of
from webapp.training.service import latest_model


def test_the_library_and_the_app_give_the_same_rows(
    trained, calibration_videos, visit_video, tmp_path
):
    stored = trained.run("analyze", "p01", visit_video, "--csv", "-").stdout
    assert "pictures of the person's face" in trained.run("save", "p01", "p01.femap").stderr
    (elsewhere := tmp_path / "elsewhere").mkdir()
    alone = Installation(elsewhere)
    from_file = alone.run("analyze", trained.folder / "p01.femap", visit_video, "--csv", "-")
    assert from_file.stdout == stored
    assert not list(elsewhere.iterdir())

    rows = pd.DataFrame(calibration_videos[::-1], columns=["file", "expression", "pattern"])
    model = femap.calibrate(rows.assign(subject="p01"))
    for method in ("femap", "svm", "gpso"):
        own = csv_pieces(frame_columns(model.labels), [model.analyze(visit_video, method)])
        header, *lines = stored.splitlines()
        wanted = [header, *(line for line in lines if f",{method}," in line)]
        assert b"".join(own).decode().splitlines() == wanted


def test_a_bad_file_does_not_stop_the_others(trained, visit_video):
    trained.run("save", "p01", "p01.femap")
    result = trained.run("analyze", "p01.femap", "absent.mp4", visit_video, "--csv", "-", ok=False)
    assert "absent.mp4" in result.stderr
    assert len(pd.read_csv(io.StringIO(result.stdout))) == 3 * 60
    (trained.folder / "p01.femap").write_text("no model")
    refusal = trained.run("analyze", "p01.femap", visit_video, "--csv", "out.csv", ok=False)
    assert "not a FEMap model" in refusal.stderr
    assert not (trained.folder / "out.csv").exists()
    assert "must end in .femap" in trained.run("save", "p01", visit_video, ok=False).stderr


def test_the_map_page_offers_the_model_to_those_who_may_see_it(lab, ada, p01, tmp_path):
    model = latest_model(p01)
    url = f"/models/{model.id}/model.femap"
    page = ada.get(f"/subjects/{p01.id}/femap").text
    assert url in page
    assert "holds pictures of this person" in page
    (tmp_path / "p01.femap").write_bytes(ada.get(url).data)
    loaded = femap.load(tmp_path / "p01.femap")
    assert (loaded.subject, loaded.labels) == ("p01", model.labels)
    add_account("eve", "correct horse")
    assert lab.client("eve").get(url).status_code == 404


def test_excluded_frames_stay_out_of_the_file(lab, ada, p01, tmp_path):
    fear = [category for category in current_tree(p01).categories if category.label == "fear"]
    for category in fear:
        ada.post(f"/categories/{category.id}/exclude", excluded="yes")
    lab.retrain(ada, p01)
    (tmp_path / "a.femap").write_bytes(ada.get(f"/models/{latest_model(p01).id}/model.femap").data)
    held = femap.load(tmp_path / "a.femap").held.calibration()
    usable = sum(recording.usable_faces for recording in recordings_of(p01))
    assert len(held) == usable - sum(category.frame_count for category in fear)


def test_the_table_never_replaces_a_file_that_is_read(installation):
    for name in ("visit.mp4", "p01.femap"):
        (installation.folder / name).write_text("precious")
    for model, out in (("p01", "visit.mp4"), ("p01.femap", "p01.femap")):
        refusal = installation.run("analyze", model, "visit.mp4", "--csv", out, ok=False)
        assert "one of the files to read" in refusal.stderr
        assert (installation.folder / out).read_text() == "precious"
