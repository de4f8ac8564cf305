"""A video's undamaged frames in order, with monotonic times from the first picture."""

from collections import deque
from collections.abc import Generator, Iterator
from itertools import dropwhile
from pathlib import Path
from typing import Literal, NamedTuple

import av
from av.container import InputContainer
from av.video.frame import PictureType, VideoFrame
from av.video.stream import VideoStream

from engine.video.cuts import Cut
from engine.video.damage import DamageTracker, SentPacket
from engine.video.lengths import file_seconds, picture_seconds, start_seconds
from engine.video.packets import BROADCAST_FORMATS, STEADY_FORMATS, Packets
from engine.video.skipping import (
    H264_REACH,
    Need,
    is_h264_idr,
    is_spare,
    needs,
    with_neighbours,
)

_USUAL_FRAME_SECONDS = 1 / 30
_SLOWEST_FRAME_SECONDS = 1 / 5
_MAX_HOLD, _MAX_BROADCAST_HOLD = 2.0, 0.5
"""The longest waits for a frame that are no dropout: usually, and in steady broadcast formats."""
_MAX_STEP_BACK = 0.5
"""The step back in time stamps above which the clock has restarted, as where files were joined."""
_MAX_BROADCAST_STEP = 3600.0
"""The step forward above which a broadcast format's clock has restarted, as it may anywhere."""
_MAX_HELD_FRAMES = 4
_BROADCAST_SEEK_SECONDS = 2


class Gap(NamedTuple):
    """Seconds without an undamaged frame: a dropout until `damaged_from`, then damage."""

    start: float
    damaged_from: float
    end: float


class TimedFrame(NamedTuple):
    seconds: float
    frame: VideoFrame
    gap: Gap | None  # just before it
    number: int  # in the source, from 0


