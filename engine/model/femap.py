"""The FEMap: a counter-propagation network trained on the labelled categories' representatives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from engine.maps.cpn import CPN
from engine.presets import Preset
from engine.records import Record
from engine.types import BoolArray, FloatArray, IntArray

SHAPE = (30, 30)


@dataclass(frozen=True)
class FEMap(Record):
    """The trained map: a torus of cells, each a mixture of the categories' representatives.

    Attributes:
        representatives: (5 × categories, features).
        categories: (30, 30) index into the categories that the map was trained on.
        blend: (30, 30, labels) Grossberg weights summed by label; each cell sums to 1.
        mixture: (30, 30, 5 × categories) each cell as shares of the representatives.
        u_matrix: (30, 30) mean distance to the eight neighbours.
        centres: (categories, features) the mean of each one's representatives.
        allowed: (categories, 900) the cells that may win, given the nearest centre.
    """

    representatives: FloatArray
    categories: IntArray
    blend: FloatArray
    mixture: FloatArray
    u_matrix: FloatArray
    centres: FloatArray
    allowed: BoolArray

    def winners(self, features: FloatArray) -> IntArray:
        """Return the allowed cell nearest to each of (n, features). Cells count row by row."""
        # Cells are mixtures of a few representatives, so dot products with those are enough.
        representatives, mixture, lengths = self._factors
        products = features @ representatives.T
        nearest = cdist(features, self.centres).argmin(axis=1)
        distances = np.where(self.allowed[nearest], lengths - 2 * products @ mixture.T, np.inf)
        return distances.argmin(axis=1)

    def margins(self, features: FloatArray) -> FloatArray:
        """Return how far each of (n, features) would have to move to get another label."""
        squared = cdist(features, self.centres, "sqeuclidean")
        nearest = squared.argmin(axis=1)
        gaps = cdist(self.centres, self.centres)[nearest] + 1e-9
        to_borders = (squared - squared.min(axis=1, keepdims=True)) / (2 * gaps)
        shares_cells = (self.allowed @ self.allowed.T)[nearest]
        return np.where(shares_cells, np.inf, to_borders).min(axis=1)

    def nearest_cells(self, cells: IntArray, labels: IntArray) -> IntArray:
        """Return, for each cell, the cell of the given label whose weights are nearest."""
        representatives, mixture, lengths = self._factors
        distinct, places = np.unique(cells, return_inverse=True)
        products = mixture[distinct] @ (representatives @ representatives.T) @ mixture.T
        cell_labels = self.scores(np.arange(len(mixture))).argmax(axis=1)
        nearest = [
            np.where(cell_labels == label, lengths - 2 * products, np.inf).argmin(axis=1)
            for label in range(self.blend.shape[2])
        ]
        return np.array(nearest)[labels, places]

    def scores(self, cells: IntArray) -> FloatArray:
        """Return the label blends of the winning cells, shape (n, labels)."""
        return self.blend.reshape(self.categories.size, -1)[cells]

    @cached_property
    def _factors(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The representatives, each cell's shares of them, and each cell's squared length."""
        # Double precision, because neighbouring cells can be all but equal.
        representatives = self.representatives.astype(np.float64)
        mixture = self.mixture.reshape(self.categories.size, -1).astype(np.float64)
        lengths = np.sum(mixture @ (representatives @ representatives.T) * mixture, axis=1)
        return representatives, mixture, lengths


def train_femap(
    representatives: Sequence[FloatArray], labels: IntArray, preset: Preset, seed: int
) -> FEMap:
    """Train a map on each category's (5, features) representatives.

    `labels` gives each category's label, numbered from 0.
    """
    category_of = np.repeat(np.arange(len(labels)), [len(five) for five in representatives])
    label_of = labels[category_of]
    draws = 1 / np.bincount(label_of)[label_of] if preset.cpn_draws == "labels" else None
    network = CPN(shape=SHAPE, random_state=seed)
    inputs = np.concatenate(representatives)
    network.fit(inputs, category_of, sample_weight=draws)

    weights = network.weights_.reshape(*SHAPE, -1).astype(np.float32)
    blend = network.grossberg_ @ np.eye(labels.max() + 1)[labels]
    # Only the strongest label's categories compete, so a cell's colour and its scores agree.
    eligible = labels == blend.argmax(axis=1, keepdims=True)
    return FEMap(
        representatives=inputs,
        categories=(network.grossberg_ * eligible).argmax(axis=1).reshape(SHAPE),
        blend=_shares(blend),
        mixture=_shares(network.mixture_),
        u_matrix=_u_matrix(weights),
        centres=np.array([five.mean(axis=0) for five in representatives]),
        allowed=_allowed(labels, blend.argmax(axis=1), preset),
    )


def _allowed(labels: IntArray, cell_labels: IntArray, preset: Preset) -> BoolArray:
    # An ambiguous face is nearest to a border cell, but which labels share a border depends on
    # the seed. So restrict the winner to the region of the nearest category.
    own = labels[:, None] == cell_labels
    return own | ~own.any(axis=1, keepdims=True) | (preset.femap_winner == "nearest cell")


def _shares(cells: FloatArray) -> FloatArray:
    return (cells / cells.sum(axis=1, keepdims=True)).reshape(*SHAPE, -1).astype(np.float32)


def _u_matrix(weights: FloatArray) -> FloatArray:
    steps = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
    gaps = [np.linalg.norm(weights - np.roll(weights, step, (0, 1)), axis=2) for step in steps]
    return np.mean(gaps, axis=0)
