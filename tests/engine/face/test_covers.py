import cv2
import numpy as np
import pytest

from engine.face.covers import is_covered, steadied
from engine.face.picture import Picture
from learning.drawn_covers import EYE_COVERS, NO_EYE_COVERS, Canvas
from tests.support.following import LiveView

LOWER_FACE = [132, 172, 150, 152, 379, 397, 361, 280, 4, 50]
CHIN = [18, 406, 424, 378, 152, 149, 204, 182]
AROUND_THE_LIPS = [216, 167, 393, 436, 422, 200, 202]


@pytest.mark.parametrize(
    ("usual", "now", "covered"),
    [
        pytest.param(-8, -0.5, True, id="doubtful, and unlike this person"),
        pytest.param(-2, -0.5, False, id="doubtful, as this person always is"),
        pytest.param(-14, -6, False, id="changed, but plainly bare"),
        pytest.param(6, -0.5, False, id="uncovered after a covered start"),
    ],
)
def test_a_mouth_is_judged_by_the_persons_own(usual, now, covered):
    assert not is_covered(now)
    assert is_covered(now, usual) == covered


@pytest.fixture(params=["t01-1-yaw+0", "t03-1-yaw+45", "t05-2-yaw-45"])
def photo(request, test_data, finder):
    """A real face that the model has not learnt from, and its mesh."""
    image = cv2.imread(str(test_data / "tilted" / f"{request.param}-pitch+0.jpg"))
    return image, LiveView(finder).locate(image).mesh.points[:, :2].astype(np.int32)


@pytest.mark.parametrize("colour", [(20, 20, 20), (240, 240, 240), (225, 200, 160), "skin"])
@pytest.mark.parametrize("outline", [LOWER_FACE, AROUND_THE_LIPS], ids=["mask", "patch"])
def test_a_cover_on_a_real_face_hides_the_mouth(finder, photo, colour, outline):
    image, points = photo
    colour = image[points[195, 1], points[195, 0]].tolist() if colour == "skin" else colour
    hull = cv2.convexHull(points[outline])
    cv2.polylines(cv2.fillPoly(image, [hull], colour), [hull], True, colour, 10)
    face = LiveView(finder).step(image)
    assert face is None or not (face.mouth_seen[0] or face.readable[0])


@pytest.mark.parametrize("change", ["dark chin", "grey", "dim"])
def test_a_bare_mouth_is_seen(finder, photo, change):
    image, points = photo
    changed = {
        "dark chin": cv2.fillPoly(image.copy(), [points[CHIN]], (25, 25, 25)),
        "grey": cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR),
        "dim": image // 4,
    }[change]
    for frames in ([changed], [image, changed]):
        tracker = LiveView(finder)
        assert all(tracker.step(frame).mouth_seen[0] for frame in frames)


@pytest.mark.parametrize("draw", [*EYE_COVERS, *NO_EYE_COVERS])
def test_covered_eyes_are_told_from_glasses_and_a_hat(finder, photo, draw):
    picture = Picture(photo[0])
    canvas = Canvas.of(finder.search(picture, [picture.whole])[0])
    draw(canvas, np.random.default_rng(0))
    face = LiveView(finder).step(canvas.image)
    assert (face is not None and face.eyes_seen[0]) == (draw in NO_EYE_COVERS)


def test_a_moments_verdict_on_the_eyes_yields_to_the_second_around_it():
    seen = np.repeat([True, False, True, False, True, False], [10, 2, 10, 10, 1, 10])
    assert steadied(np.arange(43) / 10, seen).tolist() == [True] * 22 + [False] * 21
