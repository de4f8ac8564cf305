"""A video's frames in order, on a clock that starts at the first frame and never runs back."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import av
from av.container import InputContainer
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from engine.video.lengths import file_seconds, picture_seconds
from engine.video.skipping import (
    H264_REACH,
    Need,
    h264_starts_afresh,
    is_spare,
    needs,
    with_neighbours,
)

_USUAL_FRAME_SECONDS = 1 / 30
_SLOWEST_FRAME_SECONDS = 1 / 5
_MAX_STEP_BACK = 0.5
"""A larger step back in the time stamps is a new clock, as where two files were joined."""
_MAX_BROADCAST_STEP = 10.0
"""In camcorder formats, whose clock may restart anywhere, so is a larger step forward."""
_BROADCAST_FORMATS = ("mpegts", "mpeg")
_STEADY_FORMATS = ("mov", "matroska")  # their packets state when they are shown


class TimedFrame(NamedTuple):
    seconds: float
    frame: VideoFrame


class Decoder:
    """Iterate once. Damaged packets are passed over, and a cut ends the frames quietly.

    Attributes:
        claimed_seconds: the length that the file states, if it states one.
        seconds: where the frames decoded so far end.
    """

    def __init__(self, container: InputContainer, stream: VideoStream, path: Path) -> None:
        self._container = container
        self._stream = stream
        self._broadcast = container.format.name in _BROADCAST_FORMATS
        self._is_h264 = stream.codec_context.name == "h264"
        self._picture_seconds = picture_seconds(container, stream)
        self._file_reached = 0.0
        self._passed = 0
        self._origin: float | None = None
        self._tick_rate: int | None = None
        self._spare_stamps: list[int] = []
        self.claimed_seconds = self._picture_seconds or file_seconds(container, path)
        self.seconds = 0.0

    def skip_between_ticks(self, rate: int) -> None:
        """From now on, leave out frames that serve no tick and that no other frame is built on."""
        # In HEVC, a frame that is marked as no reference may still be one for a higher layer.
        steady_h264 = self._is_h264 and self._container.format.name.startswith(_STEADY_FORMATS)
        if steady_h264 or (self._stream.codec_context.codec.intra_only and not self._broadcast):
            self._tick_rate = rate

    def __iter__(self) -> Generator[TimedFrame, None, None]:
        previous = 0.0
        for frame in self._frames():
            seconds = self.seconds
            if (stamp := self._stamp(frame)) is not None:
                if self._origin is None or self._is_new_clock(stamp - self._origin - previous):
                    self._origin = stamp - self.seconds
                seconds = max(stamp - self._origin, previous)
            self.seconds = seconds + self._duration(frame, step=seconds - previous)
            self._count(frame)
            previous = seconds
            yield TimedFrame(seconds, frame)

    def shortfall(self) -> float:
        """Once the frames are exhausted: how much of the claimed length was not there."""
        # A broadcast format's length is only FFmpeg's guess from its first and last stamps.
        if not self.claimed_seconds or self._broadcast or self._passed == self._stream.frames:
            return 0.0
        if self._picture_seconds:
            return self.claimed_seconds - self.seconds
        return self.claimed_seconds - max(self._file_reached, self.seconds)

    def _stamp(self, frame: VideoFrame) -> float | None:
        # AVI stores only the order of decoding, and FFmpeg's guesses from it come out shuffled.
        units = frame.dts if self._container.format.name == "avi" else frame.best_effort_timestamp
        return None if units is None else self._to_seconds(units)

    def _is_new_clock(self, step: float) -> bool:
        return step < -_MAX_STEP_BACK or (self._broadcast and step > _MAX_BROADCAST_STEP)

    def _duration(self, frame: VideoFrame, step: float) -> float:
        stated = self._to_seconds(max(frame.duration or 0, 0))
        # Where frames are stored out of order, the stated duration may be that of another's pause.
        return min(stated or step or _USUAL_FRAME_SECONDS, max(step, _SLOWEST_FRAME_SECONDS))

    def _to_seconds(self, units: int) -> float:
        return float(units * (self._stream.time_base or 0))

    def _frames(self) -> Iterator[VideoFrame]:
        packets = with_neighbours(self._packets(), H264_REACH if self._is_h264 else 1)
        judged = ((packet, self._is_spare(packet, stamps)) for packet, stamps in packets)
        for packet, need in needs(judged, lambda p: not self._is_h264 or h264_starts_afresh(p)):
            if need != Need.PICTURE:
                self._spare_stamps.append(packet.pts or 0)
            if need != Need.NONE:
                yield from self._decode(packet, "NONREF" if need == Need.REFERENCE else "DEFAULT")
        yield from self._decode(None, "DEFAULT")  # drains the decoder

    def _decode(
        self, packet: av.Packet | None, skip: Literal["DEFAULT", "NONREF"]
    ) -> list[VideoFrame]:
        self._stream.codec_context.skip_frame = skip
        try:
            return self._stream.decode(packet)
        except av.FFmpegError:
            return []

    def _is_spare(self, packet: av.Packet, neighbours: list[int]) -> bool:
        if self._tick_rate is None or self._origin is None or packet.pts is None:
            return False
        # Either would let a skipped frame change where the recording ends.
        if packet.is_discard or not packet.duration:
            return False
        unit, origin = self._to_seconds(1), self._origin
        others = (stamp * unit - origin for stamp in neighbours)
        return is_spare(packet.pts * unit - origin, others, self._tick_rate)

    def _count(self, frame: VideoFrame) -> None:
        """Count the frame, and those that were skipped before it."""
        now = frame.pts or 0
        self._passed += 1 + sum(stamp < now for stamp in self._spare_stamps)
        self._spare_stamps = [stamp for stamp in self._spare_stamps if stamp > now]

    def _packets(self) -> Iterator[av.Packet]:
        try:
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self._file_reached = max(self._file_reached, end)
                # With threads, the error of a packet that was cut short would come while the
                # decoder is drained, and take the whole frames before it along.
                cut_short = packet.is_corrupt and not self._broadcast
                if packet.stream_index == self._stream.index and packet.size and not cut_short:
                    yield packet
        except av.FFmpegError:
            pass  # `shortfall` tells of the cut
