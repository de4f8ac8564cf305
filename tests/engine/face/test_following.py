import json

import cv2
import numpy as np
import pytest

from engine.errors import InputError
from engine.face.following import Follower
from femap.drawing import EXPRESSIONS, PEOPLE
from tests.engine.face.scenes import scene, still, where
from tests.support.following import LiveView


def follow(finder, frames, **options):
    tracker = LiveView(finder, **options)
    return [where(tracker.step(frame), frame.shape[1]) for frame in frames]


@pytest.mark.parametrize("person", range(len(PEOPLE)))
def test_no_expression_loses_the_subject(finder, person):
    tracker = LiveView(finder)
    faces = [tracker.step(still(expression, person)) for expression in EXPRESSIONS]
    assert all(face and face.usable[0] for face in faces)


@pytest.mark.parametrize("person", range(len(PEOPLE)))
def test_no_change_of_light_loses_the_subject(finder, person):
    from_the_side = np.linspace(0.3, 1.1, 320)[:, np.newaxis]
    picture = still("neutral", person)
    for light in (0.25, 1.4, (0.6, 0.8, 1.1), from_the_side):
        relit = (picture * light).clip(0, 255).astype(np.uint8)
        assert follow(finder, [picture, relit, relit, picture]) == [160] * 4


@pytest.mark.parametrize("gap", [[], [scene()]])
def test_a_screen_that_colours_the_face_alone_does_not_lose_it(finder, gap):
    plain, empty = scene((0, 160, 1)), scene()
    glowing = np.where(plain == empty, plain, plain * (1, 0.8, 0.6)).astype(np.uint8)
    assert follow(finder, [plain, *gap, glowing, glowing, plain])[-3:] == [160] * 3


def test_a_larger_bystander_is_never_followed(finder):
    alone, both, other = (
        scene((0, 160, 0.9)),
        scene((0, 160, 0.9), (1, 460, 1.2)),
        scene((1, 460, 1.2)),
    )
    frames = [alone] + [both] * 6 + [other] * 6 + [both]
    assert follow(finder, frames) == [160] * 7 + [None] * 6 + [160]


def test_a_bystander_who_looks_the_same_is_told_apart_by_position(finder):
    both, twin = scene((0, 160, 1.1), (0, 460, 1)), scene((0, 460, 1))
    assert follow(finder, [both, twin, twin, both]) == [160, None, None, 160]


@pytest.mark.parametrize("stranger", [1, 2, 3])
def test_a_stranger_in_the_subjects_seat_is_not_followed(finder, stranger):
    subject, other = scene((0, 160, 1)), scene((stranger, 160, 1))
    elsewhere = scene((stranger, 160, 1), (0, 480, 0.8, "happiness"))
    frames = [subject, other, scene(), other, elsewhere]
    assert follow(finder, frames) == [160, None, None, None, 480]


def test_someone_who_passes_in_front_does_not_take_the_track_along(finder):
    frames = [scene((0, 320, 1), (3, x, 1.1)) for x in range(100, 541, 20)]
    places = follow(finder, [scene((0, 320, 1)), *frames])
    assert set(places) - {300, 340} == {320, None}
    assert places[-3:] == [320] * 3


def test_a_quick_move_is_followed_without_a_gap(finder):
    places = [100, 140, 220, 500]
    assert follow(finder, [scene((2, x, 1)) for x in places]) == places


def test_which_of_several_faces_is_followed(finder):
    group = scene((2, 100, 0.8), (0, 300, 1.1), (1, 520, 0.9))
    known = LiveView(finder).locate((still("happiness", 1) * 0.7).astype(np.uint8)).likeness
    assert follow(finder, [group]) == [300]
    assert follow(finder, [group], known=known) == [520]
    assert follow(finder, [scene((2, 100, 1))], known=known) == [100]


def test_a_small_face_in_a_large_frame_is_found(finder):
    assert follow(finder, [scene((1, 1500, 0.5), size=(1920, 1080))]) == [1500]


def test_a_small_twin_who_joins_later_is_known_for_a_bystander(finder):
    placings = [[(0, 200, 0.6)], [(0, 200, 0.6), (0, 1000, 0.6)], [(0, 1000, 0.6)]]
    alone, both, twin = (scene(*placed, size=(1280, 720)) for placed in placings)
    assert follow(finder, [alone] + [both] * 100 + [twin] * 2) == [200] * 101 + [None] * 2


def test_a_covered_or_cropped_face_is_not_usable(finder):
    picture = still("neutral", 0)
    covered = cv2.rectangle(picture.copy(), (100, 135), (220, 215), (225, 200, 160), cv2.FILLED)
    for hidden in (covered, picture[:160]):
        tracker = LiveView(finder)
        assert tracker.step(picture).usable[0]
        face = tracker.step(hidden)
        assert face is not None
        assert not face.usable[0]


def covered_by(picture, thing):
    """`picture` is a drawn still, whose mouth lies around (160, 164)."""
    picture, skin = picture.copy(), picture[135, 135].tolist()
    if thing == "cup":
        return cv2.rectangle(picture, (140, 155), (180, 215), (235, 235, 235), cv2.FILLED)
    colour = {"mask": (225, 200, 160), "dark mask": (35, 32, 30), "palm": skin}[thing]
    return cv2.ellipse(picture, (160, 170), (42, 26), 0, 0, 360, colour, cv2.FILLED)


@pytest.mark.parametrize("thing", ["cup", "mask", "dark mask", "palm"])
@pytest.mark.parametrize("person", [0, 1])
def test_a_covered_mouth_is_not_usable_and_the_bare_one_is(finder, person, thing):
    bare = still("neutral", person)
    covered = covered_by(bare, thing)
    for frames in ([bare, covered, covered, bare], [covered, covered, bare, bare]):
        tracker = LiveView(finder)
        usable = [bool((face := tracker.step(frame)) and face.usable[0]) for frame in frames]
        assert usable == [frame is bare for frame in frames]


def test_a_beard_is_no_cover(finder):
    bearded = cv2.ellipse(
        still("neutral", 0).copy(), (160, 178), (36, 24), 0, 0, 180, (25,) * 3, -1
    )
    tracker = LiveView(finder)
    assert all(tracker.step(bearded).usable[0] for _ in range(2))


def test_the_subject_is_resumed_in_other_clothes(finder):
    before, after = scene((0, 160, 1)), scene((0, 460, 1, "happiness"))
    after[-25:, 380:540] = (30, 30, 220)
    assert follow(finder, [before, scene(), after]) == [160, None, 460]


def test_the_state_can_travel_as_json_between_frames(finder):
    both, other = scene((0, 160, 1.1), (1, 460, 1)), scene((1, 460, 1))
    live, places = LiveView(finder), []
    for frame in (scene(), both, both, other, both):
        places.append(where(live.step(frame)))
        carried = json.dumps(live.follower.state())
        live.follower = Follower.restored(finder, json.loads(carried))
    assert places == [None, 160, 160, None, 160]
    assert len(carried) < 14_000


@pytest.mark.parametrize(
    "change",
    [
        {"regions": [[0, 0, 0, 0]] * 2},
        {"regions": [[1, 1, float("nan"), 0]] * 2},
        {"likenesses": [[1]] * 3},
        {"counts": [0, 0, 1, 0]},
        {"counts": "x"},
    ],
)
def test_a_broken_state_is_refused(finder, change):
    live = LiveView(finder)
    live.step(still("neutral", 0))
    plain = live.follower.state()
    plain["subject"] |= change
    for broken in (plain, None, [], {}):
        with pytest.raises(InputError, match="not valid"):
            Follower.restored(finder, broken)
