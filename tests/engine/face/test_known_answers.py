from itertools import islice, permutations

import numpy as np
import pytest

from engine.errors import InputError
from engine.video.frames import Frames
from tests.support.following import LiveView, read_subject


@pytest.fixture(scope="module")
def read(test_data, face_weights):
    def read(name, known=None):
        reader, faces = read_subject(test_data / name, face_weights, known)
        return reader, faces or None

    return read


@pytest.fixture(scope="module")
def clean(read):
    return read("awkward/clean.mp4")[1]


def lips_apart(faces):
    return faces.points[:, 14, 1] - faces.points[:, 13, 1]


@pytest.mark.parametrize(
    "name",
    [
        "variable-rate.mp4",
        "rotated.mp4",
        "no-duration.webm",
        "hevc-10bit.mov",
        "late-start.mp4",
        "light-change.mp4",
        "distant.mp4",
        "bystander.mp4",
        "two-cameras.mkv",
    ],
)
def test_awkward_files_show_the_same_face_at_the_same_ticks(read, clean, name):
    reader, faces = read(f"awkward/{name}")
    assert (reader.ticks, reader.missing_seconds, faces.usable.sum()) == (200, 0, 200)
    assert np.corrcoef(lips_apart(faces), lips_apart(clean))[0, 1] > 0.97


def test_a_blink_keeps_its_face_at_the_native_rate(test_data, face_weights):
    _, faces = read_subject(test_data / "awkward/clean.mp4", face_weights, rate="native")
    assert faces.ticks.tolist() == [*range(600)]


def test_a_gap(read):
    _, faces = read("awkward/gap.mp4")
    assert faces.ticks.tolist() == [*range(80), *range(120, 200)]


def test_someone_who_takes_the_subjects_place_is_not_followed(read):
    _, faces = read("awkward/speaker-view.mp4")
    assert faces.ticks.tolist() == [*range(80), *range(140, 200)]


@pytest.mark.parametrize("is_known", [False, True])
def test_the_subjects_photo_is_not_followed(read, clean, is_known):
    known = read("posed/p01/happiness.mp4")[0].subject.likeness if is_known else None
    _, faces = read("awkward/own-photo.mp4", known)
    assert np.corrcoef(lips_apart(faces), lips_apart(clean))[0, 1] > 0.97


def test_a_picture_on_its_head(read, clean):
    reader, faces = read("awkward/on-its-head.mp4")
    assert (reader.ticks, reader.turns) == (200, 2)
    assert faces.usable.sum() >= 198
    assert np.corrcoef(lips_apart(faces), lips_apart(clean)[faces.ticks])[0, 1] > 0.97


def test_a_dropout(read, clean):
    reader, faces = read("awkward/dropout.ts")
    assert faces.ticks.tolist() == [*range(40), *range(160, 200)]
    assert np.corrcoef(lips_apart(faces), lips_apart(clean)[faces.ticks])[0, 1] > 0.97
    assert (reader.faults.dropouts, reader.faults.damaged) == ([(40, 160)], [])


def test_a_damaged_file(read, clean):
    reader, faces = read("awkward/damaged.mp4")
    ((start, end),) = reader.faults.damaged
    assert (start, end) == (pytest.approx(54, abs=1), 167)
    assert faces.ticks.tolist() == [*range(start), *range(end, 200)]
    assert np.corrcoef(lips_apart(faces), lips_apart(clean)[faces.ticks])[0, 1] > 0.97


def test_a_truncated_file(read):
    reader, _ = read("awkward/truncated.mp4")
    assert reader.ticks == pytest.approx(80, abs=10)
    assert reader.missing_seconds == pytest.approx(12, abs=1)


def test_a_playlist(read):
    with pytest.raises(InputError, match="playlist"):
        read("awkward/playlist.mp4")


@pytest.mark.parametrize("name", ["awkward/no-face.mp4", "wild/browser-no-face.webm"])
def test_no_face_is_invented(read, name):
    assert read(name)[1] is None


def test_a_real_person_leaves_and_returns(read):
    _, faces = read("wild/leaves-and-returns.mov")
    assert {*range(65), *range(118, 168)} <= set(faces.ticks)
    assert not set(range(76, 106)) & set(faces.ticks)


def test_a_toss_of_the_head_does_not_lose_a_real_person(read):
    reader, faces = read("spoken/02-01-03_01.mp4")
    assert faces.ticks.tolist() == list(range(3, reader.ticks))  # it starts black


def test_one_of_several_real_people_is_kept_to(read):
    reader, faces = read("wild/several-faces.mp4")
    assert len(reader.people) > 1
    assert len(faces) == reader.ticks
    assert np.ptp(faces.frame_points[:, 0, 0]) < 0.1


def test_a_lone_speaker_has_a_face_in_every_row(read):
    reader, faces = read("footage/lone-speaker.mp4")
    assert len(faces) == reader.ticks


def test_a_clip_that_opens_on_another_follows_its_speaker(read):
    reader, faces = read("footage/opens-on-another.mp4")
    assert faces.ticks.tolist() == list(range(8, reader.ticks))


def test_one_person_is_kept_across_a_gap_a_closer_shot_and_other_light(read):
    reader, faces = read("footage/cuts.mp4")
    assert faces.readable[faces.ticks >= 10].sum() >= 0.85 * (reader.ticks - 10)


def test_two_people_get_two_numbers_across_cuts(read):
    reader, _ = read("footage/two-people.mp4")
    assert [person.faces >= 0.9 * reader.ticks for person in reader.people] == [True, True]


def test_nobody_else_is_taken_for_the_subject_after_a_cut(test_data, finder):
    def opening(person):
        with Frames(test_data / "posed" / person / "neutral.mp4") as frames:
            return [image for _, image in islice(frames.sample(), 3)]

    people = {f"p0{number}": opening(f"p0{number}") for number in range(1, 7)}
    for subject, stranger in permutations(people, 2):
        tracker = LiveView(finder)
        followed = [bool(tracker.step(image)) for image in people[subject] + people[stranger]]
        assert followed == [True] * 3 + [False] * 3, (subject, stranger)
