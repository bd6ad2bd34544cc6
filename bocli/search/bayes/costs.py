"""What a point is expected to cost. Cheap ones come first, and none that the budget cannot pay for."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr

from bocli.core.errors import OverBudget
from bocli.core.objective import RUN_TIME
from bocli.core.trial import Trial
from bocli.core.values import rounded
from bocli.model.arrays import Array, Score, one_thread
from bocli.model.fit import fit
from bocli.search.bayes.constants import THRIFT
from bocli.search.bayes.start import UNAFFORDABLE
from bocli.search.bayes.surrogate import LEARNED, Surrogate
from bocli.search.problem import Problem
from bocli.search.pruning.capping import cap_for
from bocli.store.costs import Allowance, cost_allowance, cost_of, known_cost

Forecast = Callable[[Array], tuple[Array, Array]]  # For each row, the mean and the sd of the log of its cost.

TINY = 1e-100
AMPLE = 10  # With so many times the dearest trial's cost left, any trial is taken to fit.
SEARCHED = Trial(0, "pending", {}, {})  # Any trial that the search proposes.


@dataclass
class Costs:
    """Of trials, in `objective.cost` or in the time of a run."""

    problem: Problem
    rule: str  # "cost" or "time", as under `budget`.

    @property
    def is_known(self) -> bool:
        return self.rule == "cost" and self.problem.config.objective.has_known_cost

    @cached_property
    def paid(self) -> list[tuple[Trial, float]]:
        """By the latest whole trials. One that crashed or was pruned was cheap for no reason worth seeking."""
        config, ledger = self.problem.config, self.problem.ledger
        trials = (ledger.having("done", "timeout") or ledger.having("failed"))[-LEARNED:]
        costs = (trial.seconds if self.rule == "time" else cost_of(trial, ledger, config) for trial in trials)
        return [(trial, cost) for trial, cost in zip(trials, costs) if cost is not None]

    @cached_property
    def logs(self) -> Array:
        costs = np.array([cost for _, cost in self.paid])
        return np.log(np.maximum(costs, 1e-6 * costs.max(initial=TINY)))

    def may_exceed(self, left: float) -> bool:
        return self.is_known or left < AMPLE * max((cost for _, cost in self.paid), default=0)

    def forecast(self, trial: Trial = SEARCHED) -> Forecast | None:
        problem, config = self.problem, self.problem.config
        if self.is_known:
            return self._by_formula
        whole = problem.cached(("costs", self.rule), problem.ledger.revision, self._learned)
        cap = (
            cap_for(trial, config, problem.ledger) if self.rule == "time" or config.objective.cost == RUN_TIME else None
        )
        if not whole or not cap or cap.leader:
            return whole
        most = math.log(cap.longest(config.evaluations))

        def capped(rows: Array) -> tuple[Array, Array]:
            mean, sd = whole(rows)
            return np.minimum(mean, most), np.minimum(sd, 0.1)

        return capped

    def _by_formula(self, rows: Array) -> tuple[Array, Array]:
        config = self.problem.config
        costs = self.problem.derived(rows, {})[config.objective.cost or ""] * config.evaluations
        return np.log(np.clip(np.nan_to_num(costs, nan=1 / TINY), TINY, 1 / TINY)), np.full(len(rows), 1e-12)

    def _learned(self) -> Forecast | None:
        problem = self.problem
        rows = problem.domain.encode([trial.params for trial, _ in self.paid])
        usable = ~np.isinf(rows).any(axis=1)
        if not len(logs := self.logs[usable]):
            return None
        if not np.ptp(logs):
            return lambda rows: (np.full(len(rows), logs[0]), np.full(len(rows), 0.1))
        model = fit(problem.features(rows[usable]), logs, replace(Surrogate(problem).prior, warped=False))

        def forecast(rows: Array) -> tuple[Array, Array]:
            mean, sd = model.gp.predict_result(problem.features(rows))
            return model.warp.inverse(mean), sd * model.warp.slope(mean) + 0.01

        return forecast


def cost_penalty(problem: Problem) -> Score:
    """In logs: the cost, to a power that falls to 0 as the budget is spent; and the chance of not fitting in it."""
    allowances, parts = _allowances(problem), []
    for allowance in allowances:
        costs = Costs(problem, allowance.rule)
        if allowance.left > 0 and costs.may_exceed(allowance.left) and (forecast := costs.forecast()):
            parts.append(_overrun(forecast, allowance.left))
    if (saved := _saved(problem)) and _is_capped(problem):  # Quick trials are then sought anyway.
        saved = None
    if saved and (share := _share_left(problem, allowances)) > 0 and (cost := saved.forecast()):
        total = next((each.total for each in allowances if each.rule == saved.rule), 0)
        negligible = math.log(max(THRIFT.negligible * total, TINY))
        parts.append(lambda rows: THRIFT.power * share * np.logaddexp(cost(rows)[0], negligible))
    return lambda rows: sum((part(rows) for part in parts), np.zeros(len(rows)))


def cheap_exploration(problem: Problem) -> float:
    """A factor on the weight of uncertainty. Looking around costs less where costs differ, or bad trials are ended."""
    saved, pruned = _saved(problem), problem.ledger.having("pruned") if problem.ledger.counts["pruned"] else []
    if (saved and _is_capped(problem)) or any(trial.curves for trial in pruned):
        return 1 + THRIFT.exploration
    spread = float(saved.logs.std()) if saved and len(saved.logs) else 0
    return 1 + THRIFT.exploration * min(spread / THRIFT.spread, 1)


@one_thread()
def require_affordable(problem: Problem, trial: Trial) -> None:
    for allowance in _allowances(problem):
        costs, row, expected = Costs(problem, allowance.rule), problem.domain.encode([trial.params]), 0.0
        if costs.is_known:
            expected = known_cost(trial.params, problem.config) or 0
        elif costs.may_exceed(allowance.left) and not np.isinf(row).any() and (forecast := costs.forecast(trial)):
            expected = math.exp(min(forecast(row)[0][0], 700))
        if expected > allowance.left + 1e-9 * allowance.total:
            verb, unit = ("take", "s") if allowance.rule == "time" else ("cost", problem.config.objective.cost)
            left = f"{rounded(max(allowance.left, 0), 3)} of {rounded(allowance.total)}"
            which = f"trial {trial.id}, which is queued," if trial.id in problem.ledger.open else "the next trial"
            which = "a trial of the defaults" if trial.origin.why == "defaults" else which
            reason = f"{which} is expected to {verb} {rounded(expected, 3)} {unit}, and {left} are left"
            raise OverBudget(allowance.rule, f"{reason} (budget.{allowance.rule})")


def _allowances(problem: Problem) -> list[Allowance]:
    return list(filter(None, (cost_allowance(problem.ledger, problem.config), problem.clock)))


def _saved(problem: Problem) -> Costs | None:
    """The cost that the user names, or else the time where that is a run's only limit."""
    if problem.config.objective.cost:
        return Costs(problem, "cost")
    return Costs(problem, "time") if problem.clock and not problem.config.budget.trials else None


def _is_capped(problem: Problem) -> bool:
    return problem.config.objective.cost in (None, RUN_TIME) and bool(cap_for(SEARCHED, problem.config, problem.ledger))


def _share_left(problem: Problem, allowances: list[Allowance]) -> float:
    trials = problem.config.budget.trials
    shares = [each.left / each.total for each in allowances] + ([1 - problem.step / trials] if trials else [])
    return min(shares, default=0.5)


def _overrun(forecast: Forecast, left: float) -> Score:
    def penalty(rows: Array) -> Array:
        mean, sd = forecast(rows)
        return -np.maximum(log_ndtr((math.log(left) + 1e-9 - mean) / sd), -2 * UNAFFORDABLE)

    return penalty
