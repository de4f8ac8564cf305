import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.face.faces import Faces
from tests.webapp.lab import open_lab
from webapp.labelling.service import current_tree
from webapp.recordings import calibration
from webapp.recordings.face_store import StoredFaces, portraits, save_batch

TICKS = np.array([3, 4, 5, 9, 10, 11, 12, 30, 31, 40], np.int32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each face's arrays hold its tick, and every fourth tick is not usable."""
    folder = tmp_path_factory.mktemp("faces")
    for ticks in np.split(TICKS, [3, 6, 9]):
        arrays = dict.fromkeys(["images", "points", "frame_points", "pose", "widths"], ticks)
        faces = Faces(ticks, **arrays, portraits=ticks.astype("S"), usable=ticks % 4 != 0)
        save_batch(folder, faces)
    return folder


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


def test_faces_that_are_gone_say_so(tmp_path):
    with pytest.raises(InputError, match="removed or read again"):
        StoredFaces(tmp_path / "gone", TICKS).take(np.arange(2))


def test_a_calibration_left_on_disk_gives_the_same_categories(trained, monkeypatch):
    monkeypatch.setattr(calibration, "MOST_IN_MEMORY", 0)
    with open_lab(trained) as lab:
        before = current_tree(lab.subject())
        lab.client("ada").post(f"/subjects/{lab.subject().id}/categories", preset="default", seed=0)
        lab.work()
        after = current_tree(lab.subject())
        assert after is not before
        assert {c.name: c.packed for c in after.nodes} == {c.name: c.packed for c in before.nodes}
