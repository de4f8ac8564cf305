import csv
import errno
import io
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from pympi.Elan import Eaf

from engine.errors import InputError
from engine.video.encoder import write_mp4
from femap.drawing import draw_frames
from tests.conftest import on_both
from webapp.database import db
from webapp.exports.contents import export_of
from webapp.exports.packing import write_folder, zipped
from webapp.labelling.service import current_tree
from webapp.recordings.service import recordings_of
from webapp.subjects.service import add_subject

MARKUP = "=1+<img src=x>\"';$x^$"


@pytest.fixture
def visit(lab, ada, p01, visit_video):
    ada.upload(p01, "visit.mp4", visit_video.read_bytes(), purpose="analysis", visit="2")
    lab.work()
    return recordings_of(p01)[-1]


def export(client, study, query=""):
    return zipfile.ZipFile(io.BytesIO(client.get(f"/studies/{study.id}/export.zip{query}").data))


def import_markers(client, study, text):
    client.post(f"/studies/{study.id}/markers", table=(io.BytesIO(text.encode()), "markers.csv"))


def test_the_tables_agree_with_each_other_and_the_codebook(ada, p01, visit, tmp_path):
    import_markers(
        ada, p01.study, "stimulus,start,end,visit\njoke,1.4,2.4,2\nboo,2,5,\nlater,1,2,3\n"
    )
    assert "Row 4: no recording" in ada.get("/jobs").text
    archive = export(ada, p01.study)
    tables = {
        n[:-4]: pd.read_csv(archive.open(n)) for n in archive.namelist() if n.endswith(".csv")
    }
    codebook = tables.pop("codebook")
    assert {name: list(table) for name, table in tables.items()} == dict(
        codebook.groupby("table").column.agg(list)
    )

    frames, summary = tables["frames"], tables["summary"].query("method == 'svm'")
    during = frames.query("method == 'svm' and status == 'ok' and 1.4 <= time_s < 2.4")
    assert set(during.stimulus) == {"joke", "joke; boo"}
    joke = summary.query("stimulus == 'joke'").set_index("label")
    assert joke.duration_s.sum() == pytest.approx(1)
    smiles = during.query("label == 'happiness'")
    assert joke.duration_s["happiness"] == len(smiles) / 10 > 0.5
    assert joke.mean_intensity["happiness"] == pytest.approx(smiles.intensity.mean(), abs=1e-3)
    compared = (
        tables["comparison"].query("method == 'svm' and stimulus == 'joke'").set_index("label")
    )
    assert compared["mean"]["happiness"] == joke.share["happiness"]

    eaf = Eaf(archive.extract("elan/p01-2-visit.eaf", tmp_path))
    episodes = tables["episodes"].query("method == 'femap'")
    assert [(s / 1000, e / 1000) for s, e, _ in eaf.get_annotation_data_for_tier("femap")] == list(
        zip(episodes.start_s, episodes.end_s, strict=True)
    )
    assert eaf.get_annotation_data_for_tier("marker 2") == [(2000, 5000, "boo")]
    assert "FEMap Lab 0." in archive.read("methods.txt").decode()


def test_faces_are_exported_only_when_asked_for(ada, p01, visit):
    plain, asked = export(ada, p01.study), export(ada, p01.study, "?faces=yes")
    pictures = [
        name for name in plain.namelist() if not name.endswith((".csv", ".txt", ".eaf", ".svg"))
    ]
    assert pictures == ["figures/results.png"]
    assert not any(b"<image" in plain.read(name) for name in plain.namelist())
    assert set(asked.namelist()) - set(plain.namelist()) == {
        "faces/p01-mosaic.png",
        "faces/p01-representatives.jpg",
    }


