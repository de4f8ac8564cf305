"""A node of the category tree."""

from collections.abc import Iterator
from dataclasses import dataclass

from engine.types import FloatArray, IntArray


@dataclass(eq=False)
class Node:
    """A set of calibration frames and the line of five units trained on them.

    A leaf is a category. Inner nodes carry the same fields, so that siblings can be merged.

    Attributes:
        frames: calibration frame numbers, ascending.
        weights: (5, features) the representatives.
        counts: (5,) frames won by each.
        correlations: (4,) between neighbouring representatives.
        recipes: for each representative, the frames and shares whose blend is its picture.
        examples: up to 8 typical frames, spread over recordings and repetitions.
        suggestion: the commonest name among the frames, if they have one.
    """

    frames: IntArray
    weights: FloatArray
    counts: IntArray
    correlations: FloatArray
    recipes: list[tuple[IntArray, FloatArray]]
    examples: IntArray
    suggestion: str | None
    children: tuple["Node", "Node"] | None = None

    def leaves(self) -> Iterator["Node"]:
        """The categories at or under this node, left to right."""
        if self.children is None:
            yield self
        else:
            for child in self.children:
                yield from child.leaves()
