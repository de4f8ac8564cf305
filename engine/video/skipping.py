"""Which frames no tick samples, and which of those need not be decoded either."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto

from av import Packet

H264_REACH = 16  # it stores a frame at most this far out of order
_SLACK = 1e-6  # of a tick: where rounding decides, the frame is decoded
_SLICE, _IDR_SLICE = 1, 5  # H.264's unit types; the second is an IDR picture


class Need(Enum):
    PICTURE = auto()
    REFERENCE = auto()  # only if other frames are built on it
    NONE = auto()


def handover(seconds: float, following: float, rate: float) -> float:
    """Return the time from which the frame at `following` replaces the one at `seconds`."""
    # The nearest frame is best, but never one from more than half a tick ahead.
    return max((seconds + following) / 2, following - 0.5 / rate)


def is_spare(seconds: float, others: Iterable[float], rate: float, steps: int = 1) -> bool:
    """Return whether no tick samples the frame at `seconds`, given its neighbours' times.

    Each tick samples `steps` evenly spaced moments, from its own on.
    """
    before, after = -math.inf, math.inf
    for time in others:
        if before < time < seconds:
            before = time
        elif seconds < time < after:
            after = time
    if math.isinf(after - before):
        return False
    start, end = handover(before, seconds, rate), handover(seconds, after, rate)
    return math.ceil(start * rate * steps - _SLACK) > end * rate * steps + _SLACK


def with_neighbours(packets: Iterator[Packet], reach: int) -> Iterator[tuple[Packet, list[int]]]:
    """Yield each packet, with the time stamps of those stored within `reach` places of it."""
    stamps: deque[int] = deque(maxlen=2 * reach + 1)
    waiting: deque[Packet] = deque()
    for packet in packets:
        waiting.append(packet)
        if packet.pts is not None and not packet.is_discard:
            stamps.append(packet.pts)
        if len(waiting) > reach:
            yield waiting.popleft(), list(stamps)
    yield from zip(waiting, itertools.repeat(list(stamps)))


def needs(
    packets: Iterable[tuple[Packet, bool]], is_idr: Callable[[Packet], bool]
) -> Iterator[tuple[Packet, Need]]:
    """Yield each packet with how far it must be decoded, given (packet, is spare) pairs.

    Spare packets just before an IDR frame are not decoded, since no later frame refers to them.
    """
    held: list[Packet] = []
    for packet, spare in packets:
        idr = packet.is_keyframe and is_idr(packet)
        if idr or not spare:
            yield from zip(held, itertools.repeat(Need.NONE if idr else Need.REFERENCE))
            held = []
        if spare:
            held.append(packet)
        else:
            yield packet, Need.PICTURE
    yield from zip(held, itertools.repeat(Need.REFERENCE))


def is_h264_idr(packet: Packet) -> bool:
    """Return whether a packet is an IDR frame, from which on no earlier frame is needed.

    Other key frames, as in open GOPs or intra refresh, use earlier frames.
    """
    units = bytes(packet)
    start = 0
    while start + 4 < len(units):
        kind = units[start + 4] & 0x1F
        if kind in (_SLICE, _IDR_SLICE):
            return kind == _IDR_SLICE
        start += 4 + int.from_bytes(units[start : start + 4])
    return False
