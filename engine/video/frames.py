"""A video or still as upright pictures at evenly spaced ticks."""

import itertools
import math
from array import array
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np
from av.video.frame import VideoFrame

from engine.errors import InputError
from engine.types import ImageArray
from engine.video.clock import Clock
from engine.video.container import CUT_OFF, open_video, video_tracks
from engine.video.cuts import Cut
from engine.video.decoder import Decoder, Gap, TimedFrame
from engine.video.faults import Faults
from engine.video.lengths import counted_seconds
from engine.video.packets import BROADCAST_FORMATS
from engine.video.skipping import handover
from engine.video.stills import check_size, read_still
from engine.video.ticks import DEFAULT_LIMITS, RATE, Rate, VideoLimits
from engine.video.upright import Upright

_STAMP_SLACK = 0.005  # some formats round their time stamps to a millisecond
_LENGTH_SLACK = 0.5  # whole files misstate their length by a few frames
_GLIMPSE_RATE = 25  # frames a second, at least; a blink shuts the eyes for a few hundredths


@dataclass(frozen=True)
class VideoInfo:
    """A file's upright size in square pixels, and the length in seconds that it claims.

    `lead_in` is how many seconds of sound come before the picture, and so before tick 0.
    """

    width: int
    height: int
    seconds: float | None
    still: bool
    lead_in: float = 0.0


class Glimpse(NamedTuple):
    """A frame between two ticks, which costs nothing more until it is looked at."""

    seconds: float
    frame: VideoFrame
    upright: Upright

    def brightness(self) -> np.ndarray:
        return self.upright.brightness(self.frame)

    def picture(self) -> ImageArray:
        return self.upright.picture(self.frame)


def probe(path: Path, limits: VideoLimits = DEFAULT_LIMITS) -> VideoInfo:
    """Decode one frame, or raise an `InputError` that names the cause. File names are ignored."""
    with Frames(path, limits) as frames:
        return frames.info


