import shutil

import cv2
import exploface
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import femap
from engine.errors import InputError
from engine.measures.camera import place
from engine.video.encoder import write_mp4
from femap.drawing import draw_face, draw_frames
from femap.measuring import RestingFace, person_at_rest
from femap.openface import write_openface
from tests.support.manual import run_examples

pytestmark = pytest.mark.usefixtures("face_weights")

UNITS = ["01", "02", "04", "05", "06", "07", "09", "10", "12", "14", "15", "17", "20", "23", "25"]
HEADER = [
    *("frame", "face_id", "timestamp", "confidence", "success"),
    *("gaze_0_x", "gaze_0_y", "gaze_0_z", "gaze_1_x", "gaze_1_y", "gaze_1_z"),
    *("gaze_angle_x", "gaze_angle_y"),
    *("pose_Tx", "pose_Ty", "pose_Tz", "pose_Rx", "pose_Ry", "pose_Rz"),
    *(f"{axis}_{point}" for axis in "xyXYZ" for point in range(68)),
    *(f"AU{unit}_r" for unit in [*UNITS, "26", "45"]),
    *(f"AU{unit}_c" for unit in [*UNITS, "26", "28", "45"]),
]


def measured(path, **options):
    return femap.measure(path, format="openface", **options)


def points(table, axes="xy"):
    return np.dstack([table.filter(regex=f"^{axis}_") for axis in axes])


def write(path, frames, rate):
    write_mp4(path, enumerate(frames), frames[0].shape[1::-1], rate, 14)
    return path


@pytest.fixture(scope="module")
def written(tmp_path_factory, face_weights):
    """At 25 frames a second: rest, a smile from 0.4 to 1.2 s, rest, and from 1.6 s no face."""
    folder = tmp_path_factory.mktemp("openface")
    frames = list(draw_frames([("neutral", 1), ("happiness", 2), ("neutral", 1)]))
    video = write(folder / "a.mp4", frames + [np.full_like(frames[0], 120)] * 5, 25)
    cv2.imwrite(str(folder / "rest.png"), draw_face())
    shares, rest = [], person_at_rest(folder / "rest.png", face_weights)
    assert write_openface(video, folder / "a.csv", face_weights, rest, shares.append) == []
    assert shares[0] < shares[-1] == 1
    return folder / "a.csv"


def test_every_frame_has_a_full_row_numbered_from_one(written):
    table = pd.read_csv(written)
    assert list(table) == HEADER
    assert table.frame.tolist() == list(range(1, 46))
    assert table.timestamp.tolist() == pytest.approx(np.arange(45) / 25)
    assert table.success.tolist() == [1] * 40 + [0] * 5
    assert table.notna().all(axis=None)
    assert (table[40:].drop(columns=["frame", "timestamp"]) == 0).all(axis=None)
    assert table.filter(regex="_r$").stack().between(0, 5).all()
    assert set(table.filter(regex="_c$").stack()) == {0, 1}


def test_the_library_gives_the_file_s_table_and_the_usual_measures(written):
    video, rest = written.with_suffix(".mp4"), written.with_name("rest.png")
    table, usual = measured(video, rest=rest), femap.measure(video, "native", rest=rest)
    assert np.abs(table.to_numpy(float) - pd.read_csv(written).to_numpy()).max() <= 0.0501
    assert table.AU12_r.to_numpy() == pytest.approx(5 * usual.au12.clip(0, 1).fillna(0))


def test_a_public_reader_finds_the_smile(written):
    assert exploface.get_info(written)["time_resolution"] == 0.04
    found = exploface.get_detections(exploface.get_feature_time_series(written))
    [(start, end)] = found[found.feature == "AU12"][["start", "end"]].to_numpy()
    assert (start, end) == pytest.approx((0.4, 1.2), abs=0.15)


def test_only_faces_in_view_have_rows(tmp_path):
    face = draw_face()
    wall = np.full_like(face, 120)
    shots = [np.hstack(shot) for shot in ([face, face], [wall, face], [wall, wall])]
    table = measured(write(tmp_path / "a.mp4", list(np.repeat(shots, 6, 0)), 10), all_faces=True)
    rows = {frame: table[table.frame == frame] for frame in (3, 9, 15)}
    assert {n: (list(row.face_id), list(row.success)) for n, row in rows.items()} == {
        3: ([0, 1], [1, 1]),
        9: ([1], [1]),
        15: ([0], [0]),
    }
    assert np.sign(rows[3].pose_Tx).tolist() == [-1, 1]


@pytest.mark.parametrize(("number", "side"), [(0, -1), (1, 1)])
def test_the_caller_may_pick_the_person(tmp_path, face_weights, number, side):
    cv2.imwrite(str(pair := tmp_path / "pair.png"), np.hstack([draw_face()] * 2))
    write_openface(
        *(pair, tmp_path / "a.csv", face_weights, RestingFace(None, None)),
        follow=lambda reader: reader.people[number],
    )
    assert np.sign(pd.read_csv(tmp_path / "a.csv").pose_Tx).tolist() == [side]


def test_a_video_with_no_face_has_its_rows(faceless_video):
    with pytest.warns(femap.RecordingWarning, match="No face"):
        assert measured(faceless_video).success.tolist() == [0] * 10


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"rate": 5}, "no rate"), ({"landmarks": True}, "68 points"), ({"format": "x"}, "must be")],
)
def test_options_that_do_not_fit_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        femap.measure("a.mp4", **{"format": "openface"} | options)


