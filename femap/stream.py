"""Reading a camera's frames one at a time, for an experiment's own loop and for the live view.

Measures are read from every frame at its own time. Smoothing, doubt and episodes count in ticks,
as they do for a file: a tick takes its first frame, and a slow camera's frame serves several.
"""

import math
from base64 import b64decode, b64encode
from dataclasses import replace
from numbers import Real
from os import PathLike
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from engine.errors import InputError
from engine.face.doubts import LiveDoubt, is_stranger
from engine.face.eyelids import EyeCache
from engine.face.faces import Faces, FacesInFrame
from engine.face.finder import Detection, FaceFinder
from engine.face.following import Follower
from engine.face.likeness import Likeness, odds_within
from engine.face.picture import Picture
from engine.face.tracker import Tracker
from engine.measures import blinks, gestures, speech
from engine.model.analyser import MAX_COUNT, Analyser
from engine.predictions import METHODS, Predictions
from engine.types import BoolArray, ImageArray
from engine.video.stills import check_size
from engine.video.ticks import DEFAULT_LIMITS, RATE
from femap.analysis import EYES_SHUT, LABEL, PER_FACE, check_method, frame_columns
from femap.columns import Column
from femap.face_models import face_weights
from femap.interactive import one_thread
from femap.live_episodes import RecentEpisodes
from femap.loading import load
from femap.measures import GESTURES, MEASURES, Measurements, Rest, measure_values
from femap.measuring import AUTO, person_at_rest
from femap.model import Model
from femap.reading import face_finder

Row = dict[str, Any]

NAME = "stream"
"""What the rows give as their `recording`."""
MAX_HOLD = 3
"""The most ticks that one frame serves. A longer wait for it is a gap."""
_SLACK = 0.005  # seconds by which a frame may be early for its tick
_MEMORY = max(speech.MEMORY, gestures.MEMORY)
_TO_BGR = {1: cv2.COLOR_GRAY2BGR, 4: cv2.COLOR_BGRA2BGR}  # by the number of channels
_SAMPLE = np.dtype(
    [
        ("seconds", "<f8"),
        ("eye_opening", "<f4", 2),
        ("seen_lip_parting", "<f4"),
        ("pose", "<f4", 3),
        ("to_frame", "<f4", (2, 3)),
    ]
)
"""What is kept of each recent face, under its names in `Measurements`."""


class Position(NamedTuple):
    """How far a stream has come: the times of its first and last frame, and its counts."""

    first_s: float
    last_s: float
    frame: int = 0
    face: int = 0

    @property
    def seconds(self) -> float:
        return self.last_s - self.first_s

    @property
    def tick(self) -> int:
        return math.floor((self.seconds + _SLACK) * RATE)


