"""Frame tables of made-up experiments, whose answers are known."""

import numpy as np
import pandas as pd

GAINS = {"control": 0.0, "pleasant": 1.0, "unpleasant": -0.5}


def events(count: int = 12) -> pd.DataFrame:
    kinds = np.resize(list(GAINS), count)
    return pd.DataFrame({"onset": 2.0 + 4 * np.arange(count), "duration": 2.0, "trial_type": kinds})


def frames(
    subject: str, seed: int, size: float = 1, rate: int = 10, count: int = 12
) -> pd.DataFrame:
    """A reaction lasts from 0.5 to 1.5 s after each onset."""
    random, time = np.random.default_rng(seed), np.arange(rate * (4 * count + 2)) / rate
    reaction = np.zeros(len(time))
    for onset, _, kind in events(count).itertuples(index=False):
        reaction[(time >= onset + 0.5) & (time < onset + 1.5)] = size * GAINS[kind]
    noise = random.normal(0, 0.02 if seed else 0, (3, len(time)))
    return pd.DataFrame(
        {"subject": subject, "recording": "film.mp4", "time_s": time, "status": "ok"}
        | {"intensity_happiness": reaction.clip(0) + noise[0], "valence": reaction + noise[1]}
        | {"amplitude": 0.01 + 0.02 * (np.abs(reaction) + noise[2])}
        | {"speaking": 0, "yaw": 0.0, "pitch": 0.0}
    )
