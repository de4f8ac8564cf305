import threading

import cv2
import numpy as np
import pytest

from engine.archive import pack, unpack
from engine.face import parts
from engine.face import reader as reader_module
from engine.face.faces import Faces
from engine.face.portraits import decode
from engine.face.reader import FaceReader
from femap.drawing import write_video
from tests.engine.face.scenes import scene, still, where
from tests.engine.video.cameras import cut, record
from tests.support.following import read_subject


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("reader") / "video"
    write_video(path, [("neutral", 1), ("happiness", 1.5)])
    return path


def test_faces_come_in_batches_and_survive_the_archive(video, face_weights, monkeypatch):
    monkeypatch.setattr(reader_module, "BATCH_SIZE", 10)
    monkeypatch.setattr(parts, "_FACES_PER_CHUNK", 5)
    shares = []
    with FaceReader(video, face_weights, portraits=True) as reader:
        reader.read(shares.append)
        batches = [batch.aligned for batch in reader.batches(reader.people[0])]
    assert [len(batch) for batch in batches] == [10, 10, 5]
    assert (reader.ticks, reader.missing_seconds, len(reader.people)) == (25, 0, 1)
    assert reader.size == (320, 240)
    assert shares == sorted(shares)
    assert shares[-1] == 1

    faces = Faces.from_arrays(unpack(pack(Faces.concatenate(batches).to_arrays())))
    assert faces.ticks.tolist() == list(range(25))
    assert faces.images.shape == (25, 104, 96)
    assert faces.points.shape == (25, 468, 3)
    assert faces.frame_points.shape == (25, 14, 2)
    assert faces.take(faces.ticks >= 20).portrait(1) == batches[2].portrait(1)
    assert decode(faces.portrait(24)).shape == (208, 176, 3)


def test_a_swaying_head_is_held_steady(video, face_weights):
    _, faces = read_subject(video, face_weights)
    neutral = faces.take(slice(10))
    assert np.ptp(neutral.frame_points[:, 0] * (320, 240), axis=0).max() > 1.5
    assert neutral.points[..., :2].std(axis=0).mean() < 0.25


def test_ticks_without_the_subject_are_left_out(tmp_path, face_weights):
    both, other = scene((0, 160, 1), (1, 460, 1.2)), scene((1, 460, 1.2))
    path = record(tmp_path / "file", [scene()] * 2 + [both] * 3 + [other] * 3 + [both, both, other])
    with FaceReader(path, face_weights, portraits=True, folder=tmp_path) as reader:
        reader.read()
        left, right = reader.people
        (faces,) = reader.batches(left)
        assert reader.portrait_of(left) in map(faces.portrait, range(len(faces)))
        assert list(tmp_path.iterdir()) == [path]  # the faces are in a file without a name
    assert faces.ticks.tolist() == [2, 3, 4, 8, 9]
    assert (reader.ticks, reader.seconds_of(left), reader.seconds_of(right)) == (11, 0.5, 0.9)

    cv2.imwrite(str(tmp_path / "later.png"), scene((1, 160, 1.2), (0, 460, 1, "anger")))
    assert where(read_subject(tmp_path / "later.png", face_weights, left.likeness)[1]) == 460


def test_a_recording_without_a_face_gives_nothing(tmp_path, face_weights):
    noise = np.random.default_rng(0).integers(0, 255, (6, 30, 40, 3), np.uint8)
    path = record(tmp_path / "file", noise.repeat(8, axis=1).repeat(8, axis=2))
    reader, faces = read_subject(path, face_weights)
    assert (reader.ticks, reader.people, len(faces)) == (6, [], 0)


def test_a_dim_grey_cut_off_file(tmp_path, face_weights):
    pictures = [still("neutral", 1) // 5] * 20
    path = record(tmp_path / "file", pictures, container="avi", codec="ffv1", pixels="gray")
    reader, faces = read_subject(cut(path, 0.5), face_weights)
    assert faces.usable.sum() >= 8
    assert reader.missing_seconds == pytest.approx(1, abs=0.2)


def test_progress_can_stop_the_reading(video, face_weights):
    def stop(share):
        if share > 0.2:
            raise KeyboardInterrupt

    threads = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt), FaceReader(video, face_weights) as reader:
        reader.read(stop)
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_picture_without_a_flag_is_set_upright(tmp_path, face_weights, turns):
    pictures = [scene()] * 2 + [scene((0, 160, 1))] * 4
    path = record(tmp_path / "file", [np.rot90(picture, -turns) for picture in pictures])
    reader, faces = read_subject(path, face_weights)
    assert (faces.ticks.tolist(), where(faces), reader.turns) == ([2, 3, 4, 5], 160, turns)
    assert np.abs(faces.pose[:, 2]).max() < 10
    assert "turned upright" in reader.notes[0]
