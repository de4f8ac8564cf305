"""The benchmark's figures, their targets and their regression bounds."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from benchmarks.figures import Figure

Measure = tuple[str, float]
"""One observation of a named figure. The figure is the mean of its observations."""

NAMES = {
    "femap": "FEMap",
    "svm": "SVM",
    "plain_svm": "plain SVM",
    "gpso": "swarms",
    "nearest_target": "nearest target",
}
BLENDSHAPES = {
    "au01": "browInnerUp",
    "au02": "browOuterUp",
    "au04": "browDown",
    "au05": "eyeWide",
    "au12": "mouthSmile",
    "au26": "jawOpen",
}
EXERCISES = [
    f"{people}, {exercise}"
    for people in ("portraits", "snapshots")
    for exercise in ("brows up", "eyes shut", "smile")
]
TURNS = ("in turn", "quickly in turn", "beside a listener who pulls faces", "without sound")
UNRELATED = "unrelated pairs"
"""The start of the name of every figure that is a rate of false alarms at the 5% level."""
AT_LEAST = {
    UNRELATED: 0.03,
    **{f"planted lag, {faces} faces: within 0.1 s": 0.95 for faces in ("made-up", "real")},
    **{f"turns, {x}: {what}": 1.0 for x in TURNS for what in ("found", "both ends within 0.2 s")},
    **{f"{name}: weaker side right": 0.95 for name in EXERCISES},
    **{f"{name}: r of the ratio": 0.9 for name in EXERCISES},
    **{f"rendered heads, {gesture}: F1": 0.85 for gesture in ("nod", "shake")},
    "everyone: ok": 0.97,
    "everyone, lowest race group: ok": 0.94,
    "everyone, over 60: ok": 0.94,
    **{f"everyone, AUC: {unit}": 0.92 for unit in BLENDSHAPES},
    "turned, three-quarter view: ok": 0.95,
    "turned, front: AUC of au12": 0.95,
    "turned, side: AUC of au12": 0.95,
    "acting, front: mean r of the units": 0.85,
    "acting, front: mean r of left minus right": 0.7,
    "takes, amplitude rises": 1.0,
    "takes, the usual units rise": 1.0,
    **{f"{name}, expression: given": 0.7 for name in ("turned", "takes", "posed")},
    **{f"{name}, expression: right": 0.9 for name in ("turned", "takes", "posed")},
    "movements, eyes: exactly one blink": 1.0,
    "posed, visit 2: FEMap": 0.97,
    "posed, visit 2: SVM": 0.97,
    "posed, visit 2: swarms": 0.92,
    "posed, intensity: rank correlation": 0.8,
    "posed, unfamiliar: hits": 0.6,
    "spoken, by clip: FEMap": 0.88,
    "spoken, by clip: SVM": 0.8,
    "faint, reactions found": 0.8,
    "trials, highest peak is the true label": 0.9,
    "trials, peak and true strength: r": 0.85,
    "trials, valence in the right direction": 1.0,
    "turning, right and ok": 0.9,
    "talking, right and ok": 0.9,
    "turned, right and ok": 0.85,
    "taught from visit 2, the apex": 0.9,
    "taught from visit 2, with its ramps": 0.9,
    "after 3 visits: gain on 1": 0.0,
    "takes, trained on all: found": 1.0,
    "footage: right": 1.0,
    **{f"edits, {kind}: right": 1.0 for kind in ("opens on another", "cuts", "two people")},
    "speaker view, pairs: right": 0.95,
    "tilted as one video: kept": 7 / 8,
    "joined clips: resumed": 0.97,
    **{f"spoken, {kind}: own rows ok": 0.97 for kind in ("against a calibration", "with none")},
    **{f"{name}: strangers doubted": 0.85 for name in ("turned", "tilted", "posed")},
    "actions, r: mean of the units": 0.7,
    "actions, r: au02 left minus right": 0.7,
    "actions, r: au12 left minus right": 0.7,
    "actions, r: gaze_yaw": 0.85,
    "actions, r: gaze_pitch": 0.85,
    "actions, blinks at the default rate: F1": 0.95,
    "talking, by frame: speaking": 0.9,
    "pair, rows with both in place": 1.0,
    "turned, side: au12 higher in the smile": 0.92,
    "turned, side: sign of yaw": 0.92,
    "takes, first smirk leans the other way": 1.0,
    "spoken, clips with speaking": 0.9,
    "unnamed, suggestions: right": 0.7,
    "unnamed, spoken: right": 0.62,
    "unnamed, spoken: suggestions that are right": 0.85,
    "unnamed, spoken: happy clips that get one": 0.8,
    "unnamed, takes: expressions with a category": 1.0,
    "unnamed, talking: expressions with a category": 5 / 6,
    "acting takes, frontal: right and ok": 0.95,
    "acting takes, turned: right and ok": 0.85,
    **{
        figure.format(method): target
        for method in ("FEMap", "SVM")
        for figure, target in {
            "takes, neutral frames: {}": 0.85,
            "takes, last one found: {}": 1.0,
            "stills, 1 of each: {}": 0.9,
            "stills, 2 of each: {}": 0.9,
        }.items()
    },
}
AT_MOST = {
    UNRELATED: 0.07,
    **{f"turns, {scene}: given to someone silent": 0 for scene in TURNS},
    **{f"{name}: mean error of the ratio": 0.15 for name in EXERCISES},
    **{f"{people}, no movement: ratio given": 0.02 for people in ("portraits", "snapshots")},
    "everyone, resting: the largest median": 0.2,
    "tilted, a nod's leak": 0.15,
    "speech, rows with wrong speaking": 0.06,
    "movements, silent: frames with speaking": 0,
    "no face, videos: faces found": 0,
    "nods: largest change of a unit": 0.2,
    "looks down: gaze's error in degrees": 8,
    "looks down: largest change of a brow": 0.2,
    "eyes: largest change of a brow": 0.2,
    "eyes: winks missed": 0,
    "eyes: gaze given while shut": 0,
    "eyes: gaze's largest jump in degrees": 8,
    "joined clips: a stranger followed": 0.01,
    **{
        f"spoken, {kind}: another actor's rows ok": 0.02
        for kind in ("against a calibration", "with none")
    },
    **{
        f"{name}: false doubts": 0.02
        for name in ("turned", "tilted", "posed", "another day", "spoken, changed")
    },
    "faint, false episodes a video": 4,
    "turned, wrong and ok": 0.08,
    "another day at rest, episodes": 0,
    "posed, unfamiliar: false alarms": 0.05,
    "spoken, unfamiliar: false alarms": 0.15,
    **{f"turning, error in degrees: {angle}": 3.0 for angle in ("yaw", "pitch", "roll")},
    "takes, frames with speaking": 0.05,
    "unnamed, suggestions: wrong": 0.1,
    "unnamed, spoken: categories": 12,
    "spoken stills: unfamiliar": 0.1,
}
FAILS_BELOW = {
    **{f"turns, {scene}: both ends within 0.2 s": 0.9 for scene in TURNS[:-1]},
    "turns, without sound: both ends within 0.2 s": 0.25,
    "snapshots, brows up: weaker side right": 0.84,
    "snapshots, eyes shut: weaker side right": 0.7,
    "snapshots, smile: weaker side right": 0.88,
    "snapshots, brows up: r of the ratio": 0.85,
    "snapshots, eyes shut: r of the ratio": 0.83,
    "spoken, by clip: FEMap": 0.84,
    "unnamed, spoken: happy clips that get one": 0.7,
    "turned, side: AUC of au12": 0.93,
    "acting, front: mean r of the units": 0.71,
    **{f"edits, {kind}: right": 0.96 for kind in ("opens on another", "cuts", "two people")},
    **{f"{name}, expression: right": 0.84 for name in ("turned", "takes", "posed")},
}
FAILS_ABOVE = {
    "looks down: largest change of a brow": 0.25,
    "joined clips: a stranger followed": 0.015,
    "spoken, with none: another actor's rows ok": 0.025,
    "tilted: false doubts": 0.055,
}
"""Regression bounds, for targets that are not yet met. Every other figure's bound is its target."""
BASELINES = {"SVM": "plain SVM", "swarms": "nearest target"}


def average(measures: Iterable[Measure]) -> dict[str, float]:
    observed = defaultdict(list)
    for name, value in measures:
        observed[name].append(value)
    return {name: float(np.mean(values)) for name, values in observed.items()}


def figure_of(name: str, values: dict[str, float], *, judged: bool) -> Figure:
    """Return a figure with its lead over its baseline, and its target and bound if `judged`."""
    value, note = values[name], ""
    task, _, method = name.partition(": ")
    if (baseline := values.get(f"{task}: {BASELINES.get(method)}")) is not None:
        note = f"{value - baseline:+.3f} on {BASELINES[method]}"
    if not judged:
        return Figure(name, value, note=note)
    key = UNRELATED if name.startswith(UNRELATED) else name
    return Figure(
        name,
        value,
        at_most=AT_MOST.get(key, np.inf),
        at_least=AT_LEAST.get(key, -np.inf),
        fails_below=FAILS_BELOW.get(name),
        fails_above=FAILS_ABOVE.get(name),
        note=note,
    )
