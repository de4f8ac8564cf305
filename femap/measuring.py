"""From any video or still to its measures table, with no model and nothing stored."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from numbers import Real
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import numpy as np

from engine.errors import InputError
from engine.face.doubts import is_stranger
from engine.face.faces import MESH_POINTS, FacesInFrame
from engine.face.likeness import Likeness
from engine.face.people import Person, SubjectChoice, choose_subject
from engine.face.reader import FaceReader
from engine.face.weights import FaceWeights
from engine.measures.camera import POINTS, usual_points
from engine.measures.rest import estimate_rest
from engine.types import FloatArray, IntArray, Progress, ignore_progress
from engine.video.ticks import DEFAULT_LIMITS, RATE, Rate, VideoLimits
from femap import notes
from femap.analysis import TICKS_PER_CHUNK
from femap.columns import Column, table
from femap.face_models import face_weights
from femap.files import as_path, naming
from femap.interactive import one_thread, progress_bar, warn
from femap.measures import MEASURES, Measurements, Rest, measure_values, rest_of, rows
from femap.names import shown_name
from femap.openface_table import OPENFACE, bridged_gaze, openface_rows
from femap.reading import face_reader, measure_people, read_faces

if TYPE_CHECKING:
    import pandas as pd

    from femap.model import Model

Format = Literal["femap", "openface"]
Follow = Callable[[FaceReader], Person]
"""A function that picks the one person to measure, from a file that has been read."""
AUTO = "auto"
MIN_RATE, MAX_RATE = 0.01, 240
_LANDMARK_ROWS_PER_CHUNK = 300

LANDMARKS = [
    Column(f"{axis}_{point}", "number", f"Mesh point {point}, {meaning}.", "pixels", decimals=2)
    for axis, meaning in zip("xyz", ("from the left", "from the top", "in depth"), strict=True)
    for point in range(MESH_POINTS)
]


class RestingFace(NamedTuple):
    """Someone's face at rest, and what tells them from others."""

    rest: Rest | None  # None stands for an average face
    likeness: Likeness | None


@dataclass(frozen=True)
class MeasureOptions:
    """The arguments of `measure`."""

    rate: Rate = RATE
    all_faces: bool = False
    landmarks: bool = False
    mirrored: bool = False
    auto_rest: bool = False  # estimate each person's rest from the recording itself
    format: Format = "femap"

    def __post_init__(self) -> None:
        is_number = isinstance(self.rate, Real) and not isinstance(self.rate, bool)
        if not (self.rate == "native" or (is_number and MIN_RATE <= float(self.rate) <= MAX_RATE)):
            raise InputError(
                f"The rate is “{self.rate}”, but must be native, or {MIN_RATE} to {MAX_RATE} "
                "rows a second."
            )
        if self.format not in get_args(Format):
            raise InputError(f"The format is “{self.format}”, but must be femap or openface.")
        if self.is_openface and self.rate != "native":
            raise InputError("OpenFace's format has a row for every frame, so it takes no rate.")
        if self.is_openface and self.landmarks:
            raise InputError(
                "OpenFace's format always has its 68 points, and cannot hold the mesh's landmarks."
            )

    @property
    def is_openface(self) -> bool:
        return self.format == "openface"

    @property
    def columns(self) -> list[Column]:
        if self.is_openface:
            return OPENFACE
        return MEASURES + LANDMARKS if self.landmarks else MEASURES

    @property
    def points(self) -> int:
        """How many points of each face the table has."""
        return POINTS if self.is_openface else MESH_POINTS if self.landmarks else 0

    @property
    def ticks_per_row(self) -> int:
        """The ticks read per row. Tracking, blinks and speech need ten a second at any rate."""
        return 1 if self.rate == "native" else math.ceil(RATE / self.rate)


