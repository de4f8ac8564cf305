"""From a person's recordings to their model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.apex import apex_amplitudes
from engine.calibration import Calibration
from engine.categories import find_categories, grow_tree
from engine.errors import InputError
from engine.face.doubts import pooled, strangers
from engine.face.likeness import Likeness
from engine.features.sampling import spread
from engine.features.space import FeatureSpace
from engine.labels import NEUTRAL
from engine.model import LabelledCategory, train_model
from engine.presets import DEFAULT_PRESET, DEFAULT_SEED, MAX_SEED, PRESETS, Preset
from engine.types import IntArray, Progress, ignore_progress, part_of
from engine.video.frames import probe
from femap import files, notes
from femap.calibration import (
    MAX_FRAMES,
    CategoryWithImages,
    Portraits,
    StoredSegment,
    check_length,
    load_calibration,
    named_nodes,
    representative_images,
    stored_portraits,
)
from femap.face_store import ScratchFile, TemporaryFaceStore
from femap.files import naming
from femap.held_calibration import HeldCalibration
from femap.interactive import one_thread, progress_bar, tell, warn
from femap.labels import Shows
from femap.manifest import Recordings, calibration_files
from femap.measures import Rest, rest_of, suggest_labels
from femap.model import Model, TrainedCategory
from femap.reading import Reading, face_weights, known_from, read_faces

_SUGGESTION_SAMPLE = 100  # frames of a category


def calibrate(
    recordings: Recordings,
    *,
    subject: str | None = None,
    preset: str = DEFAULT_PRESET,
    seed: int = DEFAULT_SEED,
    confirmed: bool = False,
) -> Model:
    """Find one person's expression categories, accept the suggested labels, and train a model.

    Args:
        recordings: videos or stills by the expression that they show, such as
            `{"neutral": "rest.mp4", "happiness": ["a.mp4", "b.mp4"]}`. Neutral and stills are
            taken as held, and the rest as alternating with neutral. Or a manifest: its path, a
            DataFrame, or a list of rows as dictionaries.
        subject: the person's code, for the frame table. It picks their rows from a manifest.
        preset: "default", or "paper" for the published settings.
        seed: the same recordings, preset and seed give the same model.
        confirmed: every recording shows this person. Otherwise one that seems to show someone
            else is left out, with a warning.
    """
    with calibrating(recordings, subject, preset, seed, confirmed) as read:
        found = read.found
        with progress_bar("Training") as progress:
            model = replace(
                found.train(found.suggestions, progress),
                subject=read.subject,
                likeness=read.likeness,
                rest=read.rest,
                held=HeldCalibration.of(read.segments, found.categories),
            )
    for name, reason in found.reasons.items():
        tell(f"{name} has no name, and was labelled {found.suggestions[name]}: {reason}.")
    if unlabelled := [name for name, label in found.suggestions.items() if label is None]:
        warn(f"No label was suggested for {', '.join(unlabelled)}. Give one with `relabel`.")
    return model


class ReadCalibration(NamedTuple):
    subject: str | None
    segments: list[StoredSegment]
    found: "FoundCategories"
    rest: Rest | None
    likeness: Likeness | None


@contextmanager
def calibrating(
    recordings: Recordings, subject: str | None, preset: str, seed: int, confirmed: bool
) -> Iterator[ReadCalibration]:
    """Read what `calibrate` takes, and find its categories. The faces go when the block ends."""
    if preset not in PRESETS:
        raise InputError(f"The preset is “{preset}”, but must be {' or '.join(PRESETS)}.")
    if not (isinstance(seed, int | np.integer) and 0 <= seed <= MAX_SEED):
        raise InputError(f"The seed must be a whole number from 0 to {MAX_SEED}.")
    subject, listed = calibration_files(recordings, subject)
    by_checksum = _distinct(listed)
    with closing(ScratchFile()) as scratch, one_thread():
        read = _read_all(by_checksum, scratch)
        seen = {key: r.likeness for key, (_, r) in read.items() if r.likeness is not None}
        doubted = [] if confirmed else strangers([*seen.values()])
        for checksum in [list(seen)[number] for number in doubted]:
            warn(f"{by_checksum[checksum][0]}: {notes.NOT_TRAINED_ON}")
            del read[checksum], seen[checksum]
        # As in the app, so that a seed gives the same tree whatever the order of the files.
        order = sorted(read, key=lambda checksum: (by_checksum[checksum][0].name, checksum))
        segments = [read[checksum][0] for checksum in order]
        calibration = load_calibration(segments)
        rest = rest_of([r.measurements for s, r in read.values() if s.expression == NEUTRAL])
        with progress_bar("Finding categories") as progress:
            portraits = stored_portraits(calibration, segments)
            found = FoundCategories(
                calibration, portraits, PRESETS[preset], int(seed), progress, rest
            )
        yield ReadCalibration(subject, segments, found, rest, pooled([*seen.values()]))


class FoundCategories:
    """A calibration's categories, for a caller that stores no tree."""

    def __init__(
        self,
        calibration: Calibration,
        portraits: Portraits,
        preset: Preset,
        seed: int,
        progress: Progress = ignore_progress,
        rest: Rest | None = None,
    ) -> None:
        self.calibration, self.preset, self.seed = calibration, preset, seed
        self.space, root = find_categories(calibration, preset, seed, progress)
        self.leaves = {name: node for node, _, name in named_nodes(root) if not node.children}
        self.suggestions = {name: node.suggestion for name, node in self.leaves.items()}
        self.reasons: dict[str, str] = {}  # for the suggestions that come from action units
        if None in self.suggestions.values():
            frames = [node.frames for node in self.leaves.values()]
            by_units = suggest_for_categories(calibration, frames, rest)
            for name, suggested in zip(self.leaves, by_units, strict=True):
                if suggested and not self.suggestions[name]:
                    self.suggestions[name], self.reasons[name] = suggested
        images = representative_images(list(self.leaves.values()), portraits)
        self.categories = [
            CategoryWithImages(name, len(node.frames), node.frames, node.weights, five)
            for (name, node), five in zip(self.leaves.items(), images, strict=True)
        ]

    def train(
        self, labels: Mapping[str, str | None], progress: Progress = ignore_progress
    ) -> Model:
        """`labels` are by category, with None to exclude one."""
        if len(self.leaves) == 1:
            raise InputError(notes.ONE_CATEGORY)
        labelled = _labelled(self.categories, labels)
        return train(self.calibration, self.space, labelled, self.preset, self.seed, progress)