class Stream:
    """Measure one person in a camera's frames as they arrive, and label them if given a model.

    Call `push` with each frame. Nothing is stored. Use one stream for each camera and person, from
    one thread at a time.

    Args:
        model: a `Model`, or the path of its `.femap` file. Without one, rows have measures only.
        rest, mirrored: as for `measure`, except that "auto" is refused. The rest defaults to the
            model's. With neither, `amplitude` takes a rest estimated from each frame alone.
        method: the recogniser to use: "femap", "svm" or "gpso".
        finder: the face networks, if they are not those of the usual folder.

    Attributes:
        columns: the keys of every row, in order.
        labels: the latest row's label by each method that is run; empty if it has none.
    """

    def __init__(
        self,
        model: Model | str | PathLike[str] | None = None,
        *,
        rest: Model | str | PathLike[str] | None = None,
        mirrored: bool = False,
        method: str = "femap",
        finder: FaceFinder | None = None,
    ) -> None:
        check_method(method)
        if isinstance(rest, str) and rest == AUTO:
            raise InputError("A stream cannot estimate the rest. Give a neutral still or video.")
        self._model = model = model if model is None or isinstance(model, Model) else load(model)
        self._mirrored, self._method, self._methods = mirrored, method, [method]
        self._rest, self._known = (
            (model.rest_for(mirrored), model.likeness) if model else (None,) * 2
        )
        if rest is not None:
            with one_thread():
                self._rest, likeness = person_at_rest(rest, face_weights(), mirrored)
            self._known = likeness if self._known is None else self._known
        self._finder = finder or face_finder()

        self._position: Position | None = None
        self._follower, self._doubt = Follower(Tracker(self._finder)), LiveDoubt()
        self._recent = np.empty(0, _SAMPLE)
        # These two only save time, so they are not part of the `state`.
        self._eyes: EyeCache = {}
        self._judged: tuple[int, dict[str, BoolArray]] = (-1, {})
        self._analyser = Analyser(model.recognisers, methods=[method]) if model else None
        self._episodes = RecentEpisodes(model) if model else None

        labelled = [*frame_columns(model.labels), EYES_SHUT] if model else []
        self._columns = {column.name: column for column in (*labelled, *MEASURES)}
        self.columns = list(self._columns)
        self.labels: dict[str, str] = {}

    def push(self, image: ImageArray, time_s: float) -> Row:
        """Read a frame, and return its row as a dictionary with the keys in `columns`.

        A missing number is NaN, and missing text is None. A frame that is refused changes nothing,
        so the next one may follow.

        Args:
            image: 8-bit BGR, as OpenCV gives it, or BGRA or grey.
            time_s: when it was taken, in seconds on any clock that only goes forward.
        """
        picture, now = Picture(_as_bgr(image)), self._position_at(time_s)
        before, self._position = self._position, now
        # The ticks that begin with this frame. Most frames of a fast camera have none.
        first = before.tick + 1 if before and now.tick - before.tick <= MAX_HOLD else now.tick
        # More threads would round sums differently, and spin while the experiment needs the cores.
        with one_thread():
            found = self._read(picture, now, range(first, now.tick + 1))
        found |= {"recording": NAME, "time_s": now.last_s, "frame": now.frame}
        found |= {"face": self._position.face, "method": self._method}
        found["subject"] = self._model and self._model.subject
        return {name: _plain(column, found.get(name)) for name, column in self._columns.items()}

    @property
    def is_doubted(self) -> bool:
        """Whether the camera seems to show someone else. A frame with no face leaves it as is."""
        return self._doubt.is_raised

    @property
    def episodes(self) -> list[Row]:
        """The FEMap's latest episodes that have ended, oldest first, on the caller's clock.

        One is `faint` if its rows read as neutral while it lasted.
        """
        if not (self._episodes and self._position):
            return []
        zero = self._position.first_s
        return [
            {
                "status": each.status,
                "label": each.label,
                "start_s": zero + each.start / RATE,
                "end_s": zero + each.end / RATE,
                "peak_s": zero + each.peak / RATE,
                "peak_intensity": each.peak_intensity,
                "faint": each.faint,
            }
            for each in self._episodes.ended()
        ]

    # The next two are for the live view, whose next frame may reach another process.

    @property
    def state(self) -> dict[str, Any]:
        """All that is remembered of the frames so far, as values for JSON."""
        state = {
            "position": self._position and list(self._position),
            "tracker": self._follower.state(),
            "doubt": list(self._doubt),
            "recent": b64encode(self._recent.tobytes()).decode(),
        }
        if self._analyser and self._episodes:
            state |= {"analyser": self._analyser.state, "episodes": self._episodes.state}
        return state

    @classmethod
    def resumed(
        cls,
        state: dict[str, Any],
        model: Model | None,
        finder: FaceFinder,
        known: Likeness | None = None,
        rest: Rest | None = None,
    ) -> Self:
        """Return a stream that continues from another's `state`, and runs all methods.

        The state is checked, since a client carried it. Pass an empty one to start afresh. `known`
        and `rest` default to the model's.
        """
        stream = cls(model, finder=finder)
        stream._known = stream._known if known is None else known
        stream._rest = stream._rest if rest is None else rest
        if state.get("tracker"):
            stream._follower = Follower.restored(finder, state["tracker"])
        stream._doubt = LiveDoubt.restored(state.get("doubt", LiveDoubt()))
        stream._position, stream._recent = _restored(state.get("position"), state.get("recent", ""))
        if model:
            stream._methods = list(METHODS)
            stream._analyser = Analyser(model.recognisers, state.get("analyser"))
            stream._episodes = RecentEpisodes(model, state.get("episodes"))
        return stream

    def _position_at(self, time_s: Any) -> Position:
        if isinstance(time_s, bool) or not isinstance(time_s, Real) or not math.isfinite(time_s):
            raise InputError(f"The time is {time_s!r}, but must be a number of seconds.")
        time_s, last = float(time_s), self._position
        if last is None:
            return Position(time_s, time_s)
        now = last._replace(last_s=time_s, frame=last.frame + 1)
        if now.seconds <= last.seconds:
            raise InputError(
                f"The time is {time_s} s, which is not after the last frame's {last.last_s} s. "
                "Push each frame once, with a clock that only goes forward, such as "
                "time.perf_counter. Another recording needs a new Stream."
            )
        if now.seconds >= MAX_COUNT / RATE - 1:
            raise InputError(
                f"The time is {time_s} s, years after the last frame's {last.last_s} s. "
                "Give every frame's time in seconds, on one clock."
            )
        return now

    def _read(self, picture: Picture, now: Position, ticks: range) -> Row:
        seen = self._follow(picture, now, len(ticks))
        in_view = _likenesses(self._follower, seen)
        self._doubt = self._doubt.after(self._known, in_view, len(ticks))
        is_doubted = self._doubt.is_raised
        is_unlike = seen is not None and any(is_stranger(self._known, each) for each in in_view)
        if is_unlike:
            self._follower.subject = None  # choose again, so that the subject is followed
        face = self._finder.measure(seen, now.tick, self._eyes) if seen else None
        found = self._measure(face, now) if face else {"status": "no_face"}

        self.labels, new = {}, None
        # A face that is unlike the person has a label only once the doubt is raised.
        if face and self._model and self._analyser and (is_doubted or not is_unlike):
            new, latest = _predict(self._analyser, face.aligned, ticks)
            found |= self._label(self._model, latest)
        elif face and self._model:
            found["status"] = "doubted"  # an ok row must have a label, and this one has none
        if self._episodes and ticks:
            self._episodes.step(now.tick, None if is_doubted else new)
        return found | {"status": "doubted"} if is_doubted and in_view else found

    def _follow(self, picture: Picture, now: Position, ticks: int) -> Detection | None:
        follower = self._follower
        # With nobody known, the first face may have been the experimenter's.
        if self._known is None and follower.is_outstayed:
            follower.subject, self._position = None, now._replace(face=now.face + 1)
        return follower.step(picture, now.frame, lambda: self._known, now.seconds, ticks)

    def _measure(self, face: FacesInFrame, now: Position) -> Row:
        found = Measurements.of(face, np.array([now.seconds]), np.array([now.frame]))
        sample = tuple(getattr(found, name)[0] for name in _SAMPLE.names or ())
        kept = self._recent[self._recent["seconds"] >= now.seconds - _MEMORY]
        recent = self._recent = np.append(kept, np.array([sample], _SAMPLE))
        # Speech and gestures are reported with a lag anyway, so once a tick is enough.
        if self._judged[0] != now.tick:
            self._judged = now.tick, _late_marks(recent)
        late = self._judged[1]
        blink = blinks.blinking(recent["seconds"], recent["eye_opening"], ongoing=True)[-1:]
        found = replace(found, blink=blink, speaking=late["speaking"])
        values = measure_values(found, self._rest, self._mirrored)
        values |= {name: late[name] for name in GESTURES}
        return {name: each[0] for name, each in values.items()}

    def _label(self, model: Model, face: Predictions) -> Row:
        tick = int(face.ticks[0])
        analysis = model.analysis(face, range(tick, tick + 1))
        if face.obscured[0]:
            return {"status": analysis.status[0]}
        self.labels = {method: PER_FACE[LABEL](analysis, method)[0] for method in self._methods}
        scores = zip(model.labels, face.scores_of(self._method).T, strict=True)
        values = {
            "status": analysis.status,
            EYES_SHUT.name: face.eyes_shut,
            **{f"score_{label}": each for label, each in scores},
            **{column.name: each for column, each in analysis.tracks().items()},
            **{column.name: of(analysis, self._method) for column, of in PER_FACE.items()},
        }
        return {name: each[0] for name, each in values.items() if each is not None}


