"""What a recording is said to show, and what its file's name suggests."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from engine.labels import NEUTRAL
from femap.labels import SPELLINGS, Shows

HINTS = {"smile": "happiness", "smiling": "happiness", "joy": "happiness", "rest": NEUTRAL}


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
