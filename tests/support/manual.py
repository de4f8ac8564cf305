"""Running the manual's examples."""

import re
from pathlib import Path

from matplotlib import pyplot

ROOT = Path(__file__).parents[2]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


def run_examples(page):
    """Run a page's Python examples in the current folder, and return the names that they set."""
    names = {}
    exec("\n".join(examples(page)), names)
    pyplot.close("all")
    return names
