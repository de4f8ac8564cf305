import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine.errors import InputError
from femap import calibration
from tests.webapp.lab import open_lab
from webapp.database import db
from webapp.labelling.editing import Editor
from webapp.labelling.service import current_tree, trees_of
from webapp.recordings.service import recordings_of
from webapp.studies.service import palette
from webapp.training.service import is_stale, latest_model, models_of


def state(tree):
    return [(c.name, c.label, c.excluded, c.frame_count) for c in tree.categories]


def labelled(subject, label):
    return next(c for c in current_tree(subject).categories if c.label == label)


def recording_named(subject, name):
    return next(r for r in recordings_of(subject) if r.name == name)


def categories_page(client, subject):
    return client.get(f"/subjects/{subject.id}/categories").text


STEPS = st.tuples(
    st.sampled_from(["label", "exclude", "split", "merge", "accept"]), st.integers(0, 20)
)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEPS, max_size=8))
def test_edits_keep_every_frame_once_and_undo_restores_each_state(lab, ada, p01, steps):
    tree = current_tree(p01)
    editor = Editor(tree, None)
    history = []
    for action, number in steps:
        category = tree.categories[number % len(tree.categories)]
        before, last = state(tree), editor.last_step()
        try:
            {
                "label": lambda c: editor.label(c, "pain"),
                "exclude": lambda c: editor.exclude(c, not c.excluded),
                "split": editor.split,
                "merge": editor.merge,
                "accept": lambda c: editor.accept_suggestions(),
            }[action](category)
            db.session.commit()
        except InputError:
            db.session.rollback()
        lab.work()
        if editor.last_step() is last:
            assert state(tree) == before
        else:
            history.append(before)
        frames = np.concatenate([c.arrays["frames"] for c in tree.categories])
        assert sorted(frames) == sorted(set(tree.root.arrays["frames"]))
    for before in reversed(history):
        editor.undo()
        db.session.commit()
        assert state(tree) == before


def test_a_label_of_ones_own_has_one_spelling_and_its_own_colour(ada, p01):
    for label, typed in (("anger", " Sharp  Pain "), ("fear", "sharp pain"), ("sadness", "Happy")):
        ada.post(f"/categories/{labelled(p01, label).id}/label", label=typed)
    colours = palette(p01.study)
    assert list(colours)[7:] == ["Sharp Pain"]
    assert len(set(colours.values())) == 8
    assert "sadness" not in {c.label for c in current_tree(p01).categories}


def test_accepting_suggestions_keeps_a_chosen_label(ada, p01):
    category = labelled(p01, "anger")
    ada.post(f"/categories/{category.id}/label", label="pain")
    ada.post(f"/trees/{category.tree_id}/accept")
    assert category.label == "pain"


def test_changed_recordings_rebuild_an_unedited_tree_and_labels_carry_over(lab, ada, p01):
    ada.post(f"/recordings/{recording_named(p01, 'fear.mp4').id}/remove")
    assert [job.kind for job in lab.work()] == ["categories"]
    assert len(trees_of(p01)) == 2
    labels = {c.label for c in current_tree(p01).categories}
    assert labels == {"neutral", "happiness", "sadness", "surprise", "anger", "disgust"}
    page = categories_page(ada, p01)
    assert "1 recording removed" in page
    assert "from 7 recordings; anger, disgust, fear," in page
    assert "Model 1 was trained on it" in page


def test_manual_work_is_replaced_only_on_request_and_carries_over(lab, ada, p01):
    tree = current_tree(p01)
    ada.post(f"/categories/{labelled(p01, 'happiness').id}/label", label="grin")
    ada.post(f"/categories/{labelled(p01, 'sadness').id}/exclude", excluded="yes")
    ada.post(f"/recordings/{recording_named(p01, 'fear.mp4').id}/shows", expression="pain")
    assert lab.work() == []
    assert "recordings have changed" in ada.post(f"/subjects/{p01.id}/femap").json["error"]
    assert 'disabled="" title="Find the categories again' in categories_page(ada, p01)
    assert "Find categories again" in ada.get(f"/subjects/{p01.id}").text

    ada.post(f"/subjects/{p01.id}/categories", preset="default", seed="0")
    lab.work()
    assert current_tree(p01) is not tree
    assert labelled(p01, "grin").suggestion == "happiness"
    assert labelled(p01, "sadness").excluded
    refused = ada.post(f"/categories/{tree.categories[0].id}/label", label="fear")
    assert "found again" in refused.json["error"]
    ada.post(f"/trees/{tree.id}/choose")
    assert current_tree(p01) is tree