def placed(pose, gaze=(0, 0), at=(320, 240), width=138.6):
    face, sizes = np.tile([*at, 0.0], (1, 68, 1)), np.array([[640, 480]])
    return place(face, np.array([width]), np.array([pose], float), np.array([gaze], float), sizes)


@given(st.tuples(*[st.floats(-50, 50)] * 3))
def test_the_angles_compose_as_rx_ry_rz(pose):
    found = placed(pose)
    x, y, z = (cv2.Rodrigues(turn)[0] for turn in np.diag(found.angles[0]))
    across, _, back = (x @ y @ z).T
    yaw, _, roll = np.radians(pose)
    assert across == pytest.approx(
        [np.cos(yaw) * np.cos(roll), np.cos(yaw) * np.sin(roll), np.sin(yaw)], abs=1e-6
    )
    assert found.gaze[0] == pytest.approx(-back, abs=1e-6)


def test_a_face_that_looks_into_the_lens_from_aside_looks_back_along_its_ray():
    found = placed((0, 0, 0), at=(570, 140), width=69.3)
    assert found.points[0, 0] == pytest.approx([500, -200, 1000])
    assert found.gaze[0] == pytest.approx(-found.points[0, 0] / np.linalg.norm(found.points[0, 0]))


def test_real_heads_turn_with_openface_s_signs(test_data):
    left, right = (measured(test_data / f"turned/l005/neutral-{s}.jpg") for s in ("left", "right"))
    assert left.pose_Ry[0] < -0.3 < 0.3 < right.pose_Ry[0]
    up, down = (measured(test_data / f"tilted/t01-1-yaw+0-pitch{p}30.jpg") for p in "+-")
    assert up.pose_Rx[0] < -0.1 < 0.1 < down.pose_Rx[0]


def test_angles_follow_the_truth(test_data):
    table = measured(test_data / "lifelike/p01/turning.mp4")
    truth = pd.read_csv(test_data / "lifelike/p01/turning.csv")
    for name, degrees in {
        "pose_Rx": -truth.pitch,
        "pose_Ry": -truth.yaw,
        "pose_Rz": truth["roll"],
        "gaze_angle_x": truth.yaw + truth.gaze_yaw,
        "gaze_angle_y": -truth.pitch - truth.gaze_pitch,
    }.items():
        assert table[name].corr(degrees) > 0.9, name
        assert (np.degrees(table[name]) - degrees).abs().mean() < 5, name


def test_only_a_blink_is_au45_and_shut_eyes_keep_their_gaze(test_data):
    table = measured(test_data / "movements/eyes.mp4")
    assert (table.AU45_c.diff() == 1).sum() == 1
    assert table.AU45_r[table.AU45_c == 1].max() > 2.5
    assert np.linalg.norm(table.filter(like="gaze_0"), axis=1) == pytest.approx(1)
    assert table.gaze_angle_x.diff().abs().max() < 0.2


def test_the_points_are_in_their_usual_order(test_data):
    table = measured(test_data / "turned/l002/smiling-front.jpg")
    x, y = points(table)[0].T
    for rightwards in (np.r_[3:14], np.r_[17:27], np.r_[31:36], np.r_[36:40, 42:46], np.r_[48:55]):
        assert (np.diff(x[rightwards]) > 0).all()
    for leftwards in (np.r_[45:48, 39:42], np.r_[54:60], np.r_[64:68]):
        assert (np.diff(x[leftwards]) < 0).all()
    for downwards in (np.r_[0:9], [19, 37, 41], [27, 28, 29, 30, 33, 51, 62, 66, 57, 8]):
        assert (np.diff(y[downwards]) > 0).all()
    solid = points(table, "XYZ")[0]
    assert np.linalg.norm(solid[42:48].mean(0) - solid[36:42].mean(0)) == pytest.approx(63, abs=5)
    assert solid[:, 2].argmin() == 30


def test_a_mirrored_camera_gives_the_unmirrored_table(test_data, tmp_path):
    photo = test_data / "turned/l005/neutral-left.jpg"
    cv2.imwrite(str(flipped := tmp_path / "flipped.png"), cv2.imread(str(photo))[:, ::-1])
    true, undone = measured(photo), measured(flipped, mirrored=True)
    assert np.abs(points(true) - points(undone)).max() < 0.1 * np.ptp(points(true)[0, :, 0])
    angles = ["pose_Rx", "pose_Ry", "pose_Rz", "gaze_angle_x"]
    assert undone[angles].to_numpy() == pytest.approx(true[angles].to_numpy(), abs=0.15)
    assert measured(flipped).pose_Ry[0] * true.pose_Ry[0] < -0.1


def test_a_covered_face_is_no_success(test_data, tmp_path):
    picture = cv2.imread(str(test_data / "turned/l001/neutral-front.jpg"))
    lips = points(measured(test_data / "turned/l001/neutral-front.jpg"))[0, 51]
    cv2.imwrite(str(tmp_path / "cut.png"), picture[: int(lips[1])])
    row = measured(tmp_path / "cut.png").iloc[0]
    assert (row.filter(regex="^AU|gaze|success|confidence") == 0).all()
    assert row.pose_Tz > 0


def test_the_manual_s_example_runs(visit_video, tmp_path, monkeypatch):
    shutil.copy(visit_video, tmp_path / "visit2.mp4")
    monkeypatch.chdir(tmp_path)
    assert run_examples("docs/openface.md")["share_smiling"] == pytest.approx(0.25, abs=0.08)
    assert list(pd.read_csv("visit2.csv")) == HEADER
