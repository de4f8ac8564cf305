import numpy as np
import pytest

from engine.measures.action_units import UNITS, default_read_out
from engine.measures.expressions import name_expressions


def scores(**units):
    return np.array([[units.get(name, 0) for name in UNITS]]) @ default_read_out().responses


@pytest.mark.parametrize(
    ("units", "label"),
    [
        ({}, "neutral"),
        ({"au06": 0.6, "au12": 0.9, "au25": 1}, "happiness"),
        ({"au01": 1, "au02": 1, "au05": 0.8, "au25": 1, "au26": 0.8}, "surprise"),
        ({"au04": 1, "au07": 0.8, "au17": 0.6, "au23": 1}, "anger"),
        ({"au04": 0.5, "au07": 0.8, "au09": 1, "au17": 0.8}, "disgust"),
        ({"au01": 1, "au04": 0.7, "au15": 1, "au17": 1}, "sadness"),
        ({"au01": 1, "au04": 0.7, "au05": 0.7, "au20": 1, "au25": 1}, "fear"),
        ({"au25": 1, "au26": 1}, None),
        ({"au14": 1}, None),
    ],
)
@pytest.mark.parametrize("own_rest", [True, False])
def test_only_usual_forms_get_a_name(units, label, own_rest):
    assert name_expressions(scores(**units), own_rest).tolist() == [label]


def test_an_open_mouth_is_no_surprise_in_speech():
    both = np.repeat(scores(au01=0.6, au02=0.6, au25=1, au26=0.7), 2, axis=0)
    silent, speaking = name_expressions(both, False, speaking=np.array([False, True]))
    assert silent == "surprise" != speaking
