"""What trials have cost, and what is left of `budget.cost`."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from bocli.config import Config
from bocli.core.objective import RUN_TIME
from bocli.core.trial import FINISHED, Trial
from bocli.core.units import seconds_in
from bocli.core.values import Params
from bocli.store.ledger import Ledger


class Allowance(NamedTuple):
    """A limit on spending, in the units of the cost or in seconds."""

    rule: str  # Its key under `budget`: "cost" or "time".
    total: float
    used: float

    @property
    def left(self) -> float:
        return self.total - self.used


def cost_allowance(ledger: Ledger, config: Config) -> Allowance | None:
    if not (limit := config.budget.cost):
        return None
    total = limit.value / (unit_seconds(ledger, config) if limit.is_duration else 1)
    return Allowance("cost", total, cost_so_far(ledger, config))


def cost_so_far(ledger: Ledger, config: Config) -> float:
    return math.fsum(costs_of(ledger.having("pending", *FINISHED), ledger, config))


def costs_of(trials: Sequence[Trial], ledger: Ledger, config: Config) -> list[float]:
    """A trial whose cost is not known, such as a pending one, counts as the median one. Empty if none is known."""
    costs = [cost_of(trial, ledger, config) for trial in trials]
    known = sorted(cost for cost in costs if cost is not None)
    return [known[len(known) // 2] if cost is None else cost for cost in costs] if known else []


def cost_of(trial: Trial, ledger: Ledger, config: Config) -> float | None:
    """Of all its evaluations together."""
    if not (metric := config.objective.cost):
        return None
    if (known := known_cost(trial.params, config, len(trial.evaluations))) is not None:
        return known
    costs = [evaluation.metrics[metric] for evaluation in trial.evaluations if metric in evaluation.metrics]
    if metric == RUN_TIME:  # A run that failed printed nothing, but it was timed.
        times = (each.seconds for each in trial.evaluations if metric not in each.metrics and each.seconds is not None)
        costs += [seconds / unit_seconds(ledger, config) for seconds in times]
    return max(sum(costs), 0) if costs else None


def known_cost(params: Params, config: Config, evaluations: int = 0) -> float | None:
    """Where a formula gives it from the parameters alone. By default, of a whole trial."""
    objective = config.objective
    if not objective.cost or not objective.has_known_cost:
        return None
    cost = objective.derived(params, {}).get(objective.cost)
    return cost and max(cost, 0) * (evaluations or config.evaluations)


def unit_seconds(ledger: Ledger, config: Config) -> float:
    """The seconds in one unit of the cost, by the unit that it was printed with or by its name: `hours`, `time_ms`."""
    metric = config.objective.cost or ""
    return float(seconds_in(ledger.units.get(metric) or re.split(r"[\W_]", metric)[-1]) or 1)
