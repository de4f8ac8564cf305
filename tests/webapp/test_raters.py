import io
import re
import zipfile
from datetime import date, timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from engine.agreement import cohens_kappa
from tests.support.installation import PASSWORD
from webapp.accounts.service import add_account
from webapp.database import db
from webapp.labelling.editing import Editor
from webapp.labelling.service import current_tree
from webapp.raters.service import agreements
from webapp.studies.models import Member, Role


@pytest.fixture
def raters(lab, p01):
    """Two raters of a subject that nobody has labelled."""
    Editor(current_tree(p01), None).undo()
    for name in ("rita", "rolf"):
        db.session.add(
            Member(study=p01.study, account=add_account(name, PASSWORD), role=Role.RATER)
        )
    return lab.client("rita"), lab.client("rolf")


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abc")), min_size=1))
def test_kappa_is_scikit_learns(pairs):
    if len({name for pair in pairs for name in pair}) == 1:
        assert cohens_kappa(pairs) is None
    else:
        assert cohens_kappa(pairs) == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))


def test_the_blind_page_gives_nothing_away(ada, p01, raters):
    rita, rolf = raters
    before = rolf.get(f"/subjects/{p01.id}/blind").text.partition("<main")[2]
    assert ".mp4" not in before
    assert "suggest" not in before
    assert 'aria-pressed="true"' not in before
    tree = current_tree(p01)
    rita.post(f"/categories/{tree.categories[0].id}/rating", label="fear")
    ada.post(f"/trees/{tree.id}/accept")
    after = rolf.get(f"/subjects/{p01.id}/blind").text.partition("<main")[2]
    assert without_tokens(after) == without_tokens(before)


def without_tokens(page):
    return [line for line in page.splitlines() if "csrf_token" not in line]


def test_a_disagreement_holds_up_training_until_it_is_settled(lab, ada, p01, raters):
    rita, rolf = raters
    first, *others = categories = current_tree(p01).categories
    for category in categories:
        rita.post(f"/categories/{category.id}/rating", label=category.suggestion)
        rolf.post(
            f"/categories/{category.id}/rating",
            label="pain" if category is first else category.suggestion,
        )
    assert [category.label for category in categories] == [None, *(c.suggestion for c in others)]
    ada.post(f"/trees/{first.tree_id}/accept")
    assert first.name in ada.post(f"/subjects/{p01.id}/femap").json["error"]
    assert "1 disagreement" in ada.get(f"/studies/{p01.study_id}").text
    (before,) = agreements([current_tree(p01)])
    assert (before.in_force, before.observed) == (len(others), len(others) / len(categories))

    ada.post(f"/categories/{first.id}/settle", label="pain")
    assert first.label == "pain"
    assert agreements([current_tree(p01)]) == [before]

    ada.post(f"/subjects/{p01.id}/categories", preset="default", seed="0")
    lab.work()
    assert agreements([current_tree(p01)]) == [before]
    assert current_tree(p01).categories[0].label == "pain"


def agreement_page(client, subject):
    return client.get(f"/studies/{subject.study_id}/agreement").text


@pytest.mark.parametrize("in_browser", [True, False])
def test_accepted_suggestions_are_no_rating_and_yield_to_people(ada, p01, raters, in_browser):
    tree = current_tree(p01)
    first, second, *_ = tree.categories
    if in_browser:
        ada.post(f"/trees/{tree.id}/accept")
    else:
        Editor(tree, None).accept_suggestions()
    ada.post(f"/categories/{second.id}/label", label="awe")
    assert "No category has two blind raters" in agreement_page(ada, p01)

    for rater in raters:
        for category in (first, second):
            rater.post(f"/categories/{category.id}/rating", label="pain")
    assert (first.label, first.is_disputed, second.label) == ("pain", False, "awe")
    (pair,) = agreements([tree])
    assert (pair.categories, pair.agreed, pair.in_force) == (2, 2, 1)
    assert "0 of 1 disagreement" in agreement_page(ada, p01)
    raters[0].post(f"/categories/{first.id}/rating", label="doubt")
    assert first.label is None


