import io
import warnings
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import femap
from engine.face.faces import Faces
from engine.measures.action_units import UNITS
from engine.types import ignore_progress
from engine.video.encoder import write_mp4
from femap.columns import csv_pieces
from femap.drawing import draw_face, draw_frames
from femap.measures import (
    FACE_MEASURES,
    MEASURES,
    Measurements,
    measure_parts,
    measure_values,
    overlay,
    rest_of,
)
from femap.reading import read_faces

SCRIPT = [("neutral", 1), ("happiness", 2), ("neutral", 1)]
pytestmark = pytest.mark.usefixtures("face_weights")


def write(path, frames, rate=10):
    frames = list(frames)
    write_mp4(path, enumerate(frames), frames[0].shape[1::-1], rate, 14)
    return path


def read(path, weights):
    batches = []
    reading = read_faces(path, weights, batches.append, ignore_progress)
    return Faces.concatenate([faces.aligned for faces in batches]), reading


@pytest.fixture(scope="module")
def smile(tmp_path_factory):
    return write(tmp_path_factory.mktemp("measures") / "smile.mp4", draw_frames(SCRIPT))


@pytest.fixture(scope="module")
def table(smile):
    return femap.measure(smile)


@pytest.fixture
def still(tmp_path):
    cv2.imwrite(str(tmp_path / "rest.png"), draw_face())
    return tmp_path / "rest.png"


def test_any_video_gets_a_row_for_each_tick(table):
    assert list(table) == [column.name for column in MEASURES]
    assert table.time_s.tolist() == [tick / 10 for tick in range(40)]
    assert table.frame.tolist() == list(range(40))
    assert set(zip(table.recording, table.face, table.status, strict=True)) == {
        ("smile.mp4", 0, "ok")
    }
    may_be_empty = ["expression", "gaze_yaw", "gaze_pitch", "lead_in_s"]
    assert table.drop(columns=may_be_empty).notna().all(axis=None)
    assert table.gaze_yaw[table.blink == 0].notna().all()
    assert table.face_x.mean() == pytest.approx(160, abs=6)
    assert (table.loc[15:25, list(UNITS)].mean() - table.loc[:8, list(UNITS)].mean()).nlargest(
        2
    ).keys().sort_values().tolist() == ["au12", "au25"]
    assert not table.speaking.any()


def test_rest_makes_the_neutral_face_zero(smile, still):
    found = femap.measure(smile, rest=still)
    assert found.loc[:8, list(UNITS)].mean().abs().mean() < 0.1
    assert found.amplitude[20] > 2 * found.amplitude[:8].mean()
    assert femap.measure(still, rest=still)[[*UNITS, "amplitude"]].abs().max(axis=None) < 1e-6


def test_a_stored_reading_gives_the_same_table(smile, table, face_weights):
    faces, reading = read(smile, face_weights)
    stored = Measurements.from_arrays(reading.measurements.to_arrays())
    parts = measure_parts(stored, reading.ticks, reading.damaged, recording="smile.mp4")
    pd.testing.assert_frame_equal(pd.concat(parts), table)
    assert sum(array.nbytes for array in stored.to_arrays().values()) < 220 * len(stored)

    drawn = overlay(faces, stored)[20]
    corner = faces.frame_points[20, 8]
    assert min(np.hypot(*(np.array(line) - corner).T).min() for line in drawn["mesh"]) < 1e-3
    irises = np.array(drawn["gaze"])[:, 0]
    assert irises == pytest.approx(faces.frame_points[20, 4:8].reshape(2, 2, 2).mean(1), abs=0.015)

    summary = femap.summarize(table).iloc[0]
    assert summary[["speaking_s", "facing_share", "usable_s"]].tolist() == [0, 1, 4]
    assert summary.symmetry > 0.7


@pytest.mark.parametrize(
    ("rate", "frames"), [("native", range(30)), (2, [0, 15]), (10, range(0, 30, 3))]
)
def test_rows_name_their_source_frame(rate, frames, tmp_path):
    video = write(tmp_path / "fast.mp4", draw_frames([("neutral", 3)]), rate=30)
    found = femap.measure(video, rate)
    assert found.frame.tolist() == list(frames)
    assert found.time_s.tolist() == pytest.approx([frame / 30 for frame in frames])


