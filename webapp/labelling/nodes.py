"""Conversion between the engine's category tree and the stored one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from engine import archive
from engine.calibration import Calibration
from engine.categories import Node
from engine.categories.describing import describe_categories
from engine.features.space import FeatureSpace
from engine.runs import runs_of
from engine.types import IntArray
from engine.versions import CATEGORIES, is_current
from femap.calibration import (
    CategoryWithImages,
    PlacedNode,
    StoredSegment,
    representative_images,
    stored_portraits,
)
from femap.measures import Rest
from webapp.labelling.models import Category, Tree
from webapp.recordings.calibration import Source, stored_segments

TIMELINE_STEPS = 300
"""A timeline's resolution: gaps shorter than a recording divided by this are not drawn."""


def categories_from(
    placed: Sequence[PlacedNode],
    calibration: Calibration,
    sources: list[Source],
    segments: list[StoredSegment],
) -> list[Category]:
    portraits = stored_portraits(calibration, segments)
    images = representative_images([node for node, _, _ in placed], portraits)
    return [
        _category(*each, five, calibration, sources)
        for each, five in zip(placed, images, strict=True)
    ]


def _category(
    node: Node,
    path: str,
    name: str,
    pictures: NDArray[np.bytes_],
    calibration: Calibration,
    sources: list[Source],
) -> Category:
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
        packed=archive.pack({"frames": node.frames, "weights": node.weights, "pictures": pictures}),
        occurrences=dict(_occurrences(recordings(node.frames), calibration.ticks[node.frames])),
    )


def _occurrences(
    recordings: list[str], ticks: IntArray
) -> Iterator[tuple[str, list[tuple[int, int]]]]:
    ids, owner, frames = np.unique(recordings, return_inverse=True, return_counts=True)
    for number in np.argsort(-frames, kind="stable"):
        own = np.unique(ticks[owner == number])
        yield str(ids[number]), runs_of(own, bridge=int(own[-1]) // TIMELINE_STEPS)


def describe(
    categories: Sequence[Category],
    calibration: Calibration,
    rest: Rest | None,
    others: Sequence[IntArray] = (),
) -> None:
    """Give new categories their units, and a suggestion where they have none yet.

    `others` are the frames of the calibration's other categories, among which rest may lie.
    """
    frames = [*(category.arrays["frames"] for category in categories), *others]
    described = describe_categories(calibration, frames, rest)
    for category, each in zip(categories, described, strict=False):
        category.units, category.suggestion = each.units, category.suggestion or each.suggestion


def space_of(tree: Tree) -> FeatureSpace | None:
    """Return a tree's feature space, or None if it and the weights are from an earlier version."""
    if not is_current(tree.versions, CATEGORIES):
        return None
    return FeatureSpace.from_arrays(archive.unpack(tree.space))


def segments_of(tree: Tree) -> list[StoredSegment]:
    """Return the tree's segments, limited to its own frames: a later reading may find more."""
    index = archive.unpack(tree.frame_index)
    return [
        replace(segment, only=index["tick"][index["source"] == number])
        for number, segment in enumerate(stored_segments(tree.sources))
    ]


def frame_numbers(segments: Sequence[StoredSegment]) -> IntArray:
    """Return the tree's number for each frame of `segments_of`: a later reading may lack some."""
    found = [np.isin(s.only, s.faces().ticks) for s in segments if s.only is not None]
    return np.flatnonzero(np.concatenate(found))


def with_images(category: Category) -> CategoryWithImages:
    arrays = category.arrays
    stored = (arrays[name] for name in ("frames", "weights", "pictures"))
    return CategoryWithImages(category.name, category.frame_count, *stored)
