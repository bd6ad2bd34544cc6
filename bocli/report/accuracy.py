"""How well the model predicts: each point from the others."""

import math
from dataclasses import dataclass
from statistics import median
from typing import TYPE_CHECKING

from bocli.core.values import mean, rounded
from bocli.report.summary import ENOUGH_TO_MODEL, Summary
from bocli.study import Study

if TYPE_CHECKING:
    from bocli.search.beliefs import HeldOut

METHOD = (
    "Each point is predicted from the others. R² is 1 for perfect, and 0 for no better than the mean. "
    "The model's settings were fitted to these points, so expect new ones to be predicted less well."
)
ROUGH = 0.5  # Of R².


@dataclass(frozen=True)
class Accuracy:
    metric: str
    points: list["HeldOut"]
    total: int  # Of the study's points. The model holds only so many.

    @property
    def scored(self) -> list["HeldOut"]:
        """A bound or a pruned trial has no value to compare with."""
        return [each for each in self.points if each.point.state == "done" and self.metric not in each.point.bounds]

    def __str__(self) -> str:
        scored = self.scored
        centre = mean(each.observed for each in scored)
        misses = [abs(each.observed - each.expected.mean) for each in scored]
        offsets = [abs(each.observed - centre) for each in scored]
        size = max(offsets)  # As the unit, so that the sums cannot overflow.
        ratio = math.hypot(*(miss / size for miss in misses)) / math.hypot(*(offset / size for offset in offsets))
        r_squared = 1 - ratio * ratio
        inside = sum(each.expected.low <= each.observed <= each.expected.high for each in scored)
        # Rounded down, so that it never looks perfect when it is not.
        shown = f"{math.floor(100 * r_squared) / 100:.2f}" if r_squared >= 0 else "below 0"
        return (
            f"R² {shown}, with a median miss of {rounded(median(misses), 2)}. "
            f"The 90% interval holds {inside} of {len(scored)} points."
            + (f" The model has {len(self.points)} of the {self.total:,}." if self.total > len(self.points) else "")
            + (" Take what the model says of it as rough." if r_squared < ROUGH else "")
        )


def accuracies(study: Study, summary: Summary) -> list[Accuracy]:
    """Of the measured metrics, since a derived one is predicted through its formula."""
    objective = study.config.objective
    if not summary.has_model and (objective.has_goal or study.ledger.counts["done"] < ENOUGH_TO_MODEL):
        return []
    beliefs, total = study.beliefs(), len(study.ledger.dataset.points)
    found = [Accuracy(metric, beliefs.held_out(metric), total) for metric in objective.needed if beliefs.knows(metric)]
    return [
        each
        for each in found
        if len(each.scored) >= ENOUGH_TO_MODEL and len({point.observed for point in each.scored}) > 1
    ]
