"""From recordings that were added for analysis to their categories, a model and results."""

import html
import io
import re
import zipfile
from dataclasses import replace

import pytest
from PIL import Image

import femap
from engine import archive
from femap.drawing import write_video
from tests.support.discovering import shown_at
from tests.support.installation import PASSWORD
from webapp.accounts.service import add_account
from webapp.analyses.service import analyses_of, trained_on
from webapp.database import db
from webapp.labelling import discovering
from webapp.labelling.examples import summaries_of
from webapp.labelling.service import current_tree
from webapp.recordings.models import Recording
from webapp.settings import settings
from webapp.studies.models import Member, Role
from webapp.subjects.service import add_subject
from webapp.training.service import latest_model

BUTTON = "Find this person's expressions"


@pytest.fixture
def p02(p01):
    return add_subject(p01.study, "p02")


@pytest.fixture
def work(lab):
    def work():
        assert [job.message for job in lab.work() if job.has_stopped] == []

    return work


@pytest.fixture
def add(ada, p02, work):
    def add(path, subject=p02):
        stored = ada.upload(subject, path.name, path.read_bytes(), purpose="analysis")
        work()
        return db.session.get(Recording, stored.json["id"])

    return add


@pytest.fixture
def discovered(ada, p02, add, work, interviews):
    """Two recordings of p02, whose categories have been found."""
    recordings = [add(path) for path in interviews[:2]]
    assert ada.post(f"/subjects/{p02.id}/discover").location == f"/subjects/{p02.id}/categories"
    work()
    return recordings


def page(client, url):
    return html.unescape(client.get(url, follow_redirects=True).text)


def labels_by_frame(subject):
    """By (recording id, tick), for the frames that are in a category."""
    tree = current_tree(subject)
    index = archive.unpack(tree.frame_index)
    return {
        (tree.sources[index["source"][frame]]["recording"], int(index["tick"][frame])): c.label
        for c in tree.categories
        for frame in c.arrays["frames"]
    }


def label_all(client, subject):
    """Label each category by what it shows, with a label of one's own for the smile."""
    ticks = archive.unpack(current_tree(subject).frame_index)["tick"]
    for category in current_tree(subject).unlabelled:
        label = shown_at(ticks[category.arrays["frames"]] / 10).replace("happiness", "grin")
        client.post(f"/categories/{category.id}/label", label=label)


def test_the_button_is_offered_until_it_is_pressed_and_may_be_pressed_twice(
    ada, p02, add, work, interviews
):
    url = f"/subjects/{p02.id}"
    assert "no recording yet" in ada.post(f"{url}/discover").json["error"]
    tabs = [url + tab for tab in ("", "/categories", "/femap", "/analyses")]
    assert not any(BUTTON in page(ada, tab) for tab in tabs)
    recording = add(interviews[0])
    assert all(BUTTON in page(ada, tab) for tab in tabs)
    assert current_tree(p02) is None
    assert [ada.post(f"{url}/discover").status_code for _ in range(2)] == [303, 303]
    work()
    assert len(recording.segments) == 1
    assert not any(BUTTON in page(ada, tab) for tab in tabs)
    assert "Label the categories" in page(ada, url + "/analyses")


def test_the_cards_say_what_the_library_says(ada, p02, discovered, interviews):
    found, tree = femap.discover(interviews[:2]), current_tree(p02)
    cards = page(ada, f"/subjects/{p02.id}/categories").split("<article")[1:]
    ids = {recording.name: recording.id for recording in discovered}
    for card, row in zip(cards, found.categories.itertuples(), strict=True):
        assert f"{row.seconds:.1f} s · {row.episodes} episode" in card
        assert f">{row.units}</p>" in card
        examples = found.examples[found.examples.category == row.name]
        assert re.findall(r'href="/recordings/(\w+)\?t=([\d.]+)"', card) == [
            (ids[each.recording], str(each.start_s)) for each in examples.itertuples()
        ]
    assert {c.name: c.suggestion for c in tree.categories} == found.suggestions

    examples = f"/categories/{max(tree.categories, key=lambda c: c.frame_count).id}/examples"
    loop = Image.open(io.BytesIO(ada.get(f"{examples}/0.webp").data))
    assert (loop.size, loop.info["loop"]) == ((176, 208), 0)
    assert loop.n_frames >= 3
    assert ada.get(f"{examples}/0.jpg").mimetype == "image/jpeg"
    assert ada.get(f"{examples}/4.webp").status_code == 404


