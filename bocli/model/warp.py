"""The scale on which results are modelled: z = log(u + c), standardised, where u is the result scaled to 0..1.

A small c spreads the good results and squeezes the bad. A large c leaves the results as they are.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bocli.model.arrays import Array


@dataclass(frozen=True)
class Warp:
    y: Array
    offset: float  # c

    @cached_property
    def _range(self) -> tuple[float, float]:
        """The least result, and half the range, which cannot overflow."""
        low, high = float(self.y.min()), float(self.y.max())
        return low, high / 2 - low / 2 or abs(low) or 1.0

    @cached_property
    def u(self) -> Array:
        return self._unit(self.y)

    @cached_property
    def _moments(self) -> tuple[float, float, Array]:
        logs = np.log1p(self.u / self.offset)
        centre = float(logs.sum()) / len(logs)
        spread = float(np.sqrt((logs - centre) @ (logs - centre) / len(logs))) or 1.0
        return centre, spread, (logs - centre) / spread

    @property
    def z(self) -> Array:
        return self._moments[2]

    def __call__(self, y: Array) -> Array:
        """Below the least result it goes on as a straight line, so that every value has an image."""
        centre, spread, _ = self._moments
        ratio = self._unit(y) / self.offset
        return (np.log1p(np.maximum(ratio, 0)) + np.minimum(ratio, 0) - centre) / spread

    def of(self, y: float) -> float:
        return float(self(np.array(y)))

    def inverse(self, z: Array) -> Array:
        (centre, spread, _), (low, half_range) = self._moments, self._range
        logs = np.minimum(centre + spread * z, 700)
        with np.errstate(over="ignore"):
            half = self.offset * (np.expm1(np.maximum(logs, 0)) + np.minimum(logs, 0)) * half_range
            return np.nan_to_num(low + half + half)

    def slope(self, z: Array) -> Array:
        """Of the inverse."""
        centre, spread, _ = self._moments
        return self.offset * spread * np.exp(np.clip(centre + spread * z, 0, 700)) * self._range[1] * 2

    def variances(self, z: Array, errors: Array | float) -> Array:
        """Of results that have these standard errors. One that is as good as unknown is kept finite."""
        return np.minimum(errors / self.slope(z), 1e3) ** 2

    def log_jacobian(self) -> float:
        """Of z by u, summed over the results."""
        return float(-np.log(self.u + self.offset).sum() - len(self.u) * np.log(self._moments[1]))

    def gradients(self) -> tuple[Array, float]:
        """Of z and of the log Jacobian, by log c."""
        _, spread, z = self._moments
        share = self.offset / (self.u + self.offset)
        widening = float(z @ share) / len(z) / spread
        return (share - share.sum() / len(z)) / spread - z * widening, float(-share.sum() - len(z) * widening)

    def _unit(self, y: Array) -> Array:
        low, half_range = self._range
        return (y / 2 - low / 2) / half_range
