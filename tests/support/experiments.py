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


def eaf(media: str, origin: int = 0) -> str:
    """An ELAN file with a joke from 1 to 3 s."""
    return (
        "<ANNOTATION_DOCUMENT><HEADER>"
        f'<MEDIA_DESCRIPTOR MEDIA_URL="{media}" TIME_ORIGIN="{origin}"/>'
        '</HEADER><TIME_ORDER><TIME_SLOT TIME_SLOT_ID="a" TIME_VALUE="1000"/>'
        '<TIME_SLOT TIME_SLOT_ID="b" TIME_VALUE="3000"/></TIME_ORDER><TIER TIER_ID="shown">'
        '<ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="a" TIME_SLOT_REF2="b"><ANNOTATION_VALUE>'
        "joke</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>"
    )


def null_trials(random, subjects: int, levels: int = 2, dropouts: bool = True) -> pd.DataFrame:
    """A trial table of two groups, in which people differ in level and slopes but nothing acts.

    With `dropouts`, the groups differ in size, and trials and whole conditions are missing.
    """
    subject, level, _ = np.indices((subjects, levels, 6)).reshape(3, -1)
    if dropouts:
        kept = (random.random((subjects, levels)) > 0.07)[subject, level]
        kept &= random.random(len(kept)) > 0.2
        subject, level = subject[kept], level[kept]
    rating = random.integers(1, 10, len(subject))
    change = random.normal(size=subjects)[subject] + random.normal(size=len(subject))
    change += random.normal(size=(subjects, levels))[subject, level] * (0.4 + 0.4 * level)
    change += 0.15 * random.normal(size=subjects)[subject] * (rating - 5)
    group = subject % 3 == 0 if dropouts and subjects > 9 else subject % 2 == 0
    return pd.DataFrame(
        {"subject": subject, "recording": "a", "trial": np.arange(len(subject)), "measure": "au12"}
        | {"group": np.where(group, "patients", "controls"), "rating": rating, "change": change}
        | {"stimulus": np.array(list(GAINS))[level]}
    )
