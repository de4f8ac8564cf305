"""What a study takes on disk, and freeing what nothing uses."""

import os
import re

import pytest
from sqlalchemy import select

from femap.summaries import summary_table
from tests.conftest import on_both
from tests.support.installation import PASSWORD
from webapp.accounts.service import add_account
from webapp.analyses.service import analyses_of
from webapp.database import db
from webapp.evaluations.models import Evaluation
from webapp.evaluations.service import latest_evaluation
from webapp.labelling.service import current_tree
from webapp.maintenance.backup import back_up, find_problems
from webapp.maintenance.freeing import DiskReport, free
from webapp.recordings.models import Recording, Upload
from webapp.results.service import ResultCache
from webapp.results.study import StudyResults
from webapp.retraining.service import comparison_of
from webapp.studies.models import Member, Role
from webapp.training.service import last_trained, latest_model, models_of


@pytest.fixture
def visit(lab, ada, p01, visit_video):
    """It is analysed, and has a preview."""
    stored = ada.upload(p01, "visit.mp4", visit_video.read_bytes(), purpose="analysis").json
    lab.work()
    ada.get(stored["page"])
    lab.work()
    return db.session.get_one(Recording, stored["id"])


def listed(subject):
    return [item.description for item in DiskReport.of(subject.study).items]


def free_button(client, subject, **fields):
    """As on the page just now. Pressing it gives the page that follows."""
    url = f"/studies/{subject.study_id}/disk"
    shown = re.search(r'name="shown" value="(\w+)"', client.get(url).text)[1]
    form = {"shown": shown, **fields}
    return lambda: client.request("POST", f"{url}/free", data=form, follow_redirects=True).text


def numbers(subject):
    return [model.number for model in models_of(subject)]


def summary_of(subject):
    cache = ResultCache(subject.study)
    return summary_table(StudyResults(cache.request(), cache.plan).summaries())


def add_evaluation(model):
    db.session.add(Evaluation(model_id=model.id, references_digest="", report={}))
    db.session.commit()


@on_both
def test_old_models_go_and_results_and_choices_stay(trained, lab, ada, p01, visit, tmp_path):
    lab.retrain(ada, p01)
    assert listed(p01) == ["the preview of visit.mp4"]  # one may still go back to model 1
    for category in current_tree(p01).categories:
        if category.label == "happiness":
            ada.post(f"/categories/{category.id}/label", label="anger")
    ada.post(f"/subjects/{p01.id}/femap")
    assert listed(p01) == []  # while a job waits
    lab.work()
    assert listed(p01) == [
        "model 1 with its map",
        "1 analysis by model 1",
        "the preview of visit.mp4",
    ]

    results, comparison = summary_of(p01), comparison_of(p01)
    assert comparison.status == "waiting"
    before = DiskReport.of(p01.study).as_json()
    press = free_button(ada, p01, keep_previews="yes")
    assert "Freed " in press()
    assert "nothing was freed" in press()
    assert (numbers(p01), visit.preview.exists()) == ([3, 2], True)
    after = DiskReport.of(p01.study).as_json()
    for item in before["freeable"][:2]:
        assert before["kinds"][item["kind"]] - after["kinds"][item["kind"]] == item["bytes"] > 0
    assert summary_of(p01).equals(results)
    assert comparison_of(p01) == comparison

    ada.post(f"/models/{last_trained(p01).id}/use", shown="waiting")
    assert (lab.work(), analyses_of(p01)[visit.id].model.number) == ([], 3)
    ada.post(f"/models/{last_trained(p01).id}/decline", shown="adopted")
    assert summary_of(p01).equals(results)
    assert list(find_problems(lambda share: None)) == []
    assert back_up(tmp_path / "all.zip", lambda share: None) == []


def test_an_old_model_stays_while_its_result_or_scores_are_shown(lab, ada, p01, visit):
    first = latest_model(p01)
    lab.retrain(ada, p01)
    by_second = analyses_of(p01)[visit.id]
    lab.retrain(ada, p01)
    db.session.delete(by_second)  # as if that job had failed
    db.session.commit()
    assert "model 1 with its map" not in listed(p01)  # going back to model 2 would show its result

    lab.retrain(ada, p01)
    shown = DiskReport.of(p01.study).chosen(keep_previews=True)
    assert shown[0].description == "model 1 with its map"
    add_evaluation(first)
    assert "changed in the meantime" in free(shown)
    assert numbers(p01) == [4, 3, 1]


def test_scores_are_those_of_an_adopted_model(lab, ada, p01):
    add_evaluation(latest_model(p01))
    lab.retrain(ada, p01)
    add_evaluation(second := latest_model(p01))
    assert latest_evaluation(p01).model.number == 2
    ada.post(f"/models/{second.id}/decline", shown="adopted")
    assert latest_evaluation(p01).model.number == 1


def test_files_are_counted_and_only_spare_ones_go(lab, ada, p01, visit):
    (stopped := visit.folder / "faces-0123").mkdir()
    (stopped / "0.npz").write_bytes(b"x" * 700)
    (stray := visit.folder / "notes.txt").write_text("Someone's only copy.")
    for name in ("abandoned.mp4", "arriving.mp4"):
        url = ada.post(f"/subjects/{p01.id}/uploads", name=name, size=900, stamp="1").json["url"]
        ada.put(url, 0, b"x" * 300)
    os.utime(db.session.scalar(select(Upload).filter_by(name="abandoned.mp4")).path, (0, 0))

    kinds = DiskReport.of(p01.study).as_json()["kinds"]
    for kind, pattern in (("originals", "original"), ("previews", "*.mp4"), ("faces", "faces-*/*")):
        paths = set(p01.folder.glob(f"*/{pattern}")) - {stopped / "0.npz"}
        assert kinds[kind] == sum(path.stat().st_size for path in paths) > 0
    assert kinds["leftovers"] == 1000

    db.session.add(Member(study=p01.study, account=add_account("eddy", PASSWORD), role=Role.EDITOR))
    page = lab.client("eddy").get(f"/studies/{p01.study_id}/disk").text
    assert ("the preview of visit.mp4" in page, "/disk/free" in page) == (True, False)

    before = set(p01.folder.rglob("*"))
    free_button(ada, p01)()
    assert len(before - set(p01.folder.rglob("*"))) == 4
    assert (stray.exists(), stopped.exists(), visit.preview.exists()) == (True, False, False)
    assert db.session.scalars(select(Upload.name)).all() == ["arriving.mp4"]

    ada.get(f"/recordings/{visit.id}")
    lab.work()
    assert listed(p01) == ["the preview of visit.mp4"]
    visit.original.unlink()
    assert listed(p01) == []


def test_the_command_asks_first_and_gives_the_space_back(trained, lab, ada, p01):
    for _ in range(2):
        lab.retrain(ada, p01)
    study = p01.study.name
    db.session.commit()
    refused = trained.run("disk", study, "--free", stdin="n\n", ok=False).stdout
    assert "p01: model 1 with its map" in refused
    (model,) = trained.json("disk", study)["freeable"]

    def pages_in_bytes():
        return trained.sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")

    ((before,),) = pages_in_bytes()
    assert "Freed " in trained.run("disk", study, "--free", "--yes").stdout
    assert before - pages_in_bytes()[0][0] > 0.9 * model["bytes"]
    assert "Nothing can be freed" in trained.run("disk", study, "--free").stdout
