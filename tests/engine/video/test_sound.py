import numpy as np
import pytest

from engine.video.encoder import write_mp4
from engine.video.frames import Frames
from engine.video.sound import SAMPLE_RATE, sound_pieces
from tests.support.sounds import dub, voice


@pytest.fixture
def video(tmp_path):
    path = tmp_path / "wall.mp4"
    write_mp4(path, enumerate(np.zeros((30, 32, 32, 3), np.uint8)), (32, 32), 10, 30)
    return path


def pieces(path):
    with Frames(path) as frames:
        return list(sound_pieces(path, frames.start))


@pytest.mark.parametrize(
    ("name", "codec", "channels"),
    [("a.mp4", "aac", 1), ("a.ts", "aac", 2), ("a.mkv", "flac", 6), ("a.mov", "pcm_u8", 1)],
)
def test_sound_is_on_the_clock_of_a_picture_that_starts_late(video, name, codec, channels):
    path = dub(video, [voice(5, 2, 4)] * channels, video.with_name(name), delay=1.5, codec=codec)
    ((start, samples),) = pieces(path)
    loud = start + np.flatnonzero(np.abs(samples) > 0.05) / SAMPLE_RATE
    assert loud[[0, -1]] == pytest.approx([0.5, 2.5], abs=0.06)


def test_a_long_track_comes_in_pieces_that_join(video):
    found = pieces(dub(video, [voice(35, 0, 35)], video.with_name("long.mp4")))
    starts, lengths = np.array([(start, len(x) / SAMPLE_RATE) for start, x in found]).T
    assert lengths.max() < 11
    assert np.diff(starts) == pytest.approx(lengths[:-1], abs=0.01)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv"])
def test_a_damaged_or_missing_track_is_no_error(video, name):
    assert pieces(video) == []
    path = dub(video, [voice(30, 0, 30)], video.with_name(name))
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 9000] = np.random.default_rng(0).bytes(9000)
    path.write_bytes(data)
    found = list(sound_pieces(path, 0))
    assert found
    assert all(np.isfinite(samples).all() for _, samples in found)
