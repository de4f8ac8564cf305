"""Words for people: counts, times, methods and the causes of failures."""

import errno
from datetime import UTC, datetime

from sqlalchemy.exc import OperationalError

from engine.errors import InputError

DISK_FULL = "The disk that holds the data folder is full. Free some space, then try again."
DATABASE_AWAY = "The database cannot be reached just now. Try again in a moment."
_FULL_CODES = {"SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100"}  # the last is PostgreSQL's


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def file_size(size: int) -> str:
    """Format a number of bytes in decimal units (kB, MB, GB)."""
    for unit, bytes_in_it in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= bytes_in_it:
            return f"{size / bytes_in_it:,.1f} {unit}"
    return f"{size} B"


def moment(utc: datetime) -> str:
    """Format a UTC time in the server's time zone."""
    return f"{utc.replace(tzinfo=UTC).astimezone():%Y-%m-%d %H:%M}"


def cause_of(error: BaseException) -> str | None:
    """Return the message for the user about an error, or None if the error is a bug."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    if isinstance(error, OperationalError):
        codes = {getattr(error.orig, name, None) for name in ("sqlite_errorname", "sqlstate")}
        return DISK_FULL if codes & _FULL_CODES else DATABASE_AWAY
    return None


SCORED_NAMES = {
    "femap": "FEMap",
    "svm": "Conformal SVM",
    "plain_svm": "Plain SVM",
    "gpso": "Swarms",
    "nearest_target": "Nearest target",
}
"""The titles of the methods that an evaluation scores, including two baselines."""
METHOD_NAMES = {"femap": "FEMap", "svm": "SVM", "gpso": "Swarms"}
