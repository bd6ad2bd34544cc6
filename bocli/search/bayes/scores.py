"""Puts a problem's GPs together into one score for the next point, on a log scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bocli.core.objective import undominated
from bocli.model import acquisition
from bocli.model.arrays import Array, Score
from bocli.model.composite import Composite
from bocli.model.fit import Fit
from bocli.model.gp import GP
from bocli.search.bayes import constants
from bocli.search.bayes.surrogate import KEPT, Surrogate
from bocli.search.problem import Problem

MAX_FRONT = {2: 100, 3: 60, 4: 25}  # By the number of objectives: the points whose boxes are summed exactly.
REFERENCE_SPAN, REFERENCE_MARGIN = 0.3, 0.3  # The hypervolume's corner lies this far beyond the front's worst.
MAX_PENDING, MAX_CRASHED = 200, 50
PI_XI = 0.2  # With none, the surest improvement is always a tiny step from the incumbent.
LIKELY = math.log(0.5)
HOPELESS = 30  # Past this, a log score falls only slowly, or it would outweigh any chance of a crash.


@dataclass
class Scorer:
    surrogate: Surrogate
    objectives: list[Fit]
    exploration: float = 1.0
    view: Callable[[Array], Array] = lambda rows: rows  # From the features to the objectives' own inputs.
    with_pending: bool = True

    def score(self, kind: str) -> Score:
        if kind != "explore" and not (self._problem.config.objective.has_goal and len(self.incumbents)):
            return self.log_feasibility  # Until some result meets the requirements, nothing else counts.
        worth = self._worth(kind)
        return lambda rows: self.log_feasibility(rows) + HOPELESS * np.arcsinh(worth(self._inputs(rows)) / HOPELESS)

    @cached_property
    def incumbents(self) -> Array:
        """The posterior means (point, objective) to be beaten: of feasible results, and of trials likely to be."""
        results, leading = self._problem.results, self.surrogate.ranked[:KEPT]
        rows = results.x[leading[results.feasible[leading]]]
        if len(undecided := results.x[leading[results.undecided[leading]]]):
            rows = np.vstack([rows, undecided[self.log_feasibility(undecided) > LIKELY]])
        if not len(rows):
            return np.empty((0, len(self.objectives)))
        # A result beyond today's bounds or fixed values cannot be matched, and so sets no standard.
        if (within_reach := self._problem.domain.contains(rows)).any():
            rows = rows[within_reach]
        if len(self._pending):
            rows = np.vstack([rows, self._pending[self.log_feasibility(self._pending) > LIKELY]])
        return np.column_stack([gp.mean(self._inputs(rows)) for gp in self.gps])

    def _inputs(self, rows: Array) -> Array:
        return self.view(self._problem.features(rows))

    @property
    def _problem(self) -> Problem:
        return self.surrogate.problem

    @property
    def _pending(self) -> Array:
        return self._problem.pending[-MAX_PENDING:] if self.with_pending else self._problem.pending[:0]

    @cached_property
    def gps(self) -> list[GP]:
        """Pending and crashed trials count as having given about what was expected, so no doubt draws us back there."""
        rows = self._inputs(np.vstack([self._problem.results.crashed[-MAX_CRASHED:], self._pending]))
        if not len(rows):
            return [model.gp for model in self.objectives]
        gps = []
        for model in self.objectives:
            mean, sd = model.gp.predict(rows)
            doubt = constants.FITTED.pending_doubt * (np.arange(len(rows)) >= len(rows) - len(self._pending))
            gps.append(model.gp.condition(rows, mean + doubt * sd, 0.1 * model.gp.noise))
        return gps

    @cached_property
    def _chances(self) -> list[Score]:
        problem, surrogate = self._problem, self.surrogate
        requirements = filter(None, map(surrogate.requirement, range(len(problem.config.objective.requirements))))
        chances = [
            acquisition.chance_of_meeting(model.gp, model.warp.of(0), sign, constants.FITTED.requirement_exploration)
            for model, sign in requirements
        ]
        if model := surrogate.crashes():
            # The more trials have crashed, the farther it keeps from where they did.
            margin = 3 * len(problem.results.crashed) / problem.ledger.finished
            chances.append(
                acquisition.chance_of_working(model.gp, model.warp.of(0.5), margin, constants.FITTED.crash_penalty)
            )
        return chances

    def log_feasibility(self, rows: Array) -> Array:
        """The log of the chance of a result that meets the requirements."""
        return sum((chance(self._problem.features(rows)) for chance in self._chances), np.zeros(len(rows)))

    def _worth(self, kind: str) -> Score:
        problem, gps, settings = self._problem, self.gps, self._problem.config.acquisition
        if kind == "explore":
            everywhere = np.vstack([self._inputs(problem.region.sample(problem.rng, 300)), gps[0].x[:1]])
            parts = [acquisition.variance_reduction(gp, everywhere) for gp in gps]
            return lambda x: np.logaddexp.reduce([part(x) for part in parts])
        if len(gps) > 1:
            return self._front_improvement()
        [gp], best = gps, float(self.incumbents.min())
        xi = settings.xi if settings.xi is not None else PI_XI if kind == "pi" else 0
        match kind:
            case "kg":
                return acquisition.knowledge_gradient(gp, self._inputs(self._rivals(gp)))
            case "pi":
                return acquisition.probability_of_improvement(gp, best - xi)
            case "ucb":
                return acquisition.confidence_bound(gp, best, settings.kappa)
            case _ if isinstance(gp, Composite):
                return gp.expected_improvement(best - xi, self.exploration)
            case "auto" if self.surrogate.is_noisy:
                return acquisition.augmented_improvement(gp, best - xi, self.exploration)
        return acquisition.expected_improvement(gp, best - xi, self.exploration, self._least())

    def _least(self) -> float:
        """The best that the objective's limits allow, on its model's scale."""
        objective = self._problem.config.objective
        [goal] = objective.goals
        least = min(objective.loss(goal, end) for end in objective.limits.get(goal, (-math.inf, math.inf)))
        return self.objectives[0].warp.of(least) if least > -math.inf else least

    def _rivals(self, gp: GP) -> Array:
        """Points that one more result could show to be the best."""
        problem, results = self._problem, self._problem.results
        tried = results.x[self.surrogate.ranked[: min(KEPT, int(results.feasible.sum()))]]
        tried = tried[gp.mean(self._inputs(tried)).argsort()[:12]]
        nearby = np.vstack([tried, problem.moves.mutate(tried, 300, 0.02, 0.3, problem.rng)])
        mean, sd = gp.predict(self._inputs(nearby))
        hopes = np.where(self.log_feasibility(nearby) > LIKELY, mean - sd, np.inf)
        return np.vstack([tried, nearby[hopes.argsort()[: min(36, int(np.isfinite(hopes).sum()))]]])

    def _front_improvement(self) -> Score:
        front = np.unique(self.incumbents[undominated(self.incumbents.tolist())], axis=0)
        if len(self.gps) not in MAX_FRONT:
            return acquisition.scalarised_improvement(self.gps, front, self.exploration, self._problem.rng)
        reference = front.max(axis=0) + REFERENCE_SPAN * np.ptp(front, axis=0) + REFERENCE_MARGIN
        if len(front) > (most := MAX_FRONT[len(self.gps)]):
            front = front[front[:, 0].argsort()[np.linspace(0, len(front) - 1, most).astype(int)]]
        warps = [model.warp for model in self.objectives]
        return acquisition.hypervolume_improvement(self.gps, warps, front, reference, self.exploration)
