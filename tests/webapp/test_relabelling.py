"""Renaming, merging and removing a study's own labels."""

import io
import shutil
import zipfile

import pandas as pd
import pytest

from femap.labels import STATUS_COLOURS, label_colours
from webapp.database import db
from webapp.evaluations.service import latest_evaluation
from webapp.labelling.service import current_tree, is_outdated
from webapp.recordings.service import recordings_of
from webapp.results.settings import plan_of
from webapp.training.service import is_stale, latest_model


def own(subject, name):
    return next(label for label in subject.study.own_labels if label.name == name)


def relabel(client, subject, old, new):
    for category in current_tree(subject).categories:
        if category.label == old:
            client.post(f"/categories/{category.id}/label", label=new)


def buttons(client, subject):
    page = client.get(f"/subjects/{subject.id}/blind").text
    return {part.partition('"')[0] for part in page.split('name="label" value="')[1:]}


def exported(client, subject):
    data = client.get(f"/studies/{subject.study_id}/export.zip").data
    return zipfile.ZipFile(io.BytesIO(data))


@pytest.fixture
def mistyped(lab, ada, p01, visit_video):
    """The smile is recorded, labelled, marked, trained and analysed as “Grni”."""
    smile = next(r for r in recordings_of(p01) if r.name == "happiness.mp4")
    ada.post(f"/recordings/{smile.id}/shows", expression="Grni", pattern="alternating")
    visit = ada.upload(p01, "visit.mp4", visit_video.read_bytes(), purpose="analysis").json["id"]
    lab.work()
    ada.post(f"/trees/{current_tree(p01).id}/accept")
    ada.post(f"/recordings/{visit}/reference", name="grni", start="1.3", end="2.2")
    lab.retrain(ada, p01)
    return own(p01, "Grni")


def test_a_label_keeps_its_letter_case_and_has_one_spelling(ada, p01):
    relabel(ada, p01, "anger", "AU6")
    relabel(ada, p01, "fear", "au6")
    relabel(ada, p01, "sadness", "SURPRISE")
    labels = {category.label for category in current_tree(p01).categories}
    assert labels == {"neutral", "happiness", "surprise", "disgust", "AU6"}
    ada.post(f"/labels/{own(p01, 'AU6').id}/name", name="Au6")
    assert {name for name in buttons(ada, p01) if "6" in name} == {"Au6"}


def test_a_renamed_label_is_renamed_in_every_result_without_retraining(lab, ada, p01, mistyped):
    ada.post(f"/subjects/{p01.id}/evaluation")
    lab.work()
    before = pd.read_csv(exported(ada, p01).open("frames.csv"))
    assert "Merge" in ada.post(f"/labels/{mistyped.id}/name", name="Happy").json["error"]
    for name in ("grim", "Grni", "Grin"):
        ada.post(f"/labels/{own(p01, latest_model(p01).labels[-1]).id}/name", name=name)

    archive = exported(ada, p01)
    assert [name for name in archive.namelist() if b"Grni" in archive.read(name)] == []
    after = pd.read_csv(archive.open("frames.csv"))
    assert (after.label == "Grin").sum() == (before.label == "Grni").sum() > 20
    assert after.score_Grin.equals(before.score_Grni)
    assert not (is_stale(latest_model(p01)) or is_outdated(current_tree(p01)) or lab.work())
    assert "Grin" in latest_evaluation(p01).report["scores"]["femap"]["recall"]
    assert "Grni" not in str(latest_evaluation(p01).report)
    assert "It is now called “Grin”" in ada.get("/jobs").text
    for tab in ("", "/categories", "/femap", "/analyses", "/evaluation"):
        page = ada.get(f"/subjects/{p01.id}{tab}").text
        assert ("Grin" in page, "Grni" in page) == (True, False), tab


