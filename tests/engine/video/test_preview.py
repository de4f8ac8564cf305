import av
import cv2
import numpy as np
import pytest

from engine.video.frames import Frames, probe
from engine.video.preview import write_preview
from femap.drawing import draw_face
from tests.engine.video.cameras import CAMERAS, clock, read_clock, record, steady


@pytest.mark.parametrize("rate", [5, 25, 120])
def test_the_preview_keeps_the_clock_of_the_ticks(tmp_path, rate):
    times = steady(2, rate)
    late = [time + 3 for time in times]
    source = record(tmp_path / "source", clock(times), container="matroska", rate=rate, times=late)
    write_preview(source, tmp_path / "preview")
    with av.open(str(tmp_path / "preview")) as preview:
        shown = [(f.time, read_clock(f.to_ndarray(format="bgr24"))) for f in preview.decode()]
        assert preview.duration / av.time_base == pytest.approx(2, abs=0.04)
    assert shown[0][0] == 0
    np.testing.assert_allclose(*zip(*shown[:-1], strict=True), atol=0.035)


def test_the_preview_is_small_upright_and_holds_only_pictures(tmp_path):
    upright = cv2.resize(draw_face(size=(180, 320)), (720, 1280))
    source = record(
        tmp_path / "source",
        [np.rot90(upright, -1)] * 3,
        container="mov",
        prepare=lambda stream: stream.set_display_rotation(90),
        sound_seconds=0.3,
        metadata={"location": "+48.8584+002.2945/"},
    )
    write_preview(source, tmp_path / "preview")
    data = (tmp_path / "preview").read_bytes()
    assert b"48.8584" in source.read_bytes()
    assert b"48.8584" not in data
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(str(tmp_path / "preview")) as preview:
        (stream,) = preview.streams
        frame = next(preview.decode(stream))
        assert (stream.codec_context.name, frame.format.name) == ("h264", "yuv420p")
        assert frame.rotation == 0
        expected = cv2.resize(upright, (360, 640), interpolation=cv2.INTER_AREA)
        assert cv2.absdiff(frame.to_ndarray(format="bgr24"), expected).mean() < 6


def test_a_still_of_odd_size_has_a_preview(tmp_path):
    cv2.imwrite(str(tmp_path / "still.png"), cv2.resize(draw_face(), (1001, 751)))
    write_preview(tmp_path / "still.png", tmp_path / "preview")
    assert probe(tmp_path / "preview").width == 640
    with Frames(tmp_path / "preview") as frames:
        assert len(list(frames.sample())) == 1


def test_a_stopped_preview_leaves_nothing(tmp_path):
    def stop(share):
        if share > 0.5:
            raise KeyboardInterrupt

    source = record(tmp_path / "source", clock(steady(6, 25)), rate=25)
    with pytest.raises(KeyboardInterrupt):
        write_preview(source, tmp_path / "preview", stop)
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize("camera", CAMERAS)
def test_every_camera_gets_a_preview_that_browsers_play(tmp_path, camera):
    source = record(tmp_path / "file", clock(steady(1, CAMERAS[camera]["rate"])), **CAMERAS[camera])
    write_preview(source, tmp_path / "preview")
    with av.open(str(tmp_path / "preview")) as preview:
        (stream,) = preview.streams
        assert (stream.codec_context.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")
        last = list(preview.decode(stream))[-1]
    assert last.time > 0.75
    shown = read_clock(last.to_ndarray(format="bgr24"))
    assert shown == pytest.approx(last.time, abs=0.05 + 1 / float(CAMERAS[camera]["rate"]))
