"""What 0.2.0 stored, under a later version that reads, learns and measures in other ways."""

import numpy as np
import pandas as pd
import pytest

import femap
from engine.measures.action_units import UNITS
from engine.versions import VERSIONS
from tests.releases.outputs import (
    assert_nearly_same_frames,
    assert_same_rows,
    crawl,
    export,
    read_csv,
    work,
)
from webapp.database import db
from webapp.labelling.service import current_tree, is_outdated
from webapp.maintenance.backup import find_problems
from webapp.recordings.service import recordings_of
from webapp.training.service import is_stale, latest_model

pytestmark = pytest.mark.parametrize("release", ["0.2.0"], indirect=True)

DECISIONS = ("label", "span", "marker", "clock_offset", "corrected_takes", "segment", "edit")


def decisions(installation):
    rows = {name: installation.sql(f"SELECT * FROM {name} ORDER BY id") for name in DECISIONS}
    assert all(rows.values())
    flags = installation.sql("SELECT id FROM recording WHERE confirmed AND mirrored")
    return rows, flags, installation.sql("SELECT trial_settings FROM study")


def upload_new_video(release, ada, subject):
    data = (release.stored / "new.mp4").read_bytes()
    return ada.upload(subject, "new.mp4", data, purpose="analysis").json["id"]


@pytest.mark.parametrize("way", ["sqlite-upgraded", "postgresql-restored"])
def test_a_study_loses_nothing_and_goes_on(release, installation, lab, raise_versions, way):
    ada, ids, p01 = lab.client("ada"), release.json("ids"), lab.subject()
    results, decided = f"/studies/{ids['study']}/results", decisions(installation)
    frames, faces = release.table("export/frames.csv"), [r.faces for r in recordings_of(p01)]
    raise_versions(*VERSIONS)

    # Until they are read again, old measures count nowhere, and the old analyses everywhere.
    assert "are not final" in ada.get(results).text
    tables = export(ids["study"])
    assert "measures.csv lacks recordings of p01, p02, p03" in tables["notices"]
    assert tables["measures.csv"].empty
    assert "au12" not in set(tables["trials.csv"].measure)
    assert_same_rows(tables["frames.csv"], frames)

    work(lab)
    assert all(r.faces < before for r, before in zip(recordings_of(p01), faces, strict=True))
    assert decisions(installation) == decided
    assert not is_outdated(current_tree(p01))
    tables = export(ids["study"])
    for name in ("frames.csv", "summary.csv", "markers.csv", "labels.csv"):
        assert_same_rows(tables[name], release.table(f"export/{name}"), name)
    assert "au12" in set(tables["trials.csv"].measure)
    assert "lack" not in tables["notices"]
    if way.startswith("sqlite"):  # what pages link to does not depend on the database
        crawl(ada)

    # New video is read by a new model, whose analyses do not compare with the old ones.
    new = upload_new_video(release, ada, p01)
    work(lab)
    model = latest_model(p01)
    assert (model.upgraded_from, is_stale(model)) == (1, False)
    lacks = "These results lack 2 recordings of p01, p03"
    assert lacks in ada.get(results).text
    tables = export(ids["study"])
    assert lacks in tables["notices"]
    assert (
        set(tables["summary.csv"].recording) == set(tables["frames.csv"].recording) == {"new.mp4"}
    )
    assert_nearly_same_frames(tables["frames.csv"], release.table("new.csv"))
    assert len(read_csv(ada.get(f"/analyses/{ids['analysis']}/frames.csv")))

    ada.post(f"/studies/{ids['study']}/reanalyse")
    work(lab)
    page, tables = ada.get(results).text, export(ids["study"])
    assert "lack" not in page + tables["notices"]
    assert "not final" not in page
    assert set(tables["trials.csv"].recording) == {"visit.mp4", "p03-visit.mp4", "new.mp4"}
    assert decisions(installation) == decided
    assert ada.get(f"/recordings/{new}").status_code == 200
    assert list(find_problems(lambda share: None)) == []