class Decoder:
    """Yields a stream's frames with their times. Iterate over it only once.

    Damaged frames are left out, and a truncated file ends without an error.

    Attributes:
        claimed_seconds: the length that the file states, if it states one.
        lead_in: after the first frame, the seconds by which the picture starts after the sound.
        start: after the first frame, its time on the file's own clock.
        seconds: where the frames decoded so far end.
        restarts: the seconds at which the file's clock began anew.
        last_gap: once exhausted, the damage that lasts to the end.
    """

    def __init__(self, container: InputContainer, stream: VideoStream, path: Path) -> None:
        self._container = container
        self._stream = stream
        self._codec = stream.codec_context
        self._broadcast = container.format.name in BROADCAST_FORMATS
        self._is_h264 = self._codec.name == "h264"
        self._path = path
        self._first_stamp: int | None = None
        self._picture_seconds = picture_seconds(container, stream)
        self._damage = DamageTracker(self._codec.thread_count)
        self._damaged_stamps: list[float] = []
        self._passed = 0
        self._origin: float | None = None
        self._tick_rate: float | None = None
        self._steps = 1
        self._spare_stamps: list[int] = []
        self.packets = Packets(container, stream)
        self.claimed_seconds = self._picture_seconds or file_seconds(container, path)
        self.lead_in = self.start = self.seconds = 0.0
        self.restarts: list[float] = []
        self.last_gap: Gap | None = None

    def from_cut(self, cut: Cut) -> "Decoder":
        """Return a decoder that starts at `cut`, with the same times and frame numbers.

        Call it after the first frame, and then use the new decoder instead of this one.
        """
        # A broadcast format has no index, and a seek in it may land after the key frame.
        early = round(_BROADCAST_SEEK_SECONDS / self._to_seconds(1)) if self._broadcast else 0
        self._container.seek(max(cut.stamp - early, 0), stream=self._stream)
        later = Decoder(self._container, self._stream, self._path)
        later._origin, later._first_stamp, later._passed = self._origin, cut.stamp, cut.frame
        later.seconds = self._to_seconds(cut.stamp) - (self._origin or 0)
        return later

    def skip_between_ticks(self, rate: float, steps: int = 1) -> None:
        """From now on, skip frames that `is_spare` finds and that no other frame refers to."""
        # In HEVC, a frame that is marked as no reference may still be one for a higher layer.
        steady_h264 = self._is_h264 and self._container.format.name.startswith(STEADY_FORMATS)
        if steady_h264 or (self._codec.codec.intra_only and not self._broadcast):
            self._tick_rate, self._steps = rate, steps

    def __iter__(self) -> Generator[TimedFrame, None, None]:
        previous, lost_frames = self.seconds, 0
        for frame in self._whole_frames():
            seconds = self._place(self._stamp(frame), previous)
            gap = self._gap_before(seconds, previous)
            self.seconds = seconds + self._duration(frame, step=0 if gap else seconds - previous)
            self._count(frame)
            previous = seconds
            if gap:  # damage garbles packets too, so the frames in it are counted by their time
                lost_frames += round((gap.end - gap.damaged_from) / (self.seconds - seconds))
            yield TimedFrame(seconds, frame, gap, self._passed - 1 + lost_frames)
        if lost := self._lost_between(previous, self.claimed_seconds or _MAX_BROADCAST_STEP):
            end = max(lost) + self.seconds - previous
            self.last_gap, self.seconds = Gap(self.seconds, self.seconds, end), end

    def shortfall(self) -> float:
        """Return the seconds of the claimed length that were missing, once all frames are read."""
        # A broadcast format's length is only FFmpeg's guess from its first and last stamps.
        if not self.claimed_seconds or self._broadcast or self._passed == self._stream.frames:
            return 0.0
        if self._picture_seconds:
            return self.claimed_seconds - self.seconds
        reached = self.packets.reached - start_seconds(self._container)
        return self.claimed_seconds - max(reached, self.seconds)

    def _place(self, stamp: float | None, previous: float) -> float:
        """Convert a time stamp to seconds since the first frame, continuing across restarts."""
        if stamp is None:
            return self.seconds
        if self._origin is None:
            # A broadcast stream may start mid-GOP, so frames lost before the first are no damage.
            lost = [] if self._broadcast else self._lost_stamps()
            self._origin = self.start = min([stamp - self.seconds, *lost])
            self.lead_in = max(0.0, self._origin - start_seconds(self._container))
        step = stamp - self._origin - previous
        if step < -_MAX_STEP_BACK or (self._broadcast and step > _MAX_BROADCAST_STEP):
            self._origin = stamp - self.seconds
            self.restarts.append(self.seconds)
        return max(stamp - self._origin, previous)

    def _gap_before(self, seconds: float, previous: float) -> Gap | None:
        lost = self._lost_between(previous, seconds)
        # Packets stored out of order may belong after this frame.
        now = (self._origin or 0) + seconds
        self._damaged_stamps = [stamp for stamp in self._damaged_stamps if stamp > now]
        suspected = self._damage.suspected
        suspected[:] = [s for s in suspected if self._to_seconds(s.stamp) > now and s.is_damaged]
        hold = _MAX_BROADCAST_HOLD if self._broadcast else _MAX_HOLD
        if not (lost or seconds - previous > hold):
            return None
        start, damaged_from = min(self.seconds, seconds), min(lost, default=seconds)
        return Gap(start, damaged_from if damaged_from - previous > hold else start, seconds)

    def _lost_stamps(self) -> list[float]:
        lost = (sent.stamp for sent in self._damage.suspected if not sent.is_decoded)
        return [*self._damaged_stamps, *map(self._to_seconds, lost)]

    def _lost_between(self, start: float, end: float) -> list[float]:
        """Return the times of lost frames from `start` up to `end`.

        Damage garbles time stamps too, so those outside are ignored.
        """
        times = (stamp - (self._origin or 0) for stamp in self._lost_stamps())
        return [time for time in times if start <= time < end]

    def _stamp(self, frame: VideoFrame) -> float | None:
        # AVI stores only the order of decoding, and FFmpeg's guesses from it come out shuffled.
        if self._container.format.name == "avi":
            units = frame.dts
        else:
            # Damage makes FFmpeg distrust the stamps, and guess late times for frames it held back.
            units = frame.pts if self._damage.has_seen_damage else frame.best_effort_timestamp
        return None if units is None else self._to_seconds(units)

    def _duration(self, frame: VideoFrame, step: float) -> float:
        stated = self._to_seconds(max(frame.duration or 0, 0))
        # Where frames are stored out of order, the stated duration may be that of another's pause.
        return min(stated or step or _USUAL_FRAME_SECONDS, max(step, _SLOWEST_FRAME_SECONDS))

    def _to_seconds(self, units: int) -> float:
        return float(units * (self._stream.time_base or 0))

    def _whole_frames(self) -> Iterator[VideoFrame]:
        key = 0
        for frame, sent in self._settled_frames():
            if sent.number < key and self._damage.has_seen_damage:
                continue  # held back through the damage, and now out of date
            if not sent.is_damaged:
                key = sent.number if frame.key_frame else key
                yield frame
            elif (stamp := self._stamp(frame)) is not None:
                self._damaged_stamps.append(stamp)

    def _settled_frames(self) -> Iterator[tuple[VideoFrame, SentPacket]]:
        """Hold each B-frame until its later reference frame, which may be damaged, is decoded."""
        held: deque[tuple[VideoFrame, SentPacket]] = deque()
        for frame in self._frames():
            held.append((frame, self._damage.decoded(frame)))
            while len(held) > (_MAX_HELD_FRAMES if frame.pict_type == PictureType.B else 0):
                yield held.popleft()
        yield from held

    def _frames(self) -> Iterator[VideoFrame]:
        packets = with_neighbours(self._packets(), H264_REACH if self._is_h264 else 1)
        judged = ((packet, self._is_spare(packet, stamps)) for packet, stamps in packets)
        for packet, need in needs(judged, lambda p: not self._is_h264 or is_h264_idr(p)):
            if need != Need.PICTURE:
                self._spare_stamps.append(packet.pts or 0)
            if need != Need.NONE:
                if packet.pts in self.packets.after_corruption:
                    self._damage.passed_over()
                self._damage.sent(packet, packet.pts in self.packets.after_loss)
                yield from self._decode(packet, "NONREF" if need == Need.REFERENCE else "DEFAULT")
        yield from self._decode(None, "DEFAULT")  # drains the decoder

    def _packets(self) -> Iterator[av.Packet]:
        if (first := self._first_stamp) is None:
            return iter(self.packets)
        # A seek may land early, and an open GOP's first frames are built on the one before.
        later = dropwhile(lambda packet: packet.pts != first, self.packets)
        return (packet for packet in later if (packet.pts or 0) >= first)

    def _decode(
        self, packet: av.Packet | None, skip: Literal["DEFAULT", "NONREF"]
    ) -> list[VideoFrame]:
        self._codec.skip_frame = skip
        try:
            return self._stream.decode(packet)
        except av.FFmpegError:
            self._damage.failed()
            return []

    def _is_spare(self, packet: av.Packet, neighbours: list[int]) -> bool:
        if self._tick_rate is None or self._origin is None or packet.pts is None:
            return False
        # Either would let a skipped frame change where the recording ends.
        if packet.is_discard or not packet.duration:
            return False
        if self._damage.has_seen_damage:  # a skipped frame would pass for a lost one
            return False
        unit, origin = self._to_seconds(1), self._origin
        others = (stamp * unit - origin for stamp in neighbours)
        return is_spare(packet.pts * unit - origin, others, self._tick_rate, self._steps)

    def _count(self, frame: VideoFrame) -> None:
        """Count the frame, and those that were skipped before it."""
        now = frame.pts or 0
        self._passed += 1 + sum(stamp < now for stamp in self._spare_stamps)
        self._spare_stamps = [stamp for stamp in self._spare_stamps if stamp > now]
