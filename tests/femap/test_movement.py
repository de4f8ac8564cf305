"""Blinks and speech, from a file to its table."""

import numpy as np
import pytest

import femap
from engine.types import ignore_progress
from engine.video.encoder import write_mp4
from engine.video.sound import SAMPLE_RATE, sound_pieces
from femap.drawing.expressions import REST
from femap.drawing.videos import _paint
from femap.measures import Measurements, frame_table, measure_parts
from femap.reading import read_faces
from tests.support.sounds import dub

pytestmark = pytest.mark.usefixtures("face_weights")
SHUT_FRAMES = [13, 14, 49, 50]  # of 30 a second, so no tick samples them


def blinker(path, lay=lambda picture: picture):
    faces = [lay(_paint(0, (200, 240), REST._replace(blink=shut))) for shut in (0.0, 1.0)]
    frames = (np.ascontiguousarray(faces[number in SHUT_FRAMES]) for number in range(66))
    write_mp4(path, enumerate(frames), faces[0].shape[1::-1], 30, 14)
    return path


@pytest.mark.parametrize(
    ("rate", "rows"), [(10, [4, 16]), (1, [0, 1]), (0.5, [0]), ("native", SHUT_FRAMES)]
)
def test_a_row_has_the_blinks_of_the_time_until_the_next(tmp_path, rate, rows):
    found = femap.measure(blinker(tmp_path / "blinks.mp4"), rate)
    assert found.index[found.blink == 1].tolist() == rows


def test_everyone_blinks_between_ticks_in_a_turned_picture(tmp_path):
    other = _paint(1, (200, 240), REST)
    video = blinker(tmp_path / "two.mp4", lambda picture: np.rot90(np.hstack([picture, other]), 2))
    with pytest.warns(femap.RecordingWarning, match="upside down"):
        found = femap.measure(video, all_faces=True)
    assert found.groupby("face").blink.sum().tolist() == [2, 0]


def test_stored_measures_have_those_blinks_and_a_rate_only_from_20_seconds(tmp_path, face_weights):
    video = blinker(tmp_path / "blinks.mp4")
    found = read_faces(video, face_weights, lambda _: None, ignore_progress).measurements

    def rate(stored):
        rows = frame_table(None, measure_parts(stored, len(stored), []))
        return femap.summarize(rows).blinks_per_minute[0]

    assert np.isnan(rate(found))
    arrays = Measurements.concatenate([found] * 10).to_arrays() | {"ticks": np.arange(220)}
    assert rate(Measurements.from_arrays(arrays)) == pytest.approx(60 / 1.1)


def test_a_wink_or_shut_eyes_are_no_blink(test_data):
    found = femap.measure(test_data / "movements" / "eyes.mp4")
    assert found.index[found.blink == 1].tolist() == [70, 71]


def test_speech_is_timed_by_its_sound_even_if_the_picture_starts_late(test_data, tmp_path):
    video = test_data / "speech" / "bbaf2n.mp4"
    ((_, sound),) = sound_pieces(video, 0)
    late = np.r_[np.zeros(2 * SAMPLE_RATE), sound]
    for path in (video, dub(video, [late], tmp_path / "late.mkv", delay=2)):
        found = femap.measure(path)
        spoken = found.time_s[found.speaking == 1]
        assert [spoken.min(), spoken.max()] == pytest.approx([0.95, 2.12], abs=0.15)


def test_another_voice_over_a_yawn_and_a_smile_is_no_speech(test_data, tmp_path):
    ((_, sound),) = sound_pieces(test_data / "speech" / "bbaf2n.mp4", 0)
    video = dub(test_data / "movements" / "silent.mp4", [np.tile(sound, 4)], tmp_path / "over.mp4")
    assert not femap.measure(video).speaking.any()