@pytest.mark.parametrize("way", ["sqlite-restored"])
def test_categories_can_be_split_scored_and_found_again_on_other_frames(
    release, lab, raise_versions, tmp_path
):
    ada, p01 = lab.client("ada"), lab.subject()
    tree = current_tree(p01)
    smile = next(category for category in tree.kept if category.label == "happiness")
    startled = next(category for category in tree.kept if category.label == "startled")
    raise_versions(*VERSIONS)

    ada.post(f"/subjects/{p01.id}/evaluation")
    ada.post(f"/categories/{startled.id}/split")
    work(lab)
    scores = ada.get(f"/subjects/{p01.id}/evaluation.json").json
    assert (scores["model"], scores["scores"]["femap"]["balanced_accuracy"] > 0.9) == (2, True)
    halves = np.concatenate([half.arrays["frames"] for half in startled.children])
    assert set(halves) < set(startled.arrays["frames"])
    assert len(halves) > 0.7 * startled.frame_count

    (tmp_path / "p01.femap").write_bytes(
        ada.get(f"/models/{latest_model(p01).id}/model.femap").data
    )
    merged = femap.load(tmp_path / "p01.femap").relabel({"startled": "happiness"})
    found = femap.episodes(merged.analyze(release.stored / "new.mp4"))
    assert found.label.tolist() == ["happiness"] * 2

    ada.post(f"/subjects/{p01.id}/categories", preset="default", seed=0)
    lab.work()
    db.session.expire_all()
    assert (again := current_tree(p01)) is not tree
    assert smile.ratings.keys() in [c.ratings.keys() for c in again.kept if c.label == "happiness"]


def test_a_model_file_opens_whole_and_can_be_relabelled(release, capsys):
    model, video = femap.load(release.stored / "p01.femap"), release.stored / "new.mp4"
    assert "trained again" in capsys.readouterr().err
    shown = [c for c in release.json("show")["categories"] if c["label"]]
    assert model.categories.to_dict("records") == [
        {name: category[name] for name in ("name", "label", "frames")} for category in shown
    ]
    found = model.analyze(video)
    assert_nearly_same_frames(found, release.table("new.csv"))
    assert found.au12.corr(release.table("new-measures.csv").au12) > 0.9
    assert found[list(UNITS)][:4].mean().abs().max() < 0.15  # it is measured from the model's rest

    merged = model.relabel({"startled": "happiness"}).analyze(video)
    assert femap.episodes(merged).label.tolist() == ["happiness"] * 2


@pytest.mark.parametrize(
    ("stages", "said"),
    [
        (["features"], ["trained again"]),
        (["model"], ["trained again"]),
        (["measures"], ["at rest"]),
        (list(VERSIONS), ["trained again", "likeness", "at rest"]),
    ],
    ids=["features", "model", "measures", "all"],
)
def test_a_model_file_opens_whole_and_reads_video(
    release, raise_versions, capsys, tmp_path, stages, said
):
    path, video = tmp_path / "p01.femap", release.stored / "new.mp4"
    (before := femap.load(release.stored / "p01.femap")).save(path)
    au12 = before.analyze(video).au12
    capsys.readouterr()
    raise_versions(*stages)

    model, message = femap.load(path), capsys.readouterr().err
    assert [text for text in ("trained again", "likeness", "at rest") if text in message] == said
    assert (model.subject, model.checksums) == ("p01", before.checksums)
    assert np.array_equal(model.images, before.images)
    pd.testing.assert_frame_equal(model.categories, before.categories)
    found = model.analyze(video)
    assert_nearly_same_frames(found, release.table("new.csv"))
    assert (found.au12 - au12).abs().mean() < 0.1

    model.save(tmp_path / "new.femap")
    capsys.readouterr()
    pd.testing.assert_frame_equal(femap.load(tmp_path / "new.femap").analyze(video), found)
    assert "up to date" not in capsys.readouterr().err
