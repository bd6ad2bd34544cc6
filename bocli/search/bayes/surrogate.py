"""The GPs of a problem: one for each objective, one for each requirement, and one for crashes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bocli.model.arrays import Array
from bocli.model.fit import Fit, fit
from bocli.model.pareto import standing
from bocli.model.priors import Prior
from bocli.search.problem import Problem, T

FITTED = 130  # Results from which a GP's settings are learned,
KEPT = 300  # and results on which it is then conditioned. Past these, a suggestion costs no more.
CANDIDATES = 250
GOLDEN = 0.6180339887  # Its multiples, modulo 1, are spread evenly however many are taken.


@dataclass
class Surrogate:
    problem: Problem
    honest: bool = False  # For predicting, and not for searching.

    def cached(self, slot: Hashable, compute: Callable[[], T]) -> T:
        """For what depends on the results alone, so that a batch fits each model once."""
        return self.problem.cached((slot, self.honest), self.problem.ledger.revision, compute)

    @property
    def inputs(self) -> Array:
        """The results' points, as the models see them."""
        return self.cached("inputs", lambda: self.problem.features(self.problem.results.x))

    @property
    def ranked(self) -> np.ndarray:
        """The results' indices, best first."""
        return self.cached("ranked", lambda: standing(self.problem.results.y, self.problem.results.excess))

    @property
    def order(self) -> np.ndarray:
        """The results' indices, most telling first."""
        return self.cached("order", self._order)

    @cached_property
    def prior(self) -> Prior:
        """For what is no objective."""
        features, shape = self.problem.features, self.problem.config.search.kernel
        return Prior(features.unordered, features.counts, shape, "honest" if self.honest else "level")

    @cached_property
    def objective_prior(self) -> Prior:
        noise = self.problem.config.search.noise
        return replace(self.prior, stance="honest" if self.honest else "leaning", known_noise=noise)

    def objective(self, column: int = 0) -> Fit:
        y = self.problem.results.y[:, column]
        return self.cached(("objective", column), lambda: self.fit(self.order, y, self.objective_prior))

    def requirement(self, column: int) -> tuple[Fit, int] | None:
        """A model of the excess times a sign, and that sign. None until two results differ in it."""
        excess = self.problem.results.excess[:, column]
        order = self.order[~np.isnan(excess[self.order])]
        known = excess[order[:FITTED]] / 2
        if len(np.unique(known)) < 2:
            return None
        sign = -1 if np.median(known) > known.min() / 2 + known.max() / 2 else 1  # The warp tames only an upper tail.
        return self.cached(("requirement", column), lambda: self.fit(order, sign * excess, self.prior)), sign

    def crashes(self) -> Fit | None:
        """A regression on 1 for a crash and 0 for a result."""
        results = self.problem.results
        if not len(results.crashed):
            return None
        crashed, worked = results.crashed[-FITTED // 2 :], results.x[self.order[: FITTED // 2 + 20]]
        x, labels = (
            self.problem.features(np.vstack([crashed, worked])),
            np.repeat([1.0, 0.0], [len(crashed), len(worked)]),
        )
        return self.cached("crashes", lambda: fit(x, labels, replace(self.prior, warped=False)))

    def fit(self, order: np.ndarray, y: Array, prior: Prior) -> Fit:
        x, learned, rest = self.inputs, order[:FITTED], order[FITTED:KEPT]
        model = fit(x[learned], y[learned], prior)
        return model.with_more(x[rest], y[rest]) if len(rest) else model

    def candidates(self) -> Array:
        """Where the search for the next point begins: all over the space, and near the best results."""
        problem, rng = self.problem, self.problem.rng
        leaders = self.ranked[:8] if len(problem.config.objective.goals) == 1 else rng.permutation(self.ranked[:20])
        anywhere = problem.region.admit(problem.domain.sample(rng, CANDIDATES))
        return np.vstack([anywhere, problem.moves.mutate(problem.results.x[leaders], CANDIDATES, 0.003, 0.3, rng)])

    def _order(self) -> np.ndarray:
        """Takes in turn from the best results, those nearest to the very best, and a spread of them all."""
        x = self.problem.results.x
        places = np.arange(len(x))
        if len(x) <= FITTED:
            return places
        lots = places * GOLDEN % 1  # Unlike random lots, these stay the same as results are added.
        if self.honest:
            turns = [self.ranked, *[lots.argsort()[start::3] for start in range(3)]]
        else:
            gaps = self.problem.features.distances(x[self.ranked[:1]], x)[:, 0]
            favouring_early = lots * (places + FITTED)  # Early trials lie wider.
            turns = [self.ranked, (gaps**2).sum(axis=0).argsort(kind="stable"), favouring_early.argsort()]
        depth = min(KEPT, *map(len, turns))
        merged = np.concatenate([np.column_stack([turn[:depth] for turn in turns]).ravel(), places[:KEPT]])
        return merged[np.sort(np.unique(merged, return_index=True)[1])]