def measure(
    video: str | PathLike[str],
    rate: Rate = RATE,
    all_faces: bool = False,
    rest: "str | PathLike[str] | Model | None" = None,
    landmarks: bool = False,
    mirrored: bool = False,
    format: Format = "femap",
) -> "pd.DataFrame":
    """Measure head pose, gaze, blinks, speech and action units in a video or a still.

    It needs no model, and works on anyone's face.

    Args:
        video: the path of the video or still.
        rate: rows a second, or "native" for a row at each source frame's own time.
        all_faces: measure everyone in view. Otherwise one person is measured: the one who looks
            like `rest`, or else who is in view longest.
        rest: a video or a still of the person's neutral face, or their model or its file.
            "auto" estimates each person's rest from the recording. Without it, action units are
            measured from an average face.
        landmarks: add the mesh's points, as the columns `x_0` to `z_467`.
        mirrored: True if the camera mirrors the picture, here and in `rest`. Left and right in the
            table are then still the person's own.
        format: "openface" gives OpenFace 2's columns instead, always for every source frame.

    Returns:
        The measures table, with a row for each time and face. Its `status` says whether the face
        could be read. Action units, such as `au12`, are about 0 at rest and 1 when strong.
    """
    import pandas as pd

    is_auto = isinstance(rest, str) and rest == AUTO
    rate = "native" if format == "openface" and rate == RATE else rate
    options = MeasureOptions(rate, all_faces, landmarks, mirrored, is_auto, format)
    path, weights = as_path(video), face_weights()
    with one_thread():
        person = None if rest is None or is_auto else person_at_rest(rest, weights, mirrored)
        with naming(path), MeasuredFile(path, weights, options, person) as measured:
            with progress_bar(f"Reading {path.name}") as progress:
                measured.read(progress)
            parts = [table(options.columns, part) for part in measured.parts(shown_name(path.name))]
    for note in filter(None, [measured.shortfall, *measured.notes]):
        warn(f"{path}: {note}")
    return pd.concat(parts, ignore_index=True) if parts[1:] else parts[0]


def person_at_rest(
    source: "str | PathLike[str] | Model",
    weights: FaceWeights,
    mirrored: bool = False,
    limits: VideoLimits = DEFAULT_LIMITS,
) -> RestingFace:
    """Return a person's face at rest, from a neutral video or still, a model or a `.femap` file."""
    if isinstance(source, str | PathLike) and as_path(source).suffix.lower() != ".femap":
        with naming(path := as_path(source)):
            reading = read_faces(path, weights, lambda _: None, ignore_progress, limits=limits)
            if (rest := rest_of([reading.measurements], [mirrored])) is None:
                raise InputError("It shows no uncovered face from the front to take as rest.")
        return RestingFace(rest, reading.likeness)

    from femap.loading import load  # slow to import
    from femap.model import Model

    model = source if isinstance(source, Model) else load(source)
    if (rest := model.rest_for(mirrored)) is None:
        raise InputError("The model holds no face at rest. Give a neutral recording instead.")
    return RestingFace(rest, model.likeness)


