"""The two sets of settings: the papers' own, and ours."""

from dataclasses import dataclass
from typing import Literal

DEFAULT_PRESET, DEFAULT_SEED = "default", 0
MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Preset:
    """Plain values only, so that a model can record what it was made with."""

    name: str
    features: Literal["brightness", "guided"]
    som_steps: int
    som_init: Literal["random", "sample"]
    cut: Literal["lowest correlation", "widest gap"]
    cpn_draws: Literal["representatives", "labels"]
    femap_winner: Literal["nearest cell", "within a region"]
    svm_components: int | None
    svm_c: float
    svm_c_per: Literal["frame", "label"]
    swarm_points: Literal["raw", "whitened"]
    swarm_memory: bool
    smoothing: int  # ticks


PRESETS = {
    "default": Preset(
        name="default",
        features="guided",
        som_steps=20_000,
        som_init="sample",
        cut="widest gap",
        cpn_draws="labels",
        femap_winner="within a region",
        svm_components=None,
        svm_c=25.0,
        svm_c_per="label",
        swarm_points="whitened",
        swarm_memory=False,
        smoothing=10,
    ),
    "paper": Preset(
        name="paper",
        features="brightness",
        som_steps=200_000,
        som_init="random",
        cut="lowest correlation",
        cpn_draws="representatives",
        femap_winner="nearest cell",
        svm_components=28,
        svm_c=1e5,
        svm_c_per="frame",
        swarm_points="raw",
        swarm_memory=True,
        smoothing=1,
    ),
}
