"""The two sets of settings: the papers' own, and ours."""

from dataclasses import dataclass
from typing import Literal

DEFAULT_PRESET, DEFAULT_SEED = "default", 0
MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Preset:
    """A model's training settings. They are plain values, so that the model can record them."""

    name: str
    features: Literal["brightness", "guided"]
    categorised: Literal["all frames", "rest and apex"]
    som_steps: int
    som_init: Literal["random", "sample"]
    cut: Literal["lowest correlation", "widest gap"]
    cpn_draws: Literal["representatives", "labels"]
    femap_winner: Literal["nearest cell", "within a region"]
    svm_components: int | None
    svm_c: float
    svm_c_per: Literal["frame", "label"]
    svm_noise: float  # added to the examples, in noise standard deviations
    swarm_space: Literal["tracked points", "features"]
    swarm_memory: bool
    smoothing: int  # ticks
    finds_faint: bool
    turn_loss: float


PRESETS = {
    "default": Preset(
        name="default",
        features="guided",
        categorised="rest and apex",
        som_steps=20_000,
        som_init="sample",
        cut="widest gap",
        cpn_draws="labels",
        femap_winner="within a region",
        svm_components=None,
        svm_c=25.0,
        svm_c_per="label",
        svm_noise=0.7,
        swarm_space="features",
        swarm_memory=False,
        smoothing=10,
        finds_faint=True,
        turn_loss=0.25,
    ),
    "paper": Preset(
        name="paper",
        features="brightness",
        categorised="all frames",
        som_steps=200_000,
        som_init="random",
        cut="lowest correlation",
        cpn_draws="representatives",
        femap_winner="nearest cell",
        svm_components=28,
        svm_c=1e5,
        svm_c_per="frame",
        svm_noise=0.0,
        swarm_space="tracked points",
        swarm_memory=True,
        smoothing=1,
        finds_faint=False,
        turn_loss=0.0,
    ),
}
