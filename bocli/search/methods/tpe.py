"""The tree-structured Parzen estimator: of some draws near the good results, the one least like the bad.

The split and the kernels' widths start from Watanabe's ablation (arXiv 2304.11127).
"""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from bocli.model.arrays import Array
from bocli.search.bayes.start import spread_out
from bocli.search.encoding.domain import Domain
from bocli.search.problem import Problem, Proposal

INIT_POINTS = 8
DRAWS = 24
NARROWEST = 0.03  # Of a kernel, in ranges.
MAX_GOOD, MAX_BAD = 25, 1000


def propose(problem: Problem) -> Proposal | None:
    results, search = problem.results, problem.config.search
    planned = INIT_POINTS if search.init_points is None else search.init_points
    if problem.step < planned or not results.has_signal:
        return spread_out(problem, planned)
    ranked = results.ranking()
    count = min(math.ceil(search.gamma * len(ranked)), len(ranked) - 1, round(MAX_GOOD * max(1, search.gamma / 0.15)))
    good = Density(problem.domain, results.x[ranked[:count]], np.arange(count, 0, -1.0))
    # Pending trials count as bad, which keeps a batch apart.
    others = np.vstack([results.x[np.sort(ranked[count:])], results.crashed[-MAX_BAD // 4 :], problem.pending])[
        -MAX_BAD:
    ]
    bad = Density(problem.domain, others, np.ones(len(others)))
    for draws in (DRAWS, 10 * DRAWS):
        rows = problem.region.admit(good.sample(problem.rng, draws))
        if proposal := problem.first_new(rows[np.argsort(bad.log(rows) - good.log(rows), kind="stable")], "tpe"):
            return proposal
    return None


class Density:
    """A mixture with a kernel at each point, and one flat part. A kernel is flat along the parameters it lacks."""

    def __init__(self, domain: Domain, points: Array, weights: Array):
        self._domain, count = domain, len(points)
        self._points = domain.filled(
            np.vstack([np.where(domain.unordered, points, np.clip(points, 0, 1)), domain.middle])
        )
        self._shaped = np.vstack([~np.isnan(points), np.zeros(len(domain), dtype=bool)])
        self._weights = np.append(weights, weights.mean()) / (weights.sum() + weights.mean())
        order = self._points.argsort(axis=0, kind="stable")
        steps = np.diff(np.take_along_axis(self._points, order, axis=0), axis=0)
        gaps = np.maximum(np.vstack([steps[:1], steps]), np.vstack([steps, steps[-1:]]))
        floor = np.maximum(max(NARROWEST, 1 / (count + 2)), 0.4 / np.maximum(domain.counts - 1, 1))
        self._widths = np.clip(np.take_along_axis(gaps, order.argsort(axis=0), axis=0), floor, 1)
        self._levels = np.where(domain.unordered, domain.counts, 1)
        self._stray = self._levels / (self._levels + count + 1)  # The chance that a choice is drawn anew.
        self._below, self._within = ndtr(-self._points / self._widths), ndtr((1 - self._points) / self._widths)
        self._within = np.maximum(self._within - self._below, 1e-9)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        parts = rng.choice(len(self._weights), count, p=self._weights)
        centres, draws = self._points[parts], rng.random((count, len(self._domain)))
        near = centres + self._widths[parts] * ndtri(
            np.clip(self._below[parts] + draws * self._within[parts], 1e-9, 1 - 1e-9)
        )
        levels = self._domain.choices(rng.random(draws.shape))
        anywhere = np.where(self._domain.unordered, levels, rng.random(draws.shape))
        kept = self._shaped[parts] & ~(self._domain.unordered & (draws < self._stray))
        return np.where(kept, np.where(self._domain.unordered, centres, near), anywhere)

    def log(self, rows: Array) -> Array:
        """Relative to the flat density."""
        total, present = np.tile(np.log(self._weights), (len(rows), 1)), ~np.isnan(rows)
        for column in range(len(self._domain)):
            offsets, width = rows[:, column, None] - self._points[:, column], self._widths[:, column]
            if self._domain.unordered[column]:
                stray = self._stray[column]
                logs = np.log(stray + (offsets == 0) * (1 - stray) * self._levels[column])
            else:
                logs = -0.5 * (offsets / width) ** 2 - np.log(math.sqrt(2 * math.pi) * width * self._within[:, column])
            total += np.where(present[:, column, None] & self._shaped[:, column], logs, 0)
        return np.logaddexp.reduce(total, axis=1)
