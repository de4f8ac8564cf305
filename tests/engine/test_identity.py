import pytest

from engine.identity import KnownFace
from engine.types import ignore_progress
from femap.reading import read_faces
from tests.support.copies import changed


@pytest.fixture(scope="module")
def sample_of(test_data, face_weights):
    def sample_of(file):
        return read_faces(test_data / file, face_weights, lambda _: None, ignore_progress).sample

    return sample_of


@pytest.fixture(scope="module")
def actor(sample_of):
    return [sample_of(f"spoken/02-01-0{expression}_01.mp4") for expression in range(1, 5)]


def test_a_stranger_is_doubted_wherever_they_stand_in_the_calibration(actor, sample_of):
    stranger = sample_of("spoken/04-01-01_01.mp4")  # both wear a pink headscarf
    assert KnownFace(actor).doubts(stranger)
    assert KnownFace(actor).strangers() == []
    assert KnownFace([stranger, *actor]).strangers() == [0]
    assert KnownFace([*actor, stranger]).strangers() == [4]
    assert KnownFace([*actor, stranger]).strangers(confirmed=[4]) == []
    assert not KnownFace([]).doubts(stranger)
    assert not KnownFace(actor).doubts(None)


@pytest.mark.parametrize("change", ["grey", "letterboxed", "mirrored"])
def test_no_camera_makes_a_stranger_of_the_subject(actor, sample_of, test_data, tmp_path, change):
    sample = sample_of(changed(test_data / "spoken/02-02-03_01.mp4", change, tmp_path))
    assert sample.frames > 20
    assert not KnownFace(actor).doubts(sample)


def test_another_day_with_glasses_and_side_light_is_not_doubted(sample_of, actor):
    known = KnownFace([sample_of(f"takes/{name}.mov") for name in ("smile", "contempt")])
    assert not known.doubts(sample_of("wild/leaves-and-returns.mov"))
    assert known.doubts(actor[0])
