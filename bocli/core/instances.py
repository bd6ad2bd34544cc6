"""Results over several instances, compared in pairs on a scale that one hard instance cannot dominate."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bocli.core.trial import Evaluation
from bocli.core.values import LARGEST, mean

SHIFT = 0.02  # Of the median result. Below it, differences count in place of ratios.

ByInstance = Mapping[str, float]


class Scale(NamedTuple):
    """asinh(value / shift): a logarithm that also takes zero and negative numbers."""

    shift: float

    @classmethod
    def of(cls, results: ByInstance) -> "Scale":
        """Where results have both signs, a ratio of two small ones means nothing."""
        sizes = sorted(abs(value) for value in results.values() if value) or [1.0]
        has_both_signs = min(results.values()) < 0 < max(results.values())
        return cls(max(sizes[len(sizes) // 2] * (1 if has_both_signs else SHIFT), 1e-300))

    def __call__(self, value: float) -> float:
        return math.asinh(max(-LARGEST, min(value / self.shift, LARGEST)))

    def slope(self, value: float) -> float:
        """The metric's units in one of the scale's, at a value."""
        return math.hypot(value, self.shift)

    def gaps(self, results: ByInstance, others: ByInstance) -> list[float]:
        """On each instance that both have."""
        return [self(value) - self(others[name]) for name, value in results.items() if name in others]

    def moved(self, value: float, gap: float) -> float:
        return min(max(self.shift * math.sinh(min(max(self(value) + gap, -700), 700)), -LARGEST), LARGEST)


def by_instance(evaluations: Iterable[Evaluation], metric: str) -> dict[str, float]:
    """With repeats averaged. Empty where there are no instances."""
    values: dict[str, list[float]] = {}
    for evaluation in evaluations:
        if evaluation.instance and metric in evaluation.metrics:
            values.setdefault(evaluation.instance, []).append(evaluation.metrics[metric])
    return {name: mean(repeats) for name, repeats in values.items()}


def typical(results: ByInstance, reference: ByInstance) -> float:
    """The reference's mean, changed as the results differ from it on the average instance."""
    scale = Scale.of(reference)
    gaps = scale.gaps(results, reference)
    return scale.moved(mean(reference.values()), mean(gaps)) if gaps else mean(results.values())
