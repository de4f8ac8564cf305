"""A long recording gives the same faces, whether one process reads it or several."""

import multiprocessing
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pytest

from engine.face.parts import TrackReader
from engine.video import cuts
from tests.engine.face.scenes import scene, where
from tests.engine.video.cameras import CAMERAS, cut, overwrite, record
from tests.support.following import LiveView, read_subject

KEYS = {"g": "15", "sc_threshold": "0"}
OPEN_GOP = {"x265-params": "log-level=none:keyint=15:open-gop=1", "preset": "ultrafast"}
KINDS = {
    "phone": CAMERAS["phone"] | {"options": KEYS},
    "open H.264": {"rate": 30, "options": KEYS | {"x264-params": "open-gop=1"}},
    "open HEVC": CAMERAS["ten bits"] | {"options": OPEN_GOP},
    "vp9": CAMERAS["vp9"] | {"options": KEYS | {"deadline": "realtime", "cpu-used": "8"}},
    "avi": CAMERAS["lab"] | {"container": "avi", "rate": 15},
    "avi with B-frames": {"container": "avi", "rate": 30, "options": KEYS},
    "camcorder": {"container": "mpegts", "rate": 25, "options": KEYS},
    "dvd": {
        "container": "mpeg",
        "codec": "mpeg2video",
        "rate": 25,
        "options": {"g": "12", "bf": "2"},
    },
    "flash": {"container": "flv", "rate": 30, "options": KEYS},
    "wmv": {"container": "asf", "codec": "wmv2", "rate": 30, "options": {"g": "15"}},
    "mjpeg": CAMERAS["lab"] | {"container": "mov", "rate": 15},
}


@pytest.fixture(autouse=True)
def short_parts(monkeypatch):
    monkeypatch.setattr(cuts, "PART_SECONDS", 0.9)


def swaying(frames, *others):
    places = islice(cycle([*range(150, 170, 2), *range(170, 150, -2)]), frames)
    return [scene((0, x, 1), *others) for x in places]


@pytest.fixture
def read_twice(face_weights, monkeypatch):
    """Checks that both readings agree. Gives one, and the ticks that this process followed."""

    def read(path, **options):
        readings, own = [], []
        follow = TrackReader.read

        def noting(self, part):
            own.append(part.start)
            return follow(self, part)

        monkeypatch.setattr(TrackReader, "read", noting)
        for processes in "12":
            own.clear()
            monkeypatch.setenv("FEMAP_PROCESSES", processes)
            readings.append(read_subject(path, face_weights, **options))
        (alone, expected), (shared, faces) = readings
        for name, values in expected.to_arrays().items():
            assert np.array_equal(getattr(faces, name), values), name
        for name in ("ticks", "clock", "missing_seconds", "faults", "choice", "turns"):
            assert getattr(shared, name) == getattr(alone, name), name
        assert np.array_equal(shared.subject.likeness, alone.subject.likeness)
        return shared, faces, own

    return read


@pytest.mark.parametrize(
    ("kind", "rate"), [*((kind, 10) for kind in KINDS), ("phone", "native"), ("open HEVC", 12.5)]
)
def test_helpers_read_all_parts_but_the_first(tmp_path, read_twice, kind, rate):
    pictures = swaying(round(4 * KINDS[kind]["rate"]))
    reader, faces, own = read_twice(record(tmp_path / "file", pictures, **KINDS[kind]), rate=rate)
    assert own == [0]
    assert len(faces) == reader.ticks >= 40


def test_a_bystander_does_not_take_over_at_a_cut(tmp_path, read_twice, finder):
    bystander = (1, 460, 1.2)
    pictures = swaying(25, bystander) + [scene(bystander)] * 20 + swaying(35, bystander)
    path = record(tmp_path / "file", pictures, options=KEYS | {"g": "10"})
    reader, faces, own = read_twice(
        path, known=LiveView(finder).locate(scene((0, 160, 1))).likeness
    )
    assert [person.faces for person in reader.people] == [60, 80]
    assert faces.ticks.tolist() == [*range(25), *range(45, 80)]
    assert {where(faces.take([i])) for i in range(len(faces))} <= {140, 160, 180}
    assert own == [0]


def test_a_turned_recording_whose_subject_comes_late(tmp_path, read_twice):
    pictures = [np.rot90(picture) for picture in [scene()] * 14 + swaying(36)]
    reader, faces, own = read_twice(record(tmp_path / "file", pictures, options={"g": "10"}))
    assert (reader.turns, faces.ticks[0], len(faces), len(own)) == (3, 14, 36, 2)


def test_faults_keep_their_places(tmp_path, read_twice):
    options = {"options": KEYS | {"g": "10", "qp": "20"}, "muxing": {"movflags": "faststart"}}
    path = record(tmp_path / "file", swaying(70), **options)
    reader, _, own = read_twice(overwrite(path, 3.3, 3.6))
    assert (reader.ticks, len(reader.faults.damaged), own[:2]) == (70, 1, [0, 30])

    reader, _, own = read_twice(cut(record(tmp_path / "short", swaying(70), **options), 0.7))
    assert reader.missing_seconds > 1
    assert own == [0]


def test_a_relative_name_is_read_after_a_change_of_directory(tmp_path, read_twice, monkeypatch):
    for folder, count in (("first", 40), ("second", 50)):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        reader, _, own = read_twice(record(Path("file"), swaying(count), options={"g": "10"}))
        assert (reader.ticks, own) == (count, [0])


def count_faces(path, weights):
    cuts.PART_SECONDS = 0.9
    return len(read_subject(path, weights)[1])


def test_a_process_of_the_users_own_pool_reads_alone(tmp_path, face_weights, monkeypatch):
    monkeypatch.setenv("FEMAP_PROCESSES", "2")
    path = record(tmp_path / "file", swaying(40), options={"g": "10"})
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(count_faces, (path, face_weights)) == 40
