"""A GP in which each level of a short ordered parameter is partly a choice of its own.

    D(a, b) = |a − b| + roughness · [a ≠ b]

A block size of 64 can be fast between a slow 48 and a slow 80. It takes a whole study to tell that from a slope.
"""

from dataclasses import dataclass, fields
from typing import Any

from bocli.model.arrays import Array, Mask
from bocli.model.kernel import Kernel
from bocli.model.priors import Mean, Prior, coarseness

SAME = 1e-9  # In ranges.


@dataclass(frozen=True, kw_only=True)
class RoughKernel(Kernel):
    roughness: Array  # (d,)

    def with_gradients(self, x: Array, gaps: Array) -> tuple[Array, Array]:
        return super().with_gradients(x, _widened(gaps, self.roughness))

    def _stationary(self, each: Array) -> Array:
        return super()._stationary(_widened(each, self.roughness / self.lengths))


@dataclass(frozen=True, kw_only=True)
class RoughPrior(Prior):
    roughness: float  # In ranges.

    def extended(self, kernel: Kernel, mean: Mean) -> tuple[Kernel, Mean]:
        return RoughKernel(**fields_of(kernel), roughness=self.roughness * ladders(self)), mean


def ladders(prior: Prior) -> Mask:
    """The ordered inputs with few levels, but more than two."""
    return ~prior.unordered & (prior.counts > 2) & (coarseness(prior.counts) > 0)


def fields_of(instance: Any, kind: Any = None) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(kind or instance)}


def _widened(gaps: Array, by: Array) -> Array:
    return gaps + (gaps > SAME) * by[:, None, None] if by.any() else gaps
