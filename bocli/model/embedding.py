"""Unordered choices as points in the space of their features.

    D²(a, b) = Σ wⱼ (fⱼ(a) − fⱼ(b))² + w₀ [a ≠ b]

The weights sum to 1, and each feature's variance is ½, so two choices are typically 1 apart, as without features.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bocli.model.arrays import Array


@dataclass(frozen=True, eq=False)
class Embedding:
    features: Array  # (choice, feature)
    weights: Array  # Of each feature, and last w₀, for what the features do not say.

    def distances(self, a: Array, b: Array) -> Array:
        """Between the choices with these indices."""
        (u, own_u), (v, own_v) = self._place(a), self._place(b)
        squares = own_u[:, None] + own_v - 2 * (u * self.weights[:-1]) @ v.T
        return np.sqrt(np.maximum(squares, 0) * (a[:, None] != b))

    def of(self, indices: Array) -> Array:
        return self._place(indices)[0]

    def _place(self, indices: Array) -> tuple[Array, Array]:
        """A choice that is absent or was removed has the mean features, and is about 1 from all others."""
        is_known, rows = (indices >= 0) & (indices < len(self.features)), indices.astype(int) % len(self.features)
        return self.features[rows] * is_known[:, None], np.where(is_known, self._squares[rows], 0.5)

    @cached_property
    def _squares(self) -> Array:
        return self.features**2 @ self.weights[:-1] + self.weights[-1] / 2


Embeddings = Mapping[int, Embedding]  # By input.
