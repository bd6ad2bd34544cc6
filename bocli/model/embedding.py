"""Unordered choices as points e in the space of their features.

    D(a, b)² = (1 − own) · ‖e(a) − e(b)‖ + own · [a ≠ b]

Two choices are typically 1 apart, as without features. The norm is not squared, which makes a choice's effect rough:
features seldom say all, and a smooth one trusts them too far. What is smooth in them is left to a linear trend.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bocli.model.arrays import Array, Indices

MAX_CORRELATED = 500  # The choices over which features are correlated, and the features that are at a time.


class Reliance(NamedTuple):
    """On the features."""

    own: float  # The share of the squared distance between two choices that their features do not decide.
    trend: float  # The variance of the trend in a choice's features, as a multiple of that in a number.
    redundancy: float  # Two features count as one by their correlation to this power.


class Embedding:
    def __init__(self, table: Array, reliance: Reliance):
        """`table` is (choice, feature), as it comes. A number that is not finite is a gap."""
        features = _standardised(table)
        self.reliance, self.width = reliance, features.shape[1]
        weights = 1 / _multiplicities(features, reliance.redundancy)
        points = features * np.sqrt(weights / (2 * weights.sum()))
        if self.width > len(points):  # The same products, from fewer coordinates.
            points = np.linalg.qr(points.T).R.T
        # A choice that is absent or was removed comes last: at the mean, and as far from the others as is typical.
        self._points = np.vstack([points, np.zeros(points.shape[1])])
        self._squares = np.append((points**2).sum(axis=1), 0.5)

    def distances(self, a: Array, b: Array) -> Array:
        """Between the choices with these indices."""
        squares = self._squares[self._places(a), None] + self._squares[self._places(b)] - 2 * self.products(a, b)
        norms, own = np.sqrt(np.maximum(squares, 0)), self.reliance.own
        return np.sqrt((1 - own) * norms + own) * (a[:, None] != b)

    def products(self, a: Array, b: Array) -> Array:
        """e(a) · e(b)"""
        points = self._points[self._places(a)]
        if len(b) > len(self._points):  # As in a library, where each choice has many rows.
            return (points @ self._points.T)[:, self._places(b)]
        return points @ self._points[self._places(b)].T

    def squares(self, a: Array) -> Array:
        """e(a) · e(a)"""
        return np.append(self._squares[:-1], 0)[self._places(a)]

    def _places(self, indices: Array) -> Indices:
        return np.where(indices < len(self._points), indices, -1).astype(int)


Embeddings = Mapping[int, Embedding]  # By input.


def _standardised(table: Array) -> Array:
    """Each column that tells choices apart, once, with a mean of 0 and a variance of 1. A gap is at the mean."""
    halves = np.where(np.isfinite(table), table / 2, np.nan)  # So that nothing overflows.
    low, high = np.fmin.reduce(halves), np.fmax.reduce(halves)
    units = (halves - low)[:, high > low] / (high - low)[high > low]
    centred = np.nan_to_num(units - np.nanmean(units, axis=0))
    columns = np.round(centred / centred.std(axis=0), 9).T + 0.0
    distinct = dict(zip(map(np.ndarray.tobytes, columns), columns))
    return np.array([distinct[key] for key in sorted(distinct)]).reshape(-1, len(table)).T


def _multiplicities(features: Array, power: float) -> Array:
    """How many columns say what each one says. Fifty measures of size must not drown the one of charge."""
    sample = features[:: 1 + len(features) // MAX_CORRELATED]
    directions = sample / (np.linalg.norm(sample, axis=0) + 1e-300)
    blocks = np.array_split(directions, 1 + directions.shape[1] // MAX_CORRELATED, axis=1)
    return np.concatenate([(np.abs(block.T @ directions) ** power).sum(axis=1) for block in blocks]).clip(1)
