"""One person's trained model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

import numpy as np
from numpy.typing import NDArray

from engine import archive
from engine.errors import InputError
from engine.face.doubts import is_stranger
from engine.face.faces import Faces
from engine.face.likeness import Likeness
from engine.face.weights import FaceWeights
from engine.labels import NEUTRAL
from engine.measures.rest import flipped
from engine.model import Analyser, Recognisers, with_faint_episodes
from engine.predictions import Predictions
from engine.types import Arrays, FloatArray, Progress, ignore_progress
from engine.video.ticks import DEFAULT_LIMITS, VideoLimits
from femap import files, model_file, plotting
from femap.analysis import Analysis, check_method
from femap.calibration import CategoryWithImages
from femap.face_models import face_weights
from femap.files import as_path, naming
from femap.held_calibration import HeldCalibration
from femap.interactive import one_thread, progress_bar, tell, warn
from femap.labels import label_colours, spell_all
from femap.measures import Rest, frame_table, measure_parts
from femap.names import shown_name
from femap.notes import DOUBTED, TRAINED_ON
from femap.plotting.map_picture import MapPicture
from femap.reading import Reading, face_finder, read_faces

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

HOLDS_A_FACE = "It holds pictures of the person's face: keep it as you keep their videos."


class TrainedCategory(TypedDict):
    name: str
    label: str
    frames: int
    amplitude: float | None  # of its frames, in face widths; None without a neutral category


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """One person's trained model, which labels their expressions in new video.

    Get one from `calibrate`, `Discovery.train` or `load`, and call `analyze`.

    Attributes:
        preset, seed: what it was trained with.
        subject: the person's code, if one was given.
    """

    recognisers: Recognisers
    trained_categories: list[TrainedCategory]
    images: NDArray[np.bytes_]  # JPEGs, five for each category
    preset: str
    seed: int
    checksums: list[str]  # of the calibration's files
    subject: str | None = None
    likeness: Likeness | None = None  # tells the person from bystanders and strangers
    rest: Rest | None = None  # from the neutral calibration, for the measures
    # The calibration's faces. Without them, only `images` are left to train on again.
    held: HeldCalibration | None = None

    def __repr__(self) -> str:
        of = f" of {self.subject}" if self.subject else ""
        return f"<femap.Model{of}: {', '.join(self.labels)}; preset {self.preset}>"

    @property
    def labels(self) -> list[str]:
        """The labels that the model can give."""
        return list(self.recognisers.labels)

    @property
    def categories(self) -> "pd.DataFrame":
        """A table of the model's categories: each one's `name`, `label` and number of `frames`.

        One without a label was not trained on, and `relabel` can give it one.
        """
        import pandas as pd

        rows = {c.name: (c.name, None, c.size) for c in (self.held.categories if self.held else ())}
        trained = {c["name"]: (c["name"], c["label"], c["frames"]) for c in self.trained_categories}
        return pd.DataFrame(list((rows | trained).values()), columns=["name", "label", "frames"])

    def analyze(
        self,
        video: str | PathLike[str],
        method: str = "femap",
        *,
        mirrored: bool = False,
        confirmed: bool = False,
    ) -> "pd.DataFrame":
        """Label the person's expression in each tenth of a second of a video, or in a still.

        Args:
            video: the path of the video or still.
            method: the recogniser to use: "femap", "svm" or "gpso".
            mirrored: True if the camera mirrors the picture. It affects only the measures.
            confirmed: True if the video is known to show this person. Otherwise, if it seems to
                show someone else, its rows have the status `doubted`.

        Returns:
            The frame table: each row's `time_s`, `status`, `label`, `intensity` and scores,
            followed by the face's measures as `measure` gives them. Nothing is stored.
        """
        check_method(method)
        path = as_path(video)
        with naming(path), one_thread(), progress_bar(f"Reading {path.name}") as progress:
            analysis, reading = self.read(path, face_weights(), progress, confirmed=confirmed)
        for concern in self.concerns(path, analysis, reading):
            warn(f"{path}: {concern}")
        parts = measure_parts(
            reading.measurements, reading.ticks, (), self.rest_for(mirrored), mirrored
        )
        return frame_table(analysis, parts, method)

    def relabel(self, labels: Mapping[str, str | None]) -> "Model":
        """Return a new model with other labels, such as `{"C3": "smirk", "fear": None}`.

        Each key is a category's name or an old label, and None leaves it out of training. Renaming
        keeps the map. Any other change trains again, on the faces that the model holds.
        """
        old: dict[str, str | None] = {c["name"]: c["label"] for c in self.trained_categories}
        old |= {c.name: old.get(c.name) for c in self.held.categories} if self.held else {}
        given = spell_all(labels, (label for label in self.labels if label not in labels))
        if unknown := [str(key) for key in given if key not in (*old, *self.labels)]:
            raise InputError(
                f"The model has no category or label {', '.join(unknown)}. "
                f"It has {', '.join([*old, *self.labels])}."
            )
        new = {name: given.get(name, given.get(label or "", label)) for name, label in old.items()}
        return self._renamed(new) or self._retrained(new)

    def plot_map(self, view: str = "labels") -> "Figure":
        """Draw the FEMap. `view` is "labels", "faces" or "distances" (the U-matrix)."""
        return plotting.plot_map(self.map_picture(), view)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as one `.femap` file, which holds pictures of the person's face."""
        target = as_path(path)
        model_file.check_replaceable(target)
        files.write_output(target, [self.to_bytes()], files.PRIVATE)
        tell(f"Wrote {target}. {HOLDS_A_FACE}")

    # The methods below are for the app, which adds its own storage and progress.

    def read(
        self,
        path: Path,
        weights: FaceWeights,
        progress: Progress,
        limits: VideoLimits = DEFAULT_LIMITS,
        *,
        confirmed: bool = False,
    ) -> tuple[Analysis, Reading]:
        """Analyse the person in a file, keeping no faces. Return the analysis and the reading."""
        analyser, parts = Analyser(self.recognisers), list[Predictions]()
        reading = read_faces(
            path,
            weights,
            lambda faces: parts.append(analyser.feed(faces.aligned)),
            progress,
            known=self.likeness,
            limits=limits,
        )
        analysis = self.analysis(self._joined(parts), range(reading.ticks))
        doubted = not confirmed and is_stranger(self.likeness, reading.likeness)
        analysis = replace(analysis, recording=shown_name(path.name), lead_in=reading.lead_in)
        return replace(analysis, damaged=reading.damaged, doubted=doubted), reading

    def rest_for(self, mirrored: bool) -> Rest | None:
        """Return the face at rest, with the person's own left and right.

        If the camera is `mirrored`, it is taken to have mirrored the calibration too.
        """
        is_right = not mirrored or (self.held and self.held.rest_was_unmirrored)
        return self.rest if self.rest is None or is_right else flipped(self.rest)

    def concerns(self, path: Path, analysis: Analysis, reading: Reading) -> list[str]:
        """Return the warnings that a researcher should see about an analysed file."""
        trained_on = files.checksum_of(path) in self.checksums
        return [DOUBTED] * analysis.doubted + reading.concerns() + [TRAINED_ON] * trained_on

    def predict(self, batches: Iterable[Faces]) -> Predictions:
        """Return the predictions for one recording's batches of faces, which must be in order."""
        return self._joined(map(Analyser(self.recognisers).feed, batches))

    def analysis(self, predictions: Predictions, ticks: range) -> Analysis:
        names = np.array([category["name"] for category in self.trained_categories], object)
        cells = names[self.recognisers.femap.categories]
        return Analysis(predictions, self.labels, cells, ticks, subject=self.subject)

    @property
    def map_arrays(self) -> Arrays:
        """The arrays needed to draw the FEMap. They stay valid when the features change."""
        femap = self.recognisers.femap
        parts = {"blend": femap.blend, "mixture": femap.mixture, "u_matrix": femap.u_matrix}
        return parts | {"pictures": self.images}

    def to_bytes(self) -> bytes:
        """Return the contents of the model's `.femap` file."""
        arrays = self.recognisers.to_arrays() | {"images": self.images}
        if self.likeness is not None:
            arrays["likeness"] = self.likeness
        if self.rest is not None:
            arrays["rest"] = self.rest
        calibration, held = self.held.to_stored() if self.held else (None, {})
        arrays |= archive.nest("held", held)
        plain = ("subject", "preset", "seed", "checksums", "trained_categories")
        return model_file.pack({name: getattr(self, name) for name in plain}, calibration, arrays)

    def _joined(self, parts: Iterable[Predictions]) -> Predictions:
        whole = Predictions.concatenate([Predictions.none(len(self.labels)), *parts])
        return with_faint_episodes(whole, self.recognisers)

    def map_picture(self) -> MapPicture:
        title = f"FEMap of {self.subject}" if self.subject else "FEMap"
        cells = self.recognisers.femap.categories
        colours = label_colours(self.labels)
        return MapPicture(
            title, self.labels, self.trained_categories, cells, self.map_arrays, colours
        )

    def _renamed(self, new: Mapping[str, str | None]) -> "Model | None":
        """Return the same model under new names, or None if the labels change in more than name."""
        old = {category["name"]: category["label"] for category in self.trained_categories}
        pairs = {(old.get(name), label) for name, label in new.items()} - {(None, None)}
        names = {before: after for before, after in pairs if before and after}
        is_one_to_one = len(pairs) == len(set(names.values())) == len(names) == len(self.labels)
        if not is_one_to_one or any((a == NEUTRAL) != (b == NEUTRAL) for a, b in pairs):
            return None
        return replace(
            self,
            recognisers=replace(self.recognisers, labels=[names[old] for old in self.labels]),
            trained_categories=[c | {"label": names[c["label"]]} for c in self.trained_categories],
        )

    def _retrained(self, labels: Mapping[str, str | None]) -> "Model":
        from femap.training import train_held  # slow to import

        with one_thread():
            held = self.held or self._held_images()
            new = train_held(held, self.recognisers.space, labels, self.preset, self.seed)
        trained = ("recognisers", "trained_categories", "images", "held")
        return replace(self, **{name: getattr(new, name) for name in trained})

    def _held_images(self) -> HeldCalibration:
        weights = self.recognisers.femap.representatives
        labelled = categories_by_images(self.trained_categories, self.images, weights)
        return HeldCalibration.from_images(labelled, face_finder(), ignore_progress)[0]


def categories_by_images(
    categories: Sequence[TrainedCategory],
    images: NDArray[np.bytes_],
    weights: FloatArray | None = None,
) -> list[tuple[CategoryWithImages, str]]:
    """Return a model's categories with their labels, from their representatives alone."""
    weights = np.empty((len(images), 0)) if weights is None else weights
    each = zip(categories, *(np.split(a, len(categories)) for a in (weights, images)), strict=True)
    return [
        (CategoryWithImages(c["name"], c["frames"], np.empty(0, int), *five), c["label"])
        for c, *five in each
    ]
