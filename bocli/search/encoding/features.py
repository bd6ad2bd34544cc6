"""Rows as a model's inputs. A row says what a point is; its inputs say how alike two points are."""

from dataclasses import dataclass

import numpy as np

from bocli.model.arrays import Array, Mask
from bocli.model.kernel import distances
from bocli.search.encoding.domain import Domain


@dataclass(frozen=True)
class Features:
    domain: Domain

    def __call__(self, rows: Array) -> Array:
        """An absent number lies in the middle, and an absent choice is a choice of its own."""
        return np.where(np.isnan(rows), np.where(self.unordered, -1.0, 0.5), rows)

    @property
    def unordered(self) -> Mask:
        """The inputs whose values are only equal or not."""
        return self.domain.unordered

    @property
    def counts(self) -> Array:
        """Of each input's levels."""
        return self.domain.counts

    def distances(self, rows: Array, others: Array) -> Array:
        """(input, row, other)"""
        return distances(self(rows), self(others), self.unordered)