def test_a_model_is_stale_exactly_while_the_labels_differ(ada, p01):
    model, category = latest_model(p01), labelled(p01, "anger")
    assert not is_stale(model)
    ada.post(f"/categories/{category.id}/label", label="pain")
    assert is_stale(model)
    ada.post(f"/trees/{category.tree_id}/undo")
    assert not is_stale(model)


def test_an_excluded_category_stays_off_the_map_and_the_old_map_stays(lab, ada, p01):
    for category in current_tree(p01).categories:
        if category.label == "anger":
            ada.post(f"/categories/{category.id}/exclude", excluded="yes")
    ada.post(f"/subjects/{p01.id}/femap")
    lab.work()
    new, old = ({label for row in m.cell_labels for label in row} for m in models_of(p01))
    assert old - new == {"anger"}


def test_training_waits_for_every_label(lab, ada, p01):
    category = labelled(p01, "neutral")
    ada.post(f"/categories/{category.id}/split")
    assert "being split" in ada.post(f"/subjects/{p01.id}/femap").json["error"]
    lab.work()
    assert f"{category.name}a" in ada.post(f"/subjects/{p01.id}/femap").json["error"]


@pytest.mark.parametrize("view", ["labels", "faces", "distances"])
def test_the_map_downloads_in_each_view(ada, p01, view):
    response = ada.get(f"/models/{latest_model(p01).id}/femap.svg?view={view}&top=7&left=33")
    assert response.mimetype == "image/svg+xml"
    assert "happiness" in response.text
    assert ("<image" in response.text) == (view == "faces")


def test_an_accepted_suggestion_does_not_outlive_a_corrected_expression(lab, ada, p01):
    ada.post(f"/recordings/{recording_named(p01, 'fear.mp4').id}/shows", expression="pain")
    lab.work()
    tree = current_tree(p01)
    assert {category.suggestion for category in tree.unlabelled} == {"pain"}
    assert "fear" not in {category.label for category in tree.categories}


def test_undo_does_not_outrank_a_later_decision(ada, p01):
    category = labelled(p01, "anger")
    ada.post(f"/categories/{category.id}/label", label="fear")
    ada.post(f"/categories/{category.id}/settle", label="surprise")
    ada.post(f"/categories/{category.id}/label", label="sadness")
    ada.post(f"/trees/{category.tree_id}/undo")
    assert category.label == "surprise"


def test_an_editors_decision_leaves_their_blind_rating(ada, p01):
    category = labelled(p01, "anger")
    ada.post(f"/categories/{category.id}/rating", label="fear")
    ada.post(f"/categories/{category.id}/label", label="disgust")
    assert category.label == "disgust"
    assert [label.name for label in category.ratings.values()] == ["fear"]


def test_a_split_that_is_under_way_can_be_undone(lab, ada, p01):
    tree = current_tree(p01)
    before, category = state(tree), labelled(p01, "anger")
    ada.post(f"/categories/{category.id}/split")
    assert "splitting…" in categories_page(ada, p01)
    assert "being split" in ada.post(f"/categories/{category.id}/label", label="fear").json["error"]
    ada.post(f"/trees/{tree.id}/undo")
    assert lab.work() == []
    assert state(tree) == before
    assert "did not finish" not in categories_page(ada, p01)


def test_a_calibration_left_on_disk_gives_the_same_categories(trained, monkeypatch):
    monkeypatch.setattr(calibration, "MAX_IN_MEMORY", 0)
    with open_lab(trained) as lab:
        before = current_tree(lab.subject())
        lab.client("ada").post(f"/subjects/{lab.subject().id}/categories", preset="default", seed=0)
        lab.work()
        after = current_tree(lab.subject())
        assert after is not before
        assert {c.name: c.packed for c in after.nodes} == {c.name: c.packed for c in before.nodes}
