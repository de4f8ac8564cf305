"""Turning the engine's nodes into stored categories."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from engine import archive
from engine.calibration import Calibration
from engine.categories import Node
from engine.face.portraits import blend
from engine.runs import runs_of
from engine.types import IntArray
from webapp.labelling.models import Category
from webapp.recordings.calibration import Source, load_portraits

TIMELINE_STEPS = 300
"""Gaps finer than this share of a recording could not be seen on a page."""


Placed = tuple[Node, str, str]
"""A node with its path and its name."""


def named_nodes(root: Node) -> list[Placed]:
    """Every node of a new tree. Leaves are named C1, C2…, and a fork after those below it."""
    numbers = count(1)
    placed = []

    def visit(node: Node, path: str) -> list[int]:
        below = [
            n for i, child in enumerate(node.children or ()) for n in visit(child, f"{path}{i}")
        ]
        span = below or [next(numbers)]
        placed.append((node, path, f"C{span[0]}-{span[-1]}" if below else f"C{span[0]}"))
        return span

    visit(root, "")
    return placed


def categories_from(
    placed: Sequence[Placed], calibration: Calibration, sources: list[Source]
) -> list[Category]:
    pictured = np.concatenate([frames for node, _, _ in placed for frames, _ in node.recipes])
    portraits = load_portraits(sources, calibration, np.unique(pictured))
    return [_category(*each, calibration, sources, portraits) for each in placed]


def _category(
    node: Node,
    path: str,
    name: str,
    calibration: Calibration,
    sources: list[Source],
    portraits: dict[int, bytes],
) -> Category:
    pictures = [
        blend([portraits[frame] for frame in frames], shares) for frames, shares in node.recipes
    ]
    recording_ids = np.array([source["recording"] for source in sources])

    def recordings(frames: IntArray) -> list[str]:
        return recording_ids[calibration.segment_of[frames]].tolist()

    examples = zip(
        recordings(node.examples), calibration.ticks[node.examples].tolist(), strict=True
    )
    return Category(
        path=path,
        name=name,
        is_split=node.children is not None,
        excluded=False,
        suggestion=node.suggestion,
        counts=node.counts.tolist(),
        correlations=node.correlations.tolist(),
        examples=list(examples),
        packed=archive.pack(
            {"frames": node.frames, "weights": node.weights, "pictures": np.array(pictures)}
        ),
        occurrences=dict(_occurrences(recordings(node.frames), calibration.ticks[node.frames])),
    )


def _occurrences(
    recordings: list[str], ticks: IntArray
) -> Iterator[tuple[str, list[tuple[int, int]]]]:
    ids, owner, frames = np.unique(recordings, return_inverse=True, return_counts=True)
    for number in np.argsort(-frames, kind="stable"):
        own = np.unique(ticks[owner == number])
        yield str(ids[number]), runs_of(own, bridge=int(own[-1]) // TIMELINE_STEPS)
