import json
import math
import re
import secrets
import socket
from functools import cache

import cv2
import numpy as np
import pandas as pd
import pytest

import femap
from engine.face.finder import FaceFinder
from engine.runs import runs_of
from femap.drawing import draw_face, write_video
from femap.drawing.expressions import REST
from femap.drawing.videos import SIZE, _paint
from tests.engine.face.scenes import scene, still
from tests.support.manual import ROOT, run_examples

FACE, WALL = still(), np.full((240, 320, 3), 120, np.uint8)
UNIX_TIME = 1.8e9


@pytest.fixture(scope="module")
def finder(face_weights):
    return FaceFinder(face_weights)


def uneven(rate, start, end):
    steps = np.random.default_rng(rate).uniform(0.7, 1.3, 2 * math.ceil(rate * (end - start)))
    times = start + np.cumsum(steps) / rate
    return times[times < end].tolist()


def pushed(stream, times, image_at):
    rows = pd.DataFrame([stream.push(image_at(t), UNIX_TIME + t) for t in times])
    return rows.assign(t=times)


def spans(rows, name):
    return [(rows.t[a], rows.t[b - 1]) for a, b in runs_of(np.flatnonzero(rows[name] == 1))]


def test_rows_have_the_columns_and_values_of_the_files_tables(model, finder, visit_video):
    camera, stream = cv2.VideoCapture(str(visit_video)), femap.Stream(model, finder=finder)
    rows = [stream.push(camera.read()[1], tick / 10) for tick in range(30)]
    frames, measures = model.analyze(visit_video)[:30], femap.measure(visit_video, rest=model)[:30]
    assert set(stream.columns) == {*frames, *measures}
    assert femap.Stream(finder=finder).columns == list(measures)
    table = pd.DataFrame(rows)
    assert table.label.tolist() == frames.label.tolist()
    assert table.frame.tolist() == measures.frame.tolist()
    for name in ("au12", "score_happiness", "intensity_happiness"):
        assert table[name].tolist() == pytest.approx(frames[name].tolist(), abs=0.1), name

    empty = stream.push(WALL, 3)
    assert list(empty) == list(rows[0]) == stream.columns
    assert (empty["status"], empty["label"], math.isnan(empty["au12"])) == ("no_face", None, True)
    assert json.dumps([empty, *rows])  # only Python's own types


@pytest.mark.parametrize("rate", [5, 24, 60])
def test_an_episode_has_its_seconds_at_any_rate(model, finder, rate):
    stream = femap.Stream(model, finder=finder)
    times = uneven(rate, 0.5, 2.7)
    rows = pushed(stream, times, lambda t: still("happiness" if 1 <= t < 2 else "neutral"))
    assert rows.label.eq("happiness").tolist() == rows.t.between(1, 2).tolist()
    (episode,) = stream.episodes
    found = episode["label"], episode["start_s"] - UNIX_TIME, episode["end_s"] - UNIX_TIME
    assert found == pytest.approx(("happiness", 1, 2), abs=0.15)


def test_a_flicker_of_a_fast_camera_is_no_episode_and_a_stall_ends_one(model, finder):
    stream = femap.Stream(model, finder=finder)
    pushed(stream, uneven(120, 0, 0.6), lambda t: still("surprise" if t < 0.12 else "neutral"))
    assert stream.episodes == []
    smiling = [*uneven(10, 1, 2), *uneven(10, 60, 61)]
    pushed(
        stream,
        [*smiling, *uneven(10, 61, 61.6)],
        lambda t: still("happiness" if t < 61 else "neutral"),
    )
    starts = [each["start_s"] - UNIX_TIME for each in stream.episodes]
    assert starts == pytest.approx([1.1, 60.1], abs=0.15)


@cache
def with_face(**moves):
    return _paint(0, SIZE, REST._replace(**moves))


@pytest.mark.parametrize("rate", [25, 120])
def test_a_blink_is_one_run_of_its_own_length(finder, rate):
    stream, times = femap.Stream(finder=finder), uneven(rate, 0, 0.9)
    rows = pushed(stream, times, lambda t: with_face(blink=float(0.5 <= t < 0.65)))
    assert spans(rows, "blink") == [pytest.approx((0.5, 0.65), abs=0.05)]


@pytest.mark.parametrize("rate", [12, 30])
def test_speech_and_nods_come_late_by_the_same_time_at_any_rate(finder, rate):
    def image_at(t):
        swing = math.sin(2 * math.tau * t) * (1 <= t < 2.5)
        lips = with_face(lower_lip=0.15 * (1 <= t < 2.5 and t * 3 % 1 < 0.5))
        # A face whose middle moves further than its outline seems to pitch.
        rows = np.arange(240, dtype=np.float32)
        bent = rows + np.float32(swing) * (4 + 10 * np.exp(-np.square((rows - 125) / 30)))
        return cv2.remap(lips, *np.meshgrid(np.arange(320, dtype="f"), bent), cv2.INTER_LINEAR)

    rows = pushed(femap.Stream(finder=finder), uneven(rate, 0, 3.6), image_at)
    for name in ("speaking", "nod"):
        (span,) = spans(rows, name)
        assert span == pytest.approx((1.6, 3.1), abs=0.35), name
    assert not rows["shake"].any()


