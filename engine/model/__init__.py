"""Training a subject's model from labelled categories, and predicting with it."""

from engine.model.analyser import Analyser
from engine.model.baselines import baseline_labels, labels_by_tau
from engine.model.examples import LabelledCategory
from engine.model.faint import with_faint_episodes
from engine.model.femap import FEMap
from engine.model.recognisers import Recognisers
from engine.model.training import train_model

__all__ = [
    "Analyser",
    "FEMap",
    "LabelledCategory",
    "Recognisers",
    "baseline_labels",
    "labels_by_tau",
    "train_model",
    "with_faint_episodes",
]
