"""A retrained model that would change the results much waits for a person's choice."""

import pytest

from femap.summaries import summary_table
from tests.support.installation import PASSWORD
from webapp.accounts.service import add_account
from webapp.analyses.service import analyses_of
from webapp.database import db
from webapp.jobs.service import active_jobs
from webapp.labelling.service import current_tree
from webapp.results.service import ResultCache
from webapp.results.study import StudyResults
from webapp.studies.models import Member, Role
from webapp.training.service import last_trained, latest_model
from webapp.workers.runner import run_job

QUESTION = "Should model {} replace the results of model 1?"


@pytest.fixture
def relabelled(lab, ada, p01, visit_video):
    """One visit is analysed, and then the smile gets another label."""
    ada.upload(p01, "visit.mp4", visit_video.read_bytes(), purpose="analysis")
    lab.work()
    for category in current_tree(p01).categories:
        if category.label == "happiness":
            ada.post(f"/categories/{category.id}/label", label="anger")


def in_use(subject):
    """The numbers of the model, and of those that the results come from."""
    return latest_model(subject).number, [a.model.number for a in analyses_of(subject).values()]


def summary_of(subject):
    cache = ResultCache(subject.study)
    return summary_table(StudyResults(cache.request(), cache.plan).summaries())


def test_results_stay_until_someone_chooses(lab, ada, p01, relabelled, calibration_videos):
    db.session.add(Member(study=p01.study, account=add_account("eddy", PASSWORD), role=Role.EDITOR))
    eddy, results = lab.client("eddy"), summary_of(p01)
    ada.post(f"/subjects/{p01.id}/femap")
    lab.work()
    second = last_trained(p01)
    assert summary_of(p01).equals(results)
    page = ada.get(f"/subjects/{p01.id}/analyses").text
    assert QUESTION.format(2) in page
    assert "happiness lasts 0.0 s in all instead of " in page
    assert (
        "the map of model 2, which is not in use yet" in ada.get(f"/subjects/{p01.id}/femap").text
    )
    assert "A new model waits for your choice" in ada.get(f"/studies/{p01.study_id}").text

    # New video gets results from the model in use, and joins the comparison.
    ada.upload(p01, "rest.mp4", calibration_videos[0][0].read_bytes(), purpose="analysis")
    ada.post(f"/subjects/{p01.id}/femap")
    lab.work()
    assert in_use(p01) == (1, [1, 1])
    page = eddy.get(f"/subjects/{p01.id}/comparison").text
    assert QUESTION.format(3) in page
    assert (page.count("of the time with a face"), page.count("much changes")) == (2, 1)
    assert "trained since" in eddy.post(f"/models/{second.id}/use", shown="waiting").json["error"]

    url = f"/models/{last_trained(p01).id}"
    ada.post(f"{url}/decline", shown="waiting")
    assert "set aside since" in eddy.post(f"{url}/use", shown="waiting").json["error"]
    assert (lab.work(), in_use(p01)) == ([], (1, [1, 1]))
    assert "2 recordings analysed" in ada.get(f"/studies/{p01.study_id}").text
    eddy.post(f"{url}/use", shown="declined")
    assert (lab.work(), in_use(p01)) == ([], (3, [3, 3]))
    ada.post(f"{url}/decline", shown="adopted")
    assert summary_of(p01).equals(results)


def test_a_comparison_that_was_cancelled_asks(ada, p01, relabelled):
    ada.post(f"/subjects/{p01.id}/femap")
    run_job(active_jobs(p01.id)[0].id)
    ada.post(f"/jobs/{active_jobs(p01.id)[0].id}/cancel")
    page = ada.get(f"/subjects/{p01.id}/analyses").text
    assert QUESTION.format(2) in page
    assert "has not analysed 1 recording" in page
    assert in_use(p01) == (1, [1])


def test_a_command_warns_and_goes_on(trained, p01, relabelled):
    db.session.commit()
    said = trained.run("train", "p01").stderr
    assert "Warning: p01: model 2 replaces the results of model 1. In visit.mp4, " in said
    assert "happiness lasts 0.0 s" in said
    db.session.expire_all()
    assert in_use(p01) == (2, [2])


def test_the_model_that_was_kept_can_be_evaluated_again(lab, ada, p01, relabelled):
    url = f"/subjects/{p01.id}/evaluation"
    ada.post(f"/subjects/{p01.id}/femap")
    lab.work()
    ada.post(f"/models/{last_trained(p01).id}/decline", shown="waiting")
    for _ in range(2):
        ada.post(url)
        assert [(job.kind, job.state) for job in lab.work()] == [("evaluate", "done")]
        page = ada.get(url).text
        assert ("Evaluate again" in page, "Model 1 ·" in page) == (True, True)
