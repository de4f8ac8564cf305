import numpy as np

from engine.calibration import Calibration, CalibrationSegment
from engine.evaluation import ReferenceEpisode
from engine.evaluation.folds import MARGIN
from engine.evaluation.references import ReferenceScorer


def test_the_model_is_not_scored_on_or_beside_a_stretch_that_it_was_taught(drawn, learn):
    segments = {segment.expression: segment for segment in drawn.segments}
    faces = segments["neutral"].faces
    taught = CalibrationSegment(faces.take(faces.ticks < 10), "neutral", "held", "visit")
    calibration = Calibration([segments["happiness"], taught])
    scorer = ReferenceScorer(learn(calibration)[1], calibration, None)

    assert not len(scorer.by_model("visit", [ReferenceEpisode(5, 30, "neutral")], [faces]))
    assert not len(scorer.by_folds("visit", [ReferenceEpisode(5, 30, "neutral")]))
    beside = scorer.by_model("visit", [ReferenceEpisode(10, 30, "neutral")], [faces])
    assert len(beside) == np.sum((faces.ticks >= 10 + MARGIN) & (faces.ticks < 30)) > 0
    assert len(scorer.by_model("other", [ReferenceEpisode(0, 30, "neutral")], [faces])) == 30
