"""Finding a person's own expressions in their recordings, posed or not, to label and train on."""

import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from engine.errors import InputError
from engine.face.doubts import pooled, strangers
from engine.face.likeness import Likeness
from engine.labels import NEUTRAL
from engine.presets import DEFAULT_PRESET, DEFAULT_SEED, MAX_SEED, PRESETS
from engine.types import part_of
from engine.video.frames import probe
from engine.video.ticks import RATE
from femap import files, notes, plotting
from femap.analysis import RECORDING, TIME
from femap.calibration import (
    MAX_FRAMES,
    StoredSegment,
    check_length,
    load_calibration,
    stored_portraits,
)
from femap.category_summary import CategorySummary, summarize_category
from femap.columns import Column, seconds, table
from femap.face_models import face_weights
from femap.face_store import ScratchFile, TemporaryFaceStore
from femap.files import naming
from femap.held_calibration import HeldCalibration
from femap.interactive import one_thread, progress_bar, tell, warn
from femap.labels import CalibrationLabel, spell_all
from femap.manifest import Recordings, calibration_files
from femap.measures import Rest, rest_of
from femap.model import Model
from femap.names import shortest_names, shown_name
from femap.reading import Reading, known_from, read_faces
from femap.summaries import END, START
from femap.training import FoundCategories

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

CATEGORY = Column("category", "text", "The name of the category.")
CATEGORIES = [
    Column("name", "text", "C1, C2… Categories that are alike lie side by side."),
    seconds("seconds", "The time of its frames."),
    Column("episodes", "integer", "The stretches in which it lasts at least 0.3 s."),
    Column("units", "text", "What moves, in plain words."),
    Column("suggestion", "text", "A label, from the recordings' names or else from the units."),
]
FRAMES = [RECORDING, TIME, CATEGORY]
EXAMPLES = [CATEGORY, RECORDING, START, END]

LOOK_FIRST = (
    "To look at the categories and label them yourself, use `found = femap.discover(…)`, then "
    "`found.plot()` and `found.train(…)`."
)


def discover(
    recordings: Recordings,
    *,
    subject: str | None = None,
    preset: str = DEFAULT_PRESET,
    seed: int = DEFAULT_SEED,
    confirmed: bool = False,
) -> "Discovery":
    """Find one person's own expression categories, to look at, label and train on.

    Args:
        recordings: the person's files, in one of three forms.
            A video or a list of videos that are not posed, such as interviews.
            A dictionary of videos and stills by the expression that they show, with None for those
            that are not posed: `{"neutral": "rest.mp4", None: ["a.mp4", "b.mp4"]}`. Neutral videos
            and stills are taken as held, and other expressions as alternating with neutral.
            A manifest: its path, a DataFrame, or a list of rows as dictionaries.
        subject: the person's code, for the frame table. It picks their rows from a manifest.
        preset: "default", or "paper" for the published settings.
        seed: the same recordings, preset and seed give the same categories and models.
        confirmed: True if every recording is known to show this person. Otherwise one that seems
            to show someone else is left out, with a warning.

    Returns:
        A `Discovery`, whose `plot` shows the categories and whose `train` gives a `Model`.
    """
    if preset not in PRESETS:
        raise InputError(f"The preset is “{preset}”, but must be {' or '.join(PRESETS)}.")
    if not (isinstance(seed, int | np.integer) and 0 <= seed <= MAX_SEED):
        raise InputError(f"The seed must be a whole number from 0 to {MAX_SEED}.")
    subject, listed = calibration_files(recordings, subject)
    by_checksum, scratch = _distinct(listed), ScratchFile()
    try:
        with one_thread():
            read = _read_calibration(by_checksum, scratch, confirmed)
            calibration = load_calibration(read.segments)
            portraits = stored_portraits(calibration, read.segments)
            with progress_bar("Finding categories") as progress:
                found = FoundCategories(
                    calibration, portraits, PRESETS[preset], int(seed), progress, read.rest
                )
    except BaseException:
        scratch.close()
        raise
    return Discovery(subject, read, found, scratch)