def suggest_for_categories(
    calibration: Calibration, categories: Sequence[IntArray], rest: Rest | None = None
) -> list[tuple[str, str] | None]:
    """`suggest_labels` for all of a calibration's categories, each given by its frames."""
    samples = [calibration.faces(spread(frames, _SUGGESTION_SAMPLE)) for frames in categories]
    return suggest_labels(samples, rest)


def train(
    calibration: Calibration,
    space: FeatureSpace,
    labelled: Sequence[tuple[CategoryWithImages, str]],
    preset: Preset,
    seed: int,
    progress: Progress,
) -> Model:
    """Train a model on the given categories, each with its label."""
    if lost := [f"{c.name} ({label})" for c, label in labelled if not len(c.frames)]:
        raise InputError(
            f"This version finds no usable face in the frames of {', '.join(lost)}, so the model "
            "cannot be trained again as it was. Find the categories again, or calibrate anew."
        )
    categories = [LabelledCategory(c.name, label, c.frames, c.weights) for c, label in labelled]
    amplitudes = apex_amplitudes(calibration, [(c.label, c.frames) for c in categories])
    return Model(
        recognisers=train_model(calibration, space, categories, preset, seed, progress),
        trained_categories=[
            TrainedCategory(name=c.name, label=label, frames=c.size, amplitude=amplitude)
            for (c, label), amplitude in zip(labelled, amplitudes, strict=True)
        ],
        images=np.concatenate([category.images for category, _ in labelled]),
        preset=preset.name,
        seed=seed,
        checksums=sorted({segment.recording for segment in calibration.segments}),
    )


def train_held(
    held: HeldCalibration,
    space: FeatureSpace | None,
    labels: Mapping[str, str | None],
    preset_name: str,
    seed: int,
) -> Model:
    """Train on a calibration that a model holds. Without a `space`, a new one is learnt."""
    calibration, preset = held.calibration(), PRESETS[preset_name]
    with progress_bar("Training") as progress:
        if space is None:
            relearning, progress = part_of(progress, 0, 2), part_of(progress, 1, 2)
            space, categories = relearn_space(
                calibration, held.categories, preset, seed, relearning
            )
            held = replace(held, categories=categories)
        labelled = _labelled(held.categories, labels)
        return replace(train(calibration, space, labelled, preset, seed, progress), held=held)


def relearn_space(
    calibration: Calibration,
    categories: Sequence[CategoryWithImages],
    preset: Preset,
    seed: int,
    progress: Progress,
) -> tuple[FeatureSpace, list[CategoryWithImages]]:
    """A new feature space, and in it the same categories: their frames and images stay."""
    trainer, _ = grow_tree(calibration, preset, seed, progress)
    return trainer.space, [
        replace(c, weights=trainer.train(c.frames).node.weights) if len(c.frames) else c
        for c in categories
    ]


def _labelled(
    categories: Sequence[CategoryWithImages], labels: Mapping[str, str | None]
) -> list[tuple[CategoryWithImages, str]]:
    return [(category, label) for category in categories if (label := labels.get(category.name))]


def _distinct(listed: Sequence[tuple[Path, Shows]]) -> dict[str, tuple[Path, Shows]]:
    """By checksum. Every file is checked before any long work begins."""
    found: dict[str, tuple[Path, Shows]] = {}
    for path, shows in listed:
        with naming(path):
            probe(path)
            first, said = found.setdefault(files.checksum_of(path), (path, shows))
            if not said.matches(shows):
                raise InputError(f"It is the same as {first}, which shows {said}.")
    return found


def _read_all(
    by_checksum: dict[str, tuple[Path, Shows]], scratch: ScratchFile
) -> dict[str, tuple[StoredSegment, Reading]]:
    weights, frames = face_weights(), 0
    read: dict[str, tuple[StoredSegment, Reading]] = {}
    with progress_bar("Reading faces") as progress:
        for number, (checksum, (path, shows)) in enumerate(by_checksum.items()):
            store = TemporaryFaceStore(scratch=scratch)
            known = known_from(reading for _, reading in read.values())
            with naming(path):
                share = part_of(progress, number, len(by_checksum))
                reading = read_faces(path, weights, store.add, share, known=known, portraits=True)
                if cause := notes.refusal(reading.quality.faces, reading.quality.usable):
                    raise InputError(cause)
            frames += reading.quality.usable
            check_length(frames, MAX_FRAMES)
            segment = StoredSegment(store, checksum, shows.expression, shows.treated_as)
            read[checksum] = segment, reading
    neutral = next((r.quality for s, r in read.values() if s.expression == NEUTRAL), None)
    for checksum, (path, shows) in by_checksum.items():
        for concern in read[checksum][1].concerns(shows, neutral):
            warn(f"{path}: {concern}")
    return read
