from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from engine.face import compression
from engine.face.faces import Faces
from engine.face.portraits import decode, encode
from femap.drawing import write_video
from femap.face_batch import FaceBatch
from femap.face_store import DamagedFaces, FaceStore
from tests.support.following import read_subject

TICKS = np.array([3, 4, 5, 9, 10, 11, 12, 30, 31, 40], np.int32)


def faces_at(ticks, seed=0):
    """Each face is as bright as five times its tick, and every fourth tick is not usable."""
    points = np.random.default_rng(seed).normal(50, 30, (len(ticks), 468, 3)).astype(np.float32)
    images = np.broadcast_to(5 * ticks[:, None, None], (len(ticks), 104, 96)).astype(np.uint8)
    portraits = np.array([encode(np.full((208, 176, 3), 5 * tick, np.uint8)) for tick in ticks])
    return Faces(ticks, images, points, ticks, portraits, ticks, ticks, ticks % 4 != 0, ticks >= 0)


def shown(image):
    return round(image.mean() / 5)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = FaceStore(tmp_path_factory.mktemp("faces"))
    for ticks in np.split(TICKS, [3, 6, 9]):
        store.add(faces_at(ticks))
    return store


@given(st.integers(0, 45), st.none() | st.integers(0, 45), st.integers(1, 3))
def test_stored_faces_are_the_usable_ones_of_a_stretch(store, start, end, step):
    wanted = [t for t in TICKS if t % 4 and start <= t < (99 if end is None else end)]
    stored = store.usable(start, end)
    assert stored.ticks.tolist() == wanted
    if wanted:
        images = stored.take(np.arange(0, len(wanted), step)).images
        assert list(map(shown, images)) == wanted[::step]


@given(st.sets(st.integers(0, 45), min_size=1))
def test_only_ticks_with_a_face_have_a_portrait(store, ticks):
    found = {tick: shown(decode(jpeg)) for tick, jpeg in store.portraits(ticks).items()}
    assert found == {tick: tick for tick in ticks & set(TICKS.tolist())}


@given(st.sets(st.integers(0, 49), min_size=1))
def test_any_portraits_of_a_long_batch_come_back(long_batch, ticks):
    assert all(shown(decode(jpeg)) == t for t, jpeg in long_batch.portraits(ticks).items())


@pytest.fixture(scope="module")
def long_batch(tmp_path_factory):
    store = FaceStore(tmp_path_factory.mktemp("long"))
    store.add(faces_at(np.arange(50, dtype=np.int32)))
    return store


@given(arrays(np.float32, (3, 5, 3), elements=st.floats(-1000, 1000, width=32)))
def test_points_come_back_within_a_fiftieth_of_a_pixel(points):
    found = compression.unpack_points(compression.pack_points(points), len(points))
    assert np.array_equal(found, compression.rounded(points))
    assert found == pytest.approx(points, abs=0.02)


def test_stored_faces_are_small_and_the_same_as_fresh_ones(tmp_path, face_weights):
    write_video(video := tmp_path / "video", [("neutral", 2), ("happiness", 2)])
    _, read = read_subject(video, face_weights)
    store = FaceStore(tmp_path / "faces")
    store.folder.mkdir()
    store.add(read)
    (stored,), fresh = store.batches(), read.aligned.to_arrays()
    for name, values in stored.to_arrays().items():
        assert name == "portraits" or np.array_equal(values, fresh[name]), name
    kept, taken = decode(store.portraits([33])[33]), decode(read.portrait(33))
    assert np.abs(kept.astype(int) - taken).mean() < 4
    assert sum(file.stat().st_size for file in store.folder.iterdir()) < 6000 * len(read)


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


def test_a_batch_from_before_readable_was_stored_infers_it():
    pose = np.array([(0, 0, 0), (0, 0, 0), (50, 0, 0), (60, 0, 0)])
    faces = replace(faces_at(TICKS[:4]), pose=pose, usable=np.arange(4) == 0)
    arrays = FaceBatch.of(faces).arrays
    assert FaceBatch(arrays).faces(np.arange(4)).readable.all()
    del arrays["readable"]
    assert FaceBatch(arrays).faces(np.arange(4)).readable.tolist() == [True, False, True, False]
