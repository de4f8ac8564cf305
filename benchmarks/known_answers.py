"""Where the recordings with known answers are. They are not part of the project."""

import os
import sys
from pathlib import Path


def data_folder() -> Path:
    if not (folder := os.environ.get("FEMAP_TEST_DATA")):
        sys.exit("FEMAP_TEST_DATA must name the folder of recordings with known answers.")
    return Path(folder)
