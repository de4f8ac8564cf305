import io
import re
import zipfile

import pandas as pd
import pytest

from engine.labels import BASIC_LABELS
from femap.drawing import write_video
from tests.webapp.lab import open_lab
from webapp.database import db
from webapp.evaluations.accuracy import accuracy_of
from webapp.evaluations.service import latest_evaluation, why_stale
from webapp.recordings.service import recordings_of
from webapp.training.service import latest_model

METHODS = {"femap", "svm", "plain_svm", "gpso", "nearest_target"}


def test_a_report_and_how_it_grows_stale(trained, lab, ada, p01, tmp_path):
    url = f"/subjects/{p01.id}/evaluation"
    write_video(tmp_path / "visit.mp4", [("neutral", 2), ("happiness", 2), ("anger", 2)])
    visit = ada.upload(p01, "visit.mp4", (tmp_path / "visit.mp4").read_bytes(), purpose="analysis")
    lab.work()
    # The last second of anger is marked wrongly, and must count against the model.
    rows = "label,start,end\nneutral,0,1.5\nhappiness,2.8,3.6\npain,4,4.8\nfear,5,5.8\n"
    table = (io.BytesIO(rows.encode()), "<b>coded.csv")
    ada.post(f"/recordings/{visit.json['id']}/reference/import", table=table)
    neutral = next(r for r in recordings_of(p01) if r.name == "neutral.mp4")
    ada.post(f"/recordings/{neutral.id}/reference", name="neutral", start="0", end="2")
    assert accuracy_of(latest_model(p01)) is None
    assert ada.get(f"{url}.json").status_code == 404

    ada.post(url)
    assert [(job.kind, job.state) for job in lab.work()] == [("evaluate", "done")]
    report = ada.get(f"{url}.json").json
    assert set(report["scores"]) == METHODS
    assert set(report["scores"]["femap"]["recall"]) == set(BASIC_LABELS)
    accuracy = report["scores"]["femap"]["balanced_accuracy"]
    assert accuracy_of(latest_model(p01)).value == accuracy > 0.9
    low, high = report["scores"]["femap"]["interval"]
    assert low < 0.87 < accuracy <= high
    assert f"(95% interval {100 * low:.0f}–{high:.0%}) over 18 takes and" in report["accuracy"]
    assert "the app's own takes (consistency only)" in report["accuracy"]
    overview = " ".join(ada.get(f"/studies/{p01.study_id}").text.split())
    surest = f"{report['references']['scores']['femap']['balanced_accuracy']:.0%}"
    assert surest == "67%"
    assert re.search(rf">{surest}<.*a rater marked", overview)
    page = ada.get(url).text
    assert re.search(r'class="headline">\s*<strong>(.+?)<', page)[1] == surest
    assert re.search("What to record again.*fear.*only 0% of its frames in reference", page, re.S)
    export = zipfile.ZipFile(io.BytesIO(ada.get(f"/studies/{p01.study_id}/export.zip").data))
    assert f"p01, held out: {report['accuracy']}" in export.read("methods.txt").decode()
    row = pd.read_csv(export.open("subjects.csv")).iloc[0]
    assert (row.held_out_ci_low, row.held_out_takes) == (pytest.approx(low, abs=1e-4), 18)
    assert row.held_out_reference.startswith("the app's own takes (consistency only)")
    assert len(set(report["stability"]["seeds"])) == 5
    assert report["stability"]["labels"]["mean"] > 0.7
    assert {None, 0.18} < {each["tau"] for each in report["taus"]}

    marked = {row["name"]: row for row in report["references"]["recordings"]}
    outside, inside = marked["visit.mp4"], marked["neutral.mp4"]
    assert outside["scores"]["femap"]["recall"] == {"neutral": 1, "happiness": 1, "fear": 0}
    assert (outside["frames_by_model"], outside["frames_by_folds"]) == (31, 0)
    assert outside["unknown_labels"] == ["pain"]
    assert (inside["frames_by_model"], inside["frames_by_folds"]) == (0, 20)
    assert inside["origins"] == ["marked by ada"]
    assert "imported from &lt;b&gt;coded.csv by ada" in ada.get(url).text

    db.session.commit()
    assert trained.json("evaluate", "p01") == report
    printed = trained.run("evaluate", "p01").stdout
    assert "whole repetitions" in printed
    assert report["accuracy"] in printed
    assert "against episodes that a rater marked and an imported truth table" in printed
    assert "The model does not know pain" in printed

    trained.add_account("eve")
    eve = lab.client("eve")
    assert {r.status_code for r in (eve.get(url), eve.get(f"{url}.json"), eve.post(url))} == {404}

    assert why_stale(latest_evaluation(p01)) is None
    ada.post(f"/recordings/{neutral.id}/reference", name="neutral", start="2", end="3")
    assert "reference episodes have changed" in ada.get(url).text
    ada.post(f"/subjects/{p01.id}/femap")
    lab.work()
    assert "there is a newer one" in ada.get(url).text
    assert accuracy_of(latest_model(p01)) is None


def test_too_little_data_gives_a_message_and_no_number(installation, tmp_path):
    for name in ("happiness", "anger"):
        write_video(tmp_path / f"{name}.mp4", [(name, 2)])
    rows = "p02,happiness.mp4,happiness,held\np02,anger.mp4,anger,held"
    (tmp_path / "manifest.csv").write_text(f"subject,file,expression,pattern\n{rows}")
    installation.add_account("ada")
    installation.run("import", "manifest.csv")
    assert "no model yet" in installation.run("evaluate", "p02", ok=False).stderr
    installation.run("train", "p02", "--accept-suggestions")
    report = installation.json("evaluate", "p02")
    assert report["scores"] is report["taus"] is report["stability"] is None
    assert "too little" in report["message"]
    with open_lab(installation) as lab:
        page = lab.client("ada").get(f"/studies/{lab.subject('p02').study_id}").text
        assert ("p02" in page, "Evaluate (" in page) == (True, False)