def test_a_loop_shows_nothing_of_the_expressions_around_it(ada, p01):
    tree = current_tree(p01)
    rest = next(category for category in tree.categories if category.label == "neutral")
    lengths = [each.end - each.start for each in summaries_of(tree, [rest])[rest].examples]
    assert min(lengths) < 9  # a pause between two takes
    for number, length in enumerate(lengths):
        data = ada.get(f"/categories/{rest.id}/examples/{number}.webp").data
        assert Image.open(io.BytesIO(data)).n_frames <= length


def test_halves_and_merged_categories_are_described_too(ada, p02, discovered, work):
    tree = current_tree(p02)
    one = next(category for category in tree.categories if category.twin)
    parts, seconds = {one.units, one.twin.units}, (one.frame_count + one.twin.frame_count) / 10
    ada.post(f"/categories/{one.id}/merge")
    assert set(one.parent.description.split(" / ")) == parts
    assert summaries_of(tree, [one.parent])[one.parent].seconds == seconds
    ada.post(f"/trees/{tree.id}/undo")
    ada.post(f"/categories/{one.id}/split")
    work()
    halves = summaries_of(tree, one.children)
    assert [bool(half.units and summary.examples) for half, summary in halves.items()] == [True] * 2


def test_the_footage_is_analysed_and_results_say_that_the_model_was_found_in_it(
    lab, ada, p02, discovered, add, work, visit_video
):
    label_all(ada, p02)
    lab.retrain(ada, p02)
    visit = add(visit_video)
    episodes = {
        id_: [episode.label for episode in analysis.open().episodes("femap")]
        for id_, analysis in analyses_of(p02).items()
    }
    assert episodes == {visit.id: ["grin", "surprise"]} | {
        recording.id: ["grin", "surprise", "grin"] for recording in discovered
    }
    results = page(ada, f"/studies/{p02.study_id}/results")
    notice = results.partition('id="trained-on"')[2].partition("</div>")[0]
    assert "2 recordings are read by a model that was found in them" in notice
    assert re.findall(r">(\S+) of p02<", notice) == ["interview1.mp4", "interview2.mp4"]
    assert "not final" not in results
    export = zipfile.ZipFile(io.BytesIO(ada.get(f"/studies/{p02.study_id}/export.zip").data))
    assert "all or part of 2 of the 3 analysed recordings" in export.read("methods.txt").decode()
    ada.post(f"/subjects/{p02.id}/evaluation")
    work()
    assert ada.get(f"/subjects/{p02.id}/evaluation.json").status_code == 200


def test_labels_stay_as_recordings_come_and_go(lab, ada, p02, discovered, add, work, interviews):
    def assert_kept():
        now = labels_by_frame(p02)
        shared = [now[frame] == label for frame, label in given.items() if frame in now]
        assert len(shared) > 100
        assert all(shared)
        return {recording_id for recording_id, _ in now}

    first, second = discovered
    label_all(ada, p02)
    lab.retrain(ada, p02)
    given, tree = labels_by_frame(p02), current_tree(p02)
    third = add(interviews[2])
    assert current_tree(p02) is tree
    assert "1 recording not searched" in page(ada, f"/subjects/{p02.id}/categories")

    ada.post(f"/subjects/{p02.id}/discover")
    work()
    assert assert_kept() == {first.id, second.id, third.id}

    ada.post(f"/segments/{third.whole_segment.id}/remove")
    ada.post(f"/subjects/{p02.id}/categories", preset="default", seed=0)
    work()
    assert assert_kept() == {first.id, second.id}
    assert third.id in analyses_of(p02)

    before = current_tree(p02).categories[0]
    ada.post(f"/recordings/{first.id}/remove")
    assert latest_model(p02) is None
    assert ada.get(f"/categories/{before.id}/representatives/0.jpg").status_code == 404
    assert ada.get(f"/subjects/{p02.id}/categories").status_code == 200
    work()
    assert assert_kept() == {second.id}
    label_all(ada, p02)
    lab.retrain(ada, p02)
    assert set(analyses_of(p02)) == {second.id, third.id}