@pytest.mark.parametrize("rate", [0, -1, float("nan"), 1e9, "fast", None, True])
def test_a_bad_rate_is_refused(rate, smile):
    with pytest.raises(femap.InputError, match="must be native, or"):
        femap.measure(smile, rate)


def test_a_cut_changes_nothing_after_a_second(table, tmp_path):
    later = femap.measure(write(tmp_path / "cut.mp4", list(draw_frames(SCRIPT))[13:]))
    change = (later[10:].reset_index()[[*UNITS, "speaking"]] - table[23:].reset_index()).abs()
    assert change[[*UNITS, "speaking"]].mean().max() < 0.05


def test_landmarks_lie_on_the_face_and_gaps_stay_empty(tmp_path):
    face = draw_face()
    video = write(tmp_path / "gap.mp4", [face, np.full_like(face, 120), np.roll(face, 20, axis=1)])
    found = femap.measure(video, landmarks=True)
    assert found.status.tolist() == ["ok", "no_face", "ok"]
    assert found.frame.tolist() == [0, 1, 2]
    assert found.loc[1, "face_x":].isna().all()
    assert found.x_1[[0, 2]].tolist() == pytest.approx([160, 180], abs=3)
    assert found.y_10[0] < found.y_1[0] < found.y_152[0]
    assert found.z_1[0] < found.z_234[0]


def test_everyone_keeps_their_number_through_an_absence(tmp_path, still):
    left, right = (list(draw_frames([("neutral", 2)], person, (200, 240))) for person in (1, 0))
    left[5:10] = [np.full_like(left[0], 120)] * 5
    left[15:], right[15:] = right[15:], left[15:]
    video = write(tmp_path / "two.mp4", map(np.hstack, zip(left, right, strict=True)))
    with pytest.warns(femap.RecordingWarning, match="rest was used for face 1 only"):
        found = femap.measure(video, all_faces=True, rest=still)
    places = found.pivot(index="frame", columns="face", values="face_x") // 200
    assert places[0].fillna(-1).tolist() == [0] * 5 + [-1] * 5 + [0] * 5 + [1] * 5
    assert places[1].tolist() == [1] * 15 + [0] * 5
    with pytest.warns(femap.RecordingWarning, match="It shows 2 people"):
        assert femap.measure(video, rest=still).face_x[0] > 200


def test_a_file_without_a_face_has_rows_and_a_note(faceless_video, smile):
    with pytest.warns(femap.RecordingWarning, match="wall.mp4: No face"):
        found = femap.measure(faceless_video, all_faces=True, landmarks=True)
    assert found.status.tolist() == ["no_face"] * 10
    with pytest.raises(femap.InputError, match=r"wall\.mp4: It shows no uncovered face"):
        femap.measure(smile, rest=faceless_video)


def test_a_covered_mouth_hides_only_the_lower_face(smile, face_weights):
    found = read(smile, face_weights)[1].measurements
    hidden = np.zeros(len(found), bool)
    values = measure_values(replace(found, usable=hidden, readable=hidden, mouth_seen=hidden))
    assert set(values.pop("status")) == {"obscured"}
    kept = {name for name, each in values.items() if pd.notna(each).any()}
    assert {"yaw", "blink", "au04", "au02_left", "au43", "confidence"} <= kept
    assert kept.isdisjoint({"speaking", "au12", "au12_left", "au26", "amplitude", "expression"})


def test_a_model_keeps_its_rest_and_analyses_with_it(model, smile, tmp_path):
    model.save(tmp_path / "p01.femap")
    frames, names = model.analyze(smile), [column.name for column in FACE_MEASURES]
    pd.testing.assert_frame_equal(
        frames[names], femap.measure(smile, rest=tmp_path / "p01.femap")[names]
    )
    assert frames.loc[:8, list(UNITS)].mean().abs().max() < 0.1
    figure = femap.plot_timeline(frames, ["au12"])
    assert figure.axes[-1].lines[0].get_ydata().tolist() == frames.au12.tolist()
    pyplot.close(figure)


def test_unnamed_recordings_are_labelled_with_a_reason(test_data, face_weights, capsys):
    files = [test_data / "posed" / "p03" / f"{name}.mp4" for name in ("happiness", "anger")]
    with warnings.catch_warnings(action="ignore", category=femap.RecordingWarning):
        model = femap.calibrate([{"file": file} for file in files])
    assert set(model.labels) == {"neutral", "happiness", "anger"}
    assert "labelled anger: brows down" in capsys.readouterr().err


