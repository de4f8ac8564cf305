"""A study that a release stored opens whole, and gives the outputs that the release gave."""

import shutil

import pandas as pd
import pytest

from femap.experiment.settings import is_relative
from tests.releases.conftest import WAYS
from tests.releases.outputs import (
    assert_nearly_same_frames,
    assert_same_rows,
    crawl,
    cut_to,
    export,
    read_csv,
    work,
)
from webapp.maintenance.backup import find_problems

MEASURED_ANEW = "^(au|amplitude|gaze_|blink|speaking)"


def assert_same_answers(release, installation, ada):
    """The labels, the map, the timeline and the evaluation."""
    ids = release.json("ids")
    found = {
        "show": installation.json("show", "p01"),
        "map": ada.get(f"/models/{ids['model']}/map.json").json,
        "timeline": ada.get(f"/analyses/{ids['analysis']}/timeline.json").json,
        "evaluation": ada.get(f"/subjects/{ids['subject']}/evaluation.json").json,
    }
    # 0.1.0's timeline had no track but the intensity.
    found["timeline"]["intensity"] = found["timeline"]["tracks"][0]["percent"]
    # The advice now follows the reference episodes.
    advice = found["evaluation"]["findings"]
    recall = found["evaluation"]["references"]["scores"]["femap"]["recall"]
    assert set(advice["record_again"]) == {label for label in recall if recall[label] < 0.8}
    for name, answer in found.items():
        expected = release.json(name)
        if name == "evaluation":
            del expected["findings"]["record_again"], expected["findings"]["confusions"]
        expected.pop("regions", None)  # where the map's names are written
        assert cut_to(expected, answer) == expected, name


def unmoved(table):
    """What comes from the first trial. The others' baselines overlap it, and have moved."""
    if "level" in table:
        return table[["by", "measure", "level", "reference", "outcome"]]
    is_first = table.filter(["stimulus", "condition"]).iloc[:, 0] == "comedy"
    kept = table.drop(columns=["peak", "latency_s"], errors="ignore")  # sought for equally long
    return kept[is_first].reset_index(drop=True)


def assert_same_tables(release, tables):
    for path in sorted((release.expected / "export").iterdir()):
        found, expected = tables[path.name], pd.read_csv(path)
        # The changes that the changelog announces.
        if path.name == "measures.csv":
            expected = expected.drop(columns=expected.filter(regex=MEASURED_ANEW))
        if "measure" in expected:
            found, expected = (
                t[t.measure.map(is_relative)].reset_index(drop=True) for t in (found, expected)
            )
            expected = expected.drop(columns="p_holm", errors="ignore")  # there are more tests
        if path.name == "comparison.csv":
            expected = expected.drop(columns=["ci_low", "ci_high"])
        if path.name in ("trials.csv", "time_courses.csv", "contrasts.csv"):
            found, expected = (unmoved(t) for t in (found, expected))
        if release.version == "0.1.0" and path.name == "labels.csv":
            in_bulk = (expected.given == "open") & (expected.label == "neutral")
            expected.loc[in_bulk, "given"] = "accepted"
        if release.version == "0.1.0" and path.name == "summary.csv":
            added = ~found.status.isin(expected.status)
            assert not found.duration_s[added].any()
            found = found[~added].reset_index(drop=True)
        assert_same_rows(found, expected, path.name)

    measures = tables["measures.csv"].query("status == 'ok'")
    assert set(measures.checksum) == set(release.table("export/recordings.csv").checksum)


@pytest.mark.parametrize("way", WAYS)
def test_it_opens_whole(release, installation, lab, way):
    ada, ben, ids = lab.client("ada"), lab.client("ben"), release.json("ids")
    assert_same_answers(release, installation, ada)

    work(lab)
    assert_same_tables(release, export(ids["study"]))

    assert list(find_problems(lambda share: None)) == []
    if way not in (WAYS[0], WAYS[-1]):  # these have each database, and each way in
        return

    pages = crawl(ada, figures=way == WAYS[0])
    assert "door slams" in pages[f"/recordings/{ids['visit']}"]
    assert "stimuli.csv" in pages[f"/studies/{ids['study']}/results"]
    assert "ben" in pages[f"/studies/{ids['study']}/people"]
    assert f"/studies/{ids['study']}/queue" in crawl(ben)
    assert ben.get(f"/recordings/{ids['visit']}").status_code in (403, 404)
    work(lab)
    assert ada.get(f"/recordings/{ids['visit']}/preview.mp4").status_code == 200


@pytest.mark.parametrize("way", ["sqlite-upgraded"])
def test_its_faces_show_though_the_originals_are_lost(release, installation, request):
    for original in installation.data.rglob("original"):
        original.unlink()
    ada, ids = request.getfixturevalue("lab").client("ada"), release.json("ids")
    assert ada.get(f"/recordings/{ids['visit']}/faces/5.jpg").mimetype == "image/jpeg"
    frames = export(ids["study"])["frames.csv"]
    assert_same_rows(frames, release.table("export/frames.csv"))


@pytest.mark.parametrize("way", ["sqlite-upgraded"])
def test_an_interrupted_upgrade_can_be_run_again(release, installation):
    installation.run("check")
    for database in installation.data.glob("femap.sqlite*"):  # as if its commit had been lost
        database.unlink()
    for database in (release.stored / "data").glob("femap.sqlite*"):
        shutil.copy(database, installation.data)
    installation.run("check")


@pytest.mark.parametrize("way", ["postgresql-restored"])
def test_the_study_goes_on(release, installation, lab):
    ada, ids = lab.client("ada"), release.json("ids")

    installation.run("analyze", "p01", release.stored / "new.mp4", "--csv", "new.csv")
    found, expected = pd.read_csv(installation.folder / "new.csv"), release.table("new.csv")
    assert_same_rows(found, expected[["subject", "recording", "time_s", "method"]])
    assert_nearly_same_frames(found, expected)

    ada.post(f"/trees/{ids['tree']}/undo")  # the exclusion, made in the release
    ada.post(f"/subjects/{ids['subject']}/femap")
    work(lab)
    before, after = (
        s["categories"] for s in (release.json("show"), installation.json("show", "p01"))
    )
    labels = [(each["name"], each["label"] or "neutral") for each in before]
    assert [(each["name"], each["label"]) for each in after] == labels
    assert installation.sql("SELECT max(number) FROM model")[0][0] > 1

    earlier = read_csv(ada.get(f"/analyses/{ids['analysis']}/frames.csv"))
    expected = release.table("export/frames.csv").query("subject == 'p01'")
    assert_same_rows(earlier, expected.drop(columns=["group", "visit", "checksum", "stimulus"]))
    assert list(find_problems(lambda share: None)) == []
