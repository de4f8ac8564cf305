import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from engine.face.alignment import EXPRESSION_WINDOW, HEAD, Alignment
from femap.drawing import EXPRESSIONS
from tests.engine.face.scenes import still
from tests.support.following import LiveView

NOSE_TIP, LIP = 4, 13
angles = st.floats(-40, 40)


def head(yaw=0, pitch=0, roll=0, scale=50):
    points = np.zeros((468, 3))
    points[list(HEAD)] = list(HEAD.values())
    points[LIP] = (0, 1.25, -0.25)
    turn = Rotation.from_euler("xyz", (-pitch, -yaw, roll), degrees=True)
    return turn.apply(points) * scale + (300, 200, 0)


@given(angles, angles, angles, st.floats(10, 500))
def test_the_pose_is_recovered_and_the_lips_stay_in_place(yaw, pitch, roll, scale):
    points = head(yaw, pitch, roll, scale)
    alignment = Alignment.fit(points)
    assert alignment.pose == pytest.approx((yaw, pitch, roll), abs=1e-6)
    assert alignment.width == pytest.approx(2.2 * scale)
    lip = alignment.place(points, EXPRESSION_WINDOW)[LIP, :2]
    assert lip == pytest.approx((48, 29 + 1.25 * 46))


def test_yaw_is_to_the_right_and_pitch_is_up():
    assert head(yaw=20)[NOSE_TIP, 0] > head()[NOSE_TIP, 0]
    assert head(pitch=20)[NOSE_TIP, 1] < head()[NOSE_TIP, 1]


@pytest.mark.parametrize(("zoom", "turn"), [(0.7, 0), (1, 25), (3, -15), (8, 5)])
def test_distance_and_tilt_leave_the_aligned_face_alone(finder, zoom, turn):
    picture = still("happiness", 0)
    matrix = cv2.getRotationMatrix2D((160, 120), -turn, 1) * zoom
    size = (int(320 * zoom), int(240 * zoom))
    moved = cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    before, after = (LiveView(finder).step(image) for image in (picture, moved))
    assert np.corrcoef(before.images.ravel(), after.images.ravel())[0, 1] > 0.93
    assert np.abs(before.points - after.points).mean() < 1
    assert after.pose[0, 2] - before.pose[0, 2] == pytest.approx(turn, abs=2)
    assert after.widths[0] / before.widths[0] == pytest.approx(zoom, rel=0.04)


def test_a_first_frame_is_aligned_like_a_tracked_one(finder):
    errors = []
    for expression in EXPRESSIONS:
        tracker = LiveView(finder)
        first, *_, tracked = (tracker.step(still(expression, 1)) for _ in range(5))
        errors.append(np.abs(first.points - tracked.points).mean())
    assert np.mean(errors) < 0.2