def test_the_command_goes_on_after_a_bad_file(installation, smile, table, faceless_video, tmp_path):
    (bad := tmp_path / "bad.mp4").write_text("no video")
    run = installation.run("measure", bad, smile, faceless_video, "--csv", "-", ok=False)
    assert "bad.mp4" in run.stderr
    assert "No face" in run.stderr
    assert run.stdout.startswith(b"".join(csv_pieces(MEASURES, [table])).decode())
    assert pd.read_csv(io.StringIO(run.stdout)).status.tolist()[40:] == ["no_face"] * 10

    installation.run("measure", bad, "--csv", bad, ok=False)
    installation.run("measure", tmp_path / "missing.mp4", "--csv", bad, ok=False)
    assert bad.read_text() == "no video"


def test_a_mirrored_picture_keeps_the_persons_sides(test_data, tmp_path):
    video, flipped = test_data / "takes" / "contempt.mov", tmp_path / "flipped.mp4"
    capture, frames = cv2.VideoCapture(str(video)), []
    while len(frames) < 45:
        frames.append(capture.read()[1])
    own = femap.measure(write(tmp_path / "own.mp4", frames))
    found = femap.measure(write(flipped, (f[:, ::-1].copy() for f in frames)), mirrored=True)
    assert (found.au12_left - found.au12_right).corr(own.au12_left - own.au12_right) > 0.8

    turned = test_data / "turned" / "l001" / "neutral-left.jpg"
    cv2.imwrite(str(tmp_path / "flipped.png"), cv2.imread(str(turned))[:, ::-1])
    assert femap.measure(tmp_path / "flipped.png", mirrored=True).yaw[0] > 25


def test_a_held_expression_stays(test_data, tmp_path):
    surprise = femap.measure(test_data / "awkward" / "frozen.mp4")
    assert surprise.au02.min() > 0.4
    assert surprise[list(UNITS)].std().max() < 0.03
    assert not surprise[["blink", "speaking"]].any(axis=None)

    picture = cv2.imread(str(test_data / "turned" / "l001" / "smiling-front.jpg"))
    assert femap.measure(write(tmp_path / "held.mp4", [picture] * 30)).au12.min() > 0.3


def test_damaged_frames_keep_their_rows_at_the_native_rate(test_data):
    with pytest.warns(femap.RecordingWarning, match="damaged from"):
        found = femap.measure(test_data / "awkward" / "damaged.mp4", "native")
    assert found.frame.tolist() == list(range(600))
    assert found.time_s.tolist() == pytest.approx(np.arange(600) / 30, abs=0.01)
    assert set(found.status[220:380]) == {"damaged"}


def test_sunglasses_leave_the_eyes_measures_empty_and_the_mouths_whole(test_data, tmp_path):
    wearer = cv2.imread(str(test_data / "everyone" / "30.jpg"))
    video = write(tmp_path / "sunglasses.mp4", [cv2.resize(wearer, (320, 320))] * 20)

    with pytest.warns(femap.RecordingWarning, match="eyes are covered.* in 100% of the frames"):
        found, openface = femap.measure(video), femap.measure(video, format="openface")

    hidden = ["gaze_yaw", "eye_opening_left", "blink", "au04", "au43_right", "expression"]
    assert found[hidden].isna().all(axis=None)
    assert (found.status == "ok").all() and (found.au12 > 0.3).all()
    assert not openface.success.any() and openface.notna().all(axis=None)
    summary = femap.summarize(found).iloc[0]
    assert summary[["blinks_per_minute", "happiness_share", "anger_per_minute"]].isna().all()
    assert summary.au12_mean > 0.3

    bare = found.assign(time_s=found.time_s + 2, amplitude=0.1, expression="happiness")
    half = femap.summarize(pd.concat([found, bare])).iloc[0]
    assert (half.usable_s, half.whole_face_s, half.happiness_share) == (4, 2, 1)


def test_faces_with_covered_eyes_do_not_count_in_a_rest(smile, face_weights):
    found = read_faces(smile, face_weights, lambda _: None, ignore_progress).measurements
    hidden = np.arange(len(found)) < 0.6 * len(found)
    covered = replace(found, eyes_seen=~hidden, units=found.units + hidden[:, None])
    np.testing.assert_allclose(rest_of([covered]), rest_of([found.take(~hidden)]))
