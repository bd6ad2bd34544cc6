"""The covariance: a sum of terms on one set of length scales ℓ, so that a long one weakens its input in all of them.

    k(x, x') = joint · ρ(√Σ rᵢ²)                   all inputs together, with rᵢ = |xᵢ − x'ᵢ| / ℓᵢ and ρ a Matérn
             + main · Σ ρ(rᵢ) / d                   each input's own effect
             + trend · (Σ pᵢ + SQUARES · d · Σ pᵢ²)   slopes and squares, with pᵢ = uᵢ u'ᵢ and u the centred inputs
             + cross · ((Σ pᵢ)² − Σ pᵢ²)             products of two inputs
             + trend · Σ tᵢ                         slopes in the features e of a choice, with tᵢ ∝ e(xᵢ) · e(x'ᵢ)
             + b(x) b(x') + BIAS                    one curvature that all inputs share, and a constant

Shapes: d inputs, n and m points. Differences are held as (d, n, m).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bocli.model.arrays import Array, Mask
from bocli.model.embedding import Embeddings

Shape = Callable[[Array], Array]
BIAS = 0.04
SQUARES = 0.7
TIE = 0.87  # The power by which a long length scale weakens an input's trend.
CHUNK = 40_000  # Differences at a time, which keeps the arithmetic in the processor's cache.


def matern52(r: Array) -> Array:
    t = math.sqrt(5) * r
    value = t * (1 / 3)
    value += 1
    value *= t
    value += 1
    value *= np.exp(np.negative(t, out=t), out=t)
    return value


def matern52_slope(r: Array) -> Array:
    t = math.sqrt(5) * r
    return (5 / 3) * (1 + t) * np.exp(-t)


# Each correlation k(r), and -k'(r)/r.
SHAPES: dict[str, tuple[Shape, Shape]] = {
    "matern52": (matern52, matern52_slope),
    "matern32": (lambda r: (1 + math.sqrt(3) * r) * np.exp(-math.sqrt(3) * r), lambda r: 3 * np.exp(-math.sqrt(3) * r)),
    "rbf": (lambda r: np.exp(-0.5 * r * r), lambda r: np.exp(-0.5 * r * r)),
}


def distances(a: Array, b: Array, unordered: Mask, embeddings: Embeddings | None = None) -> Array:
    """Along each parameter. Two different choices are 1 apart, unless they have features."""
    gaps = np.ascontiguousarray(a.T)[:, :, None] - np.ascontiguousarray(b.T)[:, None, :]
    np.abs(gaps, out=gaps)
    if unordered.any():
        np.minimum(gaps, np.where(unordered, 1.0, np.inf)[:, None, None], out=gaps)
    for column, embedding in (embeddings or {}).items():
        gaps[column] = embedding.distances(a[:, column], b[:, column])
    return gaps


def nearest_gaps(a: Array, b: Array, unordered: Mask) -> Array:
    """From each of `a` to the nearest of `b`: the root mean square over the inputs."""
    rows = max(8, CHUNK // b.size)
    squares = [np.square(distances(a[i : i + rows], b, unordered)).mean(axis=0) for i in range(0, len(a), rows)]
    return np.sqrt(np.concatenate(squares).min(axis=1))


@dataclass(frozen=True)
class Kernel:
    lengths: Array  # (d,)
    variances: Array  # joint, main, trend, cross
    unordered: Mask
    shape: str = "matern52"
    curvature_sd: float = 0.0
    embeddings: Embeddings = field(default_factory=dict)

    def __call__(self, a: Array, b: Array) -> Array:
        rows = max(8, CHUNK // b.size)
        parts = [
            self._stationary(
                distances(a[i : i + rows], b, self.unordered, self.embeddings) / self.lengths[:, None, None]
            )
            for i in range(0, len(a), rows)
        ]
        u, v = self._centred(a), self._centred(b)
        trend, cross = self._polynomial(u @ v.T, (u * u) @ (v * v).T)
        for column, embedding in self.embeddings.items():
            trend += self._feature_trend(column) * embedding.products(a[:, column], b[:, column])
        return np.concatenate(parts) + trend + cross + np.outer(self._bowl(a), self._bowl(b)) + BIAS

    def diagonal(self, a: Array) -> Array:
        p = self._centred(a) ** 2
        trend, cross = self._polynomial(p.sum(axis=1), (p**2).sum(axis=1))
        for column, embedding in self.embeddings.items():
            trend += self._feature_trend(column) * embedding.squares(a[:, column])
        return self.variances[0] + self.variances[1] + trend + cross + self._bowl(a) ** 2 + BIAS

    def with_gradients(self, x: Array, gaps: Array) -> tuple[Array, Array]:
        """The matrix of `x`, whose distances are `gaps`, and its derivatives by each log length and log variance."""
        d, (correlation, slope) = len(self.lengths), SHAPES[self.shape]
        joint, main, trend, cross = self.variances
        each = gaps / self.lengths[:, None, None]
        squares = each * each
        r = np.sqrt(squares.sum(axis=0))
        u = self._centred(x)
        sum_p = u @ u.T
        gradients = np.empty((d + 4, *r.shape))
        # By the log of its own variance, a term's derivative is the term.
        gradients[d] = joint * correlation(r)
        gradients[d + 1] = (main / d) * correlation(each).sum(axis=0)
        gradients[d + 2 :] = self._polynomial(sum_p, (u * u) @ (u * u).T)
        # By log ℓᵢ, the first two give rᵢ² · (joint · s(r) + main · s(rᵢ) / d), with s(r) = −ρ'(r) / r,
        by_length = slope(each)
        by_length *= main / d
        by_length += joint * slope(r)
        np.multiply(by_length, squares, out=gradients[:d])
        # and the other two −2 TIE · pᵢ · (trend + 2 cross · Σ p + 2 (trend · SQUARES · d − cross) · pᵢ).
        columns = np.ascontiguousarray(u.T)
        p = np.multiply(columns[:, :, None], columns[:, None, :], out=squares)
        by_trend = np.multiply(p, -4 * TIE * (trend * SQUARES * d - cross), out=each)
        by_trend -= 2 * TIE * (trend + 2 * cross * sum_p)
        by_trend *= p
        gradients[:d] += by_trend
        for column, embedding in self.embeddings.items():
            term = self._feature_trend(column) * embedding.products(x[:, column], x[:, column])
            gradients[d + 2] += term
            gradients[column] -= 2 * TIE * term
        return gradients[d:].sum(axis=0) + np.outer(self._bowl(x), self._bowl(x)) + BIAS, gradients

    def _stationary(self, each: Array) -> Array:
        """joint · ρ(√Σ rᵢ²) + main · Σ ρ(rᵢ) / d"""
        correlation = SHAPES[self.shape][0]
        r = np.sqrt(np.einsum("dnm,dnm->nm", each, each))
        return self.variances[0] * correlation(r) + self.variances[1] / len(each) * correlation(each).sum(axis=0)

    def _polynomial(self, sum_p: Array, sum_p2: Array) -> tuple[Array, Array]:
        """trend · (Σ pᵢ + SQUARES · d · Σ pᵢ²), and cross · ((Σ pᵢ)² − Σ pᵢ²)"""
        trend, cross = self.variances[2:]
        return trend * (sum_p + SQUARES * len(self.lengths) * sum_p2), cross * (sum_p * sum_p - sum_p2)

    def _feature_trend(self, column: int) -> float:
        """trend · tᵢ / (e(xᵢ) · e(x'ᵢ)), which a long length scale weakens as it does pᵢ"""
        d, weight = len(self.lengths), self.embeddings[column].reliance.trend
        return self.variances[2] * weight / d * (0.35 * math.sqrt(d) / self.lengths[column]) ** (2 * TIE)

    def _bowl(self, x: Array) -> Array:
        """b(x) = 4 · curvature_sd · Σ ((xᵢ − ½)² − 0.04) / √d, over the ordered inputs"""
        return ((x - 0.5) ** 2 - 0.04) @ ~self.unordered * (4 * self.curvature_sd / math.sqrt(x.shape[1]))

    def _centred(self, x: Array) -> Array:
        """uᵢ = (2 xᵢ − 1) / √d · (0.35 √d / ℓᵢ)^TIE, and 0 for an unordered input"""
        return (x - 0.5) * self._trend_scales

    @cached_property
    def _trend_scales(self) -> Array:
        d = len(self.lengths)
        return ~self.unordered * 2 / math.sqrt(d) * (0.35 * math.sqrt(d) / self.lengths) ** TIE