def test_a_settled_label_that_the_raters_contradict_is_settled_again(ada, p01, raters):
    (rita, rolf), category = raters, current_tree(p01).categories[0]
    url = f"/categories/{category.id}"
    rita.post(f"{url}/rating", label="fear")
    rolf.post(f"{url}/rating", label="pain")
    ada.post(f"{url}/settle", label="pain")
    rita.post(f"{url}/rating", label="fear")
    assert category.label == "pain"

    rolf.post(f"{url}/rating", label="fear")
    assert category.label is None
    assert "settle it again" in agreement_page(ada, p01)
    ada.post(f"{url}/settle", label="pain")
    assert category.label == "pain"
    assert "1 of 1 disagreement" in agreement_page(ada, p01)


@pytest.fixture
def bob(lab, p01):
    db.session.add(Member(study=p01.study, account=add_account("bob", PASSWORD), role=Role.EDITOR))
    return lab.client("bob")


def test_a_stale_page_does_not_overrule_someone_else(ada, bob, p01):
    first, second, *_ = current_tree(p01).categories
    page = ada.get(f"/subjects/{p01.id}/categories").text
    seen = re.search(r'name="was_time" value="(.+?)"', page)[1]
    bob.post(f"/categories/{first.id}/label", label="pain")
    for action in ("label", "settle", "exclude", "split"):
        refused = ada.post(
            f"/categories/{first.id}/{action}", label="awe", excluded="yes", was_time=seen
        )
        assert f"labelling {first.name} pain" in refused.json["error"]
    for name in ("awe", "doubt"):
        ada.post(f"/categories/{second.id}/label", label=name, was_time=seen)
    assert (first.label, first.excluded, second.label) == ("pain", False, "doubt")


def test_undo_does_not_hide_someone_elses_label(lab, ada, bob, p01):
    tree = current_tree(p01)
    first, second, *_ = tree.categories
    ada.post(f"/categories/{second.id}/exclude", excluded="yes")
    ada.post(f"/categories/{first.id}/split")
    lab.work()
    bob.post(f"/categories/{first.children[0].id}/label", label="pain")
    assert "bob's newer step" in ada.post(f"/trees/{tree.id}/undo").json["error"]
    ada.post(f"/trees/{tree.id}/undo")
    assert (tree.categories[0].label, second.excluded) == ("pain", False)


def rate_all(tree, rater, first=None):
    """Say what is suggested, but for the first category."""
    for number, category in enumerate(tree.categories):
        label = first if first and not number else category.suggestion
        rater.post(f"/categories/{category.id}/rating", label=label)


def exported(client, subject, name):
    archive = zipfile.ZipFile(
        io.BytesIO(client.get(f"/studies/{subject.study_id}/export.zip").data)
    )
    return archive.read(name).decode("utf-8-sig")


def kappas(client, subject):
    """That of the page, of methods.txt, and the one that labels.csv gives."""
    page = re.search(r'class="kappa">(.+?)<', agreement_page(client, subject))
    methods = re.search(r"kappa = (-?\d\.\d\d)", exported(client, subject, "methods.txt"))
    labels = pd.read_csv(io.StringIO(exported(client, subject, "labels.csv")))
    blind = labels[labels.given == "blind"]
    said = blind.pivot(index=["subject", "category"], columns="rater", values="label").dropna()
    table = f"{cohen_kappa_score(*said.to_numpy().T):.2f}" if said.shape[1] == 2 else None
    return page and page[1], methods and methods[1], table


