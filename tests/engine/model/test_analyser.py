import json
from base64 import b64encode
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.calibration import Calibration
from engine.errors import InputError
from engine.face.faces import Faces
from engine.model import Analyser, LabelledCategory, baseline_labels, labels_by_tau, train_model
from engine.predictions import METHODS, Predictions
from engine.presets import PRESETS
from engine.svm.selection import TAUS

DEFAULT = PRESETS["default"]


@pytest.fixture(scope="module")
def clip(drawn):
    """Two smiles with rest between."""
    return next(s.faces for s in drawn.segments if s.expression == "happiness").take(slice(40))


@pytest.fixture(scope="module", params=["learnt", "learnt_as_published"])
def either_model(request):
    return request.getfixturevalue(request.param)[1]


def assert_same(one, other):
    for name in ("scores", "cells", "intensity", "unfamiliar", "eyes_shut"):
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), atol=1e-6)


def categories_of(leaves):
    return [LabelledCategory("", leaf.suggestion, leaf.frames, leaf.weights) for leaf in leaves]


@settings(max_examples=10)
@given(cuts=st.lists(st.integers(0, 36), max_size=6), lost=st.integers(1, 35))
def test_batches_and_a_carried_state_change_nothing(either_model, clip, cuts, lost):
    faces = clip.take(clip.ticks != lost)
    parts, state = [], None
    for batch in np.split(np.arange(len(faces)), sorted(cuts)):
        analyser = Analyser(either_model, state)
        parts.append(analyser.feed(faces.take(batch)))
        state = json.loads(json.dumps(analyser.state))
    assert_same(Predictions.concatenate(parts), Analyser(either_model).feed(faces))


def test_after_a_second_the_cut_and_the_clock_do_not_matter(learnt, clip):
    later = clip.take(slice(7, None))
    cut = Analyser(learnt[1]).feed(replace(later, ticks=later.ticks + 1234))
    whole = Analyser(learnt[1]).feed(clip)
    assert_same(cut.take(slice(10, None)), whole.take(slice(17, None)))
    assert not np.array_equal(cut.scores[0], whole.scores[7])


def test_nothing_is_carried_over_a_gap(learnt, clip):
    gapped = Analyser(learnt[1]).feed(clip.take(clip.ticks != 10))
    assert_same(gapped.take(slice(10, None)), Analyser(learnt[1]).feed(clip.take(slice(11, None))))


def test_a_new_expression_shows_at_once(learnt, drawn_visit):
    faces = Faces.concatenate([drawn_visit["neutral"], drawn_visit["surprise"]])
    predictions = Analyser(learnt[1]).feed(replace(faces, ticks=np.arange(len(faces))))
    first = len(drawn_visit["neutral"])
    for method in METHODS:
        assert learnt[1].labels[predictions.labels(method)[first]] == "surprise"


def test_intensity_runs_from_neutral_to_the_apex(learnt, drawn_visit):
    for label, faces in drawn_visit.items():
        predictions = Analyser(learnt[1]).feed(faces)
        assert np.median(predictions.intensity) == pytest.approx(int(label != "neutral"), abs=0.2)
        assert predictions.unfamiliar.mean() < 0.5


def test_an_expression_that_was_never_shown_is_unfamiliar(learn, drawn, drawn_visit):
    _, model = learn(Calibration([s for s in drawn.segments if s.expression != "happiness"]))
    assert Analyser(model).feed(drawn_visit["happiness"]).unfamiliar.all()


def test_lids_that_meet_are_shut(learnt, drawn_visit):
    faces = drawn_visit["neutral"].take([0, 0])
    faces.points[1, [159, 386]] = faces.points[1, [145, 374]]
    faces.points[0, [159, 386], 1] = faces.points[0, [145, 374], 1] - 8
    assert Analyser(learnt[1]).feed(faces).eyes_shut.tolist() == [False, True]


def test_a_face_is_obscured_if_it_is_not_readable(learnt, drawn_visit):
    faces = drawn_visit["neutral"].take([0] * 3)
    faces.usable[1:] = faces.readable[2:] = False
    assert Analyser(learnt[1]).feed(faces).obscured.tolist() == [False, False, True]


def test_a_model_needs_no_neutral(learnt, drawn, drawn_visit):
    leaves, first = learnt
    kept = [category for category in categories_of(leaves) if category.label != "neutral"]
    model = train_model(drawn, first.space, kept, DEFAULT, seed=0)
    predictions = Analyser(model).feed(drawn_visit["anger"])
    assert {model.labels[code] for code in predictions.labels("femap")} == {"anger"}
    assert predictions.intensity.min() > 0.5


@pytest.mark.parametrize(
    "damage",
    [
        {"next_tick": "7"},
        {"next_tick": 2**70},
        {"recent": None},
        {"recent": "not base 64"},
        {"recent": b64encode(bytes(12)).decode()},
        {"recent": b64encode(np.full(54, np.nan, "<f4")).decode()},
    ],
)
def test_a_damaged_state_is_refused(either_model, damage):
    with pytest.raises(InputError, match="does not fit"):
        Analyser(either_model, Analyser(either_model).state | damage)


@pytest.mark.parametrize("state", [{}, [], "text", 3])
def test_what_is_no_state_is_refused(learnt, state):
    with pytest.raises(InputError, match="does not fit"):
        Analyser(learnt[1], state)


def test_baselines_and_every_tau_read_the_same_faces(learnt, drawn, drawn_visit):
    leaves, model = learnt
    faces = drawn_visit["surprise"]
    plain = baseline_labels(model, faces)
    runs = [faces, faces.take(slice(0))]
    by_tau = labels_by_tau(drawn, model, categories_of(leaves), DEFAULT, 0, runs)

    assert {model.labels[code] for codes in plain.values() for code in codes} == {"surprise"}
    assert tuple(by_tau) == TAUS
    np.testing.assert_array_equal(by_tau[None][0], plain["plain_svm"])
    assert len(by_tau[None][1]) == 0
