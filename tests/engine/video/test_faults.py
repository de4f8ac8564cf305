"""Gaps, joins, damage and further tracks."""

import zlib

import av
import numpy as np
import pytest
from av.stream import Disposition
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.video.frames import Frames
from engine.video.preview import write_preview
from tests.engine.video.cameras import clock, overwrite, read_clock, record, steady

KEY_FRAMES = {"x264-params": "keyint=50:scenecut=0"}  # at 0, 2 and 4 s


def sample(path):
    with Frames(path) as frames:
        return frames, dict(frames.sample())


def assert_on_the_clock(pictures):
    shown = [read_clock(picture) for picture in pictures.values()]
    np.testing.assert_allclose(shown, np.array(list(pictures)) / 10, atol=0.06)


def grainy_clock(times):
    """With a moving texture, so that a frame which is built on lost ones shows it."""
    grain = np.random.default_rng(0).integers(0, 60, (64, 320, 3), np.uint8)
    for number, picture in enumerate(clock(times)):
        yield picture // 4 * 3 + np.roll(grain, number, axis=0)


def join(folder, *parts):
    """Each part is a second long, and gives the start of its clock and how it is muxed."""
    data = b""
    for number, (start, muxing) in enumerate(parts):
        times = steady(1, 25)
        pictures = grainy_clock([number + time for time in times])
        options = {"container": "mpegts", "rate": 25, "muxing": muxing}
        data += record(
            folder / "part", pictures, times=[start + t for t in times], **options
        ).read_bytes()
    (folder / "joined").write_bytes(data)
    return folder / "joined"


@pytest.mark.parametrize(
    ("container", "seconds"), [("mp4", 3), ("matroska", 3), ("mpegts", 1), ("mpegts", 3)]
)
def test_a_dropout_keeps_its_time(tmp_path, container, seconds):
    times = [time for time in steady(6, 25) if not 1 <= time < 1 + seconds]
    path = record(tmp_path / "file", clock(times), container=container, rate=25, times=times)
    frames, pictures = sample(path)
    ((start, end),) = frames.faults.dropouts
    assert (start, end) == (pytest.approx(10, abs=2), 10 + 10 * seconds)
    assert list(pictures) == [*range(start), *range(end, 60)]
    assert_on_the_clock({tick: pictures[tick] for tick in [*range(10), *range(end, 60)]})
    assert f"to {1 + seconds}.0 s" in frames.faults.notes(10)[0]


def test_a_long_gap_in_a_camcorder_file_is_not_closed_up(tmp_path):
    frames, pictures = sample(join(tmp_path, (5, {}), (505, {})))
    assert list(pictures) == [*range(10), *range(5000, 5010)]
    assert (frames.faults.restarts, frames.faults.damaged) == ([], [])


@pytest.mark.parametrize("muxing", [{}, {"mpegts_start_pid": "0x200"}])
def test_a_clock_that_restarts_is_closed_up_with_a_note(tmp_path, muxing):
    frames, pictures = sample(join(tmp_path, (0, {}), (0, muxing), (40_000, {})))
    assert list(pictures) == list(range(30))
    assert_on_the_clock(pictures)
    (note,) = frames.faults.notes(10)
    assert "restarts at 1.0 s, 2.0 s" in note


@pytest.mark.parametrize("ids", ["mpegts_pmt_start_pid", "mpegts_service_id"])
@pytest.mark.parametrize("returns", [False, True])
def test_a_joined_part_that_cannot_be_read_is_named(tmp_path, ids, returns):
    other = {"mpegts_start_pid": "0x200", ids: "0x1100"}
    frames, _ = sample(join(tmp_path, (0, {}), (0, other), *[(0, {})] * returns))
    assert frames.ticks == 10 + 10 * returns
    notes = " ".join(frames.faults.notes(10))
    assert "left unread" in notes or "Only track 1 was read" in notes


def test_padding_is_not_taken_for_a_lost_part(tmp_path):
    frames, _ = sample(join(tmp_path, (0, {"muxrate": "8000000"})))
    assert frames.faults.notes(10) == []


CODINGS = {
    "mp4": {"options": KEY_FRAMES},
    "no B-frames": {"options": KEY_FRAMES | {"bf": "0"}},
    "open groups": {"options": {"x264-params": "keyint=50:scenecut=0:open-gop=1"}},
    "matroska": {
        "container": "matroska",
        "options": KEY_FRAMES,
        "muxing": {"cluster_time_limit": "500"},
    },
    "camcorder": {"container": "mpegts", "options": KEY_FRAMES},
    "hevc": {"codec": "libx265", "options": {"x265-params": "log-level=none:keyint=50:scenecut=0"}},
    "mjpeg": {"container": "mov", "codec": "mjpeg", "pixels": "yuvj420p"},
}