@pytest.mark.parametrize("rate", [5, 60])
def test_a_doubt_lasts_half_a_second_after_the_stranger_has_left(model, finder, rate):
    stream = femap.Stream(model, finder=finder)
    assert stream.push(still("neutral", 1), 0)["status"] == "doubted"
    doubted = [t for t in uneven(rate, 0, 0.9) if stream.push(WALL, t) and stream.is_doubted]
    assert 0.5 - 1.3 / rate < doubted[-1] < 0.5


def test_without_a_model_a_newcomer_is_followed_once_they_have_stayed_longer(finder):
    first, newcomer = scene((0, 160, 1)), scene((1, 460, 1))
    stream = femap.Stream(finder=finder)
    rows = pd.DataFrame(stream.push(each, t) for t, each in enumerate([first] * 2 + [newcomer] * 5))
    assert rows.status.tolist() == ["ok"] * 2 + ["no_face"] * 3 + ["ok"] * 2
    assert rows.face.tolist() == [0] * 5 + [1] * 2


def test_any_layout_of_bytes_and_any_change_of_size_is_read(model, finder):
    smile, stream = still("happiness"), femap.Stream(model, finder=finder)
    grey = cv2.cvtColor(smile, cv2.COLOR_BGR2GRAY)
    images = [
        smile,
        cv2.cvtColor(smile, cv2.COLOR_BGR2BGRA),
        np.asfortranarray(smile),
        draw_face("happiness", size=(960, 540)),
        smile[:, ::-1],
        grey,
        grey[..., None],
    ]
    for tick, image in enumerate(images):
        assert stream.push(image, np.float32(tick / 10))["au12"] > 0.3, tick
    assert stream.push(np.zeros((1, 1), np.uint8), 1)["status"] == "no_face"


@pytest.mark.parametrize(
    ("image", "time_s", "cause"),
    [
        (None, 6, "no frame"),
        ((True, FACE), 6, "second value"),
        (FACE / 255, 6, "float64"),
        (FACE.transpose(2, 0, 1), 6, "shape"),
        (FACE[:0], 6, "shape"),
        (np.zeros((1, 9000), np.uint8), 6, "9000"),
        (FACE, 5, "not after"),
        (FACE, 4, "not after"),
        (FACE, math.nan, "number of seconds"),
        (FACE, "6", "number of seconds"),
        (FACE, UNIX_TIME, "one clock"),
    ],
)
def test_a_refused_frame_names_its_cause_and_changes_nothing(finder, image, time_s, cause):
    stream = femap.Stream(finder=finder)
    stream.push(FACE, 5)
    before = stream.state
    with pytest.raises(femap.InputError, match=cause):
        stream.push(image, time_s)
    assert stream.state == before
    assert stream.push(FACE, 5.1)["frame"] == 1


def test_options_are_those_of_a_file(model, finder, tmp_path):
    cv2.imwrite(str(rest := tmp_path / "rest.png"), still("happiness"))
    assert abs(femap.Stream(rest=rest, finder=finder).push(still("happiness"), 0)["au12"]) < 0.05
    plain, mirrored = (femap.Stream(mirrored=m, finder=finder).push(FACE, 0) for m in (False, True))
    assert plain["yaw"] == -mirrored["yaw"] != 0
    row = femap.Stream(model, method="svm", finder=finder).push(still("surprise"), 0)
    assert (row["method"], row["label"], row["category"]) == ("svm", "surprise", None)
    assert sum(row[f"score_{label}"] for label in model.labels) == pytest.approx(1)
    for options in ({"rest": "auto"}, {"method": "best"}, {"model": rest}, {"model": 3}):
        with pytest.raises(femap.InputError):
            femap.Stream(**options)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_the_manuals_examples_run(model, tmp_path, monkeypatch):
    # The manual's settings keep LSL on loopback. Ports of its own keep it from any other stream.
    (settings,) = re.findall(r"```ini\n(.*?)```", (ROOT / "docs/stream.md").read_text(), re.S)
    assert "ResolveScope = machine" in settings
    own = f"MulticastPort = {free_port()}\nBasePort = {free_port()}\nPortRange = 1\n"
    (tmp_path / "lsl_api.cfg").write_text(
        f"{settings}{own}[lab]\nSessionID = {secrets.token_hex()}"
    )
    monkeypatch.setenv("LSLAPICFG", str(tmp_path / "lsl_api.cfg"))
    pylsl = pytest.importorskip("pylsl")
    monkeypatch.chdir(tmp_path)
    model.save("p01.femap")
    write_video(tmp_path / "camera.mp4", [("neutral", 0.5), ("happiness", 1)])
    opened, inlets, open_video = [], [], cv2.VideoCapture

    def open_camera(_):
        if opened:  # by the second example, whose outlet is there by now
            (info,) = pylsl.resolve_byprop("name", "FEMap", timeout=10)
            inlets.append(pylsl.StreamInlet(info, recover=False))
            inlets[0].open_stream(timeout=10)
        opened.append(open_video("camera.mp4"))
        return opened[-1]

    monkeypatch.setattr(cv2, "VideoCapture", open_camera)
    names = run_examples("docs/stream.md")
    assert names["table"].label.iloc[[0, -1]].tolist() == ["neutral", "happiness"]
    *_, (sample, stamp) = [inlets[0].pull_sample(timeout=10) for _ in range(15)]
    assert sample == pytest.approx([names["row"][name] for name in names["names"]], abs=1e-4)
    assert stamp == names["row"]["time_s"]
    assert inlets[0].info().get_channel_labels() == names["names"]
    inlets.pop().close_stream()
    names.clear()
