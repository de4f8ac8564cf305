"""A study that a release stored opens whole, and gives the outputs that the release gave."""

import re
from io import StringIO

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.releases.make import STUDY
from tests.support.visitor import Visitor, assert_sound

LINK = re.compile(r'(?:href|src)="(/[^"#]*)')


def cut_to(expected, found):
    """`found` without the keys that `expected` lacks, since later versions may add some."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {key: cut_to(expected[key], found[key]) for key in expected if key in found}
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return list(map(cut_to, expected, found))
    return found


def assert_same_rows(found, expected, name="frames"):
    assert_frame_equal(found[expected.columns], expected, check_exact=True, obj=name)


def read_csv(answer):
    assert answer.status == 200, answer.text
    return pd.read_csv(StringIO(answer.text))


def crawl(visitor):
    """By address, the answer to every link and picture that can be reached from the studies."""
    answers, waiting = {}, {"/studies"}
    while waiting:
        address = waiting.pop()
        answers[address] = visitor.get(address)
        waiting |= set(LINK.findall(answers[address].text)) - answers.keys()
    assert {address: a.status for address, a in answers.items() if a.status != 200} == {}
    return answers


def test_labels_map_timeline_and_evaluation_are_the_same(release, served):
    ada, ids = Visitor(served, "ada"), release.json("ids")
    found = {
        "show": served.json("show", "p01"),
        "map": ada.get(f"/models/{ids['model']}/map.json").json,
        "timeline": ada.get(f"/analyses/{ids['analysis']}/timeline.json").json,
        "evaluation": ada.get(f"/subjects/{ids['subject']}/evaluation.json").json,
    }
    # 0.1.0's timeline had no track but the intensity.
    found["timeline"]["intensity"] = found["timeline"]["tracks"][0]["percent"]
    for name, answer in found.items():
        expected = release.json(name)
        expected.pop("regions", None)  # where the map's names are written
        assert cut_to(expected, answer) == expected, name


def test_the_export_holds_the_same_tables(release, served, tmp_path):
    served.run("export", STUDY, tmp_path / "export")

    for path in sorted((release.expected / "export").iterdir()):
        found, expected = pd.read_csv(tmp_path / "export" / path.name), pd.read_csv(path)
        # The changes since 0.1.0 that the changelog announces.
        if path.name == "labels.csv":
            in_bulk = (expected.given == "open") & (expected.label == "neutral")
            expected.loc[in_bulk, "given"] = "accepted"
        if path.name == "summary.csv":
            added = ~found.status.isin(expected.status)
            assert not found.duration_s[added].any()
            found = found[~added].reset_index(drop=True)
        assert_same_rows(found, expected, path.name)

    measures = pd.read_csv(tmp_path / "export" / "measures.csv").query("status == 'ok'")
    assert set(measures.checksum) == set(release.table("export/recordings.csv").checksum)


def test_every_page_answers_and_each_account_keeps_its_role(release, served):
    ada, ben, ids = Visitor(served, "ada"), Visitor(served, "ben"), release.json("ids")

    pages = crawl(ada)
    assert "door slams" in pages[f"/recordings/{ids['visit']}"].text
    assert "stimuli.csv" in pages[f"/studies/{ids['study']}/results"].text
    assert "ben" in pages[f"/studies/{ids['study']}/people"].text
    assert f"/studies/{ids['study']}/queue" in crawl(ben)
    assert ben.get(f"/recordings/{ids['visit']}").status in (403, 404)
    assert_sound(served, ada)
    assert ada.get(f"/recordings/{ids['visit']}/preview.mp4").status == 200


@pytest.mark.parametrize("way", ["sqlite-upgraded", "postgresql-restored"])
def test_the_study_goes_on(release, open_release, way):
    lab, ids = open_release(way), release.json("ids")

    lab.run("analyze", "p01", release.stored / "new.mp4", "--csv", "new.csv")
    found, expected = pd.read_csv(lab.folder / "new.csv"), release.table("new.csv")
    assert_same_rows(found, expected[["subject", "recording", "time_s", "method"]])
    # The model was trained again from its labels, so a frame between two may tip.
    same = (found.label == expected.label).groupby(found.method).mean()
    assert same.min() >= 0.85, same
    assert (found.status == expected.status).mean() >= 0.9
    assert (found.intensity - expected.intensity).abs().mean() < 0.1

    try:
        lab.serve()
        ada = Visitor(lab, "ada")
        ada.do(f"/trees/{ids['tree']}/undo")  # the exclusion, made in the release
        ada.do(f"/subjects/{ids['subject']}/femap")
        assert_sound(lab, ada)
        before = release.json("show")["categories"]
        after = [(each["name"], each["label"]) for each in lab.json("show", "p01")["categories"]]
        assert after == [(each["name"], each["label"] or "neutral") for each in before]
        assert lab.sql("SELECT max(number) FROM model")[0][0] > 1

        earlier = read_csv(ada.get(f"/analyses/{ids['analysis']}/frames.csv"))
        of_the_study = ["group", "visit", "checksum", "stimulus"]
        assert_same_rows(earlier, release.table("export/frames.csv").drop(columns=of_the_study))
    finally:
        lab.stop()