def test_a_stretch_of_discovered_footage_can_still_be_taught(lab, ada, p02, discovered, work):
    first = discovered[0]
    label_all(ada, p02)
    lab.retrain(ada, p02)
    assert "Add to calibration and retrain" in page(ada, f"/recordings/{first.id}")
    ada.post(f"/recordings/{first.id}/teach", start="10.3", end="11.8", name="smirk")
    work()
    tree = current_tree(p02)
    stretches = [(s["start"], s["end"], s["expression"]) for s in tree.sources[:3]]
    assert stretches == [(0, 103, None), (103, 118, "smirk"), (118, None, None)]
    ada.post(f"/trees/{tree.id}/accept")
    labels = labels_by_frame(p02)
    assert (labels[first.id, 110], labels[first.id, 70]) == ("smirk", "surprise")
    label_all(ada, p02)
    lab.retrain(ada, p02)
    assert trained_on(analyses_of(p02)[first.id]) == [(0, 140)]


def test_one_ordinary_recording_joins_a_posed_calibration(ada, p01, add, work, interviews):
    labels = set(latest_model(p01).labels)
    chosen, other = (add(path, p01) for path in interviews[:2])
    assert 'id="trained-on"' not in page(ada, f"/studies/{p01.study_id}/results")
    ada.post(f"/recordings/{chosen.id}/discover")
    work()
    tree = current_tree(p01)
    assert (len(tree.sources), other.segments) == (8, [])
    assert {category.suggestion for category in tree.categories} >= labels
    assert (chosen.id, 70) in labels_by_frame(p01)


def test_strangers_and_faceless_videos_stay_out_and_it_is_said(
    ada, p02, add, work, interviews, faceless_video, tmp_path
):
    write_video(path := tmp_path / "other.mp4", [("neutral", 1), ("happiness", 1)], person=1)
    own, other, _ = map(add, [interviews[0], path, faceless_video])
    assert "doubted" in ada.post(f"/recordings/{other.id}/discover").json["error"]
    ada.post(f"/subjects/{p02.id}/discover")
    work()
    shown = page(ada, f"/subjects/{p02.id}/categories")
    assert "(other.mp4): doubted" in shown
    assert "(wall.mp4): no face" in shown
    assert [source["recording"] for source in current_tree(p02).sources] == [own.id]
    assert other.is_doubted


def test_what_does_not_fit_in_a_calibration_stays_out(ada, p02, add, work, interviews, monkeypatch):
    small = replace(settings(), max_calibration_frames=200)
    monkeypatch.setattr(discovering, "settings", lambda: small)
    first, second = map(add, interviews[:2])
    ada.post(f"/subjects/{p02.id}/discover")
    work()
    assert [source["recording"] for source in current_tree(p02).sources] == [first.id]
    refusal = ada.post(f"/recordings/{second.id}/discover").json["error"]
    assert "(interview2.mp4): calibration holds at most 20.0 s" in refusal


def test_a_rater_sees_loops_but_no_words_or_videos_and_only_within_consent(
    lab, ada, p02, discovered
):
    db.session.add(Member(study=p02.study, account=add_account("rita", PASSWORD), role=Role.RATER))
    rita = lab.client("rita")
    shown = page(rita, f"/subjects/{p02.id}/blind")
    told = ["interview", "suggested", "episode", *(recording.id for recording in discovered)]
    told += [category.units for category in current_tree(p02).categories]
    assert [word for word in told if word in shown] == []
    loop = re.search(r'src="(\S+\.webp)"', shown)[1]
    assert rita.get(loop).headers["Cache-Control"] == "no-store"
    assert rita.get(loop).mimetype == "image/webp"
    ada.post(f"/subjects/{p02.id}/details", keep_until="2020-01-31")
    assert rita.get(loop).status_code == 403
