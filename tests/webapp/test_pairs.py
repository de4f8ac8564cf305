"""A study's pairs, from the manifest to the page and the export."""

import html
import io
import shutil
from datetime import date

import pandas as pd
import pytest
from sqlalchemy import func, select

import femap
from engine.errors import InputError
from tests.support.conversations import film_chat
from tests.webapp.lab import open_lab
from webapp.database import db
from webapp.exports.contents import export_of
from webapp.imports.importing import import_entry, read_manifest
from webapp.maintenance.erasure import erase
from webapp.markers.offsets import take_listed_offset
from webapp.pairs.models import StoredSeries
from webapp.pairs.service import StudyPairs, has_pairs
from webapp.recordings.service import recordings_of

HEADER = "subject,file,pair,face,offset,group"
ONE_VIDEO = ["a1,chat.mp4,A,right,,friends", "a2,chat.mp4,A,left,,friends"]
TWO_CAMERAS = ["b1,ann.mp4,B,,2,strangers", "b2,bob.mp4,B,,0,strangers"]


@pytest.fixture
def lab(installation, made_once):
    shutil.copytree(made_once("chat", film_chat), installation.folder, dirs_exist_ok=True)
    installation.add_account("ada")
    with open_lab(installation) as lab:
        yield lab


@pytest.fixture
def take(lab, installation):
    """Imports rows, reads them, and returns the jobs that it took."""

    def take(*rows):
        entries, problems = read_manifest("\n".join([HEADER, *rows]).encode(), 100)
        assert not problems
        for entry in entries:
            take_listed_offset(import_entry(entry, installation.folder)[0], entry.offset)
            db.session.commit()
        return lab.work()

    return take


def recording_of(lab, code):
    (recording,) = recordings_of(lab.subject(code))
    return recording


def lags(study):
    table = StudyPairs(study).synchrony("au12").table
    return dict(zip(table.pair, table.lag_s.round(1), strict=True))


def page(client, study):
    return " ".join(html.unescape(client.get(f"/studies/{study.id}/results/pairs").text).split())


def test_pairs_of_one_video_and_of_two_cameras_reach_the_page_and_the_export(lab, ada, take):
    take(*ONE_VIDEO, *TWO_CAMERAS)
    study = lab.subject("a1").study
    assert lags(study) == {"A": -0.8, "B": 0.8}
    text = page(ada, study)
    assert ("2 conversations" in text, "Between groups" in text) == (True, True)
    assert ("left out" in text, "Check which face" in text) == (False, False)
    state = StudyPairs(study).state
    assert not take(*ONE_VIDEO, *TWO_CAMERAS)
    assert lags(study) == {"A": -0.8, "B": 0.8}

    with export_of(study.id, with_faces=False) as export:
        files = dict(export.files)
        table = pd.read_csv(io.BytesIO(b"".join(files["synchrony.csv"]))).query("measure == 'au12'")
        assert "swapped partners" in b"".join(files["methods.txt"]).decode()
        assert b"Lag of b2 after b1" in b"".join(files["figures/synchrony-pair-B.svg"])
        measures = pd.read_csv(io.BytesIO(b"".join(files["measures.csv"])))
    assert femap.synchrony(measures.query("group == 'friends'")).lag_s[0] == table.lag_s.iloc[0]
    assert table.lag_s.round(1).tolist() == [-0.8, 0.8]
    assert (table.smiling_together_s > 0).all()

    ada.post(f"/recordings/{recording_of(lab, 'a1').id}/mirrored", mirrored="on")
    assert [recording_of(lab, code).mirrored for code in ("a1", "a2", "b1")] == [True, True, False]

    lab.subject("b2").keep_until = date(2020, 1, 1)
    assert "has b2 past their keep-until date" in page(ada, study)
    assert StudyPairs(study).state != state
    erase(lab.subject("a1"))
    db.session.commit()
    assert (lags(study), "has only a2" in page(ada, study)) == ({}, True)
    assert db.session.scalar(select(func.count(StoredSeries.id))) == 3
    with export_of(study.id, with_faces=False) as export:
        assert "synchrony.csv" not in dict(export.files)
        assert any("“A” is left out" in notice for notice in export.notices)


def test_results_links_to_the_pairs_while_its_own_job_waits(lab, ada, take, monkeypatch):
    take(*ONE_VIDEO)
    monkeypatch.setattr("webapp.results.service.QUICK_RECORDINGS", 0)
    results = f"/studies/{lab.subject('a1').study.id}/results"
    waiting = ada.get(results).text
    assert "waiting for a worker" in waiting
    assert f'href="{results}/pairs"' in waiting


def test_a_manifest_corrects_a_manifest_but_not_a_person(lab, ada, take):
    take(*ONE_VIDEO)
    study, other_way = lab.subject("a1").study, ["a1,chat.mp4,C,left,,", "a2,chat.mp4,C,right,,"]
    take(*other_way)
    assert lags(study) == {"C": 0.8}

    recording = recording_of(lab, "a1")
    ada.post(f"/recordings/{recording.id}/pair", pair="", was_pair="C")
    assert "has only a2" in page(ada, study)
    with pytest.raises(InputError, match="taken out of its pair in the browser"):
        take(*other_way)
    db.session.rollback()
    ada.post(f"/recordings/{recording.id}/pair", pair="c", was_pair="")
    assert lags(study) == {"C": 0.8}


def test_without_sides_each_gets_a_face_of_their_own_and_the_page_asks(lab, ada, take):
    take("a1,chat.mp4,A,,,", "a2,chat.mp4,A,,,")
    study, a1, a2 = lab.subject("a1").study, recording_of(lab, "a1"), recording_of(lab, "a2")
    assert abs(lags(study)["A"]) == 0.8
    assert "Check which face is whose" in page(ada, study)

    theirs = a2.people.index(*a2.followed)
    ada.post(f"/recordings/{a1.id}/follow", face=theirs, listing=a1.listing)
    assert "Reading the faces" in page(ada, study)
    lab.work()
    assert "follows the same face for a1 and a2" in page(ada, study)


def test_a_doubted_recording_leaves_its_pair_out(lab, ada, take):
    take("b2,ann.mp4,,,,")
    study = lab.subject("b2").study
    assert (has_pairs(study), "No pairs yet" in page(ada, study)) == (False, True)
    take(*TWO_CAMERAS)
    assert "may show someone else in bob.mp4 of b2" in page(ada, study)
    assert lags(study) == {}
