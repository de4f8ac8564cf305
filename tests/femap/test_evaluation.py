import pytest

import femap
from femap.drawing import write_video


def test_held_out_recall_by_method_and_label(by_expression, face_weights):
    recordings = {name: by_expression[name] for name in ("neutral", "happiness", "surprise")}
    found = femap.evaluate(recordings, subject="p01").set_index(["method", "label"])
    assert set(found.index) == {(m, x) for m in ("femap", "svm", "gpso") for x in recordings}
    own = found.loc["femap"]
    assert own.recall.min() > 0.8 and (own.ci_low < own.recall).all() and own.takes.min() > 1


def test_too_little_to_hold_out_is_said(tmp_path, face_weights):
    for name in ("neutral", "happiness"):
        write_video(tmp_path / f"{name}.mp4", [("neutral", 1), (name, 1), ("neutral", 1)])
    with pytest.raises(femap.InputError, match="too little to hold any out"):
        femap.evaluate({path.stem: path for path in tmp_path.glob("*.mp4")})
