from engine.drawing import draw_frames
from engine.face.tracker import Tracker
from tests.engine.face.scenes import still


def gap(faces, upper, lower):
    return faces.points[0, lower, 1] - faces.points[0, upper, 1]


def test_the_points_follow_lips_and_lids(finder):
    neutral, surprise, disgust = (
        Tracker(finder).step(still(name, 0)) for name in ("neutral", "surprise", "disgust")
    )
    assert gap(neutral, 13, 14) < 2
    assert gap(surprise, 13, 14) > 8
    assert gap(disgust, 159, 145) < gap(neutral, 159, 145) - 2


def test_a_blink_closes_both_eyes(finder):
    tracker = Tracker(finder)
    faces = [tracker.step(frame) for frame in draw_frames([("neutral", 7.1)])]
    for lids in ((159, 145), (386, 374)):
        gaps = sorted(gap(face, *lids) for face in faces)
        assert gaps[0] < 0.4 * gaps[len(gaps) // 2]
