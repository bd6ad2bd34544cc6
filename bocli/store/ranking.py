"""Decides the incumbent, for every view: the best observed point that meets the requirements."""

import operator
from collections.abc import Hashable, Iterable

from bocli.config import Config
from bocli.core.trial import Trial
from bocli.core.values import mean

Losses = tuple[float, ...]


class Ranking:
    def __init__(self, config: Config, trials: Iterable[Trial]):
        self._config = config
        self._replicates: dict[Hashable, list[Trial]] = {}
        self._eligible: dict[Hashable, tuple[Losses, int, Trial]] = {}
        self._leader: tuple[Losses, int, Trial] | None = None
        for trial in trials:
            self.add(trial)

    def add(self, trial: Trial) -> None:
        space = self._config.space
        if not self._config.objective.is_measured(trial.metrics):
            return
        # Trials that differ only in a parameter since removed are not replicates.
        removed = [(name, trial.params[name]) for name in sorted(trial.params.keys() - space.keys())]
        key = (space.key(trial.params), *removed)
        replicates = self._replicates.setdefault(key, [])
        replicates.append(trial)
        point = trial if len(replicates) == 1 else _averaged(replicates)
        was_leader = self._eligible.pop(key, None) is self._leader and self._leader is not None
        if self._config.objective.is_feasible(point.metrics):
            entry = self._eligible[key] = (self._config.objective.losses(point.metrics), point.id, point)
            self._leader = min(self._leader or entry, entry, key=_order)
        if was_leader:
            self._leader = min(self._eligible.values(), key=_order, default=None)

    @property
    def best(self) -> Trial | None:
        """By the first objective, where there are several."""
        return self._leader[2] if self._leader else None

    def points(self) -> list[Trial]:
        """Every point that meets the requirements, best first, with its replicates averaged."""
        return [point for _, _, point in sorted(self._eligible.values(), key=_order)]

    def front(self) -> list[Trial]:
        """The points that no other beats in every objective."""
        if len(self._config.objective.goals) == 1:
            return [self.best] if self.best else []
        front: list[tuple[Losses, Trial]] = []
        for losses, _, point in sorted(self._eligible.values(), key=_order):
            if not any(other != losses and all(map(operator.le, other, losses)) for other, _ in reversed(front)):
                front.append((losses, point))
        return [point for _, point in front]


def _order(entry: tuple[Losses, int, Trial]) -> tuple[Losses, int]:
    return entry[:2]


def _averaged(replicates: list[Trial]) -> Trial:
    first = min(replicates, key=lambda trial: trial.id)
    names = dict.fromkeys(name for trial in replicates for name in trial.metrics)
    metrics = {name: mean(trial.metrics[name] for trial in replicates if name in trial.metrics) for name in names}
    return first._replace(metrics=metrics, details={**first.details, "replicates": sorted(t.id for t in replicates)})
