"""What methods.txt and a stopped job say."""

import io
import zipfile

from engine import archive
from tests.support.installation import PASSWORD
from webapp.accounts.service import add_account
from webapp.database import db
from webapp.jobs.service import add_job
from webapp.labelling.service import current_tree
from webapp.studies.models import Member, Role
from webapp.training.service import latest_model


def methods(client, subject):
    data = client.get(f"/studies/{subject.study_id}/export.zip").data
    return zipfile.ZipFile(io.BytesIO(data)).read("methods.txt").decode()


def test_agreement_is_reported_only_between_blind_raters(lab, ada, p01):
    first, *others = categories = current_tree(p01).categories
    ada.post(f"/categories/{first.id}/label", label="pain")
    for name in ("rita", "rolf"):
        assert "kappa" not in methods(ada, p01)
        db.session.add(
            Member(study=p01.study, account=add_account(name, PASSWORD), role=Role.RATER)
        )
        rater = lab.client(name)
        for category in categories:
            rater.post(f"/categories/{category.id}/rating", label=category.suggestion)
    text, count = methods(ada, p01), len(categories)
    assert text.count("kappa") == 1
    assert f"agreed on {count} of {count} categories (Cohen's kappa = 1.00)" in text
    assert f"the one used for {len(others)} of those {count}." in text


def test_a_penalty_that_was_not_reached_is_reported(ada, p01):
    assert "stopped below" not in methods(ada, p01)
    model = latest_model(p01)
    arrays = archive.unpack(model.arrays)
    arrays["svm.final.penalties"][2] /= 10
    model.arrays = archive.pack(arrays)
    assert "stopped below svm_c: in 1 of 7 machines, at 2.5 at the lowest" in methods(ada, p01)


def test_only_what_could_succeed_is_offered_again_and_any_failure_can_be_dismissed(lab, ada, p01):
    page = f"/subjects/{p01.id}/categories"
    ada.post(f"/jobs/{add_job('train', p01.id).id}/cancel")
    assert "Try again" in ada.get(page).text

    for category in current_tree(p01).categories:
        ada.post(f"/categories/{category.id}/label", label="neutral")
    refused = add_job("train", p01.id)
    db.session.commit()
    lab.work()
    for url in (page, "/jobs"):
        assert "two different labels" in ada.get(url).text
    assert "Try again" not in ada.get(page).text
    ada.post(f"/jobs/{refused.id}/dismiss")
    assert "did not finish" not in ada.get(page).text