def test_users_text_stays_text_everywhere(lab, ada, p01, visit):
    study = p01.study
    p01.code = p01.group = p01.consent_scope = study.name = visit.name = visit.visit = MARKUP
    smile = next(c for c in current_tree(p01).categories if c.label == "happiness")
    ada.post(f"/categories/{smile.id}/label", label=MARKUP)
    ada.post(f"/recordings/{visit.id}/marker", name=MARKUP, start="1", end="2")
    ada.post(f"/recordings/{visit.id}/reference", name=MARKUP, start="1.5", end="2")
    lab.retrain(ada, p01)
    db.session.commit()

    tabs = ("", "/categories", "/blind", "/femap", "/analyses", "/live", "/details")
    pages = [f"/subjects/{p01.id}{tab}" for tab in tabs] + [
        f"/recordings/{visit.id}",
        "/jobs",
        "/studies",
    ]
    pages += [
        f"/studies/{study.id}{tab}" for tab in ("", "/gallery", "/results", "/queue", "/people")
    ]
    for url in pages:
        page = ada.get(url).text
        assert "&lt;img src=x&gt;" in page, url
        assert "<img src=x>" not in page, url

    header = ada.get(f"/studies/{study.id}/results.svg").headers["Content-Disposition"]
    assert header == 'attachment; filename="=1+_img src=x__\';$x^$-results.svg"'
    archive = export(ada, study)
    for name in archive.namelist():
        assert "<" not in name
        if name.endswith((".svg", ".eaf")):
            assert MARKUP in "".join(ElementTree.fromstring(archive.read(name)).itertext()), name
        if name.endswith(".csv"):
            tests = ("contrasts.csv", "exploration.csv", "time_contrasts.csv", "effects.csv")
            tests += ("recording_contrasts.csv",)
            cells = [
                cell for row in csv.reader(io.TextIOWrapper(archive.open(name))) for cell in row
            ]
            assert any(MARKUP in cell for cell in cells) or name in tests, name
            texts = [cell for cell in cells if not re.fullmatch(r"-\d+\.\d+", cell)]
            assert not any(cell.startswith(("=", "+", "-", "@")) for cell in texts), name


def test_the_command_never_writes_over_an_export(trained):
    trained.run("export", "my study", "out")
    assert "holds an export already" in trained.run("export", "My study", "out", ok=False).stderr
    assert "The studies here: “My study”" in trained.run("export", "other", "new", ok=False).stderr


def test_an_export_that_fails_leaves_nothing_in_the_way_of_the_next(tmp_path):
    def disk_fills():
        yield b"half"
        raise OSError(errno.ENOSPC, "full")

    (tmp_path / "notes.txt").touch()
    files = [("a.csv", [b"a"]), ("elan/b.eaf", [b"b"]), ("c.csv", disk_fills())]
    with pytest.raises(OSError, match="full"):
        write_folder(tmp_path, files, lambda share: None)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_an_export_has_no_name_until_it_is_whole(tmp_path):
    def look():
        yield str([path.name for path in tmp_path.iterdir()]).encode()

    left_by_a_kill = tmp_path / "out.femap-export.partial"
    left_by_a_kill.mkdir()
    (left_by_a_kill / "old.csv").touch()
    write_folder(tmp_path / "out", [("a.csv", [b"a"]), ("b.csv", look())], lambda share: None)
    assert (tmp_path / "out/b.csv").read_text() == "[]"
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.csv", "b.csv", "out"]


@on_both
def test_an_export_is_one_snapshot(trained, p01, visit, tmp_path):
    study_id, subject_id = p01.study_id, p01.id
    with export_of(study_id, with_faces=False) as contents:
        trained.run("train", "p01")
        write_folder(tmp_path / "out", contents.files, lambda share: None)
    subjects, recordings = (
        pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("subjects", "recordings")
    )
    assert (subjects.model.max(), recordings.analysed_by_model.max()) == (1, 1)

    sent = []
    with export_of(study_id, with_faces=False) as contents:
        stream = zipped(contents.files)
        sent.append(next(stream))
        trained.sql("DELETE FROM subject WHERE id = :id", id=subject_id)
        with pytest.raises(InputError, match="erased meanwhile"):
            sent.extend(stream)
    assert not zipfile.is_zipfile(io.BytesIO(b"".join(sent)))


