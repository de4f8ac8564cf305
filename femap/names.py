"""Names as people type them: making them tidy, and telling when two are the same."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from engine.errors import InputError

NAMED = 3
"""How many items of a list a message names."""


def tidy_name(text: str, what: str, longest: int) -> str:
    """Return a name without stray spaces and invisible characters. Raise if empty or too long."""
    name = _tidy(text)
    if not name:
        raise InputError(f"The {what} is empty.")
    if len(name) > longest:
        raise InputError(f"The {what} “{name[:20]}…” is longer than {longest} characters.")
    return name


def optional_name(text: str | None, what: str, longest: int) -> str | None:
    return tidy_name(text, what, longest) if text and text.strip() else None


def name_key(text: str | None) -> str:
    """Return a key that ignores a name's letter case, spacing and encoding of accents."""
    return _tidy(text or "").casefold()


def speller(known: Iterable[str | None]) -> Callable[[str], str]:
    """Return a function that gives each name the first spelling seen for it.

    No table then has both Control and control.
    """
    spellings = {name_key(name): name for name in known if name}
    return lambda name: spellings.setdefault(name_key(name), name)


def first_few(names: Sequence[str]) -> str:
    """Return the first few names as text, with a count of the others."""
    more = f" and {len(names) - NAMED:,} more" if names[NAMED:] else ""
    return ", ".join(names[:NAMED]) + more


def numbered(name: str, taken: Iterable[str]) -> str:
    """Return a name with a number after it, if it is taken."""
    keys, free, number = set(map(name_key, taken)), name, 1
    while name_key(free) in keys:
        free = f"{name} ({(number := number + 1)})"
    return free


def _tidy(text: str) -> str:
    spaced = " ".join(unicodedata.normalize("NFC", text).split())
    if spaced.isprintable():
        return spaced
    return "".join(c for c in spaced if c.isprintable() or c in "\u200c\u200d").strip()


MAX_CODE_LENGTH = 60


def tidy_code(text: str) -> str:
    return tidy_name(text, "subject's code", MAX_CODE_LENGTH)


def shown_name(file_name: str) -> str:
    """Return a file's name without unprintable characters, and cut to 255 characters."""
    return "".join(c if c.isprintable() else " " for c in file_name)[:255].strip() or "unnamed"


def path_parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in path.replace("\\", "/").split("/") if part.strip("."))


def shortest_names(paths: Sequence[tuple[str, ...]]) -> list[str]:
    """Return each file's name, with just enough folders in front to tell it from the others."""
    keys = [tuple(map(name_key, path)) for path in paths]
    namesakes = defaultdict(set)
    for key in keys:
        namesakes[key[-1]].add(key)
    names = []
    for path, key in zip(paths, keys, strict=True):
        others, depth = namesakes[key[-1]] - {key}, 1
        while depth < len(key) and any(other[-depth:] == key[-depth:] for other in others):
            depth += 1
        names.append("/".join(path[-depth:]))
    return names


def tidy_visit(text: str | None) -> str | None:
    visit = optional_name(text, "visit", 40)
    # pandas writes 2.0 for a whole number once its column has a gap.
    return visit and re.sub(r"^(\d+)\.0$", r"\1", visit)
