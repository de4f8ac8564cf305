"""What was wrong or unusual in a file, and how to tell a researcher."""

from dataclasses import dataclass, field

Stretch = tuple[int, int]
"""Ticks from a start up to an end, which is not included."""

_LISTED = 3


@dataclass
class Faults:
    """The faults and oddities found in a file. Times are in ticks.

    Attributes:
        tracks: how many video tracks the file has.
        track: the number of the one that was read, from 1.
        dropouts: where the file has no picture.
        damaged: where its pictures cannot be decoded, or are built on one that cannot.
        restarts: where its clock began anew.
        unread_share: how much of a broadcast file belongs to no stream that could be read.
        colours_guessed: whether its colour space is one that FFmpeg does not convert.
    """

    tracks: int = 1
    track: int = 1
    dropouts: list[Stretch] = field(default_factory=list)
    damaged: list[Stretch] = field(default_factory=list)
    restarts: list[int] = field(default_factory=list)
    unread_share: float = 0.0
    colours_guessed: bool = False

    @property
    def unseen(self) -> list[Stretch]:
        return sorted(self.dropouts + self.damaged)

    @property
    def is_whole(self) -> bool:
        return not (self.unseen or self.restarts)

    def notes(self, rate: float) -> list[str]:
        """Return a note for the researcher on each fault, given the ticks per second."""

        def stretches(ticks: list[Stretch]) -> str:
            return _listed([f"from {a / rate:.1f} to {b / rate:.1f} s" for a, b in ticks])

        restarts = _listed([f"{tick / rate:.1f} s" for tick in self.restarts])
        possible = [
            (
                self.tracks > 1,
                f"The file holds {self.tracks} video tracks. Only track {self.track} was read, "
                "which is the one that players show by default.",
            ),
            (
                self.damaged,
                f"The file is damaged {stretches(self.damaged)}. Those frames are neither "
                "analysed nor trained on. Copy it again from the camera if you can.",
            ),
            (
                self.dropouts,
                f"The file has a gap with no picture {stretches(self.dropouts)}. "
                "Later frames keep their time.",
            ),
            (
                self.restarts,
                f"The file's clock restarts at {restarts}, as where recordings were joined. "
                "The parts are read one straight after the other, whatever time lay between them.",
            ),
            (
                self.unread_share,
                f"About {self.unread_share:.0%} of the file was left unread: it is damaged, or was "
                "joined from parts with different stream ids. Import such parts one by one.",
            ),
            (
                self.colours_guessed,
                "The file's colour space is not supported, so its colours may look wrong. "
                "Expressions are read from brightness.",
            ),
        ]
        return [note for applies, note in possible if applies]


def _listed(items: list[str]) -> str:
    more = len(items) - _LISTED
    return ", ".join(items[:_LISTED]) + (f" and in {more} more places" if more > 0 else "")
