"""The facial exercises whose sides are compared, and the names that people give their markers."""

import re
import unicodedata
from typing import NamedTuple


class Exercise(NamedTuple):
    """An exercise, and the action unit whose sides measure it.

    Attributes:
        words: patterns that a marker's name must all have.
        unless: a pattern for the other movements of the same part of the face.
    """

    name: str
    unit: str
    words: tuple[str, ...]
    unless: str = "$^"


EXERCISES = (
    Exercise(
        "brows up",
        "au02",
        (r"(?:\b|eye|raise|lift)brow(?!n|s[ei])|forehead|frontalis|brauen|stirn|sourcil|\bceja"
         r"|sopraccigli|sobrancelha|wenkbrauw|眉|額|\bau ?0?[12]\b",),
        r"down|lower|frown|furrow|knit|together|corrugat|fronc|frunc|zusammen",
    ),
    Exercise(
        "eyes shut",
        "au43",
        (r"\beye(?! ?brow)|\blids?\b|(?:close|shut)eye|\bauge|lidschluss|yeux|\bojos?\b|occhi|olhos"
         r"|\bogen\b|[目眼]|\bau ?43\b",
         r"^\W*(?:eyes?|eye ?lids?|lids?|augen|yeux|ojos|occhi|olhos|ogen)\W*$|shut|clos|squeez"
         r"|tight|gentl|screw|\bzu\b|schlie|schluss|ferm|cerra|cierr|chiu|fecha|dicht|sluit"
         r"|[閉闭]|\bau ?43"),
        r"\bopen|wide",
    ),
    Exercise(
        "smile",
        "au12",
        (r"smil|\bgrin(?!d)|(?:show|bar)\w* (?:\w+ )?teeth|(?:lip|mouth) corners?|l(?:a|ae)cheln"
         r"|sourire|souriez|sonri|sonrei|sorri|glimlach|笑|\bau ?12\b",),
        r"down|smiley|smiling face",
    ),
)  # fmt: skip
_PAUSE = re.compile(
    r"(?:at )?(?:rest(?:ing)?|repose|relax\w*|neutral|baseline|fixation|pause|break)"
    r"(?: face| cross)?"
)
_NO_EXERCISE = re.compile(
    r"\b(?:no(?! \d)|not|non|don t|stop|rest|before|after)\b"
    r"|\b(?:jpe?g|png|bmp|gif|mp4|avi|mov|wav|photo|picture|image|clip|film)\b"
)
"""Words which show that a marker names a stimulus, or a time without the movement."""
_REPEAT = re.compile(
    r"^\d{1,3}[\W_]+|"
    r"[\W_]*(?:(?<![^\W_])(?:rep(?:eat|etition)?|trial|take|try|no)[\W_]*)?(?<!\d)(?<!au)(?<!au )"
    r"\d{1,3}\W*$",
    re.I,
)


def exercise_called(marker: str) -> Exercise | None:
    """Return the one exercise that a marker's name stands for, if any."""
    words = _words(marker)
    found = [
        exercise
        for exercise in EXERCISES
        if all(re.search(pattern, words) for pattern in exercise.words)
        and not re.search(exercise.unless, words)
    ]
    return found[0] if len(found) == 1 and not _NO_EXERCISE.search(words) else None


def is_pause(marker: str) -> bool:
    return bool(_PAUSE.fullmatch(_words(without_number(marker)).strip()))


def without_number(marker: str) -> str:
    """Return a name without the number of its repeat: “smile” for “smile 2”."""
    return _REPEAT.sub("", marker) or marker


def _words(marker: str) -> str:
    """Return a name in lower case, without accents, and with spaces between its words."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", marker).casefold()
    plain = "".join(
        c for c in unicodedata.normalize("NFKD", parted) if not unicodedata.combining(c)
    )
    return re.sub(r"[\W_]+", " ", plain)
