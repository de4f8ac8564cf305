import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from tests.installation import PASSWORD
from webapp.accounts.service import add_account
from webapp.database import db
from webapp.labelling.editing import Editor
from webapp.labelling.rating import agreements, cohens_kappa
from webapp.labelling.service import current_tree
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
    assert (before.blind, before.observed) == (True, len(others) / len(categories))

    ada.post(f"/categories/{first.id}/settle", label="pain")
    assert first.label == "pain"
    assert agreements(categories) == [before]

    ada.post(f"/subjects/{p01.id}/categories", preset="default", seed="0")
    lab.work()
    assert agreements(current_tree(p01).categories) == [before]
    assert current_tree(p01).categories[0].label == "pain"
