"""Points that were measured again in rounds. Only those of one round are compared, so that drift does not count."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from bocli.core.values import mean

GIVEN = 10**9  # The degrees of freedom of a noise that the user states.


class Noise(NamedTuple):
    """The standard deviation of one result, and the degrees of freedom behind it."""

    sd: float = 0.0
    freedom: int = 0

    @classmethod
    def of(cls, residuals: Iterable[float], freedom: int) -> "Noise":
        return cls(math.hypot(*residuals) / math.sqrt(freedom), freedom) if freedom else cls()

    @classmethod
    def within(cls, groups: Iterable[list[float]]) -> "Noise":
        centred = [(group, mean(group)) for group in groups]
        residuals = (value - centre for group, centre in centred for value in group)
        return cls.of(residuals, sum(len(group) - 1 for group, _ in centred))


class Standings(NamedTuple):
    levels: dict[Hashable, float]  # By point.
    noise: Noise


def standings(rounds: Iterable[Mapping[Hashable, float]]) -> Standings:
    """Fits result = the point's level + the round's + noise, a round at a time.

    For whole rounds that is a two-way analysis of variance. Points may also join or leave.
    """
    levels: dict[Hashable, float] = {}
    counts: Counter[Hashable] = Counter()
    residuals, freedom = [], 0
    for results in rounds:
        rises = {point: result - levels[point] for point, result in results.items() if point in levels}
        drift = mean(rises.values()) if rises else 0.0
        residuals += [(rise - drift) / math.sqrt(1 + 1 / counts[point]) for point, rise in rises.items()]
        freedom += max(len(rises) - 1, 0)
        for point, result in results.items():
            counts[point] += 1
            before = levels.get(point, 0.0)
            levels[point] = before + (result - drift - before) / counts[point]
    return Standings(levels, Noise.of(residuals, freedom))
