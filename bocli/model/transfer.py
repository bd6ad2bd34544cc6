"""A GP's prior, built on the predictions mₖ of K earlier studies.

    f(x) = Σ wₖ mₖ(x) + δ(x)

δ is the usual GP, for all in which today differs. The weights w are normal, so they are part of the kernel and the
results can overrule them. Their sum has a mean of `weight`, and each strays from its even share.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bocli.model.arrays import Array, Mask
from bocli.model.fit import Fit
from bocli.model.kernel import Kernel
from bocli.model.priors import OFFSET, VARIANCES, Mean, Prior, Trust
from bocli.model.roughness import RoughKernel, RoughPrior, fields_of

REMEMBERED = 4  # Predictions. A GP asks for the same ones for its mean, its covariance and its variance.


def ranks(y: Array) -> Array:
    """Between 0 and 1, and the same on any scale. Ties share theirs."""
    ordered = np.sort(y)
    return (np.searchsorted(ordered, y) + np.searchsorted(ordered, y, "right")) / (2 * len(y))


def normal_scores(y: Array) -> Array:
    return ndtri(ranks(y))


class Source(NamedTuple):
    """The model of one earlier study."""

    model: Fit
    varied: Mask  # It knows nothing of the other inputs.
    roughness: float

    def mean(self, x: Array) -> Array:
        return self.model.gp.mean(np.where(self.varied, x, self.model.gp.x[0]))


class Ensemble:
    def __init__(self, sources: Sequence[Source]):
        self.sources = sources
        self._recent: dict[bytes, Array] = {}

    def __call__(self, x: Array) -> Array:
        """(point, study)"""
        means = self._recent.pop(key := x.tobytes(), None)
        self._recent[key] = np.column_stack([source.mean(x) for source in self.sources]) if means is None else means
        if len(self._recent) > REMEMBERED:
            del self._recent[next(iter(self._recent))]
        return self._recent[key]

    def mean(self, x: Array) -> Array:
        return self(x).mean(axis=1)


@dataclass(frozen=True, kw_only=True)
class TransferKernel(RoughKernel):
    """k(x, x') + φ(x) · φ(x')"""

    basis: Callable[[Array], Array]  # φ
    ensemble: Ensemble
    trust: Trust

    def __call__(self, a: Array, b: Array) -> Array:
        return super().__call__(a, b) + self.basis(a) @ self.basis(b).T

    def diagonal(self, a: Array) -> Array:
        return super().diagonal(a) + np.square(self.basis(a)).sum(axis=1)

    def with_gradients(self, x: Array, gaps: Array) -> tuple[Array, Array]:
        (covariance, gradients), basis = super().with_gradients(x, gaps), self.basis(x)
        return covariance + basis @ basis.T, gradients


@dataclass(frozen=True, kw_only=True)
class TransferPrior(RoughPrior):
    ensemble: Ensemble
    trust: Trust
    centre: Array  # The mean of each mₖ over today's points, since today's results are standardised.

    @classmethod
    def over(cls, prior: Prior, ensemble: Ensemble, trust: Trust, x: Array) -> "TransferPrior":
        roughness = trust.inherited * float(np.mean([source.roughness for source in ensemble.sources]))
        centre = ensemble(x).mean(axis=0)
        return cls(**fields_of(prior), roughness=roughness, ensemble=ensemble, trust=trust, centre=centre)

    @cached_property
    def mode(self) -> Array:
        mode, d = Prior(**fields_of(self, Prior)).mode, len(self.counts)
        # The inputs that mattered before are likely to matter today.
        moves = [source.varied * (source.model.settings[:d] - mode[:d]) for source in self.ensemble.sources]
        mode[:d] += self.trust.inherited * np.mean(moves, axis=0)
        mode[VARIANCES][1:] += self.trust.smoothness
        mode[OFFSET] += self.trust.offset
        return mode

    def penalty(self, settings: Array) -> tuple[float, Array, Array]:
        cost, gradient, hessian = super().penalty(settings)
        return cost - self.trust.log_odds, gradient, hessian

    def extended(self, kernel: Kernel, mean: Mean) -> tuple[Kernel, Mean]:
        def shifted(x: Array) -> Array:
            return mean(x) + self.trust.weight * (self.ensemble(x) - self.centre).mean(axis=1)

        rough, _ = super().extended(kernel, mean)
        return TransferKernel(**fields_of(rough), basis=self._basis, ensemble=self.ensemble, trust=self.trust), shifted

    def _basis(self, x: Array) -> Array:
        each = self.ensemble(x) - self.centre
        common = each.mean(axis=1, keepdims=True)
        return self.trust.weight_sd * np.hstack([common, each - common])
