import numpy as np

from engine.face.eyelids import LEFT_EYE, RIGHT_EYE
from femap.drawing import draw_frames
from tests.engine.face.scenes import still
from tests.support.following import LiveView


def gap(faces, upper, lower):
    return faces.points[0, lower, 1] - faces.points[0, upper, 1]


def test_the_points_follow_lips_and_lids(finder):
    neutral, surprise, disgust = (
        LiveView(finder).step(still(name, 0)) for name in ("neutral", "surprise", "disgust")
    )
    assert gap(neutral, 13, 14) < 2
    assert gap(surprise, 13, 14) > 8
    assert gap(disgust, 159, 145) < gap(neutral, 159, 145) - 2


def test_a_blink_closes_both_eyes(finder):
    tracker = LiveView(finder)
    faces = [tracker.step(frame) for frame in draw_frames([("neutral", 7.1)])]
    for lids in ((159, 145), (386, 374)):
        gaps = sorted(gap(face, *lids) for face in faces)
        assert gaps[0] < 0.4 * gaps[len(gaps) // 2]


def test_an_unchanged_eye_keeps_an_outline_close_to_a_new_one(finder):
    tracker, eyes, errors = LiveView(finder), {}, []
    script = [("neutral", 3), ("surprise", 1), ("disgust", 1), ("neutral", 2)]
    for image in draw_frames(script):
        face = tracker.locate(image)
        kept, new = (finder.measure(face, 0, seen).points for seen in (eyes, {}))
        errors.append(np.abs(kept - new)[0, LEFT_EYE + RIGHT_EYE, :2].mean())
    assert np.count_nonzero(errors) > len(errors) / 2
    assert max(errors) < 0.4