class Frames:
    """An open video or still, to be sampled once inside a `with` block.

    Attributes:
        info: the file's size and claimed length, known once it is open.
        start: the first frame's time on the file's own clock, which its sound shares.
        clock: the ticks that have been sampled.
        missing_seconds: once sampled, how much of a cut-off file could not be read.
        faults: once sampled, what else was wrong with it. At the native rate, its times are in
            ticks of `RATE`.
    """

    _decoder: Decoder
    _first: TimedFrame
    _later: Generator[TimedFrame, None, None]

    def __init__(self, path: Path, limits: VideoLimits = DEFAULT_LIMITS) -> None:
        self.clock = Clock()
        self.start = self.missing_seconds = 0.0
        self.faults = Faults()
        self._limits = limits
        self._still = read_still(path, limits.max_side)
        with ExitStack() as resources:
            if self._still is None:
                self.info = self._open_video(path, resources)
            else:
                height, width = self._still.shape[:2]
                self.info = VideoInfo(width, height, 1 / RATE, still=True)
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def ticks(self) -> int:
        """Once sampled, how many ticks the recording has."""
        return len(self.clock.frames)

    def seek(self, cut: Cut, tick: int) -> bool:
        """Start sampling at `tick`, the first after `cut`. Return False if no frame is there.

        Call it before `sample`.
        """
        self._later.close()
        self._decoder = self._decoder.from_cut(cut)
        self._later = self._resources.enter_context(closing(iter(self._decoder)))
        self.clock = Clock(array("d", [0]) * tick, array("i", [-1]) * tick, bytearray(tick))
        first = next(self._later, None)
        self._first = first or self._first
        return first is not None

    def sample(
        self,
        rate: Rate = RATE,
        max_side: int | None = None,
        between: Callable[[Glimpse], object] | None = None,
    ) -> Generator[tuple[int, ImageArray], None, None]:
        """Yield each tick that has a whole picture, with that (height, width, 3) BGR picture.

        A frame that serves several ticks comes as the same array. Other frames are not converted.
        `between` is called with as many of those as bring the rate up to `_GLIMPSE_RATE`.
        """
        if self._still is not None:
            self.clock.add(0.0, 0)
            yield 0, _shrink(self._still, max_side)
            return
        sampled = self._each_frame() if rate == "native" else self._at_rate(rate, between)
        for frame, ticks in sampled:
            check_size(*self._upright.size(frame), self._limits.max_side)
            yield from zip(ticks, itertools.repeat(self._upright.picture(frame, max_side)))
        self._finish()

    def share(self, seconds: float) -> float:
        """Return how far `seconds` is into the recording, from 0 to 1, for a progress bar."""
        if self.info.seconds:
            return min(1.0, seconds / self.info.seconds)
        return seconds / (seconds + 60)  # the end is unknown, but the bar should move

    def _open_video(self, path: Path, resources: ExitStack) -> VideoInfo:
        container, stream = open_video(path)
        resources.enter_context(container)
        check_size(stream.codec_context.width, stream.codec_context.height, self._limits.max_side)
        tracks = [track.index for track in video_tracks(container)]
        self.faults.tracks, self.faults.track = len(tracks), tracks.index(stream.index) + 1
        self._decoder = Decoder(container, stream, path)
        claimed = self._decoder.claimed_seconds
        if container.format.name in BROADCAST_FORMATS and (claimed or 0) > self._limits.max_seconds:
            claimed = counted_seconds(path)  # a clock that restarts may span a day
        self._check_length(claimed or 0)
        self._later = resources.enter_context(closing(iter(self._decoder)))
        if (first := next(self._later, None)) is None:
            raise InputError(CUT_OFF)
        self._first, self.start = first, self._decoder.start
        self._upright = Upright(first.frame, stream.sample_aspect_ratio)
        # Glimpses are converted in another thread, so they need a converter of their own.
        self._glimpse_upright = Upright(first.frame, stream.sample_aspect_ratio)
        width, height = self._upright.size(first.frame)
        check_size(width, height, self._limits.max_side)
        return VideoInfo(width, height, claimed, False, self._decoder.lead_in)

    def _at_rate(
        self, rate: float, between: Callable[[Glimpse], object] | None
    ) -> Iterator[tuple[VideoFrame, range]]:
        steps, passed = math.ceil(_GLIMPSE_RATE / rate) if between else 1, 0
        self._decoder.skip_between_ticks(rate, steps)
        for (seconds, frame, gap, number), until in self._spans(rate):
            if gap:
                self._pass_over(gap, rate)
            self._check_length(until)
            if ticks := range(self.ticks, max(1, math.ceil(until * rate))):
                for tick in ticks:
                    self.clock.add(tick / rate, number)
                yield frame, ticks
            elif between and math.ceil(until * rate * steps) > passed:
                check_size(*self._upright.size(frame), self._limits.max_side)
                between(Glimpse(seconds, frame, self._glimpse_upright))
            passed = math.ceil(until * rate * steps)
        if self._decoder.last_gap:
            self._pass_over(self._decoder.last_gap, rate)
        self.faults.restarts = [round(seconds * rate) for seconds in self._decoder.restarts]

    def _each_frame(self) -> Iterator[tuple[VideoFrame, range]]:
        for seconds, frame, gap, number in itertools.chain([self._first], self._later):
            self._check_length(seconds)
            if gap:
                self._pass_over_frames(gap, number - 1 - (self.clock.frames or [-1])[-1])
            self.clock.add(seconds, number)
            yield frame, range(self.ticks - 1, self.ticks)
        if gap := self._decoder.last_gap:
            self._check_length(gap.end)
            self._pass_over_frames(gap, round((gap.end - gap.start) * self.ticks / gap.start))
        self.faults.restarts = [round(seconds * RATE) for seconds in self._decoder.restarts]

    def _pass_over_frames(self, gap: Gap, lost: int) -> None:
        """Give each damaged frame a tick. A dropout has no frames, and so no ticks."""
        start, middle, end = (round(seconds * RATE) for seconds in gap)
        if middle > start:
            self.faults.dropouts.append((start, middle))
        if lost > 0:
            self.faults.damaged.append((middle, max(end, middle + 1)))
        for seconds in np.linspace(gap.damaged_from, gap.end, max(lost, 0), endpoint=False):
            self.clock.add(seconds, (self.clock.frames or [-1])[-1] + 1, damaged=True)

    def _spans(self, rate: float) -> Iterator[tuple[TimedFrame, float]]:
        """Yield each frame, with the time until which ticks sample it."""
        current = self._first
        for following in self._later:
            gap = following.gap
            until = handover(current.seconds, following.seconds, rate)
            yield current, gap.start - _STAMP_SLACK if gap else until
            current = following
        gap = self._decoder.last_gap
        yield current, (gap.start if gap else self._decoder.seconds) - _STAMP_SLACK

    def _pass_over(self, gap: Gap, rate: float) -> None:
        """Skip the ticks of a gap. One within half a tick of its end takes the frame there."""
        self._check_length(gap.end)
        parts = ((gap.damaged_from, self.faults.dropouts), (gap.end, self.faults.damaged))
        for seconds, stretches in parts:
            if (end := math.ceil(seconds * rate - 0.5)) > self.ticks:
                adjoins = stretches and stretches[-1][1] == self.ticks
                stretches.append((stretches.pop()[0] if adjoins else self.ticks, end))
                for tick in range(self.ticks, end):
                    self.clock.add(tick / rate, damaged=stretches is self.faults.damaged)

    def _finish(self) -> None:
        decoder = self._decoder
        if (shortfall := decoder.shortfall()) > _LENGTH_SLACK:
            self.missing_seconds = shortfall
        self.faults.unread_share = decoder.packets.unread_share
        self.faults.colours_guessed = self._upright.colours_guessed

    def _check_length(self, seconds: float) -> None:
        if seconds > self._limits.max_seconds:
            raise InputError(
                f"The video is longer than the limit of {self._limits.max_seconds / 60:g} minutes. "
                "Split it into shorter parts."
            )


def _shrink(image: ImageArray, max_side: int | None) -> ImageArray:
    height, width = image.shape[:2]
    if max_side is None or max(width, height) <= max_side:
        return image
    size = [max(1, round(side * max_side / max(width, height))) for side in (width, height)]
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)
