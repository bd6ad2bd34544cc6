"""What is believed of a GP's hyperparameters before any result. With 5 to 30 results, this is most of the model.

The hyperparameters are one vector of logs: d length scales, the kernel's four variances, the noise variance, and the
warp's offset.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bocli.model.arrays import Array, Mask
from bocli.model.embedding import Embeddings
from bocli.model.kernel import Kernel

Mean = Callable[[Array], Array]

VARIANCES, NOISE, OFFSET = slice(-6, -2), -2, -1  # Places in the vector.
TAIL = 6  # Past the length scales the prior has heavy tails, so that clear evidence wins quickly.


class Modes(NamedTuple):
    """The most probable hyperparameters, in logs, and the GP's prior mean. Results are standardised."""

    length: float  # A length scale over √d: of a real number,
    ladder_length: float  # of a few ordered levels,
    choice_length: float  # and of unordered choices.
    joint: float  # The variances of the kernel's terms.
    main: float
    trend: float
    cross: float
    noise: float
    offset: float  # The warp's.
    pessimism: float  # The mean far from all results: 0 for their average, and 1 for their worst.
    curvature: float  # How much worse the mean is at the ends of a range than in its middle.


class Widths(NamedTuple):
    """Standard deviations about the modes."""

    length: float
    shared_length: float  # Of a factor that all the length scales have in common.
    variance: float  # Of the joint term and the main effects.
    trend: float
    noise: float
    offset: float
    curvature: float
    least_offset: float  # A bound, in units of the best fifth's spread: the likelihood runs away towards 0.


class Trust(NamedTuple):
    """One hypothesis of how today's results follow those of earlier studies. `transfer` has the formula."""

    weight: float
    weight_sd: float  # Of the sum, and of each study's share.
    inherited: float  # The share by which the length scales and the roughness move towards the earlier studies'.
    smoothness: float  # Is added to the log variances of δ's main effects and trend, which the mₖ may explain.
    offset: float  # Is added to the warp's. The mₖ are of ranks, and so stretch the good results too.
    log_odds: float  # Before any result.
    exploration: float  # A factor on the weight of uncertainty.
    penalty: float  # In logs of the score, for each normal score by which the studies expect a point to be worse.


def coarseness(counts: Array) -> Array:
    """From 0 for a real number, or 40 levels and more, to 1 for 10 levels or fewer."""
    return np.clip(np.log(40 / np.minimum(counts, 40)) / np.log(4), 0, 1)


@dataclass(frozen=True)
class Prior:
    modes: Modes
    widths: Widths
    unordered: Mask
    counts: Array  # Of each input's levels.
    shape: str = "matern52"
    known_noise: float | None = None  # A standard deviation, in the results' own units.
    warped: bool = True
    embeddings: Embeddings = field(default_factory=dict)

    @cached_property
    def curvature(self) -> Array:
        """The prior mean's weight on each input's squared distance from the middle."""
        return ~self.unordered * self.modes.curvature * 4 / math.sqrt(len(self.counts))

    @cached_property
    def mode(self) -> Array:
        m = self.modes
        ordered = m.length + (m.ladder_length - m.length) * coarseness(self.counts)
        lengths = np.where(self.unordered | (self.counts == 2), m.choice_length, ordered)
        return np.array([*lengths + math.log(len(lengths)) / 2, m.joint, m.main, m.trend, m.cross, m.noise, m.offset])

    @cached_property
    def _precision(self) -> Array:
        w, d = self.widths, len(self.counts)
        covariance = np.diag(
            np.array([*[w.length] * d, w.variance, w.variance, w.trend, w.trend, w.noise, w.offset]) ** 2
        )
        covariance[:d, :d] += w.shared_length**2
        return np.linalg.inv(covariance)

    def extended(self, kernel: Kernel, mean: Mean) -> tuple[Kernel, Mean]:
        """For a prior that knows more of the function than its hyperparameters."""
        return kernel, mean

    def penalty(self, settings: Array) -> tuple[float, Array, Array]:
        """The negative log density, its gradient, and a Hessian that is positive everywhere."""
        d, offsets, hessian = len(self.counts), settings - self.mode, self._precision.copy()
        squares = offsets[d:] ** 2 * hessian.diagonal()[d:] / TAIL
        hessian[d:, d:] /= 1 + squares
        gradient = hessian @ offsets
        return 0.5 * float(offsets[:d] @ gradient[:d] + TAIL * np.log1p(squares).sum()), gradient, hessian

    def bounds(self, u: Array) -> tuple[Array, Array]:
        """Of the hyperparameters, for results `u` that are scaled to 0..1."""
        low, high = self.mode - 8, self.mode + 8
        low[NOISE], high[NOISE] = -22, 2
        above = np.sort(u[u > 0])
        spread = above[len(above) // 5] if len(above) else 1
        low[OFFSET] = math.log(max(self.widths.least_offset * spread, 1e-30))
        return low, high
