"""What users get under default settings, from real people and from what other tools misread."""

import cv2
import numpy as np
import pandas as pd
import pytest

import femap
from engine.measures.action_units import UNITS
from engine.video.encoder import write_mp4

pytestmark = pytest.mark.usefixtures("face_weights")


def write(path, pictures):
    write_mp4(path, enumerate(pictures), pictures[0].shape[1::-1], 10, 14)
    return path


def with_truth(test_data, name):
    found = femap.measure(test_data / "movements" / f"{name}.mp4")
    return found, pd.read_csv(test_data / "movements" / f"{name}.csv").truth


@pytest.mark.parametrize(
    ("video", "units"),
    [("smile", ["au12"]), ("surprise", ["au01", "au02"]), ("disgust", ["au10"])],
)
def test_amplitude_and_the_usual_units_rise_in_every_take(test_data, video, units):
    takes = pd.read_csv(test_data / "takes" / "takes.csv").query(f"video == '{video}.mov'")
    found = femap.measure(test_data / "takes" / f"{video}.mov").set_index("time_s")
    shown = found[["amplitude", *units]]
    for take in takes.itertuples():
        assert (shown[take.start_s : take.end_s].mean() > shown[:1.0].mean()).all()


def test_an_estimated_rest_takes_out_the_build_of_a_face(test_data):
    video = test_data / "takes" / "smile.mov"
    plain, own = femap.measure(video), femap.measure(video, rest="auto")
    assert plain.au01[:15].mean() > 0.25  # his brows are high
    assert own[list(UNITS)][:15].mean().abs().max() < 0.15
    assert own.expression[32:42].tolist() == ["happiness"] * 10


def test_a_smile_that_is_held_throughout_stays_a_smile(test_data, tmp_path, installation):
    person = test_data / "turned" / "l001"
    neutral, smiling = (cv2.imread(str(person / f"{x}-front.jpg")) for x in ("neutral", "smiling"))
    write(tmp_path / "held.mp4", [smiling] * 20)
    installation.run("measure", tmp_path / "held.mp4", "--rest", "auto", "--csv", "held.csv")
    held = pd.read_csv(installation.folder / "held.csv")
    assert held.au12.min() > 0.3
    assert set(held.expression) == {"happiness"}
    at_rest = femap.measure(write(tmp_path / "rest.mp4", [neutral] * 20))
    assert held.amplitude.min() > 2 * at_rest.amplitude.max()


def test_a_mirrored_camera_flips_a_models_rest_too(model, by_expression):
    for mirrored in (False, True):
        found = femap.measure(by_expression["neutral"], rest=model, mirrored=mirrored)
        with pytest.warns(femap.RecordingWarning, match="trained on it"):
            analysed = model.analyze(by_expression["neutral"], mirrored=mirrored)
        for table in (found, analysed):
            leads = (
                table.filter(regex=r"au\d+_left") - table.filter(regex=r"au\d+_right").to_numpy()
            )
            assert leads.median().abs().max() < 0.005


def test_a_nod_moves_no_unit(test_data):
    found, truth = with_truth(test_data, "nods")
    units = found[list(UNITS)]
    assert (units - units[truth == "rest"].median()).abs().max(axis=None) < 0.2


def test_the_gaze_follows_the_eyes_down_and_the_brows_stay(test_data):
    found, truth = with_truth(test_data, "looks-down")
    by_truth = found[["gaze_pitch", "au01", "au02", "au04", "au09"]].groupby(truth).median()
    shown = by_truth.loc[["rest", "gaze -15", "gaze -25"]]
    assert shown.pop("gaze_pitch").tolist() == pytest.approx([0, -15, -25], abs=8)
    assert np.ptp(shown, axis=0).max() < 0.2


def test_winks_have_a_side_and_shut_eyes_no_gaze(test_data):
    found, truth = with_truth(test_data, "eyes")
    lead = (found.au43_left - found.au43_right)[truth == "wink"]
    assert (lead.abs() > 0.5).all()
    assert set(np.sign(lead)) == {-1, 1}
    gaze = found[["gaze_yaw", "gaze_pitch"]]
    assert gaze[truth.isin(["shut", "blink"])].isna().all(axis=None)
    assert (gaze - gaze[truth == "rest"].median()).abs().max(axis=None) < 8
