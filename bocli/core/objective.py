"""What makes one result better than another. Direction is applied here alone: past `losses`, less is better."""

import itertools
import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bocli.core.trial import SIDES, Trial, mean_metrics
from bocli.core.values import Metrics, Params

if TYPE_CHECKING:
    from bocli.core.condition import Condition
    from bocli.core.formula import Formula

RUN_TIME = "seconds"  # The metric that is built in.
UNMET = "unmet"  # How many requirements a result misses.
DEPTHS = (1e-9, 0.003, 0.03, 0.1, 0.3, 0.6, 1, 3, 1e9)  # Beyond a bound, in its own size.
SMALL_FRONT = 200  # Past it, comparing each row with the front takes longer than loading a library.

Losses = tuple[float, ...]


@dataclass(frozen=True)
class Objective:
    goals: Mapping[str, str]  # "minimize" or "maximize", by metric.
    requirements: Sequence["Condition"] = ()
    record: Sequence[str] = ()
    cost: str | None = None
    derive: Mapping[str, "Formula"] = field(default_factory=dict)  # Each uses only those before it.
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    has_goal: bool = True  # Or else its one goal is UNMET, and anything that meets the requirements will do.

    @cached_property
    def judged(self) -> list[str]:
        """The metrics that the goals and the requirements name."""
        return list(dict.fromkeys([*self.goals, *(name for rule in self.requirements for name in sorted(rule.names))]))

    @cached_property
    def needed(self) -> list[str]:
        """The measured metrics without which a result cannot be judged."""
        return self.sources(*self.judged)

    @cached_property
    def essential(self) -> list[str]:
        """The measured metrics that the goals come from."""
        return self.sources(*self.goals) or self.needed

    @cached_property
    def metrics(self) -> list[str]:
        """All that are measured."""
        return self.sources(*self.judged, *self.record, *filter(None, [self.cost]), *self.derive)

    @cached_property
    def names(self) -> list[str]:
        """Of all metrics, measured or derived."""
        return list(dict.fromkeys([*self.judged, *self.metrics, *self.derive]))

    @property
    def derived_goals(self) -> set[str]:
        return self.goals.keys() & self.derive.keys()

    @property
    def has_known_cost(self) -> bool:
        """Whether a formula gives it from the parameters alone."""
        return self.cost is not None and not self.sources(self.cost)

    def sources(self, *names: str) -> list[str]:
        """The measured metrics that these come from."""
        return list(dict.fromkeys(source for name in names for source in self._sources.get(name, [name])))

    @cached_property
    def _sources(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, formula in self.derive.items():
            found[name] = list(dict.fromkeys(source for each in formula.metrics for source in found.get(each, [each])))
        return found

    def derived(self, params: Params, metrics: Metrics) -> Metrics:
        """With every metric that the formulas can give."""
        metrics = dict(metrics)
        for name, formula in self.derive.items():
            if (value := formula(params | metrics)) is not None:
                metrics[name] = value
        return metrics

    def with_derived(self, trial: Trial) -> Trial:
        """The history holds only what was measured, so that a formula can change."""
        if not self.derive or not trial.metrics:
            return trial
        params = trial.params
        runs = tuple(
            run._replace(metrics=run.metrics and self.derived(params, run.metrics)) for run in trial.evaluations
        )
        means = mean_metrics([run.metrics for run in runs]) if runs[1:] else {}
        metrics = self.derived(params, trial.metrics) | {name: means[name] for name in self.derive if name in means}
        trial = trial._replace(metrics=metrics, evaluations=runs)
        return self._with_derived_bounds(trial) if trial.bounds else trial

    def _with_derived_bounds(self, trial: Trial) -> Trial:
        """What is derived from a bound is a bound; or it is not known, if it may lie to either side."""
        metrics, bounds, cases = dict(trial.metrics), dict(trial.bounds), list(self.cases(trial))
        for name in self.derive.keys() & metrics.keys():
            values = {case[name] for case in cases if name in case}
            if len(values) == 1:
                metrics[name] = values.pop()
            elif values and (max(values) <= metrics[name] or min(values) >= metrics[name]):
                bounds[name] = "<" if max(values) <= metrics[name] else ">"
            else:
                del metrics[name]
        return trial._replace(metrics=metrics, bounds=bounds)

    def as_measured(self, trial: Trial, stored: Trial | None) -> Trial:
        """Without what is derived. A value that was `stored` before it had a formula stays."""
        if not self.derive:
            return trial

        def measured(values: Mapping[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in values.items() if name not in self.derive}

        kept = {name: value for name, value in stored.metrics.items() if name in self.derive} if stored else {}
        runs = tuple(run._replace(metrics=measured(run.metrics)) for run in trial.evaluations)
        metrics = trial.metrics and measured(trial.metrics) | kept
        return trial._replace(metrics=metrics, evaluations=runs, bounds=measured(trial.bounds))

    def cases(self, trial: Trial) -> Iterator[Metrics]:
        """What its metrics may truly be. The first case has each bound just passed."""
        bounds = {
            name: sign for name, sign in trial.bounds.items() if name in trial.metrics and name not in self.derive
        }
        if not bounds:
            yield trial.metrics
            return
        groups = [list(bounds), *([name] for name in bounds if len(bounds) > 1)]  # Together, and each alone.
        doubts = (1, -1) if "~" in bounds.values() else (1,)
        for depth in DEPTHS:
            for names, doubt in itertools.product(groups, doubts):
                depths = {
                    name: (SIDES[bounds[name]] or doubt) * (depth if name in names else DEPTHS[0]) for name in bounds
                }
                moved = {name: self._beyond(name, trial.metrics[name], depths[name]) for name in bounds}
                yield self.derived(trial.params, trial.metrics | moved)

    def _beyond(self, metric: str, bound: float, depth: float) -> float:
        """Within the metric's limits. Without any, an amount below a positive bound ends at 0."""
        low, high = self.limits.get(metric, (0 if bound > 0 else -math.inf, math.inf))
        return min(max(bound + depth * (abs(bound) or 1), low), high)

    def loss(self, metric: str, value: Any) -> Any:
        """Of a number or an array. It is its own inverse, and so also gives a loss's value."""
        return -value if self.goals.get(metric) == "maximize" else value

    def losses(self, metrics: Metrics) -> Losses:
        return tuple([self.loss(name, metrics[name]) for name in self.goals])

    def is_measured(self, metrics: Metrics) -> bool:
        return self.goals.keys() <= metrics.keys()

    def is_feasible(self, trial: Trial) -> bool:
        """Whether the requirements are known to be met."""
        return not self.requirements or self.meets(trial, self.requirements)

    def meets(self, trial: Trial, rules: Sequence["Condition"]) -> bool:
        """Wherever the truth lies beyond its bounds."""
        return all(rule.names <= case.keys() and rule.holds(case) for case in self.cases(trial) for rule in rules)

    def may_be_worse(self, trial: Trial) -> bool:
        """Whether a goal is known only not to be better than a bound."""
        return any(self.loss(name, SIDES[sign]) >= 0 for name, sign in trial.bounds.items() if name in self.goals)

    def awaited(self, trial: Trial) -> list[str]:
        """The metrics that a result still lacks, to be judged."""
        if trial.state != "done" or trial.metrics.keys() >= {*self.judged}:
            return []
        return [name for name in self.needed if name not in trial.metrics]

    def within_limits(self, metric: str, values: Any) -> Any:
        """Of an array."""
        return values.clip(*self.limits[metric]) if metric in self.limits else values


def undominated(rows: Sequence[Losses] | Sequence[list[float]]) -> list[int]:
    """The places of the losses that no others beat in every objective, in the order of the first objective."""
    front: list[int] = []
    order = sorted(range(len(rows)), key=lambda index: rows[index])
    for index in order:
        row = rows[index]
        if len(row) > 2 and len(front) > SMALL_FRONT:
            from moocore import is_nondominated

            return list(itertools.compress(order, is_nondominated([rows[at] for at in order], keep_weakly=True)))
        # Only an earlier row can beat it. With two objectives, the last of the front does if any does.
        rivals = (rows[other] for other in (front[-1:] if len(row) == 2 else reversed(front)))
        if not any(all(map(operator.le, rival, row)) and rival != row for rival in rivals):
            front.append(index)
    return front
