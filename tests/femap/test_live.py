import json
from base64 import b64decode, b64encode
from dataclasses import astuple, replace

import numpy as np
import pytest

import femap
from engine.episodes import FLICKER
from engine.face.doubts import PATIENCE, LiveDoubt, is_stranger
from engine.face.finder import FaceFinder
from engine.face.likeness import odds_between
from engine.face.people import SURE
from engine.model import Analyser, with_faint_episodes
from engine.types import ignore_progress
from engine.video.encoder import write_mp4
from engine.video.frames import Frames
from femap.drawing import draw_frames
from femap.live_episodes import MAX_LISTED, MEMORY, RecentEpisodes
from tests.engine.face.scenes import scene, still
from tests.support.camera import with_faint_smile
from tests.support.following import LiveView

SUBJECT, STRANGER, NOBODY = scene((0, 160, 1)), scene((1, 160, 1, "happiness")), scene()


@pytest.fixture(scope="module")
def finder(face_weights):
    return FaceFinder(face_weights)


def as_sent(state):
    return json.loads(json.dumps(state, allow_nan=False))


def watch(model, finder, frames):
    """The rows, each from a stream that has only the state of the one before, as in the app."""
    answers, state = [], {}
    for tick, image in enumerate(frames):
        stream = femap.Stream.resumed(state, model, finder)
        row, state = stream.push(image, tick / 10), as_sent(stream.state)
        answers.append(row | {"doubted": stream.is_doubted, "episodes": stream.episodes})
    return answers


def column(answers, name):
    return [answer.get(name) for answer in answers]


def test_a_stranger_in_the_subjects_seat_is_doubted_until_the_subject_is_back(model, finder):
    answers = watch(model, finder, [SUBJECT] * 3 + [STRANGER] * 3 + [SUBJECT] * 3)
    assert column(answers, "doubted") == [False] * 3 + [True] * 3 + [False] * 3
    assert column(answers, "status") == ["ok"] * 3 + ["doubted"] * 3 + ["ok"] * 3


def test_a_stranger_who_comes_first_gives_way_to_the_subject_and_leaves_no_episode(model, finder):
    both = scene((1, 160, 1, "happiness"), (0, 460, 0.9))
    answers = watch(model, finder, [STRANGER] * 10 + [both] * 6)
    assert set(column(answers[:10], "status")) == {"doubted"}
    assert not any(column(answers[11:], "doubted"))
    assert set(column(answers[11:], "label")) == {"neutral"}
    assert not any(column(answers, "episodes"))


def test_a_bystander_raises_no_doubt(model, finder):
    answers = watch(model, finder, [scene((0, 160, 0.9), (1, 460, 1.2))] * (PATIENCE + 1))
    assert not any(column(answers, "doubted"))


def test_a_doubt_outlasts_a_lost_frame_but_not_an_empty_room(model, finder):
    answers = watch(model, finder, [STRANGER, NOBODY, STRANGER] + [NOBODY] * PATIENCE)
    assert column(answers, "doubted") == [True] * (PATIENCE + 2) + [False]


def test_nobody_is_doubted_where_the_subjects_look_is_unknown(model, finder):
    answers = watch(replace(model, likeness=None), finder, [STRANGER] * (PATIENCE + 1))
    assert not any(column(answers, "doubted"))


@pytest.fixture(scope="module")
def borderline(finder):
    """Two known likenesses, by which the drawn subject is barely themselves and barely not."""
    own, other = (LiveView(finder).locate(still("neutral", p)).likeness for p in (0, 1))
    seen = LiveView(finder).locate(SUBJECT).likeness
    mixes = np.linspace(own, other, 200)
    odds = odds_between(mixes, seen)
    return seen, *(mixes[np.abs(odds - wanted).argmin()] for wanted in (SURE / 2, -SURE / 2))


def test_a_borderline_face_does_not_make_the_doubt_flicker(borderline):
    seen, like, unlike = borderline
    assert (is_stranger(like, seen), is_stranger(unlike, seen)) == (False, True)
    doubt, raised = LiveDoubt(), []
    for known in [like, unlike] * 5 + [like] + [unlike] * PATIENCE + [like, unlike] * 5:
        doubt = doubt.after(known, [seen])
        raised.append(doubt.is_raised)
    assert raised == [False] * (10 + PATIENCE) + [True] * 11


def test_a_face_that_is_about_to_be_doubted_has_no_label(model, finder, borderline):
    answers = watch(replace(model, likeness=borderline[2]), finder, [SUBJECT] * PATIENCE)
    assert column(answers, "doubted") == [False] * (PATIENCE - 1) + [True]
    assert [bool(answer["label"]) for answer in answers] == column(answers, "doubted")
    assert set(column(answers, "status")) == {"doubted"}