def _as_bgr(image: Any) -> ImageArray:
    if image is None:
        raise InputError(
            "The image is None, as from a camera that gave no frame. Skip such frames."
        )
    if not isinstance(image, np.ndarray):
        raise InputError(
            f"The image must be a NumPy array, but is a {type(image).__name__}. "
            "With OpenCV, it is the second value of camera.read()."
        )
    if image.dtype != np.uint8:
        raise InputError(
            f"The image holds {image.dtype}, but must hold uint8. Scale its levels to 0 to 255."
        )
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or channels not in (3, *_TO_BGR) or not image.size:
        raise InputError(
            f"The image has the shape {image.shape}, but must be (height, width, 3) for BGR, "
            "(height, width, 4) for BGRA, or (height, width) for grey."
        )
    check_size(image.shape[1], image.shape[0], DEFAULT_LIMITS.max_side)
    pixels = np.ascontiguousarray(image)
    return np.asarray(
        pixels if channels == 3 else cv2.cvtColor(pixels, _TO_BGR[channels]), np.uint8
    )


def _likenesses(follower: Follower, seen: Detection | None) -> list[Likeness]:
    """Return the likeness of the followed face, or without one, those of all in view.

    A face that is covered or turned away is no ground for doubt, and is left out.
    """
    tracks, subject = follower.tracker.tracks, follower.subject
    if not (seen and subject):
        return [t.likeness for t in tracks if t.last.likeness[-1] == 1]  # its full weight
    own = [t.likeness for t in tracks if t.number == subject.number and seen.readable]
    # A track may begin in a strong expression, which alone looks unlike the person. So a track that
    # resembles the subject's earlier faces is judged together with them, and any other is judged
    # alone.
    return [subject.likeness if odds_within(subject.likeness, x) > 0 else x for x in own]


