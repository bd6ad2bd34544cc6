"""What makes one result better than another. Direction is applied here alone: past `losses`, less is better."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bocli.core.trial import Curve
from bocli.core.values import Metrics

if TYPE_CHECKING:
    from bocli.core.condition import Condition

Losses = tuple[float, ...]


@dataclass(frozen=True)
class Objective:
    goals: Mapping[str, str]  # "minimize" or "maximize", by metric.
    requirements: Sequence["Condition"] = ()
    record: Sequence[str] = ()

    @cached_property
    def needed(self) -> list[str]:
        """The metrics without which a result cannot be judged."""
        return list(dict.fromkeys([*self.goals, *(name for rule in self.requirements for name in sorted(rule.names))]))

    @cached_property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys([*self.needed, *self.record]))

    def loss(self, metric: str, value: Any) -> Any:
        """Of a number or an array. It is its own inverse, and so also gives a loss's value."""
        return -value if self.goals.get(metric) == "maximize" else value

    def losses(self, metrics: Metrics) -> Losses:
        return tuple([self.loss(name, metrics[name]) for name in self.goals])

    def least_loss(self, curve: Curve, step: float) -> float:
        """Of the first goal's curve, up to a step. Before the curve starts, its first."""
        metric = next(iter(self.goals))
        return min(self.loss(metric, value) for at, value in curve if at <= max(step, curve[0][0]))

    def is_measured(self, metrics: Metrics) -> bool:
        return self.goals.keys() <= metrics.keys()

    def is_feasible(self, metrics: Metrics) -> bool:
        """Whether the requirements are met."""
        rules = self.requirements
        return not rules or all(rule.names <= metrics.keys() and rule.holds(metrics) for rule in rules)


def undominated(rows: Sequence[Losses] | Sequence[list[float]]) -> list[int]:
    """The places of the losses that no others beat in every objective, in the order of the first objective."""
    front: list[int] = []
    for index in sorted(range(len(rows)), key=lambda index: rows[index]):
        row = rows[index]
        # Only an earlier row can beat it. With two objectives, the last of the front does if any does.
        rivals = (rows[other] for other in (front[-1:] if len(row) == 2 else reversed(front)))
        if not any(all(map(operator.le, rival, row)) and rival != row for rival in rivals):
            front.append(index)
    return front
