"""One video stream's packets, with signs of lost data between them."""

from collections.abc import Iterator
from contextlib import suppress

import av
from av.container import InputContainer
from av.video.stream import VideoStream

BROADCAST_FORMATS = ("mpegts", "mpeg")  # camcorders' too; their clock may restart anywhere
STEADY_FORMATS = ("mov", "matroska")  # their packets state when they are shown

_MATROSKA_OVERHEAD, _BROADCAST_OVERHEAD = 256, 4096  # bytes between two packets
_BROADCAST_HOLE = 0.05  # of the file; padding leaves smaller holes between packets
_PARSER_DELAY = 2  # a transport stream flags the packet that is this many before a loss


class Packets:
    """Yields one stream's packets, and notes where data was lost. Iterate over it only once.

    A truncated file ends without an error.

    Attributes:
        reached: the latest time stamp of any stream so far, in seconds.
        after_loss: the time stamps of packets that follow lost data.
        after_corruption: those of them whose lost data is in the file, but unreadable.
        unread_share: once exhausted, how much of a broadcast file no known stream accounts for.
    """

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self._container = container
        self._stream = stream
        self._broadcast = container.format.name in BROADCAST_FORMATS
        self.reached = 0.0
        self.after_loss: set[int | None] = set()
        self.after_corruption: set[int | None] = set()
        self.unread_share = 0.0

    def __iter__(self) -> Iterator[av.Packet]:
        is_matroska = self._container.format.name.startswith("matroska")
        previous, is_corrupted = None, False
        until_loss = -1  # packets
        for packet, hole in self._with_holes():
            if packet.pts is not None and packet.time_base:
                end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                self.reached = max(self.reached, end)
            # FFmpeg silently skips bytes that it cannot parse.
            is_corrupted |= hole > (_MATROSKA_OVERHEAD if is_matroska else _BROADCAST_OVERHEAD)
            if packet.stream_index != self._stream.index:
                continue
            if is_corrupted and (
                is_matroska or (self._broadcast and _skips_time(previous, packet))
            ):
                self.after_corruption.add(packet.pts)
                until_loss = 0
            if until_loss == 0:
                self.after_loss.add(packet.pts)
            if packet.is_corrupt and self._broadcast and until_loss <= 0:
                until_loss = _PARSER_DELAY
            previous, is_corrupted, until_loss = packet, False, until_loss - 1
            # With threads, the error of a packet that was cut short would come while the
            # decoder is drained, and the intact frames before it would be lost too.
            if self._broadcast or not packet.is_corrupt:
                yield packet

    def _with_holes(self) -> Iterator[tuple[av.Packet, int]]:
        """Yield every stream's packets, each with the number of bytes skipped before it."""
        size, end, largest = self._container.size or 1, None, 0
        holes = []
        # PyAV raises IndexError at the end of a file in which new streams began.
        with suppress(av.FFmpegError, IndexError):
            for packet in filter(lambda packet: packet.size, self._container.demux()):
                hole = 0
                if packet.pos is not None:
                    hole = 0 if end is None else packet.pos - end
                    end = max(end or 0, packet.pos + _stored_size(packet))
                    largest = max(largest, packet.size)
                if hole > _BROADCAST_HOLE * size:
                    holes.append(hole)
                yield packet, hole
        if self._broadcast:
            least = max(_BROADCAST_HOLE * size, 2 * largest, 2**13)
            unread = sum(hole for hole in [*holes, size - (end or 0)] if hole > least)
            self.unread_share = unread / size


def _stored_size(packet: av.Packet) -> int:
    """Return a packet's size in the file, with what Matroska adds, such as an alpha channel."""
    if packet.has_sidedata("matroska_block_additional"):
        sides = (s for s in packet.iter_sidedata() if s.data_type == "matroska_block_additional")
        return packet.size + sum(side.data_size for side in sides)
    return packet.size


def _skips_time(previous: av.Packet | None, packet: av.Packet) -> bool:
    if previous is None or previous.dts is None or packet.dts is None or not previous.duration:
        return False
    return packet.dts - previous.dts > 2 * previous.duration
