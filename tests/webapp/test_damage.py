"""Files that go missing or change are noticed, and are repaired where that can be done."""

import os
import shutil
import sys

import numpy as np
import pytest

from engine.video.encoder import write_mp4
from femap.drawing import draw_frames
from tests.support.installation import FEMAP, Installation, wait_for
from tests.webapp.lab import JSON
from webapp.analyses.service import analysis_of
from webapp.database import db
from webapp.labelling.service import current_tree, is_outdated
from webapp.maintenance.backup import find_problems
from webapp.recordings.service import recordings_of


def batch_of(recording):
    return next(recording.faces_folder.glob("*.npz"))


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def problems():
    return list(find_problems(lambda share: None))


def test_damaged_faces_are_read_again_and_change_no_result(trained, lab, p01, visit_video):
    before = trained.run("analyze", "p01", visit_video, "--csv", "-").stdout
    shown, tree = trained.json("show", "p01"), current_tree(p01)
    first, second, third, fourth, *_, visit = recordings_of(p01)
    shutil.copy(batch_of(first), batch_of(fourth))  # a sound file, of other faces
    batch_of(first).unlink()
    truncate(batch_of(second))
    shutil.rmtree(third.faces_folder)
    batch_of(visit).unlink()
    db.session.commit()

    assert trained.run("train", "p01").stderr.count("read again from the original") == 5
    assert trained.json("show", "p01") == shown
    assert trained.run("analyze", "p01", visit_video, "--csv", "-").stdout == before
    db.session.expire_all()
    assert current_tree(p01) is tree
    assert not is_outdated(tree)
    assert problems() == []


def test_a_page_has_the_face_that_was_followed_read_again(lab, ada, p01, tmp_path):
    people = draw_frames([("surprise", 2)], person=1), draw_frames([("happiness", 2)])
    scene = map(np.hstack, zip(*people, strict=True))
    write_mp4(tmp_path / "two.mp4", enumerate(scene), (640, 240), 10, 18)
    ada.upload(p01, "two.mp4", (tmp_path / "two.mp4").read_bytes(), purpose="analysis")
    lab.work()
    recording = recordings_of(p01)[-1]
    url = f"/recordings/{recording.id}/overlay.json"
    points, analysis = ada.get(url).json, analysis_of(recording)
    # Nothing is left that would tell this subject from the other person.
    for other in recordings_of(p01)[:-1]:
        other.likeness = None
    for _ in range(2):
        shutil.rmtree(recording.faces_folder)
        assert "“two.mp4” are missing or damaged" in ada.get(url, headers=JSON).json["error"]
        ada.get(f"/recordings/{recording.id}/faces/0.jpg")
        assert [(job.kind, job.state) for job in lab.work()] == [("mend", "done")]
        assert ada.get(url).json == points
    assert analysis_of(recording) is analysis
    assert ada.get(f"/recordings/{recording.id}/people/1.jpg").mimetype == "image/jpeg"
    assert problems() == []


@pytest.mark.parametrize(
    ("damage", "word"),
    [(lambda original: shutil.rmtree(original.parent), "missing"), (truncate, "damaged")],
    ids=["missing", "damaged"],
)
def test_a_lost_original_is_named_and_importing_restores_it(
    trained, p01, calibration_videos, damage, word
):
    (source, expression, pattern), recording = calibration_videos[1], recordings_of(p01)[1]
    batch_of(recording).unlink()
    damage(recording.original)
    db.session.commit()
    assert f"“{source.name}” is {word}" in trained.run("train", "p01", ok=False).stderr
    assert f"{source.name}) is {word}" in trained.run("backup", "all.zip", ok=False).stderr
    assert len(trained.sql("SELECT id FROM model")) == 1

    row = f"p01,{source},{expression},{pattern}"
    (trained.folder / "again.csv").write_text(f"subject,file,expression,pattern\n{row}")
    assert "has been restored" in trained.run("import", "again.csv").stderr
    assert problems() == []
    assert not is_outdated(current_tree(p01))


def test_uploading_restores_a_subjects_whole_folder(lab, ada, p01, calibration_videos):
    shutil.rmtree(p01.folder)
    for path, expression, pattern in calibration_videos:
        fields = {"expression": expression, "pattern": pattern}
        assert ada.upload(p01, "renamed.mp4", path.read_bytes(), **fields).json["restored"]
    lab.work()
    assert problems() == []


def test_a_reading_that_follows_someone_else_never_replaces_a_labelled_one(lab, ada, p01):
    recording = recordings_of(p01)[1]
    recording.people = [recording.people[0] | {"places": [[0, 0.1, 0.1]]}]
    files, measures = recording.face_files, recording.measures
    batch_of(recording).unlink()
    ada.get(f"/recordings/{recording.id}/faces/0.jpg")
    assert "does not find the face that was followed" in lab.work()[0].message
    assert (recording.face_files, recording.measures) == (files, measures)
    assert not is_outdated(current_tree(p01))


def test_a_killed_backup_leaves_no_faces_for_good(trained):
    original = next(trained.data.rglob("original"))
    kept = original.rename(trained.folder / "kept")
    os.mkfifo(original)  # which the backup waits on
    trained.start(FEMAP, "backup", "monday.zip")
    wait_for(lambda: any(path.stat().st_size for path in trained.folder.glob("*.partial")))
    trained.run("jobs")
    assert len(list(trained.folder.glob("*.partial"))) == 1
    trained.stop()
    kept.replace(original)
    trained.run("backup", "tuesday.zip")
    assert [path.name for path in trained.folder.glob("*.[pz]*")] == ["tuesday.zip"]


KILLED_RESTORE = """
import os, pathlib, sys
from webapp.app import create_app
from webapp.maintenance.restore import restore
with create_app(with_views=False).app_context():
    restore(pathlib.Path(sys.argv[1]), lambda share: share > 0.5 and os._exit(9))
"""


def test_a_killed_restore_can_be_run_again(trained, tmp_path_factory):
    trained.run("backup", backup := trained.folder / "all.zip")
    other = Installation(tmp_path_factory.mktemp("other"))
    assert other.start(sys.executable, "-c", KILLED_RESTORE, backup).wait() == 9
    assert list(other.data.rglob("original"))
    other.run("restore", backup)
    other.run("check")

    # Files without rows may also mean that the wrong database is named, so they must stay.
    for path in other.data.glob("femap.sqlite*"):
        path.unlink()
    assert "not empty" in other.run("restore", backup, ok=False).stderr
    assert len(list(other.data.rglob("original"))) == 7
