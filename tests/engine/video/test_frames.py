import zlib
from unittest import mock

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.video.container import open_video
from engine.video.decoder import Decoder
from engine.video.frames import Frames, VideoInfo, probe
from engine.video.ticks import VideoLimits
from tests.engine.video.cameras import CAMERAS, clock, cut, read_clock, record, steady


def sample(path, **options):
    with Frames(path, **options) as frames:
        return frames, dict(frames.sample())


def assert_on_the_clock(path, ticks, within):
    frames, pictures = sample(path)
    assert (frames.ticks, frames.missing_seconds, frames.faults.notes(10)) == (ticks, 0, [])
    assert list(pictures) == list(range(ticks))
    shown = [read_clock(picture) for picture in pictures.values()]
    np.testing.assert_allclose(shown, np.arange(ticks) / 10, atol=within + 0.015)


@pytest.mark.parametrize("camera", CAMERAS)
def test_every_camera_gives_the_frame_nearest_each_tick(tmp_path, camera):
    rate = CAMERAS[camera]["rate"]
    path = record(tmp_path / "file", clock(steady(2, rate)), **CAMERAS[camera])
    assert_on_the_clock(path, 20, within=float(0.5 / rate))


@given(st.lists(st.integers(5, 200), min_size=5, max_size=25), st.sampled_from([0, 1.37, 3600]))
def test_any_time_stamps_give_a_frame_near_each_tick(tmp_path_factory, steps, start):
    times = np.cumsum([0, *steps]) / 1000
    path = tmp_path_factory.mktemp("stamps") / "file"
    options = {"container": "matroska", "codec": "ffv1", "times": list(times + start)}
    frames, pictures = sample(record(path, clock(times), **options))
    assert list(pictures) == list(range(frames.ticks))
    assert times[-1] - 0.01 <= frames.ticks / 10 <= times[-1] + 0.2
    assert frames.missing_seconds == 0
    for tick, picture in pictures.items():
        on_screen = times[times <= tick / 10].max()
        assert on_screen - 0.015 <= read_clock(picture) <= tick / 10 + 0.065


def test_4k_is_read_on_the_clock(tmp_path):
    pictures = [cv2.resize(picture, (3840, 2160)) for picture in clock([0.0, 0.1, 0.2])]
    path = record(tmp_path / "file", pictures, options={"preset": "ultrafast"})
    assert probe(path) == VideoInfo(3840, 2160, pytest.approx(0.3), still=False)
    assert_on_the_clock(path, 3, within=0)


@pytest.mark.parametrize("start", [7.25, 20_000])
@pytest.mark.parametrize("container", ["mp4", "matroska", "flv", "mpegts"])
def test_a_late_start_is_tick_zero(tmp_path, container, start):
    times = steady(2, 10)
    late = [time + start for time in times]
    assert_on_the_clock(
        record(tmp_path / "file", clock(times), container=container, times=late), 20, within=0
    )


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
def test_sound_before_the_picture_is_the_lead_in(tmp_path, container):
    times = steady(1, 10)
    late = {"container": container, "times": [time + 1.5 for time in times]}
    path = record(tmp_path / "file", clock(times), sound_seconds=2.5, **late)
    assert probe(path).lead_in == pytest.approx(1.5, abs=0.03)
    assert_on_the_clock(path, 10, within=0)


def test_a_title_that_is_not_utf_8(tmp_path):
    path = record(
        tmp_path / "file",
        clock(steady(1, 10)),
        container="avi",
        codec="mpeg4",
        metadata={"title": "Zoe!"},
    )
    path.write_bytes(path.read_bytes().replace(b"Zoe!", "Zoë!".encode("latin-1")))
    assert_on_the_clock(path, 10, within=0)


@pytest.mark.parametrize("container", ["mp4", "matroska", "avi", "asf"])
def test_a_cut_file_tells_how_much_is_missing(tmp_path, container):
    noise = np.random.default_rng(0).integers(0, 255, (60, 64, 64, 3), np.uint8)
    options = {"container": container, "codec": "mpeg4"}
    muxing = {"movflags": "faststart"} if container == "mp4" else {}
    frames, _ = sample(cut(record(tmp_path / "file", noise, muxing=muxing, **options), 0.5))
    assert 10 < frames.ticks < 40
    assert frames.ticks / 10 + frames.missing_seconds == pytest.approx(6, abs=0.2)


@pytest.mark.parametrize("container", ["mp4", "matroska", "asf", "flv"])
def test_sound_that_outlasts_the_picture_is_no_cut(tmp_path, container):
    path = record(tmp_path / "file", clock(steady(1, 10)), container=container, sound_seconds=3)
    frames, _ = sample(path)
    assert (frames.ticks, frames.missing_seconds) == (10, 0)