def calibrate(
    recordings: Recordings,
    *,
    subject: str | None = None,
    preset: str = DEFAULT_PRESET,
    seed: int = DEFAULT_SEED,
    confirmed: bool = False,
) -> Model:
    """Find one person's expression categories, accept the suggested labels, and train a model.

    The arguments are those of `discover`. Usually `recordings` is a dictionary of files by the
    expression that they show, such as `{"neutral": "rest.mp4", "happiness": ["a.mp4", "b.mp4"]}`.
    To look at the categories and label them yourself, use `discover` instead.

    Returns:
        A `Model`, whose `analyze` reads new video of this person.
    """
    found = discover(recordings, subject=subject, preset=preset, seed=seed, confirmed=confirmed)
    with found:
        model = found.train(found.accepted_suggestions())
    for name, label in found.suggestions.items():
        if label and not found.tree.leaves[name].suggestion:
            tell(f"{name} has no name, and was labelled {label}: {found.tree.units[name]}.")
    if unlabelled := [name for name, label in found.suggestions.items() if label is None]:
        warn(
            f"No label was suggested for {', '.join(unlabelled)}. Give one with `relabel`. "
            "`femap.discover` shows their faces."
        )
    return model


class ReadCalibration(NamedTuple):
    """The segments, face at rest and likeness that were read from a person's calibration files.

    Attributes:
        names, lengths: by checksum, each file's name in tables and its ticks, as they were listed.
        segments: of those files that seem to show the person.
    """

    names: dict[str, str]
    lengths: dict[str, int]
    segments: list[StoredSegment]
    rest: Rest | None
    likeness: Likeness | None


class Discovery:
    """One person's categories, as `discover` returns them, ready to be labelled.

    Look at them with `plot`, `categories` and `examples`, and then pass their labels to `train`.

    The aligned faces that training needs are kept in a nameless temporary file. It is deleted at
    `close`, at the end of a `with` block, or when the object or the process ends.
    """

    def __init__(
        self,
        subject: str | None,
        read: ReadCalibration,
        tree: FoundCategories,
        scratch: ScratchFile,
    ) -> None:
        self.subject, self.tree, self._read = subject, tree, read
        self._release = weakref.finalize(self, scratch.close)
        self._summaries = {name: self._summarize(name) for name in tree.leaves}

    def __repr__(self) -> str:
        of = f" of {self.subject}" if self.subject else ""
        return f"<femap.Discovery{of}: {', '.join(self.tree.leaves)}>"

    @property
    def categories(self) -> "pd.DataFrame":
        """A table with each category's `name`, `seconds`, `episodes`, `units` and `suggestion`."""
        rows = [
            {"name": name, "seconds": summary.seconds, "episodes": summary.episodes}
            | {"units": self.tree.units[name], "suggestion": self.tree.suggestions[name]}
            for name, summary in self._summaries.items()
        ]
        return table(CATEGORIES, rows)

    @property
    def suggestions(self) -> dict[str, str | None]:
        """A dictionary of each category's suggested label or None, which `train` accepts."""
        return dict(self.tree.suggestions)

    @property
    def frames(self) -> "pd.DataFrame":
        """A table with a row for each tenth of a second of each recording, and its category."""
        calibration, lengths = self.tree.calibration, self._read.lengths
        starts = dict(zip(lengths, np.cumsum([0, *lengths.values()]), strict=False))
        offsets = np.array([starts[segment.checksum] for segment in self._read.segments])
        rows = offsets[calibration.segment_of] + calibration.ticks
        categories = np.full(sum(lengths.values()), None, object)
        for name, node in self.tree.leaves.items():
            categories[rows[node.frames]] = name
        names = np.array(list(self._read.names.values()), object)
        columns = {
            "recording": np.repeat(names, list(lengths.values())),
            "time_s": np.concatenate([np.arange(ticks) for ticks in lengths.values()]) / RATE,
            "category": categories,
        }
        return table(FRAMES, columns)

    @property
    def examples(self) -> "pd.DataFrame":
        """A table of a few typical stretches of each category, to watch in the videos."""
        rows = [
            {"category": name, "recording": self._read.names[each.recording]}
            | {"start_s": each.start_s, "end_s": each.end_s}
            for name, summary in self._summaries.items()
            for each in summary.examples
        ]
        return table(EXAMPLES, rows)

    def plot(self) -> "Figure":
        """Draw each category's five representative images, under its description."""
        rows = []
        for category in self.tree.categories:
            name, (time, episodes, _) = category.name, self._summaries[category.name]
            heading = f"{name}: {time:,.1f} s, {episodes:,} episode{'s' * (episodes != 1)}"
            if label := self.tree.suggestions[name]:
                heading += f", suggested: {label}"
            rows.append((heading, self.tree.units[name], category.images.tolist()))
        return plotting.plot_categories(rows)

    def train(self, labels: Mapping[str, str | None]) -> Model:
        """Train a model on the categories that `labels` names, such as `{"C1": "neutral", …}`.

        Several may share a label. A category that is left out, or given None, is not trained on
        even if it has a suggestion: its frames are later read as the nearest label, or as
        unfamiliar. The model still lists it, for `relabel`. Call this as often as you like.
        """
        if not self._release.alive:
            raise InputError("Its faces went when it was closed. Call `femap.discover` again.")
        given, known = spell_all(labels), ", ".join(self.tree.leaves)
        if unknown := [str(name) for name in given if name not in self.tree.leaves]:
            raise InputError(f"There is no category {', '.join(unknown)}. There are {known}.")
        if len(self.tree.leaves) > 1 and len(set(given.values()) - {None}) < 2:
            raise InputError(
                f"A model needs at least two different labels. Label more of {known}; a category "
                "that you leave out is not trained on."
            )
        with one_thread(), progress_bar("Training") as progress:
            return replace(
                self.tree.train(given, progress),
                subject=self.subject,
                likeness=self._read.likeness,
                rest=self._read.rest,
                held=HeldCalibration.of(self._read.segments, self.tree.categories),
            )

    def accepted_suggestions(self) -> dict[str, str | None]:
        """Return the suggestions, or raise if they are too few for a model."""
        suggested = set(filter(None, self.suggestions.values()))
        if len(self.tree.leaves) == 1:
            raise InputError(f"{notes.ONE_CATEGORY} `femap.discover` shows what was found.")
        if len(suggested) < 2:
            what = f"only “{suggested.pop()}”" if suggested else "none"
            raise InputError(
                f"A model needs at least two different labels, and {what} was suggested for the "
                f"{len(self.tree.leaves)} categories. {LOOK_FIRST}"
            )
        return self.suggestions

    def close(self) -> None:
        """Delete the stored faces, which ends training. Tables, `plot` and models still work."""
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _summarize(self, name: str) -> CategorySummary:
        node, calibration = self.tree.leaves[name], self.tree.calibration
        checksums = [segment.checksum for segment in self._read.segments]
        owners, ticks = calibration.segment_of, calibration.ticks
        typical = [(checksums[owners[frame]], int(ticks[frame])) for frame in node.examples]
        return summarize_category(checksums, owners[node.frames], ticks[node.frames], typical)