def test_a_subject_past_their_keep_until_date_is_left_out(trained, ada, p01, visit):
    page = f"/studies/{p01.study_id}/results"
    assert "n = 1" in ada.get(page).text
    ada.post(f"/subjects/{p01.id}/details", keep_until="2020-01-31")
    notice = "leave out 1 subject past their keep-until date: p01."
    assert notice in ada.get(page).text and "n = 1" not in ada.get(page).text
    assert notice in trained.run("export", "My study", "out", "--with-faces").stderr
    files = {path.name: path.read_text() for path in (trained.folder / "out").iterdir()}
    assert notice in files.pop("notices.txt")
    assert not any("p01" in text for text in files.values())
    ada.post(f"/subjects/{p01.id}/details", keep_until="2999-01-31")
    assert "n = 1" in ada.get(page).text


def test_a_share_is_the_same_on_every_page(lab, ada, p01, tmp_path):
    frames = list(draw_frames([("neutral", 2), ("happiness", 2)], seed=2))
    frames[30:] = [np.full_like(frames[0], 128)] * 10
    write_mp4(tmp_path / "gap.mp4", enumerate(frames), (320, 240), 10, 18)
    stored = ada.upload(p01, "gap.mp4", (tmp_path / "gap.mp4").read_bytes(), purpose="analysis")
    lab.work()
    summary = pd.read_csv(export(ada, p01.study).open("summary.csv"))
    (share,) = summary.query("method == 'femap' and label == 'neutral'").share
    assert share > 0.6
    pages = (f"/subjects/{p01.id}/analyses", f"/studies/{p01.study_id}/results")
    for url in (f"/recordings/{stored.json['id']}", *pages):
        assert f"{share:.0%}" in ada.get(url).text, url


def test_results_hold_no_posed_recording_and_say_when_they_are_not_final(lab, ada, p01, visit):
    page = f"/studies/{p01.study_id}/results"

    def table(**asked):
        return re.findall("<tbody>.*</tbody>", ada.get(page, query_string=asked).text, re.DOTALL)

    assert (before := table())
    assert "not final" not in ada.get(page).text
    ada.post(f"/recordings/{recordings_of(p01)[1].id}/analyse")
    assert "not final" in ada.get(page).text
    lab.work()
    assert table() == before
    archive = export(ada, p01.study)
    listed, summary = (pd.read_csv(archive.open(f"{n}.csv")) for n in ("recordings", "summary"))
    assert set(summary.recording) == set(listed.recording[~listed.is_posed]) == {"visit.mp4"}
    ada.post(f"/recordings/{visit.id}/visit", visit="3")
    assert (table(visit="2"), table(visit="3")) == ([], before)


def test_a_group_a_visit_and_a_stimulus_have_one_spelling_in_a_study(
    lab, ada, p01, visit, faceless_video
):
    p02 = add_subject(p01.study, "p02")
    ada.post(f"/recordings/{visit.id}/visit", visit="Pre")
    for again in ("pre", "PRE"):
        wall = ada.upload(
            p02, "a.mp4", faceless_video.read_bytes(), purpose="analysis", visit=again
        )
    lab.work()
    for subject, recording_id, case in ((p01, visit.id, str), (p02, wall.json["id"], str.lower)):
        ada.post(f"/subjects/{subject.id}/details", group=case("Control"))
        ada.post(f"/recordings/{recording_id}/marker", name=case("Joke"), start="0", end="1")
    markers = pd.read_csv(export(ada, p01.study).open("markers.csv"))
    assert markers[["group", "visit", "name"]].values.tolist() == [["Control", "Pre", "Joke"]] * 2
