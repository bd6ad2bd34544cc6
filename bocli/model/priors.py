"""What is believed before any result. With 5 to 30 results, this is most of the model.

A GP's settings are one vector of logs: d length scales, the kernel's four variances, the noise variance, and the
warp's offset. The numbers here were fitted on benchmarks/tuning_problems.py.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from bocli.model.arrays import Array, Mask

VARIANCES, NOISE, OFFSET = slice(-6, -2), -2, -1  # Places in the settings.
VARIANCE_SDS = (1.1, 0.9, 1.8, 1.65)
OFFSET_SD = 2.1
TAIL = 6  # Past the length scales the prior has heavy tails, so that clear evidence wins quickly.

Numbers = TypeVar("Numbers", bound=tuple[Any, ...])


class Profile(NamedTuple):
    length: float  # The log length scale of an ordered parameter, over √d,
    choice_length: float  # and of an unordered one.
    length_sd: float
    shared_sd: float  # Of a factor that all the length scales share.
    joint: float  # The four log variances.
    main: float
    trend: float
    cross: float
    noise: float  # The log variance.
    noise_sd: float
    offset: float  # The warp's, in logs.
    least_offset: float  # In units of the best fifth's spread. The likelihood runs away as the offset goes to 0.
    pessimism: float  # What is expected far from all results: 0 for their average, and 1 for their worst.
    bowl: float  # How much worse the edges are expected to be than the middle,
    bowl_sd: float  # and how far the results may overrule that.


# fmt: off
#                  length choice sd    shared joint main trend cross noise sd   offset least pess. bowl   sd
REAL =     Profile(-1.0,  -0.95, 0.65, 0.65,  1.2,  1.4, 0.7,  -2.6, -9.2, 2.5, -1.3,  0.5,  1.2,  0.45,  0.7)
DISCRETE = Profile(-0.8,  -0.8,  0.65, 0.7,   1.4,  2.1, 1.1,  -2.6, -9.0, 3.7, -1.4,  0.55, 1.6,  -0.2,  0.4)
HONEST =   Profile(-1.15, -0.7,  0.7,  0.7,   0.2,  0.1, -1.2, -2.0, -4.0, 3.0, 0.5,   2.0,  0.5,  0.15,  0.5)
# fmt: on


def blend(real: Numbers, discrete: Numbers, coarseness: Array | float) -> Numbers:
    """Between two named tuples of numbers. With a coarseness for each parameter, the fields are arrays."""
    return type(real)(*(a + (b - a) * coarseness for a, b in zip(real, discrete)))


def coarseness(counts: Array) -> Array:
    """From 0 for a real number, or 40 levels and more, to 1 for 10 levels or fewer."""
    return np.clip(np.log(40 / np.minimum(counts, 40)) / np.log(4), 0, 1)


@dataclass(frozen=True)
class Prior:
    """A *leaning* prior finds optima soonest. A *level* one is the same without its expectations of good and bad,
    for what is no objective. An *honest* one predicts best."""

    unordered: Mask
    counts: Array  # Of each parameter's levels.
    shape: str = "matern52"
    stance: Literal["leaning", "level", "honest"] = "leaning"
    known_noise: float | None = None  # A standard deviation, in the results' own units.
    warped: bool = True

    @cached_property
    def profile(self) -> Profile:
        return self._profile_at(float(coarseness(self.counts).mean()))

    @cached_property
    def _each(self) -> Profile:
        return self._profile_at(coarseness(self.counts))

    def _profile_at(self, coarse: Array | float) -> Profile:
        if self.stance == "honest":
            return HONEST
        profile = blend(REAL, DISCRETE, coarse)
        return profile._replace(pessimism=0, bowl=0) if self.stance == "level" else profile

    @cached_property
    def bowl(self) -> Array:
        """The prior mean's weight on each parameter's squared distance from the middle."""
        return ~self.unordered * self._each.bowl * 4 / math.sqrt(len(self.counts))

    @cached_property
    def mode(self) -> Array:
        p = self.profile
        lengths = np.where(self.unordered, p.choice_length, self._each.length) + math.log(len(self.counts)) / 2
        return np.array([*lengths, p.joint, p.main, p.trend, p.cross, p.noise, p.offset])

    @cached_property
    def _precision(self) -> Array:
        p, d = self.profile, len(self.counts)
        covariance = np.diag(np.array([*[p.length_sd] * d, *VARIANCE_SDS, p.noise_sd, OFFSET_SD]) ** 2)
        covariance[:d, :d] += p.shared_sd**2
        return np.linalg.inv(covariance)

    def penalty(self, settings: Array) -> tuple[float, Array, Array]:
        """The negative log density, its gradient, and a curvature that is positive everywhere."""
        d, offsets, curvature = len(self.counts), settings - self.mode, self._precision.copy()
        squares = offsets[d:] ** 2 * curvature.diagonal()[d:] / TAIL
        curvature[d:, d:] /= 1 + squares
        gradient = curvature @ offsets
        return 0.5 * float(offsets[:d] @ gradient[:d] + TAIL * np.log1p(squares).sum()), gradient, curvature

    def bounds(self, u: Array) -> tuple[Array, Array]:
        """Of the settings, for results `u` that are scaled to 0..1."""
        low, high = self.mode - 8, self.mode + 8
        low[NOISE], high[NOISE] = -22, 2
        above = np.sort(u[u > 0])
        spread = above[len(above) // 5] if len(above) else 1
        low[OFFSET] = math.log(max(self.profile.least_offset * spread, 1e-30))
        return low, high
