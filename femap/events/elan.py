"""Reading ELAN's .eaf files and tab-delimited exports, neither of which has a header row."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NoReturn
from urllib.parse import unquote
from xml.parsers import expat

from engine.errors import InputError
from femap.times import TIMECODE, parse_seconds

TIME_FORMATS = {
    "hh:mm:ss.ms": re.compile(r"\d\d:\d\d:\d\d\.\d{1,3}"),
    "ss.msec": re.compile(r"\d{1,7}\.\d{1,3}"),
    "msec": re.compile(r"\d{1,10}"),
    "timecode": TIMECODE,
}
TIMES = ("Begin Time", "End Time", "Duration")
EAF_HEADER = ["Tier", "Begin Time - msec", "End Time - msec", "Annotation", "Media file"]

_MAX_DEPTH, _MAX_TAGS, _MAX_TAG_BYTES, _MAX_TIER_NAME = 20, 1_500_000, 10_000, 1000
_SOUND = (".wav", ".mp3", ".m4a", ".flac", ".aif", ".aiff")


def header_for(row: Sequence[str], has_unit: bool) -> list[str] | None:
    """Return the header of an export that starts with this row, or None if it is no such row.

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
        if ticked == ["msec"] and first == 1 and not has_unit:
            raise InputError(
                "The table has no header, and its whole numbers could be seconds or milliseconds. "
                "Choose the unit."
            )
        files = ["File", "File path"] if row[-1].endswith(".eaf") else []
        named = [f"{time} - {each}" for time in TIMES[:times] for each in ticked]
        return [*["Tier", "Participant"][:first], *named, "Annotation", *files]
    return None


def media_in_comment(comment: str) -> str:
    """Return the video that an export names in its first line, if it does."""
    found = re.match(r"#(.*) -- offset: (-?\d+)", comment)
    if found and int(found[2]):
        raise InputError(
            f"ELAN started this video {found[2]} ms in, and its export does not say whether the "
            "times include that. Import the .eaf file instead."
        )
    return _path_of(found[1]) if found else ""


def is_eaf(data: bytes) -> bool:
    return b"<ANNOTATION_DOCUMENT" in data[:2000]


class EafFile:
    """An ELAN file, parsed as a stream and within limits that no real file comes near.

    Attributes:
        own_tiers: those whose annotations have times of their own.
    """

    def __init__(self, data: bytes) -> None:
        self.own_tiers: dict[str, None] = {}
        self._origins: dict[str, int] = {}  # by the media's path
        self._slots: dict[str, str] = {}
        self._annotations: list[list[str]] = []  # id, tier, parent's id, two slots and the text
        self._tier, self._open = "", list[str]()
        if data.count(b"<") > _MAX_TAGS:
            _refuse(f"it has more than {_MAX_TAGS:,} tags")
        if re.search(rb"<[^<]{%d}" % _MAX_TAG_BYTES, data):
            _refuse(f"a name or an annotation is longer than {_MAX_TAG_BYTES:,} characters")
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._text
        parser.EndElementHandler = lambda _: self._open.pop()
        parser.StartDoctypeDeclHandler = lambda *_: _refuse("it declares a document type")
        try:
            parser.Parse(data, True)
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:
            _refuse(str(error))

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(tag)
        if len(self._open) > _MAX_DEPTH:
            _refuse(f"its tags are nested more than {_MAX_DEPTH} deep")
        if tag == "TIME_SLOT":
            self._slots[attributes.get("TIME_SLOT_ID", "")] = attributes.get("TIME_VALUE", "")
        elif tag in ("ALIGNABLE_ANNOTATION", "REF_ANNOTATION"):
            names = ("ANNOTATION_ID", "ANNOTATION_REF", "TIME_SLOT_REF1", "TIME_SLOT_REF2")
            own, *others = (attributes.get(name, "") for name in names)
            self._annotations.append([own, self._tier, *others, ""])
            if tag == "ALIGNABLE_ANNOTATION":
                self.own_tiers[self._tier] = None
        elif tag == "TIER":
            self._tier = attributes.get("TIER_ID", "")
            if len(self._tier) > _MAX_TIER_NAME:
                _refuse(f"a tier's name is longer than {_MAX_TIER_NAME:,} characters")
        elif tag == "MEDIA_DESCRIPTOR":
            url = attributes.get("MEDIA_URL") or attributes.get("RELATIVE_MEDIA_URL", "")
            self._origins[_path_of(url)] = int(attributes.get("TIME_ORIGIN") or 0)

    def _text(self, text: str) -> None:
        if self._open[-1] == "ANNOTATION_VALUE" and self._annotations:
            self._annotations[-1][-1] += text

    def rows(self) -> Iterator[list[str]]:
        """Yield every annotation for each video, under `EAF_HEADER` and on that video's clock.

        One without text takes that of the first annotation that refers to it.
        """
        by_id = {each[0]: each for each in self._annotations}
        inherited = {each[2]: each[-1] for each in reversed(self._annotations) if each[-1]}
        videos = {p: o for p, o in self._origins.items() if not p.lower().endswith(_SOUND)}
        for path, origin in (videos or self._origins or {"": 0}).items():
            for annotation in self._annotations:
                own, tier, *_, text = timed = annotation
                for _step in range(_MAX_DEPTH):
                    timed = by_id.get(timed[2], timed) if timed[2] else timed
                times = (self._slots.get(slot, "") for slot in timed[3:5])
                shifted = (
                    str(int(t) + origin) if re.fullmatch(r"\d{1,15}", t) else t for t in times
                )
                yield [tier, *shifted, text or (inherited.get(own, "") if own else ""), path]


def _path_of(url: str) -> str:
    return re.sub(r"^file:/*", "/", unquote(url))


def _refuse(cause: str) -> NoReturn:
    raise InputError(f"This ELAN file cannot be read: {cause}.") from None
