"""Which decoded frames depend on lost data.

A decoder conceals errors and flags few of them, so damage is traced through the packets:
a frame is whole if every packet from its key frame up to its own was.
"""

from collections import deque
from dataclasses import dataclass

from av import Packet
from av.video.frame import VideoFrame

_REMEMBERED = 64  # packets; more than reordering and threads hold back together


@dataclass
class SentPacket:
    """A packet that was sent to the decoder.

    `suspects` holds the numbers of packets that may be damaged. All packets that are built on one
    key frame share the set.
    """

    number: int
    stamp: int
    suspects: set[int]
    follows_loss: bool = False
    is_decoded: bool = False

    @property
    def is_damaged(self) -> bool:
        return any(number <= self.number for number in self.suspects)


class DamageTracker:
    """Traces which frames are damaged.

    Call its methods for each packet, error and frame, in decoding order.

    Attributes:
        suspected: packets that may be lost, for the caller to look through and clear.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._key = self._earlier_key = SentPacket(0, 0, set(), is_decoded=True)
        self._recent = deque([self._key], _REMEMBERED)
        self.suspected: list[SentPacket] = []
        self.has_seen_damage = False

    def sent(self, packet: Packet, follows_loss: bool) -> None:
        """Note a packet that is sent to the decoder, and whether data was lost just before it."""
        sent = SentPacket(self._recent[-1].number + 1, packet.pts or 0, self._key.suspects)
        if packet.is_keyframe:
            sent.suspects = set()
            self._earlier_key, self._key = self._key, sent
        elif follows_loss:
            sent.follows_loss = True
            self._suspect(sent)
        elif sent.stamp < self._key.stamp and self._earlier_key.suspects:
            sent.suspects = self._earlier_key.suspects  # an open GOP refers to the one before
        if sent.suspects and not sent.follows_loss:
            self.suspected.append(sent)  # some decoders drop it without an error
        self._recent.append(sent)

    def passed_over(self) -> None:
        """Note that packets after the latest never reached the decoder."""
        self._suspect(SentPacket(0, max(sent.stamp for sent in self._recent) + 1, set()))

    def failed(self) -> None:
        """Note a decoding error, which makes each packet in flight suspect until it is decoded.

        Threads report an error late, so the packet at fault is unknown.
        """
        for sent in list(self._recent)[-self._threads :]:
            if not sent.is_decoded:
                self._suspect(sent)

    def decoded(self, frame: VideoFrame) -> SentPacket:
        """Note a decoded frame, and return its packet.

        The packet's `is_damaged` is final once the frame's reference frames are decoded.
        """
        stamp, latest = frame.pts or 0, self._recent[-1]
        waiting = (s for s in reversed(self._recent) if s.stamp == stamp and not s.is_decoded)
        # A frame whose packet is no longer in `_recent` was delayed by the damage.
        sent = next(
            waiting, SentPacket(latest.number, stamp, {0} if self.has_seen_damage else set())
        )
        sent.is_decoded = True
        if frame.is_corrupt:
            self._suspect(sent)
        elif not sent.follows_loss:
            sent.suspects.discard(sent.number)
        return sent

    def _suspect(self, sent: SentPacket) -> None:
        if sent.number not in sent.suspects:
            sent.suspects.add(sent.number)
            self.suspected.append(sent)
        self.has_seen_damage = True
