"""The covariance: a joint term, main effects, and a quadratic trend, all on one set of length scales.

Shapes: d parameters, n and m points. Differences are held as (d, n, m).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bocli.model.arrays import Array, Mask

Shape = Callable[[Array], Array]
BIAS = 0.04  # The variance of a constant offset.
SQUARES = 0.7  # The weight of the trend's square terms, beside its linear ones.
TIE = 0.87  # The power by which a long length scale also weakens that parameter's trend.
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


def distances(a: Array, b: Array, unordered: Mask) -> Array:
    """Along each parameter. Two different choices are 1 apart."""
    gaps = np.ascontiguousarray(a.T)[:, :, None] - np.ascontiguousarray(b.T)[:, None, :]
    np.abs(gaps, out=gaps)
    if unordered.any():
        np.minimum(gaps, np.where(unordered, 1.0, np.inf)[:, None, None], out=gaps)
    return gaps


@dataclass(frozen=True)
class Kernel:
    lengths: Array  # (d,)
    variances: Array  # Of the joint term, the main effects, the trend's own terms, and its cross terms.
    unordered: Mask
    shape: str = "matern52"
    bowl_sd: float = 0.0  # Of one curvature that all ordered parameters share, which few results can learn.

    def __call__(self, a: Array, b: Array) -> Array:
        rows = max(8, CHUNK // b.size)
        parts = [
            self._stationary(distances(a[i : i + rows], b, self.unordered) / self.lengths[:, None, None])
            for i in range(0, len(a), rows)
        ]
        u, v = self._trend_inputs(a), self._trend_inputs(b)
        return (
            np.concatenate(parts) + self._trend(u @ v.T, (u * u) @ (v * v).T) + np.outer(self._bowl(a), self._bowl(b))
        )

    def diagonal(self, a: Array) -> Array:
        squares = self._trend_inputs(a) ** 2
        return (
            self.variances[0]
            + self.variances[1]
            + self._trend(squares.sum(axis=1), (squares**2).sum(axis=1))
            + self._bowl(a) ** 2
        )

    def with_gradients(self, x: Array, gaps: Array) -> tuple[Array, Array]:
        """The matrix of `x`, whose distances are `gaps`, and its derivatives by each log length and log variance."""
        d, (correlation, slope) = len(self.lengths), SHAPES[self.shape]
        joint, main, own, cross = self.variances
        scaled = gaps / self.lengths[:, None, None]
        squares = scaled * scaled
        r = np.sqrt(squares.sum(axis=0))
        u = self._trend_inputs(x)
        linear, quadratic = u @ u.T, (u * u) @ (u * u).T
        gradients = np.empty((d + 4, *r.shape))
        gradients[d] = joint * correlation(r)
        gradients[d + 1] = (main / d) * correlation(scaled).sum(axis=0)
        gradients[d + 2] = own * (linear + SQUARES * d * quadratic)
        gradients[d + 3] = cross * (linear * linear - quadratic)
        by_length = slope(scaled)
        by_length *= main / d
        by_length += joint * slope(r)
        np.multiply(by_length, squares, out=gradients[:d])
        columns = np.ascontiguousarray(u.T)
        products = np.multiply(columns[:, :, None], columns[:, None, :], out=squares)
        by_trend = np.multiply(products, -4 * TIE * (own * SQUARES * d - cross), out=scaled)
        by_trend -= 2 * TIE * (own + 2 * cross * linear)
        by_trend *= products
        gradients[:d] += by_trend
        return gradients[d:].sum(axis=0) + BIAS + np.outer(self._bowl(x), self._bowl(x)), gradients

    def _bowl(self, x: Array) -> Array:
        return ((x - 0.5) ** 2 - 0.04) @ ~self.unordered * (4 * self.bowl_sd / math.sqrt(x.shape[1]))

    def _stationary(self, scaled: Array) -> Array:
        correlation = SHAPES[self.shape][0]
        r = np.sqrt(np.einsum("dnm,dnm->nm", scaled, scaled))
        return self.variances[0] * correlation(r) + self.variances[1] / len(scaled) * correlation(scaled).sum(axis=0)

    def _trend(self, linear: Array, quadratic: Array) -> Array:
        own, cross = self.variances[2:]
        return BIAS + linear * (own + cross * linear) + (own * SQUARES * len(self.lengths) - cross) * quadratic

    @cached_property
    def _trend_scales(self) -> Array:
        d = len(self.lengths)
        return ~self.unordered * 2 / math.sqrt(d) * (0.35 * math.sqrt(d) / self.lengths) ** TIE

    def _trend_inputs(self, x: Array) -> Array:
        return (x - 0.5) * self._trend_scales
