"""What training makes of a subject's labelled categories."""

from engine.model.femap import FEMap
from engine.model.model import Model, Recogniser
from engine.model.training import LabelledCategory, train_model

__all__ = ["FEMap", "LabelledCategory", "Model", "Recogniser", "train_model"]
