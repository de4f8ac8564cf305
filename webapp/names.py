"""Names as people type them: making them tidy, and telling when two are the same."""

import unicodedata
from collections.abc import Callable, Iterable

from engine.errors import InputError


def tidy_name(text: str, what: str, longest: int) -> str:
    """`text` as typed or pasted, without stray spaces and invisible characters."""
    name = _tidy(text)
    if not name:
        raise InputError(f"The {what} is empty.")
    if len(name) > longest:
        raise InputError(f"The {what} “{name[:20]}…” is longer than {longest} characters.")
    return name


def optional_name(text: str | None, what: str, longest: int) -> str | None:
    return tidy_name(text, what, longest) if text and text.strip() else None


def name_key(text: str | None) -> str:
    """The same for names that differ only in letter case, spacing or how accents are encoded."""
    return _tidy(text or "").casefold()


def speller(known: Iterable[str | None]) -> Callable[[str], str]:
    """Gives a name the spelling that came first, so that no table has both Control and control."""
    spellings = {name_key(name): name for name in known if name}
    return lambda name: spellings.setdefault(name_key(name), name)


def _tidy(text: str) -> str:
    spaced = " ".join(unicodedata.normalize("NFC", text).split())
    return "".join(c for c in spaced if c.isprintable() or c in "\u200c\u200d").strip()
