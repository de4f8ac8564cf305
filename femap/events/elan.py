"""Giving a header to what ELAN writes without one: its own files, and its plain export."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from xml.etree import ElementTree

from engine.errors import InputError
from femap.events.times import TIMECODE, parse_seconds
from femap.spreadsheets.limits import Cells

TIME_FORMATS = {
    "hh:mm:ss.ms": re.compile(r"\d\d:\d\d:\d\d\.\d{1,3}"),
    "ss.msec": re.compile(r"\d{1,7}\.\d{1,3}"),
    "msec": re.compile(r"\d{1,10}"),
    "timecode": TIMECODE,
}
TIMES = ("Begin Time", "End Time", "Duration")
EAF_HEADER = ["Tier", "Begin Time - msec", "End Time - msec", "Annotation"]


def header_for(row: Sequence[str], unit: str | None) -> list[str] | None:
    """The header of an export that starts with this row, or None if it is no such row.

    A row has a tier, perhaps a participant, then each time in every format that was ticked, the
    annotation, and perhaps the file that it came from.
    """
    formats = [next((f for f, form in TIME_FORMATS.items() if form.fullmatch(c)), "") for c in row]
    for times, first, count in product((3, 2), (1, 2), (4, 3, 2, 1)):
        ticked, after = formats[first : first + count], first + times * count
        if after >= len(row) or not row[0] or not all(ticked) or len(set(ticked)) < count:
            continue
        if formats[first:after] != ticked * times:
            continue
        if ticked[0] != "timecode":
            begin, end, *duration = (parse_seconds(t, "time") for t in row[first:after:count])
            if end < begin or any(abs(end - begin - each) > 1.5 for each in duration):
                continue
        if ticked == ["msec"] and first == 1 and unit is None:
            raise InputError(
                "The table has no header, and its whole numbers could be seconds or milliseconds. "
                "Choose the unit."
            )
        files = ["File", "File path"] if row[-1].endswith(".eaf") else []
        named = [f"{time} - {each}" for time in TIMES[:times] for each in ticked]
        return [*["Tier", "Participant"][:first], *named, "Annotation", *files]
    return None


def is_eaf(data: bytes) -> bool:
    return b"<ANNOTATION_DOCUMENT" in data[:2000]


class _NoEntities(ElementTree.TreeBuilder):
    def doctype(self, *declaration: object) -> None:
        raise ElementTree.ParseError("it declares a document type")


def eaf_rows(data: bytes) -> Iterator[Cells]:
    """Under `EAF_HEADER`, numbered from 1. Tiers that have no times of their own are left out."""
    try:
        root = ElementTree.fromstring(data, ElementTree.XMLParser(target=_NoEntities()))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"This ELAN file cannot be read: {error}.") from None
    slots = {s.get("TIME_SLOT_ID"): s.get("TIME_VALUE", "") for s in root.iter("TIME_SLOT")}
    found = (
        [
            tier.get("TIER_ID", ""),
            *(slots.get(annotation.get(f"TIME_SLOT_REF{n}"), "") for n in (1, 2)),
            annotation.findtext("ANNOTATION_VALUE", ""),
        ]
        for tier in root.findall("TIER")
        for annotation in tier.findall("ANNOTATION/ALIGNABLE_ANNOTATION")
    )
    return enumerate(found, 1)
