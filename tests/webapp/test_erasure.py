"""Withdrawn means gone, also after a failure and after the next import."""

import sqlite3
from contextlib import closing

from tests.conftest import on_both
from tests.support.installation import PASSWORD, Installation, wait_for
from tests.support.visitor import count
from webapp import storage
from webapp.accounts.service import add_account
from webapp.database import db
from webapp.studies.models import Member, Role
from webapp.studies.service import own_study
from webapp.subjects.service import add_subject


def holds(installation, trace):
    """In a process of its own: closing the database's file here would drop this one's locks."""
    return installation.start("grep", "-rqF", trace, installation.data).wait() == 0


def test_an_erasure_that_a_reader_holds_up_is_finished_by_the_workers(trained):
    with closing(sqlite3.connect(trained.data / "femap.sqlite", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM subject").fetchall()
        assert "go by themselves" in trained.run("erase", "p01", "--yes", ok=False).stderr
        assert holds(trained, "happiness.mp4")
        reader.execute("COMMIT")
        trained.work("--single")
        wait_for(lambda: not holds(trained, "happiness.mp4"))
    assert "erased already" in trained.run("erase", "p01", "--yes").stdout


def test_files_that_could_not_be_removed_go_at_the_next_command(trained, ada, p01, monkeypatch):
    def fail(path):
        raise OSError("The disk is away.")

    folder, url = p01.folder, f"/subjects/{p01.id}/erase"
    monkeypatch.setattr(storage, "remove", fail)
    page = ada.request("POST", url, data={"code": "p01"}, follow_redirects=True)
    assert (page.status_code, "The disk is away" in page.text) == (200, True)
    assert folder.exists()
    trained.run("jobs")
    assert not folder.exists()
    assert not holds(trained, "happiness.mp4")


def test_an_import_leaves_an_erased_person_out_also_after_a_restore(
    installation, visit_video, tmp_path_factory
):
    manifest = installation.folder / "manifest.csv"
    manifest.write_text(f"subject,file\nAnna Berg,{visit_video}\np02,{visit_video}")
    assert "also stored for p02" in installation.run("import", manifest, "--queue").stderr
    installation.run("erase", "anna berg", "--yes")
    assert not holds(installation, "nna ")
    installation.run("backup", backup := installation.folder / "all.zip")
    moved = Installation(tmp_path_factory.mktemp("moved"))
    moved.run("restore", backup)

    message = moved.run("import", manifest, "--queue", ok=False).stderr
    assert "“Anna Berg” was erased. Left out: 1 row" in message
    assert moved.sql("SELECT code FROM subject") == [("p02",)]
    assert "Imported 1" in moved.run("import", manifest, "--queue", "--include-erased").stdout
    assert "2 already there" in moved.run("import", manifest, "--queue").stdout


@on_both
def test_the_owner_deletes_a_study_with_everything_in_it(trained, lab, ada, p01):
    db.session.add(Member(study=p01.study, account=add_account("eddy", PASSWORD), role=Role.EDITOR))
    url, kept = f"/studies/{p01.study_id}/erase", add_subject(own_study(None, "Other"), "p02")
    assert lab.client("eddy").post(url, name="My study").status_code == 403
    assert "Nothing was erased" in ada.post(url, name="Other").json["error"]
    assert ada.post(url, name="my study").location == "/studies"
    assert trained.sql("SELECT name FROM study") == [("Other",)]
    assert [count(trained, table) for table in ("recording", "model", "member")] == [0, 0, 0]
    assert list((trained.data / "subjects").iterdir()) == [kept.folder]
    db.session.commit()

    assert "and its 1 subject" in trained.run("erase", "--study", "Other", ok=False).stderr
    trained.run("erase", "--study", "Other", "--yes")
    assert (count(trained, "study"), count(trained, "erased_code")) == (0, 2)
    assert list((trained.data / "subjects").iterdir()) == []


def test_erasing_names_the_subject_who_keeps_the_same_video(lab, ada, p01, visit_video):
    other = add_subject(p01.study, "p02")
    stored = ada.upload(other, "visit.mp4", visit_video.read_bytes(), purpose="analysis")
    ada.upload(p01, "both.mp4", visit_video.read_bytes(), purpose="analysis", shared="yes")
    lab.work()
    assert "also stored for p01" in ada.get(f"/recordings/{stored.json['id']}").text
    assert "also stored for p02, and stays" in ada.get(f"/subjects/{p01.id}/details").text
    study = p01.study_id
    ada.post(f"/subjects/{p01.id}/erase", code="p01")
    assert "still stored for p02" in ada.get(f"/studies/{study}").text
