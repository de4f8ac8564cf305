import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.face.faces import Faces
from femap.face_store import DamagedFaces, FaceStore

TICKS = np.array([3, 4, 5, 9, 10, 11, 12, 30, 31, 40], np.int32)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Each face's arrays hold its tick, and every fourth tick is not usable."""
    store = FaceStore(tmp_path_factory.mktemp("faces"))
    for ticks in np.split(TICKS, [3, 6, 9]):
        arrays = dict.fromkeys(["images", "points", "frame_points", "pose", "widths"], ticks)
        store.add(Faces(ticks, **arrays, portraits=ticks.astype("S"), usable=ticks % 4 != 0))
    return store


@given(st.integers(0, 45), st.none() | st.integers(0, 45), st.integers(1, 3))
def test_stored_faces_are_the_usable_ones_of_a_stretch(store, start, end, step):
    wanted = [t for t in TICKS if t % 4 and start <= t < (99 if end is None else end)]
    stored = store.usable(start, end)
    assert stored.ticks.tolist() == wanted
    if wanted:
        assert stored.take(np.arange(0, len(wanted), step)).images.tolist() == wanted[::step]


@given(st.sets(st.integers(0, 45), min_size=1))
def test_only_ticks_with_a_face_have_a_portrait(store, ticks):
    assert store.portraits(ticks) == {t: b"%d" % t for t in ticks & set(TICKS.tolist())}


@pytest.mark.parametrize("number", range(4))
def test_a_missing_batch_is_no_stretch_without_a_face(store, number):
    path, stored = sorted(store.folder.iterdir())[number], store.usable(0, None)
    away = path.rename(store.folder.parent / "away")
    try:
        with pytest.raises(DamagedFaces):
            list(store.batches())
        with pytest.raises(DamagedFaces):
            store.portraits([int(path.stem)])
    finally:
        away.rename(path)
    assert len(stored.take(np.arange(len(stored)))) == len(stored)