def test_nothing_that_is_done_afterwards_changes_kappa(lab, ada, p01, raters):
    tree = current_tree(p01)
    rate_all(tree, raters[0], "grin")
    rate_all(tree, raters[1], "smirk")
    before = kappas(ada, p01)
    assert len(set(before)) == 1
    assert 0.5 < float(before[0]) < 1

    grin = next(label for label in p01.study.own_labels if label.name == "grin")
    ada.post(f"/labels/{grin.id}/merge", into="smirk")
    assert tree.categories[0].label == "smirk"
    assert kappas(ada, p01) == before

    ada.post(f"/categories/{next(c for c in tree.categories if c.twin).id}/merge")
    ada.post(f"/categories/{tree.categories[0].id}/exclude", excluded="yes")
    assert kappas(ada, p01) == before

    ada.post(f"/subjects/{p01.id}/categories", preset="default", seed="1")
    lab.work()
    assert current_tree(p01).id != tree.id
    assert kappas(ada, p01) == before


@pytest.mark.parametrize("place", ["agreement", "categories", "export"])
def test_whoever_has_seen_the_others_labels_is_no_blind_rater(ada, p01, raters, place):
    tree = current_tree(p01)
    rate_all(tree, raters[0], "pain")
    rate_all(tree, raters[1])
    assert "no longer blind" not in ada.get(f"/subjects/{p01.id}/blind").text
    ada.get(
        {
            "agreement": f"/studies/{p01.study_id}/agreement",
            "categories": f"/subjects/{p01.id}/categories",
            "export": f"/studies/{p01.study_id}/export.zip",
        }[place]
    )
    assert "no longer blind" in ada.get(f"/subjects/{p01.id}/blind").text
    rate_all(tree, ada)
    assert len(agreements([tree])) == 1
    labels = pd.read_csv(io.StringIO(exported(ada, p01, "labels.csv")))
    assert set(labels[labels.rater == "ada"].given) == {"open"}


def test_an_editor_who_rated_first_stays_blind_but_cannot_improve_on_it(ada, p01, raters):
    tree = current_tree(p01)
    rate_all(tree, raters[0])
    rate_all(tree, ada, "pain")
    before = kappas(ada, p01)
    rate_all(tree, ada)
    assert kappas(ada, p01) == before != ("1.00",) * 3
    assert "at least one could have seen suggestions" in exported(ada, p01, "methods.txt")


def test_a_rater_is_not_offered_a_label_that_another_rater_typed(ada, p01, raters):
    (rita, rolf), category = raters, current_tree(p01).categories[0]
    page = f"/subjects/{p01.id}/blind"
    rita.post(f"/categories/{category.id}/rating", label="Smirk")
    assert ("Smirk" in rita.get(page).text, "Smirk" in rolf.get(page).text) == (True, False)
    ada.post(f"/categories/{category.id}/label", label="smirk")
    assert "Smirk" in rolf.get(page).text


def test_a_subject_whose_consent_has_ended_is_neither_rated_nor_counted(ada, p01, raters):
    (rita, rolf), tree = raters, current_tree(p01)
    rate_all(tree, rita, "pain")
    rate_all(tree, rolf)
    category = tree.categories[0]
    picture = f"/categories/{category.id}/representatives/0.jpg"
    assert rita.get(picture).status_code == 200
    p01.keep_until = date.today() - timedelta(days=2)

    assert "p01" not in rita.get(f"/studies/{p01.study_id}/queue").text
    assert rita.get(f"/subjects/{p01.id}/blind").status_code == 302
    assert rita.get(picture).status_code >= 400
    assert "consent has ended" in rita.post(f"/categories/{category.id}/rating", label="fear").text
    assert kappas(ada, p01) == (None, None, None)


def test_raters_who_contradict_an_editor_hold_up_training(lab, ada, p01, raters):
    tree = current_tree(p01)
    first = tree.categories[0]
    ada.post(f"/trees/{tree.id}/accept")
    ada.post(f"/categories/{first.id}/label", label="awe")
    raters[0].post(f"/categories/{first.id}/rating", label="pain")
    assert f"disagree on {first.name}" in ada.post(f"/subjects/{p01.id}/femap").json["error"]
    assert "1 disagreement" in ada.get(f"/studies/{p01.study_id}").text
    ada.post(f"/categories/{first.id}/settle", label="awe")
    ada.post(f"/subjects/{p01.id}/femap")
    assert [(job.kind, job.state) for job in lab.work()] == [("train", "done")]
