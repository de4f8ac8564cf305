import pytest

from engine.face.mouth import Mouth

USUAL = Mouth(contrast=0.3, redness=0.2, tint=0.2, chin=0.1)


@pytest.mark.parametrize(
    ("change", "covered"),
    [
        pytest.param({"contrast": 0.1, "redness": 0.0}, True, id="fingers"),
        pytest.param({"chin": 0.6}, True, id="a red cup"),
        pytest.param({"redness": 0.0}, False, id="pressed lips"),
        pytest.param({"contrast": 0.1}, False, id="blur"),
    ],
)
def test_a_mouth_is_judged_by_the_persons_own(change, covered):
    mouth = USUAL._replace(**change)
    assert mouth.hides(USUAL) == covered
    assert not mouth.hidden
    assert not USUAL.hides(mouth)
