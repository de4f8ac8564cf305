"""A video with the mesh, gaze, label and chosen tracks drawn on it, for a reviewer.

The file is read twice: once to measure every frame, and once to draw. Faces wait on disk between.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.errors import InputError
from engine.face.doubts import is_stranger
from engine.face.faces import Faces
from engine.face.people import Person, choose_subject
from engine.face.reader import FaceReader
from engine.measures.outlines import drawing
from engine.measures.rest import estimate_rest
from engine.types import FloatArray, ImageArray, IntArray, Progress, ignore_progress
from engine.video.container import open_video
from engine.video.encoder import write_mp4
from engine.video.frames import Frames
from engine.video.skipping import handover
from engine.video.ticks import DEFAULT_LIMITS, RATE, VideoLimits
from femap import files, notes
from femap.analysis import LABEL, Analysis, check_method, face_status
from femap.columns import Column
from femap.face_models import face_weights
from femap.interactive import one_thread, progress_bar, tell, warn
from femap.labels import STATUS_COLOURS, label_colours
from femap.lettering import can_write
from femap.loading import load
from femap.measures import EXPRESSION, MEASURE_TRACKS, Measurements, Rest, measure_values
from femap.measuring import AUTO, person_at_rest
from femap.model import Model
from femap.overlay_canvas import NOTICE, Caption, DrawnFace, Lane, OverlayCanvas
from femap.overlay_tracks import DEFAULT_TRACKS, MAX_LANES, tracks_named
from femap.reading import face_reader, measure_people

FilePath = str | PathLike[str]

_COMMENT = f"Made by femap overlay. {NOTICE}"
_STAMPS_PER_SECOND = 120_000  # a whole number for each frame at all usual rates, such as 29.97
_CRF = 21
_READING = 0.6  # the share of the time that reading takes
_UNSURE = "#e4e2dc"


def overlay(
    video: FilePath,
    out: FilePath,
    model: Model | FilePath | None = None,
    tracks: Sequence[str] | None = None,
    *,
    rest: Model | FilePath | None = None,
    mirrored: bool = False,
    all_faces: bool = False,
    method: str = "femap",
    confirmed: bool = False,
) -> None:
    """Write a copy of a video with the mesh, gaze, label and tracks drawn on each frame.

    A track is a column drawn against time, below the picture. The copy has the measures table's
    clock and no sound. It shows the person's face, so share it only with their consent.

    Args:
        video: the path of the video or still.
        out: the path to write, ending in .mp4. Only an earlier overlay or an empty file is
            replaced.
        model: a `Model` or its file, which gives the label. Without one, the label is the measure
            `expression`.
        tracks: names of columns, such as ["au12", "yaw"].
        rest, mirrored, all_faces: as for `measure`. The rest defaults to the model's.
        method, confirmed: as for `Model.analyze`.
    """
    options = OverlayOptions(model, tracks, rest, mirrored, all_faces, method, confirmed)
    path, target = files.as_path(video), files.as_path(out)
    with one_thread(), progress_bar(f"Drawing on {path.name}") as progress:
        shortfall, said = overlay_file(path, target, options, progress)
    for note in filter(None, [shortfall, *said]):
        warn(f"{path}: {note}")
    tell(f"Wrote {target}. {NOTICE}")


@dataclass(frozen=True)
class OverlayOptions:
    """The arguments of `overlay`."""

    model: Model | FilePath | None = None
    tracks: Sequence[str] | None = None
    rest: Model | FilePath | None = None
    mirrored: bool = False
    all_faces: bool = False
    method: str = "femap"
    confirmed: bool = False


@dataclass
class ShownPerson:
    """Someone to draw, with their measurements at the native rate, and their labels at `RATE`."""

    person: Person
    measurements: Measurements
    rest: Rest | None = None
    analysis: Analysis | None = None
    doubted: bool = False


def overlay_file(
    path: Path,
    target: Path,
    options: OverlayOptions,
    progress: Progress = ignore_progress,
    models_folder: Path | None = None,
    limits: VideoLimits = DEFAULT_LIMITS,
) -> tuple[str | None, list[str]]:
    """Do the work of `overlay`. Return what to say if the file is cut off, and other notes."""
    check_method(options.method)
    given, source, mirrored = options.model, options.rest, options.mirrored
    _check_target(target, [path, given, source])
    model = given if given is None or isinstance(given, Model) else load(given)
    names = DEFAULT_TRACKS[bool(model)] if options.tracks is None else options.tracks
    tracks = tracks_named(names, model.labels if model else None)
    weights, is_auto = face_weights(models_folder), isinstance(source, str) and source == AUTO
    rest, known = (model.rest_for(mirrored), model.likeness) if model else (None, None)
    if source is not None and not is_auto:
        rest, likeness = person_at_rest(source, weights, mirrored, limits)
        known = likeness if known is None else known

    with ExitStack() as stack:
        with files.naming_os_errors(target):
            temporary = stack.enter_context(files.writing(Path(os.path.realpath(target))))
        stack.enter_context(files.naming(path))
        reader = stack.enter_context(face_reader(path, weights, limits=limits, rate="native"))
        reader.read(lambda share: progress(_READING * share))
        choice = choose_subject(reader.people, known)
        subject = choice.person_among(reader.people)
        people = [subject]
        if options.all_faces and reader.people:
            people = choice.everyone(reader.people, subject)
        is_doubted = bool(reader.people) and not options.confirmed
        is_doubted = is_doubted and is_stranger(known, subject.likeness)

        shown = measured(reader, people, lambda _: progress(_READING))
        own = shown[people.index(subject)]
        own.rest, own.doubted = rest, is_doubted
        own.analysis = _analysis(reader, subject, model) if model else None
        for each in shown if is_auto else ():
            found = each.measurements
            each.rest = estimate_rest(found.unmirrored() if mirrored else found)
        video = OverlayVideo(reader, shown, tracks, mirrored, options.method)
        video.write(path, temporary, lambda share: progress(_READING + (1 - _READING) * share))

    seconds = list(map(reader.seconds_of, reader.people))
    possible = [
        *reader.notes,
        None if reader.people else "No face was found in it.",
        None if options.all_faces else notes.several_people(seconds, choice.numbers),
        notes.UNLIKE_SUBJECT if is_doubted else None,
        *video.notes,
    ]
    shortfall = notes.shortfall(round(reader.clock.seconds[-1] * RATE) + 1, reader.missing_seconds)
    return shortfall, [note for note in possible if note]


def measured(reader: FaceReader, people: Sequence[Person], progress: Progress) -> list[ShownPerson]:
    """Measure the given people in an open reader."""
    found = measure_people(reader, people, [lambda _: None] * len(people), progress)
    return list(map(ShownPerson, people, found))


class OverlayVideo:
    """The overlay video of some people in an open `reader`, which has read at the native rate.

    Args:
        colours: of labels, if they are not the usual ones.

    Attributes:
        notes: what could not be shown as it was asked for.
    """

    def __init__(
        self,
        reader: FaceReader,
        people: Sequence[ShownPerson],
        tracks: Sequence[Column],
        mirrored: bool = False,
        method: str = "femap",
        colours: Mapping[str, str] | None = None,
    ) -> None:
        self._reader, self._people, self._method = reader, people, method
        self.notes: list[str] = []
        labels = [label for each in people if each.analysis for label in each.analysis.labels]
        self._colours = label_colours(labels) | dict(colours or {})
        self._stand_ins = {x: f"label {n}" for n, x in enumerate(labels, 1) if not can_write(x)}
        if self._stand_ins:
            listed = ", ".join(f"“{label}” as {name}" for label, name in self._stand_ins.items())
            self.notes.append(f"This computer cannot draw some letters, so it shows {listed}.")
        self._seconds, self._ticks = _timeline(reader)

        each = [self._lanes_of(number, tracks, mirrored) for number in range(len(people))]
        self._labels = [lanes[0] for lanes in each]
        longest = sorted(range(len(people)), key=lambda number: -people[number].person.faces)
        with_lanes = sorted(longest[: MAX_LANES // (len(tracks) + 1)])
        self._lanes = [lane for number in with_lanes for lane in each[number]]
        if len(with_lanes) < len(people):
            self.notes.append(
                f"Only the {len(with_lanes)} faces longest in view have room for tracks."
            )

    def write(self, path: Path, target: Path, progress: Progress = ignore_progress) -> None:
        """Write the video, given the file that the reader read."""
        reader, order = self._reader, np.arange(len(self._seconds))
        width, height = reader.size[:: -1 if reader.turns % 2 else 1]
        canvas = OverlayCanvas((width, height), self._seconds, self._lanes)
        # A player's clock starts at its first picture, and no two may share a time.
        stamps = np.r_[0, np.round(self._seconds[1:] * _STAMPS_PER_SECOND)].astype(int)
        stamps = np.maximum.accumulate(stamps - order) + order
        step = round(np.median(np.diff(stamps))) if len(stamps) > 1 else _STAMPS_PER_SECOND
        with Frames(path, VideoLimits(max_seconds=np.inf, max_side=2**16)) as frames:
            pictures = zip(stamps.tolist(), self._pictures(frames, canvas, progress), strict=True)
            write_mp4(
                *(target, pictures, canvas.size, _STAMPS_PER_SECOND, _CRF),
                usual_step=step,
                comment=_COMMENT,
            )
        progress(1.0)

    def _pictures(
        self, frames: Frames, canvas: OverlayCanvas, progress: Progress
    ) -> Iterator[ImageArray]:
        sources = frames.sample("native")
        faces = list(map(self._faces_of, range(len(self._people))))
        source, waiting = next(sources, None), [next(each, None) for each in faces]
        for frame, tick in enumerate(self._ticks.tolist()):
            progress(frame / len(self._ticks))
            if source is None or source[0] != tick:
                yield canvas.draw(frame, None, [], "no picture" if tick < 0 else "damaged")
                continue
            drawn = []
            for number, face in enumerate(waiting):
                if face and face[0] == tick:
                    drawn.append(face[1]._replace(caption=self._tag(number, frame)))
                    waiting[number] = next(faces[number], None)
            picture = np.ascontiguousarray(np.rot90(source[1], self._reader.turns))
            note = "" if drawn else "no face"
            if self._reader.missing_seconds and self._seconds[frame] > self._seconds[-1] - 1:
                note = "the file is cut off here"
            yield canvas.draw(frame, picture, drawn, note)
            source = next(sources, None)

    def _faces_of(self, number: int) -> Iterator[tuple[int, DrawnFace]]:
        shown = self._people[number]
        for faces in self._reader.batches(shown.person):
            own = shown.measurements.take(shown.measurements.at(faces.ticks)[1])
            outlines, gaze = drawing(faces.points, own)
            points = faces.landmarks[..., :2] / faces.frame_sizes[:, None]
            for i, tick in enumerate(faces.ticks.tolist()):
                yield tick, DrawnFace(points[i], [line[i] for line in outlines], gaze[i], None)

    def _tag(self, number: int, frame: int) -> Caption | None:
        caption = self._labels[number].caption_at(frame)
        if len(self._people) == 1:
            return caption
        if caption is None:
            return Caption(f"face {number}", _UNSURE)
        return caption._replace(text=f"face {number}: {caption.text}")

    def _lanes_of(self, number: int, tracks: Sequence[Column], mirrored: bool) -> list[Lane]:
        """Return a person's lane of labels, and then one for each track that they have."""
        shown = self._people[number]
        values = measure_values(shown.measurements, shown.rest, mirrored)
        values["status"] = face_status(shown.measurements.readable, shown.doubted)
        seen, faces = shown.measurements.at(self._ticks)
        whose = f"{number}: " if len(self._people) > 1 else ""

        def by_frame(name: str) -> NDArray[Any]:
            full = np.full(len(seen), np.nan, values[name].dtype)
            full[seen] = values[name][faces]
            return full

        lanes = {c: Lane(c.title, c, by_frame(c.name)) for c in tracks if c in MEASURE_TRACKS}
        lanes[EXPRESSION] = self._label_lane(EXPRESSION, by_frame("expression"), by_frame("status"))
        if analysis := shown.analysis and replace(shown.analysis, doubted=shown.doubted):
            ticks = np.round(self._seconds * RATE).astype(int).clip(0, len(analysis.ticks) - 1)
            labels = np.array(analysis.labels, object)[analysis.predictions.labels(self._method)]
            status = np.where(seen, analysis.status[ticks], "no_face")
            lanes[LABEL] = self._label_lane(
                LABEL, analysis.by_tick(labels, dtype=object)[ticks], status
            )
            for column, each in analysis.tracks().items():
                own = np.where(seen, analysis.by_tick(each)[ticks], np.nan)
                lanes[column] = Lane(self._stand_ins.get(column.title, column.title), column, own)
        wanted = dict.fromkeys([LABEL if analysis else EXPRESSION, *tracks])
        return [replace(lanes[c], title=whose + lanes[c].title) for c in wanted if c in lanes]

    def _label_lane(self, column: Column, labels: NDArray[Any], status: NDArray[Any]) -> Lane:
        said = list(map(self._caption, labels, status))
        captions = list(dict.fromkeys([Caption("", _UNSURE), *filter(None, said)]))
        codes = np.array([captions.index(each) if each else np.nan for each in said])
        title = "Label, by the model" if column is LABEL else "Expression, by action units"
        return Lane(title, column, codes, captions)

    def _caption(self, label: object, status: object) -> Caption | None:
        """Return a frame's caption. A label has its own colour only where the status is ok."""
        if status == "obscured":
            return Caption("obscured", STATUS_COLOURS["obscured"])
        if not isinstance(label, str) or status not in ("ok", "unfamiliar", "doubted"):
            return None
        name = self._stand_ins.get(label, label)
        if status == "ok":
            return Caption(name, self._colours[label])
        return Caption(f"{name}? ({status})", _UNSURE)


