"""How turns and synchrony are scored, through `femap.turns` and `femap.synchrony`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import femap
from benchmarks.accuracy.figures import Measure
from engine.types import FloatArray
from tests.support.conversations import (
    FPS,
    Series,
    drifting,
    join_clips,
    pictures_of,
    slow,
    smiles,
    smooth,
    table_of,
    with_gaps,
)

TURN_SLACK, LAG_SLACK = 0.2 + 1e-6, 0.1 + 1e-6
KINDS: dict[str, Series] = {
    "quick": slow(0.2),
    "slow": slow(1),
    "very slow": slow(5),
    "smooth": smooth,
    "sparse smiles": smiles,
    "shared drift": drifting,
    "gaps": with_gaps,
}
LENGTHS, UNRELATED = (30, 60, 180, 600), 150  # seconds, and the pairs of each kind and length
CHOSEN_ON = 14
"""How many timed sentences go unscored, since the rules for speech were chosen on them."""


def conversations(data: Path, preset: str, seed: int) -> Iterator[Measure]:
    """Score turns and synchrony."""
    random = np.random.default_rng([seed, 26])
    faces = _real_faces(data)
    yield from _lags(random, faces)
    yield from _unrelated(random, faces)
    yield from _shared_stimuli(random)
    yield from _turns(data)


def _real_faces(data: Path) -> list[pd.DataFrame]:
    """Return each of the six actors' clips as one table, of about a minute and a half."""
    by_actor: dict[str, list[pd.DataFrame]] = {}
    for clip in sorted(data.glob("spoken/*.mp4")):
        by_actor.setdefault(clip.name[:2], []).append(femap.measure(clip).assign(clip=clip.name))
    return [pd.concat(clips, ignore_index=True) for clips in by_actor.values()]


def _in_any_order(face: pd.DataFrame, measure: str, random: np.random.Generator) -> FloatArray:
    """Return a measure with its clips shuffled, since all actors play the same script."""
    clips = [own[measure].where(own.status == "ok") for _, own in face.groupby("clip")]
    return np.concatenate([clips[number] for number in random.permutation(len(clips))])


def _lags(random: np.random.Generator, faces: Sequence[pd.DataFrame]) -> Iterator[Measure]:
    """Score how well a planted lag is found.

    The follower copies a minute of the leader at 70%, under noise of a third of its size.
    """
    leaders = [("made-up", draw(random, 700)) for draw in KINDS.values() for _ in range(20)]
    leaders += [("real", _in_any_order(f, "au12", random)[:700]) for f in faces for _ in range(10)]
    for name, own in leaders:
        lag, ticks = random.uniform(-3, 3), np.arange(50, len(own) - 50)
        copy = np.interp(ticks - 10 * lag, np.arange(len(own)), own)
        copy = 0.7 * (copy + random.normal(0, np.nanstd(own) / 3, len(ticks)))
        row = femap.synchrony(table_of(own[ticks], copy)).iloc[0]
        yield f"planted lag, {name} faces: within 0.1 s", abs(row.lag_s - lag) <= LAG_SLACK
        yield f"planted lag, {name} faces: significant", row.p < 0.05


def _unrelated(random: np.random.Generator, faces: Sequence[pd.DataFrame]) -> Iterator[Measure]:
    for kind, draw in KINDS.items():
        for seconds in LENGTHS:
            for _ in range(UNRELATED):
                pair = table_of(draw(random, 10 * seconds), draw(random, 10 * seconds))
                is_significant = femap.synchrony(pair).p[0] < 0.05
                yield f"unrelated pairs, {kind}: significant", is_significant
                yield f"unrelated pairs, {seconds} s: significant", is_significant
    for measure in ("au12", "au04", "pitch"):
        for _ in range(2 * UNRELATED):
            two = random.choice(len(faces), 2, replace=False)
            pair = table_of(*(_in_any_order(faces[each], measure, random) for each in two))
            yield "unrelated pairs, real faces: significant", femap.synchrony(pair).p[0] < 0.05


def _shared_stimuli(random: np.random.Generator) -> Iterator[Measure]:
    """Score false alarms in studies where all smile at one film, and none at their partner."""
    for _ in range(20):
        film = smiles(random, 600)
        people = [random.uniform(0.3, 1) * film + slow(1)(random, 600) for _ in range(60)]
        study = pd.concat(table_of(*people[n::30], recording=n) for n in range(30))
        for p in femap.synchrony(study).p_swapped:
            yield "unrelated pairs, shared stimuli: significant against swapped", p < 0.05


def _turns(data: Path) -> Iterator[Measure]:
    sentences = pd.read_csv(data / "speech" / "speech.csv").dropna().to_numpy()[CHOSEN_ON:]
    posing = [p for take in sorted(data.glob("takes/*.mov")) for p in pictures_of(take, 0, 280)]
    scenes = {  # the silence that is kept around each sentence, the listener, and the sound
        "in turn": (3.0, [], True),
        "quickly in turn": (0.15, [], True),
        "beside a listener who pulls faces": (3.0, posing, True),
        "without sound": (3.0, [], False),
    }
    for name, (margin, listener, has_sound) in scenes.items():
        clips, truth, now = [], [], 0.0
        for number, (file, start, end) in enumerate(sentences):
            first, last = (
                round(t * FPS) / FPS for t in np.clip([start - margin, end + margin], 0, 3)
            )
            face = 0 if listener else number % 2
            clips.append((face, data / "speech" / file, first, last))
            truth.append((face, now + start - first, now + end - first))
            now += last - first
        with TemporaryDirectory() as folder:
            video = join_clips(clips, Path(folder) / "chat.mp4", listener, has_sound)
            found = femap.turns(femap.measure(video, all_faces=True), pause=0.5)
        is_true = np.zeros(len(found), bool)
        for face, start, end in truth:
            own = (found.face == face) & (found.start_s < end) & (found.end_s > start)
            is_true |= own.to_numpy(bool)
            errors = found[own].start_s.min() - start, found[own].end_s.max() - end
            is_right = own.sum() == 1 and np.abs(errors).max() <= TURN_SLACK
            yield f"turns, {name}: found", own.any()
            yield f"turns, {name}: both ends within 0.2 s", is_right
        yield f"turns, {name}: given to someone silent", (~is_true).sum()
