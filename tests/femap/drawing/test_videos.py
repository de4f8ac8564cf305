import itertools

import numpy as np

from engine.labels import BASIC_LABELS
from femap.drawing import EXPRESSIONS, draw_face, draw_frames, write_calibration
from tests.support.following import read_subject


def test_the_seed_decides_the_frames():
    def frames(seed):
        return list(draw_frames([("neutral", 0.2), ("fear", 0.3)], seed=seed))

    assert len(frames(0)) == 5
    assert np.array_equal(frames(0), frames(0))
    assert not np.array_equal(frames(0), frames(1))


def test_any_two_expressions_differ_in_both_halves_of_the_face():
    for a, b in itertools.combinations([draw_face(name).astype(int) for name in EXPRESSIONS], 2):
        changed = np.abs(a - b).max(axis=2) > 40
        assert changed[:125].sum() > 50
        assert changed[145:].sum() > 50


def test_a_calibration_holds_each_expression_and_is_tracked_throughout(tmp_path, face_weights):
    recordings = write_calibration(tmp_path / "new", person=1, repetitions=1)
    assert [(path.name, expression, pattern) for path, expression, pattern in recordings] == [
        (f"{label}.mp4", label, "held" if label == "neutral" else "alternating")
        for label in BASIC_LABELS
    ]
    for path, _, _ in recordings:
        reader, faces = read_subject(path, face_weights)
        assert faces.usable.sum() == reader.ticks >= 20
