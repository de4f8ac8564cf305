import pytest

from engine.errors import InputError
from engine.face.reader import FaceReader
from tests.engine.face.scenes import scene, where
from tests.engine.video.cameras import record


def read(path, weights, **options):
    reader = FaceReader(path, weights, **options)
    (faces,) = reader.batches()
    return reader, faces


@pytest.fixture(scope="module")
def known(tmp_path_factory, face_weights):
    dimmer = (scene((0, 300, 1.1, "happiness")) * 0.8).astype("uint8")
    path = record(tmp_path_factory.mktemp("known") / "file", [dimmer] * 2)
    return read(path, face_weights)[0].appearance


@pytest.fixture(scope="module", params=["beside", "in the same seat"])
def set_up(request, tmp_path_factory):
    """The experimenter is alone at first. The subject is there from tick 8, at x = 160."""
    subject = scene((0, 160, 1))
    if request.param == "beside":
        frames = [scene((1, 460, 1.2))] * 8 + [scene((0, 160, 1), (1, 460, 1.2))] * 4
    else:
        frames = [scene((1, 160, 1))] * 6 + [scene()] * 2 + [subject] * 4
    return record(tmp_path_factory.mktemp("set-up") / "file", frames + [subject] * 6)


def test_the_known_subject_is_waited_for(set_up, face_weights, known):
    reader, faces = read(set_up, face_weights, known=known)
    assert faces.ticks.tolist() == list(range(8, 18))
    assert where(faces) == 160
    assert (len(reader.candidates), reader.chosen) == (2, 1)


def test_someone_who_comes_later_can_be_chosen(set_up, face_weights, known):
    first, faces = read(set_up, face_weights)
    assert (faces.ticks[0], len(first.candidates), first.chosen) == (0, 2, 0)
    assert faces.ticks[-1] < 12

    second, faces = read(set_up, face_weights, choice=1)
    assert (faces.ticks.tolist(), second.chosen) == (list(range(8, 18)), 1)
    assert second.candidates == first.candidates

    overruled, faces = read(set_up, face_weights, known=known, choice=0)
    assert (faces.ticks[0], overruled.chosen) == (0, 0)
    with pytest.raises(InputError, match="not among the 2"):
        read(set_up, face_weights, choice=2)


def test_someone_else_alone_is_followed_in_one_pass(tmp_path, face_weights, known):
    path, shares = record(tmp_path / "file", [scene((1, 300, 1))] * 7), []
    reader = FaceReader(path, face_weights, known=known)
    (faces,) = reader.batches(shares.append)
    assert (len(faces), len(reader.candidates)) == (7, 1)
    assert shares == [*sorted(set(shares[:-1])), 1]


@pytest.mark.parametrize(("is_known", "arrival"), [(False, 0), (True, 34)])
def test_the_moving_face_is_followed_and_not_its_larger_photo(
    tmp_path, face_weights, known, is_known, arrival
):
    photo = (0, 420, 1.2, "happiness")
    moving = [scene(photo, (0, 160, 1, each)) for each in ("neutral", "surprise")]
    frames = [scene(photo)] * arrival + [moving[tick // 6 % 2] for tick in range(arrival, 54)]
    reader, faces = read(
        record(tmp_path / "file", frames), face_weights, known=known if is_known else None
    )
    assert (where(faces), faces.ticks[0], len(reader.candidates)) == (160, arrival, 2)


def test_a_subject_who_keeps_still_for_a_while_is_no_photo(tmp_path, face_weights):
    def both(own, other):
        return scene((0, 420, 1.2, own), (1, 160, 1, other))

    frames = [both("neutral", "neutral"), *[both("neutral", "surprise")] * 39]
    frames += [both("surprise", "surprise")] * 2
    assert where(read(record(tmp_path / "file", frames), face_weights)[1]) == 420


def test_a_later_bystander_is_not_pictured_while_the_subject_stays(tmp_path, face_weights):
    alone, both = scene((0, 160, 1)), scene((0, 160, 1), (1, 460, 1))
    reader, faces = read(record(tmp_path / "file", [alone] * 4 + [both] * 8), face_weights)
    assert (len(faces), len(reader.candidates)) == (12, 1)


def test_a_lone_subject_who_moves_quickly_is_no_newcomer(test_data, face_weights):
    at_rest = FaceReader(test_data / "spoken" / "04-02-01_01.mp4", face_weights)
    list(at_rest.batches())
    smiling = test_data / "spoken" / "04-02-03_01.mp4"
    reader = FaceReader(smiling, face_weights, known=at_rest.appearance)
    assert sum(map(len, reader.batches())) == reader.ticks