def _predict(
    analyser: Analyser, face: Faces, ticks: range
) -> tuple[Predictions | None, Predictions]:
    """Return a face's predictions for the `ticks` that it serves, if any, and for the present."""
    if not ticks:
        return None, analyser.peek(face)
    new = analyser.feed(replace(face.take([0] * len(ticks)), ticks=np.array(ticks, np.int32)))
    return new, new.take([-1])


def _late_marks(recent: np.ndarray) -> dict[str, BoolArray]:
    """Return speech and gestures as of a moment ago, since judging them needs later frames."""
    seconds, lips = recent["seconds"], recent["seen_lip_parting"].astype(float)

    def as_of(lag: float, marks: BoolArray) -> BoolArray:
        return marks[[np.searchsorted(seconds, seconds[-1] - lag - _SLACK)]]

    blink = blinks.blinking(seconds, recent["eye_opening"], ongoing=True)
    swings = gestures.nods_and_shakes(seconds, recent["pose"], recent["to_frame"], blink)
    return {
        "speaking": as_of(speech.LAG, speech.speaking(seconds, lips)),
        **{name: as_of(gestures.LAG, marks) for name, marks in zip(GESTURES, swings, strict=True)},
    }


def _plain(column: Column, value: Any) -> Any:
    """Return a cell as Python's own type, which JSON and Lab Streaming Layer take."""
    if value is None or value != value:  # only NaN differs from itself
        return math.nan if column.type in ("number", "integer") else None
    return {"text": str, "number": float, "integer": int, "logical": bool}[column.type](value)


def _restored(position: Any, recent: Any) -> tuple[Position | None, np.ndarray]:
    """Return the position and the recent samples that a `state` stands for."""
    try:
        samples = np.frombuffer(b64decode(recent, validate=True), _SAMPLE)
        if position is None:
            return None, samples[:0]
        first_s, last_s, frame, face = position
        last = Position(float(first_s), float(last_s), int(frame), int(face))
        steps = np.diff(samples["seconds"], prepend=-_SLACK, append=last.seconds + _SLACK)
        is_sound = all(0 <= count < MAX_COUNT for count in (last.tick, last.frame, last.face))
        is_sound &= bool((steps > 0).all() and steps[1:-1].sum() <= _MEMORY + _SLACK)
        lips = np.nan_to_num(samples["seen_lip_parting"])  # NaN where the mouth was hidden
        values = [lips, samples["eye_opening"], samples["pose"], samples["to_frame"]]
        if not (is_sound and all((np.abs(each) < 360).all() for each in values)):
            raise ValueError("out of range, or not in order")
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError("The measures so far are not valid. Start again.") from error
    return last, samples