def _distinct(
    listed: Sequence[tuple[Path, CalibrationLabel]],
) -> dict[str, tuple[Path, CalibrationLabel]]:
    """Return the files by checksum. Each is checked before any long work begins."""
    found: dict[str, tuple[Path, CalibrationLabel]] = {}
    for path, shows in listed:
        with naming(path):
            probe(path)
            first, said = found.setdefault(files.checksum_of(path), (path, shows))
            if not said.matches(shows):
                raise InputError(f"It is the same as {first}, which shows {said}.")
    return found


def _read_calibration(
    by_checksum: dict[str, tuple[Path, CalibrationLabel]], scratch: ScratchFile, confirmed: bool
) -> ReadCalibration:
    """Read the files, and leave out those that seem to show someone else."""
    read = _read_all(by_checksum, scratch)
    lengths = {checksum: reading.ticks for checksum, (_, reading) in read.items()}
    paths = [tuple(map(shown_name, path.absolute().parts)) for path, _ in by_checksum.values()]
    seen = {key: r.likeness for key, (_, r) in read.items() if r.likeness is not None}
    doubted = [] if confirmed else strangers([*seen.values()])
    for checksum in [list(seen)[number] for number in doubted]:
        warn(f"{by_checksum[checksum][0]}: {notes.NOT_TRAINED_ON}")
        del read[checksum], seen[checksum]
    # Sort as the app does, so that a seed gives the same tree whatever the order of the files.
    order = sorted(read, key=lambda checksum: (by_checksum[checksum][0].name, checksum))
    return ReadCalibration(
        names=dict(zip(by_checksum, shortest_names(paths), strict=True)),
        lengths=lengths,
        segments=[read[checksum][0] for checksum in order],
        rest=rest_of([r.measurements for s, r in read.values() if s.expression == NEUTRAL]),
        likeness=pooled([*seen.values()]),
    )


def _read_all(
    by_checksum: dict[str, tuple[Path, CalibrationLabel]], scratch: ScratchFile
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
