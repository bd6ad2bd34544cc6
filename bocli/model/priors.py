"""What is believed before any result. With 5 to 30 results, this is most of the model.

The settings are one vector of logs: d length scales, the kernel's four variances, the noise variance, and the warp's
offset. The prior is normal in these logs.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bocli.model.arrays import Array, Mask
from bocli.model.knobs import P

NOISE, OFFSET = -2, -1


@dataclass(frozen=True)
class Prior:
    unordered: Mask
    coarse: Array  # For each parameter: 0 for a real number, up to 1 for a few levels.
    counts: Array
    shape: str = "matern52"
    noise_sd: float | None = None  # If known, in the results' own units.
    leaning: bool = True
    warped: bool = True
    skew: float = 0.0

    @cached_property
    def pessimism(self) -> float:
        """0 expects an average result far from the data, and 1 the worst so far."""
        return self.leaning * (self.blend(P.pess, P.pess_d) + P.pess_skew * self.skew)

    def blend(self, real: float, discrete: float) -> float:
        return real + (discrete - real) * self._coarseness

    @cached_property
    def _coarseness(self) -> float:
        return float(self.coarse.mean())

    @cached_property
    def mode(self) -> Array:
        d = len(self.coarse)
        lengths = np.where(
            self.unordered, P.len_cat, P.len_real + self.coarse * (P.len_ladder - P.len_real) + P.len_skew * self.skew
        )
        lengths = (
            lengths
            + np.where(self.unordered, P.len_bin, P.len_few) * 2 / np.maximum(self.counts, 2)
            + 0.5 * math.log(5)
            + P.len_pow * math.log(d / 5)
        )
        return np.array(
            [*lengths, P.joint, P.main, P.lin, P.cross, self.blend(P.noise, P.noise_d), self.blend(P.warp, P.warp_d)]
        )

    @cached_property
    def precision(self) -> Array:
        d = len(self.coarse)
        spreads = [
            *np.where(self.unordered, P.cat_sd, P.len_sd),
            P.joint_sd,
            P.main_sd,
            P.lin_sd,
            P.cross_sd,
            self.blend(P.noise_sd, P.noise_d_sd),
            P.warp_sd,
        ]
        covariance = np.diag(np.square(spreads))
        covariance[:d, :d] += P.len_shared**2  # The length scales tend to be long or short together.
        return np.linalg.inv(covariance)

    def penalty(self, settings: Array) -> tuple[float, Array, Array]:
        """The negative log density, its gradient, and a curvature that is positive everywhere."""
        d, offsets = len(self.coarse), settings - self.mode
        curvature, nu = self.precision.copy(), math.exp(P.nu)
        squares = offsets[d:] ** 2 * curvature.diagonal()[d:]
        curvature[d:, d:] /= 1 + squares / nu
        gradient = curvature @ offsets
        return 0.5 * float(offsets[:d] @ gradient[:d] + nu * np.log1p(squares / nu).sum()), gradient, curvature

    @cached_property
    def rim(self) -> Array:
        return (
            self.leaning
            * ~self.unordered
            * (P.bowl + self.coarse * (P.bowl_d - P.bowl) + (1 - self.coarse) * P.bowl_skew * self.skew)
            * 4
            / math.sqrt(len(self.coarse))
        )

    def bounds(self, u: Array) -> tuple[Array, Array]:
        low, high = self.mode - 7, self.mode + 9
        low[NOISE], high[NOISE] = -22, 2
        # The likelihood grows without limit as the offset goes to 0.
        above = np.sort(u[u > 0])
        low[OFFSET] = math.log(max(P.warp_floor * above[int(P.warp_q * len(above))], 1e-30)) if len(above) else 0
        return low, high
