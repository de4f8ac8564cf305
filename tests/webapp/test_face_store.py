import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.face.faces import Faces
from tests.support.installation import Installation
from tests.webapp.lab import open_lab
from webapp.database import db, new_id
from webapp.labelling.service import current_tree
from webapp.recordings import calibration
from webapp.recordings.face_store import DamagedFaces, StoredFaces, batches, portraits, save_batch
from webapp.recordings.models import Recording
from webapp.storage import checksum_of
from webapp.studies.service import own_study
from webapp.subjects.service import add_subject

TICKS = np.array([3, 4, 5, 9, 10, 11, 12, 30, 31, 40], np.int32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each face's arrays hold its tick, and every fourth tick is not usable."""
    with open_lab(Installation(tmp_path_factory.mktemp("faces"))):
        subject = add_subject(own_study(None), "p01")
        facts = {"name": "", "checksum": "", "size": 1, "width": 1, "height": 1, "is_still": False}
        recording = Recording(id=new_id(), subject=subject, reading=new_id(), **facts)
        (folder := recording.faces_folder).mkdir(parents=True)
        for ticks in np.split(TICKS, [3, 6, 9]):
            arrays = dict.fromkeys(["images", "points", "frame_points", "pose", "widths"], ticks)
            faces = Faces(ticks, **arrays, portraits=ticks.astype("S"), usable=ticks % 4 != 0)
            save_batch(folder, faces)
        recording.face_files = {path.name: checksum_of(path) for path in folder.iterdir()}
        db.session.add(recording)
        db.session.commit()
        yield folder


@given(st.integers(0, 45), st.none() | st.integers(0, 45), st.integers(1, 3))
def test_stored_faces_are_the_usable_ones_of_a_stretch(folder, start, end, step):
    wanted = [t for t in TICKS if t % 4 and start <= t < (99 if end is None else end)]
    stored = StoredFaces.usable(folder, start, end)
    assert stored.ticks.tolist() == wanted
    if wanted:
        assert stored.take(np.arange(0, len(wanted), step)).images.tolist() == wanted[::step]


@given(st.sets(st.integers(0, 45), min_size=1))
def test_only_ticks_with_a_face_have_a_portrait(folder, ticks):
    assert portraits(folder, ticks) == {t: b"%d" % t for t in ticks & set(TICKS.tolist())}


def test_faces_that_are_gone_say_so(folder):
    with pytest.raises(InputError, match="removed or read again"):
        StoredFaces.usable(folder.with_name("faces-gone"), 0, None)


@pytest.mark.parametrize("number", range(4))
def test_a_missing_batch_is_no_stretch_without_a_face(folder, number):
    path, stored = sorted(folder.iterdir())[number], StoredFaces.usable(folder, 0, None)
    away = path.rename(folder.parent / "away")
    try:
        with pytest.raises(DamagedFaces):
            list(batches(folder))
        with pytest.raises(DamagedFaces):
            portraits(folder, [int(path.stem)])
    finally:
        away.rename(path)
    assert len(stored.take(np.arange(len(stored)))) == len(stored)


def test_a_calibration_left_on_disk_gives_the_same_categories(trained, monkeypatch):
    monkeypatch.setattr(calibration, "MAX_IN_MEMORY", 0)
    with open_lab(trained) as lab:
        before = current_tree(lab.subject())
        lab.client("ada").post(f"/subjects/{lab.subject().id}/categories", preset="default", seed=0)
        lab.work()
        after = current_tree(lab.subject())
        assert after is not before
        assert {c.name: c.packed for c in after.nodes} == {c.name: c.packed for c in before.nodes}