class MeasuredFile(ExitStack):
    """One file being measured. In a `with` block, call `read` and then `parts`.

    Landmarks are kept in temporary files between the two.
    """

    def __init__(
        self,
        path: Path,
        weights: FaceWeights,
        options: MeasureOptions,
        person: RestingFace | None = None,
        limits: VideoLimits = DEFAULT_LIMITS,
    ) -> None:
        super().__init__()
        self._options, self._person = options, person
        rate = options.rate if options.rate == "native" else options.rate * options.ticks_per_row
        self._reader = face_reader(path, weights, limits=limits, rate=rate)
        self._choice = SubjectChoice([], is_close=False)
        self._people: list[Measurements] = []
        self._meshes: dict[int, IO[bytes]] = {}
        self._sizes = np.zeros((0, 2), np.int32)  # by tick, since a video's size may change
        self._at_rest: int | None = 0  # the number of the person whose rest was given
        self._is_unlike_rest = False

    def read(self, progress: Progress = ignore_progress, follow: Follow | None = None) -> None:
        known = self._person.likeness if self._person else None
        with self._reader as reader:
            reader.read(progress)
            self._sizes = np.zeros((reader.ticks, 2), np.int32)
            if not follow:
                self._choice = choose_subject(reader.people, known)
            subject = follow(reader) if follow else self._choice.person_among(reader.people)
            people = [subject]
            self._is_unlike_rest = bool(reader.people) and is_stranger(known, subject.likeness)
            if self._options.all_faces and len(reader.people) > 1 and not follow:
                people = self._choice.everyone(reader.people, subject)
                self._at_rest = None if self._is_unlike_rest else people.index(subject)
            takers = [partial(self._keep_meshes, number) for number in range(len(people))]
            self._people = measure_people(reader, people, takers, progress)

    def _keep_meshes(self, number: int, faces: FacesInFrame) -> None:
        if self._options.points:
            if number not in self._meshes:
                self._meshes[number] = self.enter_context(TemporaryFile())  # noqa: SIM115
            points = usual_points(faces.landmarks) if self._options.is_openface else faces.landmarks
            self._meshes[number].write(points.tobytes())
            self._sizes[faces.ticks] = faces.frame_sizes

    @property
    def shortfall(self) -> str | None:
        """A note that the file is cut off, or None if it is whole."""
        ticks = round(self._reader.clock.seconds[-1] * RATE) + 1
        return notes.shortfall(ticks, self._reader.missing_seconds)

    @property
    def notes(self) -> list[str]:
        reader, said = self._reader, self._reader.notes
        if not len(self._people[0]):
            return [*said, "No face was found in it."]
        said += notes.covered_eyes(np.concatenate([each.eyes_seen for each in self._people]))
        seconds = list(map(reader.seconds_of, reader.people))
        followed = self._choice.numbers and notes.several_people(seconds, self._choice.numbers)
        if followed and not self._options.all_faces:
            said.append(f"{followed} Ask for all faces to measure everyone.")
        if self._is_unlike_rest:
            said.append("No face in it is like the one at rest. Is it the right person?")
        if self._person and len(self._people) > 1:
            whose = "nobody" if self._at_rest is None else f"face {self._at_rest} only"
            said.append(f"The rest was used for {whose}, and an average face for the others.")
        return said

    def parts(
        self, recording: str, progress: Progress = ignore_progress
    ) -> Iterator[dict[str, Any]]:
        """Yield the columns in order of time and then of face, a few thousand rows at a time."""
        options, clock, people = self._options, self._reader.clock, self._people
        rests = {self._at_rest: self._person.rest} if self._person else {}
        if options.auto_rest:
            seen = (person.unmirrored() if options.mirrored else person for person in people)
            rests = dict(enumerate(map(estimate_rest, seen)))
        values = [measure_values(p, rests.get(i), options.mirrored) for i, p in enumerate(people)]
        for person, own in zip(people, values, strict=True):
            # A row covers the ticks until the next row, so it shows a blink in any of them.
            row = person.ticks // options.ticks_per_row
            own["blink"] = np.where(person.eyes_seen, np.isin(row, row[person.blink]), np.nan)
            if options.is_openface:
                own |= bridged_gaze(person.seconds, own)
        wanted = np.arange(0, len(clock.seconds), options.ticks_per_row)
        size = (_LANDMARK_ROWS_PER_CHUNK if options.points else TICKS_PER_CHUNK) // len(people) + 1
        for ticks in np.split(wanted, range(size, len(wanted), size)):
            progress(1.0)  # lets the caller stop
            each = [rows(p, own, clock, ticks) for p, own in zip(people, values, strict=True)]
            data = {name: np.array([one[name] for one in each]).T.ravel() for name in each[0]}
            data["face"] = np.tile(np.arange(len(people)), len(ticks))
            if options.is_openface:
                sizes = self._sizes[ticks].repeat(len(people), axis=0)
                data = openface_rows(data, self._points(ticks), sizes, options.mirrored)
            elif options.landmarks:
                by_axis = self._points(ticks).T.reshape(len(LANDMARKS), -1)
                data |= {c.name: cells for c, cells in zip(LANDMARKS, by_axis, strict=True)}
            named = {"recording": recording, "lead_in_s": self._reader.lead_in or None}
            yield data | named

    def _points(self, ticks: IntArray) -> FloatArray:
        """Return the points in the table's order, shape (rows, points, 3), with NaN for no face."""
        shape = (self._options.points, 3)
        points = np.full((len(ticks), len(self._people), *shape), np.nan)
        length = 4 * math.prod(shape)
        for number, file in self._meshes.items():
            seen, faces = self._people[number].at(ticks)
            for row, face in zip(np.flatnonzero(seen), faces.tolist(), strict=True):
                file.seek(face * length)
                points[row, number] = np.frombuffer(file.read(length), np.float32).reshape(shape)
        return points.reshape(-1, *shape)
