"""A stored category's time, episodes and examples, and each example as a looping picture."""

import io
from collections.abc import Iterable

from PIL import Image

from engine import archive
from engine.video.ticks import RATE
from femap.category_summary import CategorySummary, Example, summarize_category
from webapp.labelling.models import Category, Tree
from webapp.recordings.models import Recording

PAUSE_MS = 500  # on the last frame, so that a brief example does not flicker


def summaries_of(tree: Tree, categories: Iterable[Category]) -> dict[Category, CategorySummary]:
    """Summarize some of a tree's categories, as the library does."""
    index, summaries = archive.unpack(tree.frame_index), {}
    recordings = [source["recording"] for source in tree.sources]
    for category in categories:
        frames = archive.unpack(category.packed, "frames")["frames"]
        summaries[category] = summarize_category(
            recordings, index["source"][frames], index["tick"][frames], category.examples
        )
    return summaries


def loop_of(example: Example, recording: Recording) -> bytes | None:
    """Return an example's portraits as an animated WebP, or None if none is stored."""
    if not (portraits := recording.stored_faces.portraits(range(example.start, example.end))):
        return None
    first, *later = (Image.open(io.BytesIO(portraits[tick])) for tick in sorted(portraits))
    durations, file = [1000 // RATE] * len(later) + [PAUSE_MS], io.BytesIO()
    first.save(file, "WEBP", save_all=True, append_images=later, duration=durations, method=0)
    return file.getvalue()
