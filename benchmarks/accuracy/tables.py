"""The manifests that come with the recordings."""

from collections import defaultdict
from pathlib import Path

from benchmarks.accuracy.product import Lesson
from learning.truth import read_table


def lessons_by_subject(folder: Path) -> dict[str, list[Lesson]]:
    lessons = defaultdict(list)
    for row in read_table(folder / "manifest.csv"):
        lesson = Lesson(folder / row["file"], row["expression"], row["pattern"])
        lessons[row["subject"]].append(lesson)
    return lessons
