import numpy as np

from engine.categories.describing import describe_scores
from engine.measures.action_units import SIDED, UNITS, default_read_out


def face(lean=(), **units):
    """The scores of someone whose brows are high at rest. `lean` gives units' asymmetry."""
    units = {name: units.get(name, 0) + 0.4 * (name in ("au01", "au02")) for name in UNITS}
    scores = np.array(list(units.values())) @ default_read_out().responses
    return np.r_[scores, [dict(lean).get(unit, 0) for unit in SIDED]]


def speaking(**units):
    return face(au25=1, au26=0.6, **units)


def described(faces, sizes=None, rest=None):
    return describe_scores(np.array(faces), np.array(sizes or [10] * len(faces)), rest)


def test_categories_are_described_from_the_one_at_rest():
    faces = [face(au06=0.9, au12=0.7), face(au04=1, au07=1, au23=1), face(), face(au26=0.8)]
    smile, frown, rest, gape = described(faces)
    assert smile == ("cheeks and lip corners up", "happiness")
    assert (frown.units[:10], frown.suggestion) == ("brows down", "anger")
    assert rest == ("no clear movement", "neutral")
    assert gape.units == "jaw dropped"


def test_a_slight_movement_is_said_to_be_slight_and_is_not_neutral():
    assert described([face(au04=0.45)], rest=face()) == [("brows down (slight)", None)]


def test_a_one_sided_movement_is_named_and_is_neither_neutral_nor_a_smile():
    smirks = [face({"au12": lean}, au12=size) for lean, size in ((0.12, 0.08), (-0.6, 0.5))]
    crooked_smile = face({"au12": 0.15}, au06=0.9, au12=0.8)
    *found, smile = described([*smirks, crooked_smile], rest=face())
    assert found == [("one lip corner up", None)] * 2
    assert smile.suggestion == "happiness"


def test_a_smirk_that_fills_most_frames_is_not_taken_for_rest():
    faces = [face(), face({"au12": 0.25}, au12=0.15), face(au01=1, au02=1, au05=1, au26=1)]
    rest, smirk, _ = described(faces, [100, 300, 100])
    assert (rest.suggestion, smirk) == ("neutral", ("one lip corner up", None))


def test_a_crooked_rest_and_a_smile_with_uneven_brows_are_not_one_sided():
    rest = face({"au12": 0.2})
    smile = face({"au12": 0.2, "au02": 0.11}, au06=0.9, au12=0.8, au02=0.01)
    assert [x.suggestion for x in described([rest, smile], rest=rest)] == ["neutral", "happiness"]


def test_without_a_face_at_rest_nothing_is_called_neutral():
    smiles = described([face(au12=0.7), face(au12=1.1)])
    assert [each.suggestion for each in smiles] == ["happiness"] * 2
    assert described([face()])[0].suggestion is None
    assert described([face(au12=0.7)], rest=face(au12=0.7))[0].suggestion == "neutral"


def test_in_speech_only_a_smile_and_the_usual_calm_face_get_a_suggestion():
    faces = [speaking(), speaking(au12=0.8), speaking(au01=0.8, au02=0.8, au05=0.8), speaking()]
    suggestions = [each.suggestion for each in described(faces, [100, 10, 10, 10])]
    assert suggestions == ["neutral", "happiness", None, None]
