import numpy as np

from engine.measures.action_units import UNITS
from engine.measures.prototypes import name_categories


def face(**units):
    """Of someone whose inner brows are high at rest."""
    return np.array([[units.get(name, 0) + 0.4 * (name == "au01") for name in UNITS]])


def test_categories_are_named_from_the_one_at_rest():
    categories = [
        face(au12=0.7),
        face(au04=0.8, au01=-0.3),
        face(),
        face(au26=0.8),
        face(au12=0.15),
    ]
    assert name_categories(categories, None) == [
        ("happiness", "lip corners up"),
        ("anger", "brows down"),
        ("neutral", "face at rest"),
        None,
        None,
    ]


def test_without_a_face_at_rest_nothing_is_called_neutral():
    assert name_categories([face(au12=0.4), face(au12=0.9)], None) == [None, None]
    assert name_categories([face(au09=0.6), face(au02=0.6)], None) == [None, None]
    assert name_categories([face(au09=0.6)], face()[0]) == [("disgust", "nose wrinkled")]
