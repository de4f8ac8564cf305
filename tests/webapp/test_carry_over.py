"""What people decided about categories outlives every change of recordings."""

import pytest

from engine import archive
from femap.drawing import write_video
from tests.webapp.test_labelling import categories_page, labelled, recording_named
from webapp.database import db
from webapp.jobs.service import active_jobs, add_job
from webapp.labelling.service import current_tree
from webapp.recordings.service import recordings_of
from webapp.workers.runner import run_job


def frames_of(tree, *categories):
    """As (recording id, tick)."""
    index = archive.unpack(tree.frame_index)
    return {
        (tree.sources[index["source"][frame]]["recording"], int(index["tick"][frame]))
        for category in categories
        for frame in category.arrays["frames"]
    }


def decided(subject):
    tree = current_tree(subject)
    return {
        "pain": frames_of(tree, *(c for c in tree.categories if c.label == "pain")),
        "excluded": frames_of(tree, *(c for c in tree.categories if c.excluded)),
        "by hand": {frozenset(frames_of(tree, c)) for c in tree.categories if c.by_hand},
    }


def among(frames, decisions):
    shaped = {each & frames for each in decisions["by hand"]}
    return decisions["pain"] & frames, decisions["excluded"] & frames, shaped


def split(lab, client, category):
    """The smaller half first."""
    client.post(f"/categories/{category.id}/split")
    lab.work()
    return sorted(category.children, key=lambda half: half.frame_count)


def find_again(lab, client, subject, preset="default", seed=0):
    old = current_tree(subject).id
    client.post(f"/subjects/{subject.id}/categories", preset=preset, seed=seed)
    assert {job.state for job in lab.work()} == {"done"}
    assert current_tree(subject).id != old


def run_interrupted(subject, stage, interruption):
    """Run the next job, and step in once when it reaches `stage`."""
    waiting = [interruption]

    def watcher(progress, name):
        if name.startswith(stage) and progress > 0 and waiting:
            waiting.pop()()

    job = active_jobs(subject.id)[0]
    run_job(job.id, watcher)
    assert not waiting
    db.session.expire_all()
    return job


def test_splits_merges_exclusions_and_labels_keep_their_frames(lab, ada, p01):
    pair = next(c for c in current_tree(p01).categories if c.twin)
    ada.post(f"/categories/{pair.id}/merge")
    first, second, *_ = (c for c in current_tree(p01).categories if not c.by_hand)
    ada.post(f"/categories/{split(lab, ada, first)[0].id}/label", label="pain")
    ada.post(f"/categories/{split(lab, ada, second)[1].id}/exclude", excluded="yes")
    before = decided(p01)
    assert (len(before["by hand"]), all(before.values())) == (5, True)

    ada.post(f"/recordings/{recording_named(p01, 'fear.mp4').id}/shows", expression="awe")
    find_again(lab, ada, p01)
    assert decided(p01) == before
    assert labelled(p01, "pain").twin.by_hand

    for recording in recordings_of(p01):
        add_job("read", p01.id, recording.id)
    lab.work()
    shared = frames_of(current_tree(p01), current_tree(p01).root)
    for preset, seed in (("default", 3), ("paper", 0), ("default", 0)):
        find_again(lab, ada, p01, preset, seed)
        tree = current_tree(p01)
        shared &= frames_of(tree, tree.root)  # trees differ in the ramps that they leave out
        assert among(shared, decided(p01)) == among(shared, before)
        frames = [frame for c in tree.categories for frame in c.arrays["frames"]]
        assert sorted(frames) == sorted(set(tree.root.arrays["frames"]))
    assert "could not carry over" not in categories_page(ada, p01)
    assert "in no category" not in categories_page(ada, p01)


def test_a_new_take_joins_a_label_but_not_an_exclusion(lab, ada, p01, tmp_path):
    ada.post(f"/categories/{labelled(p01, 'anger').id}/label", label="pain")
    ada.post(f"/categories/{labelled(p01, 'surprise').id}/exclude", excluded="yes")
    before = decided(p01)
    for name in ("anger", "surprise"):
        write_video(tmp_path / "take.mp4", [("neutral", 1), (name, 1), ("neutral", 1)], seed=5)
        ada.upload(p01, f"{name} 2.mp4", (tmp_path / "take.mp4").read_bytes(), expression=name)
    lab.work()
    find_again(lab, ada, p01)
    after = decided(p01)
    assert after["excluded"] == before["excluded"]
    assert after["pain"] > before["pain"]
    assert "surprise" in {category.suggestion for category in current_tree(p01).kept}


