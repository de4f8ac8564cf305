"""What a recording is said to show, and what its file's name suggests."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self, get_args

from engine.errors import InputError
from engine.labels import NEUTRAL
from engine.types import Pattern
from webapp.names import optional_name
from webapp.studies.labels import SPELLINGS, spell

PATTERNS: tuple[Pattern, ...] = get_args(Pattern)
# What people call these two columns, in manifests and marker tables alike.
SUBJECT_HEADERS = ("subject id", "subject code", "participant", "participant id", "person")
FILE_HEADERS = ("file name", "path", "video")
HINTS = {"smile": "happiness", "smiling": "happiness", "joy": "happiness", "rest": NEUTRAL}


@dataclass(frozen=True)
class Shows:
    """A calibration recording's expression (None if mixed or unknown) and its pattern."""

    expression: str | None
    pattern: Pattern

    @classmethod
    def parse(cls, expression: str | None, pattern: str | None) -> Self:
        name = spell(expression) if expression and expression.strip() else None
        given = (pattern or "").strip().lower() or ("held" if name == NEUTRAL else "alternating")
        for known in PATTERNS:
            if given == known:
                return cls(name, known)
        raise InputError(f"The pattern is “{pattern}”, but must be alternating or held.")

    @property
    def treated_as(self) -> Pattern:
        """Neutral has nothing to alternate with. The chosen pattern is kept for a correction."""
        return "held" if self.expression == NEUTRAL else self.pattern


def tidy_visit(text: str | None) -> str | None:
    visit = optional_name(text, "visit", 40)
    # pandas writes 2.0 for a whole number once its column has a gap.
    return visit and re.sub(r"^(\d+)\.0$", r"\1", visit)


def guess(file_name: str, labels: Iterable[str]) -> Shows:
    """From names such as `happy_2.mp4` or `P01Angry.MOV`. Two expressions suggest none."""
    stem = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", PurePath(file_name).stem)
    words = f" {_words(stem)} "
    known = HINTS | SPELLINGS | {label: label for label in labels}
    found = {
        label for word, label in known.items() if _words(word) and f" {_words(word)} " in words
    }
    if len(found) > 1:
        found.discard(NEUTRAL)  # as in neutral-happy.mp4
    expression = found.pop() if len(found) == 1 else None
    return Shows.parse(expression, "held" if " held " in words else None)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", text.lower()))
