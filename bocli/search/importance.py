"""Each parameter's share of a metric's variation over the space: Sobol's total effects, by Jansen's estimator."""

from collections.abc import Sequence

import numpy as np

from bocli.model.arrays import Array, Mask
from bocli.model.fit import Fit
from bocli.search.problem import Problem

MOST_UNEXPLAINED = 0.4  # Of a model's variance over the space.
MOST_DISAGREEMENT = 0.25  # The share that two models may give to different parameters.


class Importance:
    """A parameter that no result has varied is held at its one value, and so gets no share."""

    def __init__(self, problem: Problem):
        self._problem, domain, x = problem, problem.domain, problem.results.x
        lowest, highest = np.fmin.reduce(x), np.fmax.reduce(x)
        self._varied: Mask = lowest < highest
        count = int(np.clip(1e7 / (min(len(x), 300) * len(domain) ** 2), 8, 400))
        self._base, self._other = np.where(
            self._varied, domain.sample(np.random.default_rng(0), 2 * count), lowest
        ).reshape(2, count, -1)

    @property
    def has_enough_results(self) -> bool:
        return len(self._problem.results.x) >= 2 * self._varied.sum() + 8

    def shares(self, model: Fit) -> Array:
        def surface(rows: Array) -> Array:
            # Within the results seen, or a wild guess in one corner would outweigh all else.
            z = np.clip(model.gp.mean(self._inputs(rows)), model.gp.z.min() - 1, model.gp.z.max())
            return model.warp.inverse(z) / np.abs(model.warp.y).max(initial=1e-300)

        before, effects = surface(self._base), np.zeros(len(self._varied))
        for column in np.flatnonzero(self._varied):
            rows = np.where(np.arange(len(effects)) == column, self._other, self._base)
            effects[column] = np.mean((surface(rows) - before) ** 2)
        return effects / (effects.sum() or 1)

    def agreed_shares(self, models: Sequence[Fit]) -> Array | None:
        """Their mean, if each model knows most of the space and they tell the same story."""
        for model in models:
            mean, sd = model.gp.predict(self._inputs(self._base))
            if np.mean(sd**2) > MOST_UNEXPLAINED * (np.mean(sd**2) + mean.var()):
                return None
        shares = np.array([self.shares(model) for model in models])
        return shares.mean(axis=0) if np.ptp(shares, axis=0).sum() / 2 < MOST_DISAGREEMENT else None

    def _inputs(self, rows: Array) -> Array:
        snapped = self._problem.domain.snap(rows)
        return self._problem.features(np.where(self._varied | np.isnan(snapped), snapped, rows))
