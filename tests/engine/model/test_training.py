from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from engine.archive import pack, unpack
from engine.calibration import Calibration, CalibrationSegment
from engine.errors import InputError
from engine.labels import BASIC_LABELS
from engine.model import Analyser, LabelledCategory, Recognisers, train_model
from engine.presets import PRESETS

DEFAULT = PRESETS["default"]
QUICK_PAPER = replace(PRESETS["paper"], som_steps=20_000)


def scores(model, faces):
    return Analyser(model).feed(faces).scores


def recall(model, visit):
    """The mean recall of the FEMap or of the SVM, whichever is worse."""
    hits = [
        np.mean(scores(model, faces).argmax(axis=2) == model.labels.index(label), axis=0)
        for label, faces in visit.items()
    ]
    return np.mean(hits, axis=0)[:2].min()


def test_another_recording_is_read(learnt, drawn_visit):
    assert learnt[1].labels == list(BASIC_LABELS)
    assert recall(learnt[1], drawn_visit) >= 0.95


def test_the_paper_preset_reads_another_recording(learnt_as_published, drawn, drawn_visit):
    leaves, model = learnt_as_published
    assert leaves[0].weights.shape == (5, drawn.segments[0].faces.images[0].size)
    assert recall(model, drawn_visit) >= 0.85


def test_cells_agree_with_their_categories(learnt):
    leaves, model = learnt
    femap = model.femap
    label_of = np.array([model.labels.index(leaf.suggestion) for leaf in leaves])
    representatives = np.concatenate([leaf.weights for leaf in leaves])

    assert set(label_of[femap.categories].flat) == set(range(7))
    np.testing.assert_array_equal(label_of[femap.categories], femap.blend.argmax(axis=2))
    np.testing.assert_allclose(femap.blend.sum(axis=2), np.ones((30, 30)), atol=1e-5)
    np.testing.assert_array_equal(femap.representatives, representatives)


def test_a_face_stays_in_the_region_of_its_nearest_category(learnt):
    leaves, model = learnt
    representatives = model.femap.representatives
    between = np.random.default_rng(0).dirichlet(np.full(len(representatives), 0.1), 200)
    faces = between @ representatives
    nearest = cdist(faces, [leaf.weights.mean(axis=0) for leaf in leaves]).argmin(axis=1)

    said = model.femap.scores(model.femap.winners(faces)).argmax(axis=1)

    assert [model.labels[code] for code in said] == [leaves[i].suggestion for i in nearest]


def test_as_published_the_nearest_cell_wins(learnt_as_published):
    femap = learnt_as_published[1].femap
    cells = femap.mixture.reshape(900, -1).astype(float) @ femap.representatives
    faces = (cells[:20] + cells[400:420] + cells[700:720]) / 3
    np.testing.assert_array_equal(femap.winners(faces), cdist(faces, cells).argmin(axis=1))


def test_the_u_matrix_is_high_on_borders(learnt):
    femap = learnt[1].femap
    labels = femap.blend.argmax(axis=2)
    border = labels != np.roll(labels, 1, axis=0)
    assert femap.u_matrix[border].mean() > 2 * np.median(femap.u_matrix[~border])


def test_a_seed_gives_one_map(learn, learnt, drawn):
    np.testing.assert_array_equal(learn(drawn)[1].femap.mixture, learnt[1].femap.mixture)
    assert (learn(drawn, seed=1)[1].femap.categories != learnt[1].femap.categories).any()


@pytest.mark.parametrize("preset", [DEFAULT, QUICK_PAPER], ids=["default", "paper"])
@pytest.mark.parametrize("stills", [1, 2])
def test_stills_suffice_and_the_model_survives_storage(learn, drawn, drawn_visit, preset, stills):
    segments = [
        CalibrationSegment(
            each.faces.take([apex]), each.expression, "alternating", f"{each.recording}{apex}"
        )
        for each in drawn.segments
        for apex in (10, 29)[:stills]
    ]
    _, model = learn(Calibration(segments), preset)
    stored = Recognisers.from_arrays(unpack(pack(model.to_arrays())))

    assert recall(stored, drawn_visit) >= (0.9 if preset is DEFAULT else 0.7)
    before, after = (scores(each, drawn_visit["fear"]) for each in (model, stored))
    np.testing.assert_array_equal(before, after)
    np.testing.assert_allclose(after.sum(axis=2), 1, atol=1e-5)


def relabelled(leaves, labels):
    return [
        LabelledCategory("", labels[leaf.suggestion], leaf.frames, leaf.weights)
        for leaf in leaves
        if leaf.suggestion in labels
    ]


def test_the_researchers_labels_count_and_the_rest_is_left_out(learnt, drawn, drawn_visit):
    leaves, first = learnt
    categories = relabelled(leaves, {"anger": "pain", "happiness": "neutral"})

    model = train_model(drawn, first.space, categories, DEFAULT, seed=0)

    assert model.labels == ["neutral", "pain"]
    assert recall(model, {"pain": drawn_visit["anger"], "neutral": drawn_visit["happiness"]}) == 1


def test_one_label_is_refused(learnt, drawn):
    categories = relabelled(learnt[0], {"anger": "pain", "fear": "pain"})
    with pytest.raises(InputError, match="two different labels"):
        train_model(drawn, learnt[1].space, categories, DEFAULT, seed=0)
