"""The takes that the app finds, and a person's corrections."""

import numpy as np
import pytest
from sqlalchemy import select

from engine import archive
from webapp.database import db
from webapp.labelling.carry_over import Corrections, carry_over, snapshot
from webapp.labelling.models import Category, Tree
from webapp.labelling.service import current_tree
from webapp.recordings.calibration import stored_segments
from webapp.recordings.takes import CorrectedTakes
from webapp.takes.service import takes_of
from webapp.training.service import is_stale, latest_model


def smiles(subject):
    return next(each for each in takes_of(subject) if each.expression == "happiness")


def label_at(subject, recording, take):
    """Of the category that holds the middle of a take."""
    tree = current_tree(subject)
    index, owners = archive.unpack(tree.frame_index), [s["recording"] for s in tree.sources]
    here = (index["source"] == owners.index(recording.id)) & (index["tick"] == sum(take) // 2)
    return next((c.label for c in tree.categories if here[c.arrays["frames"]].any()), None)


def test_corrected_takes_decide_what_is_learnt_until_they_are_discarded(lab, ada, p01):
    recording, found = smiles(p01).recording, smiles(p01).takes
    url, (*others, last) = f"/recordings/{recording.id}/takes", found
    assert len(found) == 3
    for category in current_tree(p01).categories:
        if category.label == "happiness":
            ada.post(f"/categories/{category.id}/label", label="grin")

    ada.post(f"{url}/remove", take=last)
    assert "changed since" in ada.post(f"{url}/remove", take=last).json["error"]
    assert [job.kind for job in lab.work()] == ["categories"]
    tree = current_tree(p01)
    assert (smiles(p01).takes, tree.reason) == (others, "1 recording with other takes")
    assert label_at(p01, recording, others[0]) == "grin"
    assert label_at(p01, recording, last) != "grin"
    assert "since their recording was corrected" in tree.all_notices[0]
    assert is_stale(latest_model(p01))
    assert [tuple(take) for take in others] in [s.takes for s in stored_segments(tree.sources)]

    ada.post(f"/recordings/{recording.id}/shows", expression="", pattern="alternating")
    assert "They are kept" in ada.get(f"/subjects/{p01.id}/takes").text
    ada.post(f"/recordings/{recording.id}/shows", expression="happiness", pattern="alternating")
    assert "2 takes, corrected by hand" in ada.get(f"/subjects/{p01.id}/takes").text

    assert "changed since" in ada.post(f"{url}/reset", shown=str(found)).json["error"]
    ada.post(f"{url}/reset", shown=str(others))
    lab.work()
    assert (smiles(p01).takes, smiles(p01).is_corrected) == (found, False)
    assert label_at(p01, recording, last) == "grin"


def test_an_accepted_label_stays_when_takes_are_added(lab, ada, p01):
    recording, (_, *others) = smiles(p01).recording, smiles(p01).takes
    for take in others:
        ada.post(f"/recordings/{recording.id}/takes/remove", take=take)
    lab.work()
    for start, end in others:
        ada.post(f"/recordings/{recording.id}/takes", start=start / 10, end=end / 10)
    lab.work()
    assert [label_at(p01, recording, take) for take in others] == ["happiness"] * 2


def test_bad_times_are_refused_and_takes_go_with_their_recording(ada, p01):
    recording, found = smiles(p01).recording, smiles(p01).takes
    url = f"/recordings/{recording.id}/takes"
    for start, end, cause in [
        ("soon", "2", "is not a time"),
        ("2", "1", "after the start"),
        (recording.seconds, recording.seconds + 1, "past the end"),
        (0, found[0][1] / 10, "cannot overlap"),
    ]:
        assert cause in ada.post(url, start=start, end=end).json["error"]
    assert not smiles(p01).is_corrected
    for take in found[1:]:
        ada.post(f"{url}/remove", take=take)
    assert "no rest" in ada.post(url, take=found[0], start=0, end=recording.seconds).json["error"]
    ada.post(url, take=found[0], start="0,5", end="0:02.0")
    assert smiles(p01).takes == [[5, 20]]
    ada.post(f"/recordings/{recording.id}/remove")
    assert db.session.scalar(select(CorrectedTakes)) is None


def test_categories_of_an_earlier_version_have_no_takes_to_correct(ada, p01):
    current_tree(p01).takes = {}
    assert "kept no takes" in ada.get(f"/subjects/{p01.id}/takes").text
    refused = ada.post(f"/recordings/{smiles(p01).recording.id}/takes", start=0, end=0.5)
    assert "not known" in refused.json["error"]


@pytest.mark.parametrize(("placed", "notices"), [(8, 0), (4, 1)])
def test_a_person_is_told_when_most_of_their_category_is_in_none(placed, notices):
    def tree(frames, by_hand):
        packed = archive.pack({"frames": np.arange(frames)})
        values = {"path": "", "name": "C1", "counts": [frames], "by_hand": by_hand}
        return Tree(nodes=[Category(packed=packed, excluded=False, seen_by=[], **values)])

    new = tree(placed, False)
    uncorrected = Corrections(*np.zeros((3, 10), bool))
    carry_over(snapshot(tree(10, True)), np.zeros(10, int), new, uncorrected)
    assert ("in no category" in (new.root.notice or "")) == notices
    assert new.root.by_hand
