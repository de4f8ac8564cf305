import pytest

from engine.face.doubts import is_stranger, own_likeness, pooled, strangers
from tests.support.copies import changed
from tests.support.following import read_subject


@pytest.fixture(scope="module")
def likeness_in(test_data, face_weights):
    return lambda file: read_subject(test_data / file, face_weights)[0].subject.likeness


@pytest.fixture(scope="module")
def actor(likeness_in):
    return [likeness_in(f"spoken/02-01-0{expression}_01.mp4") for expression in range(1, 5)]


def test_a_stranger_is_doubted_wherever_they_stand_among_the_recordings(actor, likeness_in):
    stranger = likeness_in("spoken/04-01-01_01.mp4")  # both wear a pink headscarf
    assert is_stranger(pooled(actor), stranger)
    assert strangers(actor) == []
    assert strangers([stranger, *actor]) == [0]
    assert strangers([*actor, stranger]) == [4]
    assert strangers([*actor, stranger], confirmed=[4], preferred=[0]) == []
    assert strangers([*actor, stranger], preferred=[4]) == [0, 1, 2, 3]
    assert strangers([stranger, actor[0]]) == [1]
    assert is_stranger(own_likeness([stranger, *actor]), stranger)
    assert not is_stranger(pooled([]), stranger)
    assert not is_stranger(pooled(actor), None)


def test_a_confirmed_stranger_casts_no_doubt_on_the_others(actor, likeness_in):
    assert strangers([*actor, likeness_in("spoken/05-01-01_01.mp4")], confirmed=[4]) == []


@pytest.mark.parametrize("change", ["grey", "letterboxed", "mirrored"])
def test_no_camera_makes_a_stranger_of_the_subject(actor, likeness_in, test_data, tmp_path, change):
    copy = changed(test_data / "spoken/02-02-03_01.mp4", change, tmp_path)
    assert not is_stranger(pooled(actor), likeness_in(copy))


def test_another_day_with_glasses_and_side_light_is_not_doubted(likeness_in, actor):
    known = pooled([likeness_in(f"takes/{name}.mov") for name in ("smile", "contempt")])
    assert not is_stranger(known, likeness_in("wild/leaves-and-returns.mov"))
    assert is_stranger(known, actor[0])


def test_a_dark_skinned_stranger_does_not_pass_for_a_light_skinned_subject(likeness_in):
    light, dark = (likeness_in(f"posed/{person}/neutral.mp4") for person in ("p03", "p04"))
    assert is_stranger(light, dark)
