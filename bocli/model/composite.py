"""A value that a formula gives from other values, each of which has a GP (Astudillo and Frazier, 2019).

The miss of a target has a kink just where it matters, while the value that misses is smooth.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from bocli.model.acquisition import normal_quantiles
from bocli.model.arrays import Array, Score
from bocli.model.gp import GP

DRAWS = 128
SOFTNESS = 1e-3  # Of the improvement, in standard deviations of the results.


@cache
def normal_draws(count: int) -> Array:
    """(count, DRAWS, 1): a Latin hypercube that is always the same, so that a score is smooth."""
    rng = np.random.default_rng(0)
    return np.array([rng.permutation(normal_quantiles(DRAWS))[:, None] for _ in range(count)])


@dataclass(frozen=True)
class Composite(GP):
    """It predicts through the formula. Covariances remain those of the plain GP of the formula's values."""

    sources: list[GP]
    formula: Callable[[Array, list[Array]], Array]  # From the inputs and each source's (draw, point), on this scale.

    def draws(self, x: Array, exploration: float = 1, with_noise: bool = False) -> Array:
        """(draw, point)"""
        moments = [source.predict_result(x) if with_noise else source.predict(x) for source in self.sources]
        values = [mean + exploration * sd * draws for (mean, sd), draws in zip(moments, normal_draws(len(moments)))]
        return np.atleast_2d(self.formula(x, values))

    def predict(self, x: Array) -> tuple[Array, Array]:
        return _moments(self.draws(x))

    def predict_result(self, x: Array) -> tuple[Array, Array]:
        return _moments(self.draws(x, with_noise=True))

    def mean(self, x: Array) -> Array:
        return self.draws(x).mean(axis=0)

    def condition(self, x: Array, z: Array, noise: float) -> "Composite":
        """`z` does not tell the sources' values, so they count as having given what was expected."""
        return replace(self, sources=[gp.condition(x, gp.mean(x), 0.1 * gp.noise) for gp in self.sources])

    def expected_improvement(self, best: float, exploration: float) -> Score:
        """Its log. The hinge has a fat tail, so that there is a slope to follow where no draw improves."""

        def score(x: Array) -> Array:
            gains = (best - self.draws(x, exploration)) / SOFTNESS
            return np.log(SOFTNESS * (np.logaddexp(gains, 0) + 0.1 / (1 + gains**2)).mean(axis=0))

        return score


def _moments(draws: Array) -> tuple[Array, Array]:
    return draws.mean(axis=0), draws.std(axis=0) + 1e-6