def test_merged_labels_stay_apart_in_a_model_until_it_is_retrained(lab, ada, p01, mistyped):
    assert "is in use" in ada.post(f"/labels/{mistyped.id}/remove").json["error"]
    ada.post(f"/labels/{mistyped.id}/merge", into="surprise")
    assert "Grni" not in buttons(ada, p01)
    assert "not final" in ada.get(f"/studies/{p01.study_id}/results").text
    assert "out of date" in ada.get(f"/studies/{p01.study_id}/gallery").text
    assert "Grni" in set(pd.read_csv(exported(ada, p01).open("summary.csv")).label)
    assert "has just changed" in ada.post(f"/labels/{mistyped.id}/merge", into="fear").json["error"]

    lab.retrain(ada, p01)
    archive = exported(ada, p01)
    assert [name for name in archive.namelist() if b"Grni" in archive.read(name)] == []
    assert "out of date" not in ada.get(f"/studies/{p01.study_id}/gallery").text


def test_a_typo_is_removed_once_nothing_bears_it(ada, p01):
    relabel(ada, p01, "anger", "angre")
    relabel(ada, p01, "angre", "anger")
    assert "angre" in buttons(ada, p01)
    stale = ada.post(f"/labels/{own(p01, 'angre').id}/remove", was_name="other")
    assert "renamed" in stale.json["error"]
    ada.post(f"/labels/{own(p01, 'angre').id}/remove")
    assert "angre" not in buttons(ada, p01)
    relabel(ada, p01, "anger", "angre")
    assert "angre" in buttons(ada, p01)


def test_a_planned_test_follows_its_label_through_a_rename_and_a_merge(ada, p01):
    relabel(ada, p01, "anger", "Grni")
    ada.post(f"/studies/{p01.study_id}/results/settings", tested=["intensity_Grni", "au12"])
    ada.post(f"/labels/{own(p01, 'Grni').id}/name", name="grin")
    assert plan_of(p01.study).tested == ["intensity_grin", "au12"]
    ada.post(f"/labels/{own(p01, 'grin').id}/merge", into="happiness")
    assert plan_of(p01.study).tested == ["intensity_happiness", "au12"]


@pytest.mark.parametrize("action", [("name", {"name": "Grin"}), ("merge", {"into": "surprise"})])
def test_an_earlier_name_gives_the_label_that_it_became(ada, p01, action):
    relabel(ada, p01, "happiness", "Grni")
    path, fields = action
    (new,) = fields.values()
    ada.post(f"/labels/{own(p01, 'Grni').id}/{path}", **fields)
    first, second, *_ = current_tree(p01).categories
    ada.post(f"/categories/{first.id}/rating", label="grni")  # from a page that was left open
    assert [label.name for label in first.labels if label.kind == "blind"] == [new]
    assert "Grni" not in buttons(ada, p01)
    assert "“Grni” means" in ada.get(f"/studies/{p01.study_id}/labels").text

    ada.post(f"/labels/{own(p01, 'Grni').id}/forget")
    ada.post(f"/categories/{second.id}/label", label="Grni")
    assert second.label == "Grni"


@pytest.mark.parametrize("name", ["Unfamiliar", "no face", "ok", "doubted"])
def test_a_status_is_no_label(ada, p01, name):
    category = current_tree(p01).categories[0]
    assert "name of a status" in ada.post(f"/categories/{category.id}/label", label=name).text


def test_no_two_labels_share_a_colour():
    colours = label_colours(f"label {number}" for number in range(200))
    assert len({*colours.values(), *STATUS_COLOURS.values()}) == len(colours) + len(
        set(STATUS_COLOURS.values())
    )


def test_the_same_manifest_does_not_bring_a_renamed_label_back(
    trained, ada, p01, visit_video, tmp_path
):
    manifest = tmp_path / "renamed.csv"
    shutil.copy(visit_video, tmp_path)
    manifest.write_text(f"subject,file,expression\np01,{visit_video.name},Grni\n")
    db.session.commit()
    trained.run("import", manifest)
    db.session.expire_all()
    ada.post(f"/labels/{own(p01, 'Grni').id}/name", name="Grin")
    db.session.commit()
    trained.run("import", manifest)
    assert trained.sql("SELECT name FROM own_label WHERE NOT retired") == [("Grin",)]
    assert trained.sql("SELECT expression FROM segment WHERE expression LIKE 'Gr%'") == [("Grin",)]
