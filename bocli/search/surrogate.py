"""The GPs of a problem: one for each objective, one for each requirement, and one for crashes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bocli.model.arrays import Array
from bocli.model.fit import Fit, fit
from bocli.model.kernel import distances
from bocli.model.knobs import P
from bocli.model.pareto import standing
from bocli.model.priors import Prior
from bocli.search.problem import Problem, T

FITTED = 130  # Results from which a GP's settings are learned,
KEPT = 300  # and results on which it is then conditioned. Past these, a suggestion costs no more.


@dataclass
class Surrogate:
    """A hopeful one serves the search. An honest one has no leanings, and serves predictions."""

    problem: Problem
    honest: bool = False

    @cached_property
    def prior(self) -> Prior:
        domain, search = self.problem.domain, self.problem.config.search
        y = self.problem.results.y[:, 0] / 2
        skew = 1 - 2 * (np.median(y) - y.min()) / (np.ptp(y) or 1)
        return Prior(
            domain.unordered, domain.coarseness, domain.counts, search.kernel, leaning=not self.honest, skew=skew - 0.3
        )

    @cached_property
    def ranked(self) -> np.ndarray:
        """The results' indices, best first."""
        results = self.problem.results
        return self._cached("ranked", lambda: standing(results.y, results.excess))

    @cached_property
    def order(self) -> np.ndarray:
        """The results' indices, most telling first."""
        return self._cached("order", self._order)

    @cached_property
    def objective_prior(self) -> Prior:
        noise = self.problem.config.search.noise
        return self.prior if noise is None else replace(self.prior, noise_sd=noise)

    def candidates(self) -> Array:
        """Where the search for the next point begins: all over the space, and near the best results."""
        problem = self.problem
        leaders = self.ranked[:8] if problem.results.y.shape[1] == 1 else problem.rng.permutation(self.ranked[:20])
        return np.vstack(
            [
                problem.region.admit(problem.domain.sample(problem.rng, P.ncand)),
                problem.moves.mutate(problem.results.x[leaders], P.nmut, (0.003, 0.3), problem.rng),
            ]
        )

    def objective(self, column: int = 0) -> Fit:
        y = self.problem.results.y[:, column]
        return self._cached(("objective", column), lambda: self.fit(self.order, y, self.objective_prior))

    def requirement(self, column: int) -> Fit | None:
        """None until two results differ in it."""
        excess = self.problem.results.excess[:, column]
        order = self.order[~np.isnan(excess[self.order])]
        if len(order) < 2 or np.ptp(excess[order] / 2) == 0:
            return None
        return self._cached(
            ("requirement", column), lambda: self.fit(order, excess, replace(self.prior, leaning=False))
        )

    def crashes(self) -> Fit | None:
        """A regression on 1 for a crash and 0 for a result."""
        results = self.problem.results
        if not len(results.crashed):
            return None

        def compute() -> Fit:
            crashed, worked = results.crashed[-FITTED // 2 :], results.x[self.order[: FITTED // 2]]
            labels = np.repeat([1.0, 0.0], [len(crashed), len(worked)])
            return fit(np.vstack([crashed, worked]), labels, replace(self.prior, leaning=False, warped=False))

        return self._cached("crashes", compute)

    def fit(self, order: np.ndarray, y: Array, prior: Prior) -> Fit:
        x, learned, rest = self.problem.results.x, order[:FITTED], order[FITTED:KEPT]
        model = fit(x[learned], y[learned], prior)
        return model.with_more(x[rest], y[rest]) if len(rest) else model

    def _order(self) -> np.ndarray:
        """Takes in turn from the best results, those nearest to the very best, and a spread of them all."""
        x = self.problem.results.x
        if len(x) <= FITTED:
            return np.arange(len(x))
        gaps = distances(x[self.ranked[:1]], x, self.problem.domain.unordered)[:, 0]
        nearest = np.einsum("dn,dn->n", gaps, gaps).argsort(kind="stable")
        # Golden-ratio lots change little from one result to the next. The search favours the early, wider trials.
        lots = np.arange(len(x)) * 0.6180339887 % 1
        spread = (lots * (1 if self.honest else np.arange(len(x)) + FITTED)).argsort(kind="stable")
        turns = [self.ranked, spread, spread, spread] if self.honest else [self.ranked, nearest, spread]
        merged = np.stack([turn[:KEPT] for turn in turns], axis=1).ravel()
        return merged[np.sort(np.unique(merged, return_index=True)[1])]

    def _cached(self, slot: Hashable, compute: Callable[[], T]) -> T:
        return self.problem.cached((slot, self.honest), self.problem.ledger.revision, compute)
