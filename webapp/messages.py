"""Words for people: tidy names, counts, lengths of time and the causes of failures."""

import errno
import unicodedata
from datetime import UTC, datetime

from sqlalchemy.exc import OperationalError

from engine.errors import InputError

DISK_FULL = "The disk that holds the data folder is full. Free some space, then try again."
DATABASE_AWAY = "The database cannot be reached just now. Try again in a moment."
_FULL_CODES = {"SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100"}  # the last is PostgreSQL's


def tidy_name(text: str, what: str, longest: int) -> str:
    """`text` as typed or pasted, without stray spaces and invisible characters."""
    spaced = " ".join(unicodedata.normalize("NFC", text).split())
    name = "".join(c for c in spaced if c.isprintable() or c in "\u200c\u200d").strip()
    if not name:
        raise InputError(f"The {what} is empty.")
    if len(name) > longest:
        raise InputError(f"The {what} “{name[:20]}…” is longer than {longest} characters.")
    return name


def optional_name(text: str | None, what: str, longest: int) -> str | None:
    return tidy_name(text, what, longest) if text and text.strip() else None


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def moment(utc: datetime) -> str:
    """In the server's time zone."""
    return f"{utc.replace(tzinfo=UTC).astimezone():%Y-%m-%d %H:%M}"


def cause_of(error: BaseException) -> str | None:
    """What to tell the researcher, or None if the error is a fault of ours."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    if isinstance(error, OperationalError):
        codes = {getattr(error.orig, name, None) for name in ("sqlite_errorname", "sqlstate")}
        return DISK_FULL if codes & _FULL_CODES else DATABASE_AWAY
    return None
