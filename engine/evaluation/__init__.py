"""How well a subject's model does on faces that it was not trained on."""

from engine.evaluation.held_out import HeldOut, evaluate
from engine.evaluation.refit import Labelling, TrainingInputs
from engine.evaluation.truth import ReferenceEpisode

__all__ = ["HeldOut", "Labelling", "ReferenceEpisode", "TrainingInputs", "evaluate"]
