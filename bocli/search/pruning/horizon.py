"""A trial's last step, which may go with a parameter such as the epochs or the batch size."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bocli.core.trial import Trial
from bocli.core.values import Params, is_number
from bocli.model.arrays import Array

ALIKE = 1.1
UNEXPLAINED = 1.5  # Times the longest, where lengths differ for no known reason.


class Law(NamedTuple):
    """steps = factor · value ^ power"""

    name: str
    factor: float
    power: int


class Horizon(NamedTuple):
    longest: float
    is_constant: bool
    laws: list[Law]  # That the finished trials allow.
    offset: int  # 1 where the steps count from 0.

    @classmethod
    def of(cls, finishers: list[Trial], metric: str) -> "Horizon":
        offset = int(finishers[0].curves[metric][0][0] == 0)
        lengths = np.array([trial.curves[metric][-1][0] + offset for trial in finishers])
        return cls(float(lengths.max()), _are_alike(lengths), list(_laws(finishers, lengths, offset)), offset)

    def __call__(self, params: Params) -> float:
        """In doubt, the latest."""
        values: Any = params
        guesses = [
            law.factor * values[law.name] ** law.power for law in self.laws if _is_positive(params.get(law.name))
        ]
        return max(guesses + [self.longest] * self.is_constant, default=UNEXPLAINED * self.longest) - self.offset


def _laws(finishers: list[Trial], lengths: Array, offset: int) -> Iterator[Law]:
    for name in finishers[0].params:
        if not all(_is_positive(trial.params.get(name)) for trial in finishers):
            continue
        values = np.array([trial.params[name] for trial in finishers], dtype=float)
        if not np.ptp(values):  # Nothing tells yet, but steps that are a multiple of it are a sign.
            if values[0] % 1 == 0 and 0 in (lengths[0] % values[0], (lengths[0] - offset) % values[0]):
                yield Law(name, float(lengths.max() / values[0]), 1)
        elif not _are_alike(lengths):
            factors = {power: lengths / values**power for power in (1, -1)}
            yield from (Law(name, float(each.max()), power) for power, each in factors.items() if _are_alike(each))


def _is_positive(value: Any) -> bool:
    return is_number(value) and value > 0


def _are_alike(numbers: Array) -> bool:
    return bool(numbers.max() <= ALIKE * numbers.min())
