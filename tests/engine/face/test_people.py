from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.face import people as people_module
from engine.face.finder import MAX_FACES
from engine.face.likeness import AXES, SIZE
from engine.face.people import choose_subject, join_tracks
from engine.face.picture import Region
from engine.face.reader import FaceReader
from engine.face.tracker import Sighting, Track
from tests.engine.face.scenes import scene, still, where
from tests.engine.video.cameras import record
from tests.support.following import read_subject


@pytest.fixture
def read(tmp_path, face_weights):
    return lambda frames, known=None: read_subject(
        record(tmp_path / "file", frames), face_weights, known
    )


@pytest.fixture(scope="module")
def known(tmp_path_factory, face_weights):
    dimmer = [(scene((0, 300, 1.1, e)) * 0.8).astype("uint8") for e in ("happiness", "neutral")]
    path = record(tmp_path_factory.mktemp("known") / "file", dimmer)
    return read_subject(path, face_weights)[0].subject.likeness


def moving(count, *placed):
    """Frames in which everyone is surprised now and then, and so is no photo."""
    shows = [("neutral", "surprise")[tick // 3 % 2] for tick in range(count)]
    return [scene(*((*each, expression) for each in placed)) for expression in shows]


@pytest.fixture(params=["beside", "in the same seat"])
def set_up(request):
    """The experimenter is alone at first, and stays longer. The subject comes at tick 24."""
    if request.param == "beside":
        return moving(24, (1, 460, 1.2)) + moving(8, (0, 160, 1), (1, 460, 1.2))
    return moving(22, (1, 160, 1)) + [scene()] * 2 + moving(8, (0, 160, 1))


def test_the_known_subject_is_chosen_from_their_first_frame(read, set_up, known):
    reader, faces = read(set_up, known)
    assert (faces.ticks.tolist(), where(faces)) == (list(range(24, 32)), 160)
    assert (len(reader.people), reader.choice) == (2, ([1], False))


def test_an_unknown_subject_is_whoever_is_longest_in_view(read, set_up):
    reader, faces = read(set_up)
    assert (faces.ticks[0], reader.choice) == (0, ([0], False))


def test_the_choice_is_close_between_two_who_stay_or_are_both_strangers(read, known):
    reader, faces = read(moving(8, (0, 160, 1), (1, 460, 1.2)))
    assert (where(faces), reader.choice) == (460, ([1], True))
    assert choose_subject(reader.people, known) == ([0], False)
    assert choose_subject(reader.people, taken=[1]) == ([0], True)
    assert read(moving(20, (2, 160, 1)) + moving(6, (1, 460, 1)), known)[0].choice == ([0], True)


def test_someone_else_alone_is_followed(read, known):
    reader, faces = read([scene((1, 300, 1))] * 7, known)
    assert (len(faces), len(reader.people)) == (7, 1)


@pytest.mark.parametrize(("is_known", "arrival"), [(False, 0), (True, 34)])
def test_the_moving_face_is_followed_and_not_its_larger_photo(read, known, is_known, arrival):
    photo = (0, 420, 1.2, "happiness")
    both = [scene(photo, (0, 160, 1, each)) for each in ("neutral", "surprise")]
    frames = [scene(photo)] * arrival + [both[tick // 6 % 2] for tick in range(arrival, 54)]
    reader, faces = read(frames, known if is_known else None)
    assert (where(faces), faces.ticks[0], len(reader.people)) == (160, arrival, 2)


def test_a_subject_who_keeps_still_for_a_while_is_no_photo(read):
    def both(own, other):
        return scene((0, 420, 1.2, own), (1, 160, 1, other))

    frames = [both("neutral", "neutral"), *[both("neutral", "surprise")] * 39]
    assert where(read([*frames, *[both("surprise", "surprise")] * 2])[1]) == 420


def test_people_keep_their_numbers_when_they_change_places(read):
    reader, _ = read(moving(6, (0, 160, 1), (1, 460, 1)) + moving(6, (1, 160, 1), (0, 460, 1)))
    assert [person.faces for person in reader.people] == [12, 12]
    for person in reader.people:
        places = [t.last.region.x // 320 for t in sorted(person.tracks, key=lambda t: t.start)]
        assert places[0] != places[-1]


def test_a_glimpse_of_someone_is_no_person(read):
    alone, both = scene((0, 160, 1)), scene((0, 160, 1), (1, 460, 1))
    assert len(read([alone] * 6 + [both] * 2 + [alone] * 6)[0].people) == 1


def test_a_crowd_gets_a_note(read):
    row = np.hstack([still("neutral", person % 4)[20:220, 70:250] for person in range(5)])
    reader, _ = read([np.vstack([row] * 3)] * 2)
    assert len(reader.people) == MAX_FACES
    assert "more than 12 faces" in reader.notes[0]
    assert read([np.vstack([row] * 2)] * 2)[0].notes == []


def test_places_name_a_person_in_another_reading(tmp_path, face_weights):
    path = record(tmp_path / "file", moving(6, (1, 460, 1)) + moving(6, (0, 160, 1), (1, 460, 1)))
    with FaceReader(path, face_weights) as first, FaceReader(path, face_weights) as second:
        first.read(), second.read()
        assert [second.person_at(first.places_of(person)) for person in first.people] == [0, 1]
        assert second.person_at([[0, 0.25, 0.6]]) is None


def track(number, start, length, person):
    likeness = np.zeros(SIZE, np.float32)
    likeness[[person, -1]], likeness[AXES + 2 : -1] = 1, person / 3
    seen = Sighting(Region(100 + 300 * (number % MAX_FACES), 100, 100), likeness)
    return Track(
        number, start, start + length, seen, seen, length * likeness, length, length, np.ones(1), 1
    )


@given(st.lists(st.tuples(st.integers(1, 30), st.permutations(range(4)), st.integers(0, 4))))
def test_plain_tracks_are_joined_into_their_people_in_blocks_of_any_size(shots):
    tracks, start = [], 0
    for length, order, count in shots:
        tracks += [track(start * MAX_FACES + i, start, length, order[i]) for i in range(count)]
        start += length
    truth = {}
    for each in tracks:
        truth.setdefault(int(each.likeness[:AXES].argmax()), set()).add(each.number)
    for block in (3, 400):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(people_module, "_TRACKS_AT_ONCE", block)
            people = join_tracks(tracks)
        assert [{t.number for t in person.tracks} for person in people] == list(truth.values())


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 20)), max_size=MAX_FACES))
def test_twins_who_are_in_view_at_once_are_never_joined(spans):
    tracks = [track(start * MAX_FACES + i, start, n, 0) for i, (start, n) in enumerate(spans)]
    people = join_tracks(tracks)
    assert sum(len(person.tracks) for person in people) == len(tracks)
    for person in people:
        assert all(a.end <= b.start or b.end <= a.start for a, b in combinations(person.tracks, 2))


def test_the_choice_is_close_if_a_brief_face_was_nearly_joined():
    subject = track(0, 0, 20, 0)
    verdicts = set()
    for cosine in np.linspace(0, 0.59, 60):
        later = track(20 * MAX_FACES + 1, 20, 5, 0)
        later.likeness[:2] = 5 * cosine, 5 * np.sqrt(1 - cosine**2)
        people = join_tracks([subject, later])
        verdicts.add((len(people), choose_subject(people).is_close))
    assert verdicts == {(2, False), (2, True), (1, False)}
