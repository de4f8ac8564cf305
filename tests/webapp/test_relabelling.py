"""Renaming, merging and removing a study's own labels."""

import io
import zipfile

import pandas as pd
import pytest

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
