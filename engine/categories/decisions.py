"""Adjust a new category tree to keep people's decisions about the earlier categories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from engine.categories.nodes import SAMPLE, Node, NodeTrainer
from engine.features.sampling import spread
from engine.features.space import chunks
from engine.features.weak_labels import UNNAMED
from engine.types import IntArray

NEW = -1
"""The origin of a frame that was in no earlier category."""
SUBSTANTIAL_SHARE = 0.25
"""The least share of an earlier category that can become a category of its own."""
SUBSTANTIAL_FRAMES = 20
"""The number of undecided frames that become a category, whatever their share."""


@dataclass(frozen=True)
class Group:
    """Earlier categories with the same decision. They are not mixed with other earlier frames.

    Attributes:
        origins: the earlier categories' numbers.
        path: the place in the earlier tree, as 0s and 1s, which keeps siblings together.
        whole: whether it must be one category, however the new tree would cut it.
        closed: whether new frames must stay out of it.
    """

    origins: tuple[int, ...]
    path: str
    whole: bool = False
    closed: bool = False


@dataclass(eq=False)
class _Piece:
    """A future category: a leaf's frames that belong to one group, or to none."""

    leaf: Node
    group: Group | None
    frames: IntArray


def apply_decisions(
    trainer: NodeTrainer, root: Node, origins: IntArray, groups: Sequence[Group]
) -> Node:
    """Return a copy of the tree in which no leaf mixes a group with other earlier frames.

    `origins`, shape (frames,), holds each frame's earlier category, or `NEW`.
    """
    partition = _Partition(trainer, root, origins, groups)
    partition.gather_groups()
    partition.admit_new_frames()
    partition.gather_undecided()
    rebuilt = partition.rebuild(root)
    assert rebuilt is not None
    return rebuilt


class _Partition:
    def __init__(
        self, trainer: NodeTrainer, root: Node, origins: IntArray, groups: Sequence[Group]
    ) -> None:
        self.trainer, self.origins, self.groups = trainer, origins, groups
        self.is_new = origins == NEW
        decided = [origin for group in groups for origin in group.origins]
        self.pieces = []
        for leaf in root.leaves():
            own = origins[leaf.frames]
            parts = [_Piece(leaf, g, leaf.frames[np.isin(own, g.origins)]) for g in groups]
            parts.append(_Piece(leaf, None, leaf.frames[~np.isin(own, decided)]))
            self.pieces += [piece for piece in parts if len(piece.frames)]

    def gather_groups(self) -> None:
        """Move the small parts that the new cuts split off a group to that group's main parts."""
        for group in self.groups:
            own = sorted((p for p in self.pieces if p.group is group), key=lambda p: -len(p.frames))
            targets = own[:1] + [p for p in own[1:] if not group.whole and self._is_substantial(p)]
            for piece in own:
                if piece not in targets:
                    self._move(piece, piece.frames, targets)

    def admit_new_frames(self) -> None:
        """Add each new frame to a group in its leaf, unless its weak label disagrees."""
        names = self.trainer.weak_labels.names
        for piece in [p for p in self.pieces if p.group is None]:
            new, hosts = piece.frames[self.is_new[piece.frames]], self._beside(piece)
            # A leaf of mostly new frames has not been reviewed, so it inherits no decision.
            if not 0 < len(new) <= sum(len(host.frames) for host in hosts):
                continue
            nearest = self._nearest(new, hosts)
            for number, host in enumerate(hosts):
                if host.group and not host.group.closed:
                    usual = np.bincount(names[host.frames] - UNNAMED).argmax() + UNNAMED
                    fits = (nearest == number) & np.isin(names[new], [int(usual), UNNAMED])
                    self._move(piece, new[fits], [host])

    def gather_undecided(self) -> None:
        """Move small undecided remnants of a leaf to the nearest category that may take them."""
        undecided = [p for p in self.pieces if p.group is None]
        remnants = [
            p
            for p in undecided
            if self._beside(p)
            and len(p.frames) < SUBSTANTIAL_FRAMES
            and not self._is_substantial(p)
        ]
        targets = [p for p in self.pieces if p not in remnants and not (p.group and p.group.closed)]
        for piece in remnants:
            new = self.is_new[piece.frames]
            known, unknown = piece.frames[~new], piece.frames[new]
            self._move(piece, known, [target for target in targets if target.group is None])
            self._move(piece, unknown, targets)

    def rebuild(self, node: Node) -> Node | None:
        """Return the subtree with its frames reassigned, or None if it has no frames left."""
        if node.children is None:
            pieces = [piece for piece in self.pieces if piece.leaf is node]
            return self._subtree(pieces, node) if pieces else None
        first, second = map(self.rebuild, node.children)
        return self._fork(first, second, node) if first and second else first or second

    def _subtree(self, pieces: list[_Piece], leaf: Node) -> Node:
        if len(pieces) == 1:
            return self._node(pieces[0].frames, leaf)
        paths = [f"0{piece.group.path}" if piece.group else "1" for piece in pieces]
        fork = next(i for i, turn in enumerate(min(paths)) if turn != max(paths)[i])
        left = [piece for piece, path in zip(pieces, paths, strict=True) if path[fork] == "0"]
        right = [piece for piece in pieces if piece not in left]
        return self._fork(self._subtree(left, leaf), self._subtree(right, leaf), leaf)

    def _fork(self, first: Node, second: Node, like: Node) -> Node:
        node = self._node(np.union1d(first.frames, second.frames), like)
        return replace(node, children=(first, second))

    def _node(self, frames: IntArray, like: Node) -> Node:
        return like if np.array_equal(frames, like.frames) else self.trainer.train(frames).node

    def _beside(self, piece: _Piece) -> list[_Piece]:
        return [p for p in self.pieces if p.leaf is piece.leaf and p is not piece]

    def _is_substantial(self, piece: _Piece) -> bool:
        """Return whether a piece is a large share of its leaf, earlier category or new segment."""
        sources = np.where(self.is_new, NEW - self.trainer.calibration.segment_of, self.origins)
        found, counts = np.unique(sources[piece.frames], return_counts=True)
        return 2 * len(piece.frames) > len(piece.leaf.frames) or any(
            count >= SUBSTANTIAL_SHARE * np.count_nonzero(sources == source)
            for source, count in zip(found, counts, strict=True)
        )

    def _move(self, piece: _Piece, frames: IntArray, targets: list[_Piece]) -> None:
        """Move each frame to the nearest of `targets`, if there are any."""
        if not (len(frames) and targets):
            return
        nearest = self._nearest(frames, targets)
        for number, target in enumerate(targets):
            target.frames = np.union1d(target.frames, frames[nearest == number])
        piece.frames = np.setdiff1d(piece.frames, frames)
        if not len(piece.frames):
            self.pieces.remove(piece)

    def _nearest(self, frames: IntArray, pieces: list[_Piece]) -> IntArray:
        if len(pieces) == 1:
            return np.zeros(len(frames), int)
        features = self.trainer.features
        means = np.array([features(spread(p.frames, SAMPLE)).mean(axis=0) for p in pieces])
        return np.concatenate(
            [pairwise_distances_argmin(features(f), means) for f in chunks(frames)]
        )
