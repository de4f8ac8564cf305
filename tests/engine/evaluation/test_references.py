from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from engine.calibration import Calibration, CalibrationSegment
from engine.evaluation import ReferenceEpisode
from engine.evaluation.folds import MARGIN
from engine.evaluation.references import ReferencePredictions, ReferenceScorer
from engine.evaluation.scores import OBSCURED, SCORED, UNFAMILIAR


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


def test_an_episode_is_one_take_and_an_obscured_frame_is_missing(drawn):
    calibration = Calibration([replace(drawn.segments[0], recording="visit")])
    guesses = np.zeros((len(calibration), len(SCORED)), int)
    guesses[:4], guesses[4:6] = OBSCURED, UNFAMILIAR
    scorer = ReferenceScorer(SimpleNamespace(labels=["neutral"]), calibration, guesses)
    part = scorer.by_folds("visit", [ReferenceEpisode(n, n + 7, "neutral") for n in (0, 7)])
    both = ReferencePredictions.join([part, part])
    score = both.scores(["neutral"])["femap"]
    assert (both.obscured, score["recall"]) == (8, {"neutral": 0.8})
    assert score["takes_by_label"] == {"neutral": 4}