@pytest.mark.parametrize(
    "name", ["a b.mp4", "http:clip", "100%d.mov", "clip.jpg", "é顔.m3u8", "-i"]
)
def test_the_name_does_not_matter(tmp_path, monkeypatch, name):
    record(tmp_path / "file", clock(steady(1, 10))).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert probe((tmp_path / name).relative_to(tmp_path)) == VideoInfo(320, 64, 1.0, still=False)


def test_limits_are_refused_by_the_probe(tmp_path):
    path = record(tmp_path / "file", clock(steady(2, 10)))
    with pytest.raises(InputError, match="longer than the limit"):
        probe(path, VideoLimits(max_seconds=1))
    with pytest.raises(InputError, match="320×64 pixels; the limit is 300"):
        probe(path, VideoLimits(max_side=300))


def test_the_length_limit_holds_for_a_file_that_states_none(tmp_path):
    path = record(tmp_path / "file", clock(steady(2, 30)), **CAMERAS["browser"])
    assert probe(path).seconds is None
    with pytest.raises(InputError, match="longer than the limit"):
        sample(path, limits=VideoLimits(max_seconds=1))


def test_colours_survive_full_range_and_ten_bits(tmp_path):
    picture = np.full((64, 64, 3), (60, 110, 200), np.uint8)
    for camera in ("phone", "lab", "ten bits"):
        _, pictures = sample(record(tmp_path / camera, [picture] * 3, **CAMERAS[camera]))
        assert cv2.absdiff(pictures[0], picture).max() < 6


LAYOUTS = [
    "bframes=2:b-pyramid=none",
    "bframes=3:keyint=11",
    "bframes=8:open-gop=1:keyint=12",
    "bframes=0:keyint=9",
    "bframes=0:keyint=9:intra-refresh=1",
    "keyint=1",
]


def fingerprints(path):
    frames, pictures = sample(path)
    return frames.ticks, frames.missing_seconds, [zlib.crc32(p) for p in pictures.values()]


def assert_same_without_skipping(path):
    skipping = fingerprints(path)
    with mock.patch.object(Decoder, "skip_between_ticks"):
        assert fingerprints(path) == skipping


@given(
    st.lists(st.sampled_from([8, 17, 33, 33, 33, 34, 40, 50, 100]), min_size=20, max_size=60),
    st.sampled_from(["mp4", "matroska"]),
    st.sampled_from(LAYOUTS),
)
def test_skipping_frames_changes_no_picture(tmp_path_factory, steps, container, layout):
    times = list(np.cumsum([0, *steps]) / 1000)
    path = tmp_path_factory.mktemp("skipping") / "file"
    options = {"x264-params": f"b-adapt=0:{layout}"}
    record(path, clock(times), container=container, rate=30, times=times, options=options)
    assert_same_without_skipping(path)


@pytest.mark.parametrize(
    ("camera", "bound"),
    [
        ({"container": "mp4", "options": {"x264-params": "b-adapt=0:bframes=3"}}, 95),
        ({"container": "matroska", "options": {"x264-params": "b-adapt=0:bframes=3"}}, 95),
        ({"container": "mp4", "options": {"x264-params": "bframes=0:keyint=6"}}, 95),
        ({"container": "avi", "codec": "mjpeg", "pixels": "yuvj420p"}, 45),
    ],
)
def test_frames_between_ticks_are_not_decoded(tmp_path, camera, bound):
    path = record(tmp_path / "file", clock(steady(4, 30)), rate=30, **camera)
    file, stream = open_video(path)
    with file:
        stream.codec_context.thread_count = 2  # each thread takes a frame before the clock is known
        decoder = Decoder(file, stream, path)
        decoder.skip_between_ticks(10)
        assert 40 <= len(list(decoder)) < bound
        assert decoder.shortfall() == pytest.approx(0, abs=0.002)
    assert_same_without_skipping(path)


@pytest.mark.parametrize("threads", [1, 4])
def test_a_cut_loses_none_of_the_whole_frames(tmp_path, threads):
    path = record(
        tmp_path / "file", clock(steady(2, 30)), rate=30, muxing={"movflags": "faststart"}
    )
    file, stream = open_video(path)
    with file:
        packet = list(file.demux(stream))[40]
    path.write_bytes(path.read_bytes()[: packet.pos + packet.size // 2])
    file, stream = open_video(path)
    with file:
        stream.codec_context.thread_count = threads
        assert len(list(Decoder(file, stream, path))) == 40
