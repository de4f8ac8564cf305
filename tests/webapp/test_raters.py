import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from tests.support.installation import PASSWORD
from webapp.accounts.service import add_account
from webapp.database import db
from webapp.labelling.editing import Editor
from webapp.labelling.service import current_tree
from webapp.raters.service import agreements, cohens_kappa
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
    (before,) = agreements(categories)
    assert (before.in_force, before.observed) == (len(others), len(others) / len(categories))

    ada.post(f"/categories/{first.id}/settle", label="pain")
    assert first.label == "pain"
    assert agreements(categories) == [before]

    ada.post(f"/subjects/{p01.id}/categories", preset="default", seed="0")
    lab.work()
    assert agreements(current_tree(p01).categories) == [before]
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
    (pair,) = agreements(tree.categories)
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