def test_a_track_that_begins_in_an_expression_is_judged_with_the_faces_before(model, finder):
    calm, surprised = still(), still("surprise")
    own, strong, other = (
        LiveView(finder).locate(image).likeness for image in (calm, surprised, still("neutral", 1))
    )
    mixes = np.linspace(own, other, 400)
    known = mixes[np.argmax(odds_between(mixes, strong) < 0)]  # by which the expression is unlike
    frames = [calm] * 10 + [np.zeros_like(calm)] + [surprised] * PATIENCE
    answers = watch(replace(model, likeness=known), finder, frames)
    assert column(answers, "label")[-PATIENCE:] == ["surprise"] * PATIENCE
    assert not any(column(answers, "doubted"))


def test_a_faint_episode_is_listed_once_it_has_ended_as_in_the_file(
    model, finder, face_weights, tmp_path
):
    script = [("neutral", 2), ("faint", 1.2), ("neutral", 1.5), ("surprise", 1), ("neutral", 1)]
    write_mp4(
        video := tmp_path / "faint.mp4", enumerate(with_faint_smile(script)), (320, 240), 10, 18
    )
    with Frames(video) as frames:
        answers = watch(model, finder, [image for _, image in frames.sample()])
    in_file = model.read(video, face_weights, ignore_progress)[0].episodes("femap")
    listed = answers[-1]["episodes"]
    assert [(e["label"], e["faint"]) for e in listed] == [("happiness", True), ("surprise", False)]
    spans = [(e.label, e.start / 10, e.end / 10) for e in in_file]
    assert [(e["label"], e["start_s"], e["end_s"]) for e in listed] == spans
    assert "happiness" not in column(answers, "label")
    first = next(tick for tick, answer in enumerate(answers) if answer["episodes"])
    assert FLICKER <= first - in_file[0].end <= 5


@pytest.fixture(scope="module")
def long_visit(model, finder):
    """Predictions with faint smiles, a gap, and a smile that outlasts the kept faces."""
    view = LiveView(finder)
    rest, smile = (
        Analyser(model.recognisers).feed(view.step(image).aligned)
        for image in (next(draw_frames([(name, 1)])) for name in ("neutral", "happiness"))
    )
    ticks = np.arange(900)
    smiling = (ticks >= 300) & (ticks < 320 + MEMORY)
    found = type(rest).concatenate([rest, smile]).take(smiling.astype(int))
    values = np.random.default_rng(0).normal(0.02, 0.002, found.intensities.shape).astype("f")
    happiness = values[:, model.labels.index("happiness")]
    happiness[smiling] += np.linspace(0.9, 0.8, smiling.sum())
    for start in (40, 130, 170, 600, 720):
        happiness[start : start + 20] += 0.25 * np.hanning(20)
    return replace(found, ticks=ticks, intensities=values).take((ticks < 650) | (ticks >= 690))


def listed_live(model, found, ticks):
    state = None
    for tick in ticks:
        recent = RecentEpisodes(model, state)
        recent.step(tick, found.between(tick, tick + 1))
        state = as_sent(recent.state)
    return recent.ended(), state


def test_a_visit_longer_than_the_kept_faces_has_the_episodes_of_its_analysis(model, long_visit):
    whole = model.analysis(with_faint_episodes(long_visit, model.recognisers), range(900))
    listed, _ = listed_live(model, long_visit, range(900))
    assert [episode.faint for episode in listed] == [True] * 3 + [False] + [True] * 2
    assert [astuple(e)[:-1] for e in listed] == list(map(astuple, whole.episodes("femap")))


def test_the_state_is_bounded_and_keeps_the_newest_episodes(model, long_visit):
    ticks = np.arange(400)
    found = replace(long_visit.take(np.where(ticks % 10 < 5, 300, 0)), ticks=ticks)
    listed, state = listed_live(model, found, ticks.tolist())
    assert [episode.start for episode in listed] == list(range(0, 400, 10))[-MAX_LISTED:]
    assert len(json.dumps(state)) < 7000


def with_faces(change):
    return lambda state: {"faces": b64encode(change(b64decode(state["faces"]))).decode()}


@pytest.mark.parametrize(
    "change",
    [
        lambda _: {"faces": "é"},
        lambda _: {"faces": None},
        lambda _: {"tick": 1},
        lambda _: {"tick": 10**6},
        with_faces(lambda faces: faces[:-1]),
        with_faces(lambda faces: faces * 2),
        with_faces(lambda faces: faces[:4] + b"\xff\xff" + faces[6:]),
        with_faces(lambda faces: faces[:-4] + np.float32("nan").tobytes()),
        lambda _: {"listed": [[1, 0, 5, 2, 0.5, "ok", True]] * (MAX_LISTED + 1)},
        lambda _: {"listed": [[9, 0, 5, 2, 0.5, "ok", True]]},
        lambda _: {"listed": [[1, 5, 0, 2, 0.5, "ok", True]]},
        lambda _: {"listed": [[1, 0, 5, 2, 0.5, "<b>", True]]},
    ],
)
def test_broken_episodes_are_refused(model, long_visit, change):
    _, state = listed_live(model, long_visit, range(3))
    with pytest.raises(femap.InputError, match="Start again"):
        RecentEpisodes(model, state | change(state))