def _timeline(reader: FaceReader) -> tuple[FloatArray, IntArray]:
    """Return each frame's time and native tick. A dropout is filled with frames of tick -1.

    A player would otherwise hold the last face through it, as if that had been seen.
    """
    seconds = np.array(reader.clock.seconds)
    empty = np.array([t / RATE for a, b in reader.faults.dropouts for t in range(a, b)], float)
    empty = empty[~np.isin(empty.round(3), seconds.round(3))]
    places = np.searchsorted(seconds, empty)
    return np.insert(seconds, places, empty), np.insert(np.arange(len(seconds)), places, -1)


def _analysis(reader: FaceReader, person: Person, model: Model) -> Analysis:
    """Analyse the frames that a reading at `RATE` takes, since a model counts time in ticks."""
    seconds, native = _timeline(reader)
    ends = list(map(handover, seconds, seconds[1:], [RATE] * len(seconds)))
    ticks = np.arange(int(round(seconds[-1], 2) * RATE + 1e-6) + 1, dtype=np.int32)
    sources = native[np.searchsorted(ends, ticks / RATE, "right")]

    def sampled() -> Iterator[Faces]:
        for faces in reader.batches(person):
            if (is_here := np.isin(sources, faces.ticks)).any():
                taken = faces.take(np.searchsorted(faces.ticks, sources[is_here]))
                yield replace(taken.aligned, ticks=ticks[is_here])

    return model.analysis(model.predict(sampled()), range(len(ticks)))


def _check_target(target: Path, inputs: Sequence[object]) -> None:
    """Raise unless the target is new or an earlier overlay, so that no recording is ever lost."""
    if target.suffix.lower() != ".mp4":
        raise InputError(f"The overlay is an MP4 video, so its name must end in .mp4: {target}")
    if not target.exists():
        return
    paths = [files.as_path(each) for each in inputs if isinstance(each, str | PathLike)]
    if any(path.exists() and path.samefile(target) for path in paths):
        raise InputError(f"{target} is one of the inputs. Give the overlay another name.")
    if target.is_file():
        with suppress(InputError), open_video(target)[0] as container:
            if container.metadata.get("comment") == _COMMENT:
                return
        if not target.stat().st_size:
            return
    raise InputError(f"{target} exists and is no earlier overlay. Give the overlay another name.")
