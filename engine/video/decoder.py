"""A video's frames in order, on a clock that starts at the first frame and never runs back."""

from collections.abc import Iterator
from typing import NamedTuple

import av
from av.container import InputContainer
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

_FALLBACK_FRAME_SECONDS = 1 / 30
_MAX_STEP_BACK = 0.5
"""A larger step back in the time stamps is a new clock, as where two files were joined."""
_MAX_BROADCAST_STEP = 10.0
"""In camcorder formats, whose clock may restart anywhere, so is a larger step forward."""
_BROADCAST_FORMATS = ("mpegts", "mpeg")


class TimedFrame(NamedTuple):
    seconds: float
    frame: VideoFrame


class Decoder:
    """Iterate once. Damaged packets are passed over, and a cut ends the frames quietly.

    Attributes:
        claimed_seconds: the length that the file states, if it states one.
        seconds: where the frames decoded so far end.
    """

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self._container = container
        self._stream = stream
        self._stream_seconds = _stream_seconds(container, stream)
        self._file_seconds = container.duration / av.time_base if container.duration else None
        self._file_reached = 0.0
        self.claimed_seconds = self._stream_seconds or self._file_seconds
        self.seconds = 0.0
        stream.thread_type = "AUTO"

    def __iter__(self) -> Iterator[TimedFrame]:
        restarts = self._container.format.name in _BROADCAST_FORMATS
        unit = float(self._stream.time_base or 0)
        origin: float | None = None
        previous = 0.0
        for frame in self._frames():
            seconds = self.seconds
            if frame.best_effort_timestamp is not None:
                stamp = frame.best_effort_timestamp * unit
                step = 0.0 if origin is None else stamp - origin - previous
                jumped = step < -_MAX_STEP_BACK or (restarts and step > _MAX_BROADCAST_STEP)
                if origin is None or jumped:
                    origin = stamp - self.seconds
                seconds = max(stamp - origin, previous)
            lasts = (frame.duration or 0) * unit or seconds - previous or _FALLBACK_FRAME_SECONDS
            self.seconds, previous = seconds + lasts, seconds
            yield TimedFrame(seconds, frame)

    def shortfall(self) -> float:
        """Once the frames are exhausted: how much of the claimed length was not there."""
        if self._stream_seconds:
            return self._stream_seconds - self.seconds
        # The file's own length covers its sound too, which may outlast the picture.
        return (self._file_seconds or 0) - max(self._file_reached, self.seconds)

    def _frames(self) -> Iterator[VideoFrame]:
        for packet in self._packets():
            try:
                yield from self._stream.decode(packet)
            except av.FFmpegError:
                continue

    def _packets(self) -> Iterator[av.Packet | None]:
        """The stream's packets, then None to drain the decoder."""
        try:
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self._file_reached = max(self._file_reached, end)
                if packet.stream_index == self._stream.index and packet.size:
                    yield packet
        except av.FFmpegError:
            pass  # `shortfall` tells of the cut
        yield None


def _stream_seconds(container: InputContainer, stream: VideoStream) -> float | None:
    if container.format.name == "asf":
        return None  # every stream is given the whole file's length
    # FFmpeg shortens a cut AVI's duration to fit, but keeps the header's count of time units.
    units = stream.frames if container.format.name == "avi" else stream.duration
    return float(units * stream.time_base) if units and stream.time_base else None
