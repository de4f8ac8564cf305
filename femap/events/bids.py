"""The subject and the visit that `sub-` and `ses-` in a file's name stand for."""

import re
from collections.abc import Callable, Collection, Mapping

from engine.errors import InputError
from femap.events.table import first_few
from femap.names import name_key


def subject_in_name(file_name: str, codes: Mapping[str, str], given: str = "") -> str:
    """The key of one of the `codes`, which are by their `name_key`; empty if none is named.

    A `given` key stands in for an unknown label, but may not contradict a known one.
    """
    return _by_label(file_name, "sub", "subject", codes, given, [_bare])


def visit_in_name(file_name: str, visits: Mapping[str, str], given: str = "") -> str:
    """As `subject_in_name`. `ses-02` also finds visit 2, since spreadsheets drop the zero."""
    forms = [_bare, lambda name: _bare(name).lstrip("0")]
    return _by_label(file_name, "ses", "visit", visits, given, forms)


def _bare(name: str) -> str:
    """As a BIDS label, which has only letters and digits."""
    return re.sub(r"^(sub|ses)-|[\W_]+", "", name)


def _by_label(
    file_name: str,
    entity: str,
    what: str,
    known: Mapping[str, str],
    given: str,
    forms: Collection[Callable[[str], str]],
) -> str:
    """Each of the `forms` is a looser way to compare, which is tried if none before it fits."""
    labels = set(re.findall(rf"(?<![^\W_]){entity}-([^\W_]+)", name_key(file_name)))
    if not labels:
        return given
    label, *more = sorted(labels)
    if more:
        raise InputError(f"The file's name has “{entity}-” twice. Rename it.")
    found = [key for key in known if key in (label, f"{entity}-{label}")]
    for form in forms:
        found = found or [key for key in known if form(key) == form(label)]
    says, names = f"The file's name has “{entity}-{label}”", [known[key] for key in found]
    if given and found and given not in found:
        raise InputError(f"{says}, which is the {what} {names[0]}, not {known[given]}.")
    if not given and len(found) != 1:
        fault = f"which could be {' or '.join(names)}" if found else f"which is no {what} here"
        raise InputError(
            f"{says}, {fault}. Rename the file, or say which {what} it is for. There are: "
            f"{first_few(list(known.values())) or 'none yet'}."
        )
    return given or found[0]