def test_what_could_not_carry_over_is_listed_until_it_is_dismissed(lab, ada, p01):
    ada.post(f"/categories/{labelled(p01, 'surprise').id}/label", label="awe")
    ada.post(f"/recordings/{recording_named(p01, 'surprise.mp4').id}/remove")
    lab.work()
    find_again(lab, ada, p01)
    assert "A category that was labelled “awe” could not carry over" in categories_page(ada, p01)
    ada.post(f"/trees/{current_tree(p01).id}/dismiss", count=1)
    assert "could not carry over" not in categories_page(ada, p01)


def card(client, subject, category):
    page = categories_page(client, subject)
    return page.partition(f'id="category-{category.id}"')[2].partition("</article>")[0]


def test_a_notice_stands_on_its_card_for_as_long_as_it_is_true(lab, ada, p01):
    ada.post(f"/categories/{labelled(p01, 'anger').id}/label", label="scowl")
    ada.post(f"/recordings/{recording_named(p01, 'anger.mp4').id}/shows", expression="pain")
    notice = "keeps its label “scowl”, though its recordings now suggest “pain”"
    for seed in (0, 1):
        find_again(lab, ada, p01, seed=seed)
        assert notice in card(ada, p01, labelled(p01, "scowl"))
        assert categories_page(ada, p01).count(notice) == 1
    ada.post(f"/categories/{labelled(p01, 'scowl').id}/label", label="pain")
    assert "keeps its label" not in categories_page(ada, p01)


@pytest.mark.parametrize(
    ("name", "mistake", "reopened"),
    [
        ("sadness", {"expression": "neutral"}, "sadness"),
        ("anger", {"expression": "pain", "pattern": "alternating"}, "anger"),
        ("fear", {"expression": "fear", "pattern": "held"}, None),
    ],
)
def test_a_label_does_not_outlive_the_mistake_that_it_followed(
    lab, ada, p01, name, mistake, reopened
):
    url = f"/recordings/{recording_named(p01, f'{name}.mp4').id}/shows"
    ada.post(url, **mistake)
    lab.work()
    for category in current_tree(p01).categories:
        ada.post(f"/categories/{category.id}/label", label=category.suggestion or name)
    ada.post(url, expression=name, pattern="alternating")
    find_again(lab, ada, p01)

    categories = current_tree(p01).categories
    assert [c for c in categories if c.label not in (None, c.suggestion)] == []
    assert any("since their recording was corrected" in card(ada, p01, c) for c in categories)
    if reopened:
        assert {c.label for c in categories if c.suggestion == reopened} == {None}
        assert "Without a label" in ada.post(f"/subjects/{p01.id}/femap").json["error"]


def test_a_merge_does_not_bring_an_excluded_category_back(ada, p01):
    category = next(c for c in current_tree(p01).categories if c.twin)
    ada.post(f"/categories/{category.id}/exclude", excluded="yes")
    for each in (category, category.twin):
        assert f"{category.name} is excluded" in ada.post(f"/categories/{each.id}/merge").text
    ada.post(f"/categories/{category.twin.id}/exclude", excluded="yes")
    parent = category.parent
    ada.post(f"/categories/{category.id}/merge")
    assert parent.excluded
    assert parent in current_tree(p01).categories


def test_a_label_given_while_categories_are_being_found_carries_over(ada, p01):
    url = f"/categories/{labelled(p01, 'anger').id}/label"
    ada.post(f"/subjects/{p01.id}/categories", preset="default", seed=1)
    run_interrupted(p01, "Drawing", lambda: ada.post(url, label="pain"))
    assert (current_tree(p01).seed, labelled(p01, "pain").suggestion) == (1, "anger")


@pytest.mark.parametrize("left", [0, 6])
def test_a_search_that_is_overtaken_by_a_removal_does_not_fail(lab, ada, p01, left):
    gone = [recording.id for recording in recordings_of(p01)[left:]]
    ada.post(f"/subjects/{p01.id}/categories", preset="default", seed=1)
    job = run_interrupted(
        p01, "Finding", lambda: [ada.post(f"/recordings/{r}/remove") for r in gone]
    )
    assert job.state == "done"
    assert all(job.state == "done" for job in lab.work())
    page = categories_page(ada, p01)
    assert "did not finish" not in page
    assert ("from 6 recordings" if left else "No categories yet") in page
