"""The results, with the replicates of each point pooled. The search and every view rank by it."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property

from bocli.config import Config
from bocli.core.objective import Losses, undominated
from bocli.core.trial import Trial, mean_metrics


class Dataset:
    """A point is its first trial, with the mean metrics, the evaluations and the ids of all its `replicates`."""

    def __init__(self, config: Config, trials: Iterable[Trial], is_allowed: Callable[[Trial], bool]):
        self._space, self._objective, self._is_allowed = config.space, config.objective, is_allowed
        self._trials: dict[Hashable, list[Trial]] = {}
        self._points: dict[Hashable, Trial] = {}
        for trial in trials:
            self.add(trial)

    def add(self, trial: Trial) -> None:
        if not self._objective.is_measured(trial.metrics):
            return
        key = self._key(trial)
        old, trials = self._points.get(key), self._trials.setdefault(key, [])
        trials.append(trial)
        point = self._points[key] = _pooled(trials) if old else trial
        if "best" in vars(self):  # Kept up to date, so that the cost of one more result does not grow with the history.
            if old and self.best is old:
                del self.best
            elif self.is_eligible(point):
                self.best = min(self.best or point, point, key=self._rank)

    @property
    def points(self) -> list[Trial]:
        return list(self._points.values())

    def is_eligible(self, point: Trial) -> bool:
        """Whether it can be the best."""
        return self._objective.is_feasible(point.metrics) and self._is_allowed(point)

    @cached_property
    def best(self) -> Trial | None:
        """The incumbent; by the first objective, where there are several."""
        return min(filter(self.is_eligible, self._points.values()), key=self._rank, default=None)

    def ranked(self) -> list[Trial]:
        """The eligible points, best first."""
        return sorted(filter(self.is_eligible, self._points.values()), key=self._rank)

    def front(self) -> list[Trial]:
        """The eligible points that no other beats in every objective."""
        if len(self._objective.goals) == 1:
            return [self.best] if self.best else []
        points = self.ranked()
        return [points[index] for index in undominated([self._objective.losses(point.metrics) for point in points])]

    def _rank(self, point: Trial) -> tuple[Losses, int]:
        return self._objective.losses(point.metrics), point.id

    def _key(self, trial: Trial) -> Hashable:
        """Trials that differ only in a parameter since removed are not replicates."""
        key, params = self._space.key(trial.params), trial.params
        if params.keys() <= self._space.keys():
            return key
        return (key, *[(name, params[name]) for name in sorted(params.keys() - self._space.keys())])


def _pooled(replicates: list[Trial]) -> Trial:
    trials = sorted(replicates, key=lambda trial: trial.id)
    return trials[0]._replace(
        metrics=mean_metrics([trial.metrics for trial in trials]),
        evaluations=tuple(evaluation for trial in trials for evaluation in trial.evaluations),
        replicates=tuple(trial.id for trial in trials),
    )