@pytest.fixture(scope="module", params=CODINGS)
def intact(request, tmp_path_factory):
    """A file, and the checksum of each of its frames."""
    path = tmp_path_factory.mktemp("intact") / "file"
    record(path, grainy_clock(steady(6, 25)), rate=25, **CODINGS[request.param])
    with Frames(path) as frames:
        return path, {zlib.crc32(picture) for _, picture in frames.sample(25)}


@settings(max_examples=15)
@given(st.integers(5, 35), st.integers(3, 15))
def test_no_smeared_frame_gets_through(intact, start, length):
    source, whole = intact
    path = source.with_name("damaged")
    path.write_bytes(source.read_bytes())
    frames, pictures = sample(overwrite(path, start / 10, (start + length) / 10))
    assert [tick for tick, picture in pictures.items() if zlib.crc32(picture) not in whole] == []
    assert_on_the_clock(pictures)
    assert set(range(start - 3)) <= set(pictures)
    if start + length < 37:  # before the last key frame
        assert set(range(41, 60)) <= set(pictures)
    assert (frames.ticks, frames.missing_seconds) == (60, 0)
    unseen = {tick for stretch in frames.faults.unseen for tick in range(*stretch)}
    assert unseen == set(range(frames.ticks)) - set(pictures)
    assert any("damaged" in note for note in frames.faults.notes(10))


@pytest.mark.parametrize(("start", "end", "damaged"), [(0.01, 1, (1, 20)), (4.5, 5, (45, 60))])
def test_damage_at_either_end_keeps_the_clock(tmp_path, start, end, damaged):
    options = {"rate": 25, "options": KEY_FRAMES | {"bf": "0"}}
    path = overwrite(record(tmp_path / "file", grainy_clock(steady(6, 25)), **options), start, end)
    frames, pictures = sample(path)
    assert (frames.ticks, frames.missing_seconds) == (60, 0)
    assert frames.faults.damaged == [pytest.approx(damaged, abs=1)]
    assert_on_the_clock(pictures)


def test_a_lost_first_key_frame_shifts_neither_ticks_nor_preview(tmp_path):
    path = record(tmp_path / "file", grainy_clock(steady(4, 25)), rate=25, options=KEY_FRAMES)
    frames, pictures = sample(overwrite(path, 0, 1))
    assert (frames.faults.damaged, list(pictures)) == ([(0, 20)], list(range(20, 40)))
    assert_on_the_clock(pictures)
    write_preview(path, tmp_path / "preview")
    assert read_clock(sample(tmp_path / "preview")[1][30]) == pytest.approx(3, abs=0.06)


@pytest.mark.parametrize("default", [0, 1])
def test_the_default_track_is_read_even_if_it_is_smaller(tmp_path, default):
    with av.open(str(tmp_path / "file"), "w", "matroska") as output:
        tracks = [output.add_stream("ffv1", 10) for _ in range(2)]
        for number, track in enumerate(tracks):
            side = 64 if number == default else 96
            track.codec_context.width = track.codec_context.height = side
            track.disposition = Disposition.default if number == default else Disposition(0)
        for track in tracks:
            frame = av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8))
            output.mux(track.encode(frame) + track.encode(None))
    frames, _ = sample(tmp_path / "file")
    assert frames.info.width == 64
    assert f"2 video tracks. Only track {default + 1} was read" in frames.faults.notes(10)[0]


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_an_alpha_channel_is_no_damage_and_hides_none(tmp_path, codec):
    path, random = tmp_path / "alpha.webm", np.random.default_rng(0)
    with av.open(str(path), "w") as output:
        stream = output.add_stream(codec, 10, {"auto-alt-ref": "0", "deadline": "realtime"})
        coder = stream.codec_context
        coder.width, coder.height, coder.pix_fmt, coder.gop_size = 320, 64, "yuva420p", 10
        for picture in grainy_clock(steady(4, 10)):
            alpha = random.integers(0, 256, (64, 320), np.uint8)
            frame = av.VideoFrame.from_ndarray(np.dstack([picture, alpha]), format="bgra")
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    frames, pictures = sample(path)
    assert frames.faults.is_whole
    assert list(pictures) == list(range(40))
    assert_on_the_clock(pictures)

    frames, pictures = sample(overwrite(path, 1.3, 1.6))
    assert frames.faults.damaged
    assert 15 not in pictures
