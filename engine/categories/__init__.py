"""A subject's own expression categories: a binary tree of self-organising maps."""

from engine.categories.nodes import Node
from engine.categories.tree import find_categories, grow_tree, split_category

__all__ = ["Node", "find_categories", "grow_tree", "split_category"]
