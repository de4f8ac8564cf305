"""Erasure, backup, restore and check, through the command."""

import json
import shutil
import zipfile

import pytest

from tests.support.installation import Installation, wait_for
from tests.support.visitor import computing


@pytest.fixture
def studied(trained, visit_video):
    manifest = f"subject,file,purpose,offset\np01,{visit_video},analysis,0.5"
    (trained.folder / "manifest.csv").write_text(manifest)
    trained.run("import", "manifest.csv")
    trained.run("analyze", "p01", visit_video, "--csv", "frames.csv")
    (trained.folder / "markers.csv").write_text("name,start,end,subject\nUnmistakable,1,3,p01")
    trained.run("markers", "My study", "markers.csv")
    return trained


def exported(installation, name):
    installation.run("export", "My study", name)
    folder = installation.folder / name
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_export_wipe_restore_compare(studied, visit_video):
    before = exported(studied, "before")
    studied.serve()
    studied.run("backup", "all.zip")
    assert "not empty" in studied.run("restore", "all.zip", ok=False).stderr
    studied.stop()
    shutil.rmtree(studied.data)

    studied.run("restore", "all.zip")
    studied.run("check")
    assert exported(studied, "after") == before
    assert "Unmistakable,1.5,3.5" in (studied.folder / "after" / "markers.csv").read_text()
    frames = studied.run("analyze", "p01", visit_video, "--csv", "-").stdout
    assert frames == (studied.folder / "frames.csv").read_text()
    studied.run("train", "p01")


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name, data in change({name: old.read(name) for name in old.namelist()}).items():
            new.writestr(name, data)
    return target


def test_a_bad_archive_writes_nothing_anywhere(trained, tmp_path_factory):
    trained.run("backup", "all.zip")
    good, empty = trained.folder / "all.zip", Installation(tmp_path_factory.mktemp("empty"))
    subjects = "tables/subject.jsonl"

    def with_climbing_id(members):
        own = json.loads(members[subjects])["id"].encode()
        return {
            name: data.replace(own, b"../../escaped")
            for name, data in members.items()
            if "subjects/" not in name
        }

    def from_the_future(members):
        return members | {"femap-backup.json": json.dumps({"format": 1, "revision": "9999"})}

    for change, cause in [
        (lambda members: members | {"subjects/../../escaped": b"x"}, "no part of a backup"),
        (with_climbing_id, "damaged"),
        (from_the_future, "newer"),
        (lambda members: members | {f"subjects/{'0' * 20}/{'0' * 20}/original": b"x"}, "damaged"),
    ]:
        bad = rewritten(good, trained.folder / "bad.zip", change)
        assert cause in empty.run("restore", bad, ok=False).stderr
        assert [path.name for path in empty.folder.iterdir()] == ["data"]
        assert list((empty.data / "subjects").iterdir()) == []
    empty.run("restore", good)


def test_check_finds_missing_changed_and_orphaned_files(trained):
    assert "Nothing is missing" in trained.run("check").stdout
    original, faces = (next(trained.data.rglob(name)) for name in ("original", "*.npz"))
    original.unlink()
    faces.write_bytes(faces.read_bytes()[:-1] + b"!")
    stray = original.parent.parent / "stray.mp4"
    stray.touch()
    lines = [line.partition(" (")[0] for line in trained.run("check", ok=False).stdout.splitlines()]
    assert sorted(lines) == [f"changed: {faces}", f"missing: {original}", f"orphaned: {stray}"]
    assert "backup lacks it" in trained.run("backup", "all.zip", ok=False).stderr


def test_erasure_during_a_job_leaves_no_trace(studied, long_video):
    ((checksum,),) = studied.sql("SELECT checksum FROM recording WHERE name = 'visit.mp4'")
    (subject_folder,) = (studied.data / "subjects").iterdir()
    traces = [
        b"p01",
        b"visit.mp4",
        b"Unmistakable",
        b"\x93NUMPY",
        b"JFIF",
        checksum.encode(),
        subject_folder.name.encode(),
    ]

    def found():
        stored = b"".join(path.read_bytes() for path in studied.data.rglob("*") if path.is_file())
        return [trace for trace in traces if trace in stored]

    assert found() == traces
    studied.serve()
    studied.run("analyze", "p01", long_video, "--queue")
    computing(studied, "read")
    studied.run("erase", "p01", "--yes")
    assert found() == []

    # The worker lets go of the job, and lives to do the next one.
    studied.run("demo", "--queue")
    wait_for(lambda: studied.sql("SELECT 1 FROM job WHERE kind = 'read' AND state = 'done'"))
    assert not subject_folder.exists()
    assert "Traceback" not in studied.log.read_text()
