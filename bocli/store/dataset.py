"""The results, with the replicates of each point pooled. The search and every view rank by it."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property

from bocli.config import Config
from bocli.core.instances import by_instance, typical
from bocli.core.objective import Losses, undominated
from bocli.core.trial import CRASHED, REPEATS, Trial, pooled
from bocli.store.confirmations import GIVEN, Noise, Standings, standings

CLEAR = 2.5  # Standard errors by which a point must beat the confirmed winner, to be the best without confirmation.
DOUBT = 2  # Standard errors that count against a finalist, so that one which left early does not win by that.


class Dataset:
    """A point is its first trial, with the mean metrics, the evaluations and the ids of all its `replicates`."""

    def __init__(self, config: Config, trials: Iterable[Trial], is_allowed: Callable[[Trial], bool]):
        self._space, self._objective, self._is_allowed = config.space, config.objective, is_allowed
        self._known_noise = config.search.noise
        self._trials: dict[Hashable, list[Trial]] = {}
        self._points: dict[Hashable, Trial] = {}
        self._replicated: dict[Hashable, None] = {}
        self._confirmed: dict[Hashable, Trial] = {}  # These points by their confirmations alone.
        self._reference: Trial | None = None  # The first that ran the instances.
        self._typical: dict[tuple[int, ...], Losses] = {}  # By the ids of a point's trials.
        self._first_try: Hashable = None
        self._rounds: dict[str, dict[Hashable, Trial]] = {}
        self.failures: Counter[Hashable] = Counter()  # Of each point's confirmations.
        self.unranked: list[Trial] = []  # Results that lack a goal.
        # Whether a point's results vary. None while nothing tells.
        self.varies: bool | None = None if self._known_noise is None else self._known_noise > 0
        for trial in trials:
            self.add(trial)

    def add(self, trial: Trial) -> None:
        """What is cached is kept up to date, so that the cost of one more result does not grow with the history."""
        if trial.state in CRASHED and trial.origin.round:
            self.failures[self.key(trial)] += 1
            self._forget("_leader", "_contenders")
        if trial.state == "pruned" and trial.origin.why == "repeat" and trial.has_instances and self.varies is None:
            self.varies = False  # It was ended because its instances gave the same again.
        if trial.state != "done":
            return
        if not self._objective.is_measured(trial.metrics):
            self.unranked.append(trial)
            return
        key = self.key(trial)
        old, trials = self._points.get(key), self._trials.setdefault(key, [])
        trials.append(trial)
        point = self._points[key] = pooled(trials) if old else trial
        if trial.error_bars and any(trial.error_bars.get(name) for name in self._objective.needed):
            self.varies = True
        if trial.origin.why == "defaults" and self._space.agrees(trial.params, self._space.defaults):
            self._first_try = key
        if trial.has_instances and trial.id <= (self._reference or trial).id:
            self._reference, self._typical = trial, {}
            self._forget("_leader", "_contenders")
        if old:
            self._add_replicate(key, trial)
        if trial.origin.round:
            self._add_confirmation(key, trial)
        if "_leader" in vars(self):
            if old and self._leader is old:
                del self._leader
            elif key not in self._confirmed and self.is_eligible(point):
                self._leader = min(self._leader or point, point, key=self._rank)

    def _add_replicate(self, key: Hashable, trial: Trial) -> None:
        first, self._replicated[key] = self._trials[key][0], None
        shared = first.metrics.keys() & trial.metrics.keys() & {*self._objective.needed}
        if any(first.metrics[name] != trial.metrics[name] for name in shared):
            self.varies = True
        elif self.varies is None and any(t.origin.why in REPEATS or t.origin.runner for t in (first, trial)):
            self.varies = False  # Two typed results may well be equal by their rounding, or be one row twice.

    def _add_confirmation(self, key: Hashable, trial: Trial) -> None:
        self._rounds.setdefault(trial.origin.round, {})[key] = trial
        self._forget("_contenders", *["_leader"] * bool(self.failures))
        if len(self._objective.goals) == 1:
            point = pooled([each for each in self._trials[key] if each.origin.round])
            self._confirmed[key] = point._replace(id=self._points[key].id, confirmed=True)

    def _forget(self, *names: str) -> None:
        for name in names:
            vars(self).pop(name, None)

    # Points

    @property
    def points(self) -> list[Trial]:
        return list(self._points.values())

    def key(self, trial: Trial) -> Hashable:
        """Trials that differ only in a parameter since removed are not replicates."""
        key, params = self._space.key(trial.params), trial.params
        if params.keys() <= self._space.keys():
            return key
        return (key, *[(name, params[name]) for name in sorted(params.keys() - self._space.keys())])

    def point(self, key: Hashable) -> Trial:
        """As it is ranked."""
        return self._confirmed.get(key) or self._points[key]

    @property
    def finalists(self) -> list[Trial]:
        """Every point that has been in a confirmation."""
        return [self.point(key) for key in {**self._confirmed, **self.failures} if key in self._points]

    def trials_at(self, point: Trial) -> list[Trial]:
        return self._trials.get(self.key(point), [])

    @property
    def defaults(self) -> Trial | None:
        """Their point, if it has a result and is still allowed."""
        given = self._space.defaults
        keys = (self._space.key(self._space.active(given)), self._first_try) if given else ()
        return next(filter(self._is_allowed, (self.point(key) for key in keys if key in self._points)), None)

    def losses(self, point: Trial) -> Losses:
        """Over instances, those of the typical one."""
        if not (reference := self._reference) or not point.has_instances:
            return self._objective.losses(point.metrics)
        if (ids := point.replicates or (point.id,)) not in self._typical:
            pairs = {n: [by_instance(t.evaluations, n) for t in (point, reference)] for n in self._objective.goals}
            metrics = {name: typical(*pair) if all(pair) else point.metrics[name] for name, pair in pairs.items()}
            self._typical[ids] = self._objective.losses(metrics)
        return self._typical[ids]

    def noise(self, metric: str) -> Noise:
        """Between the trials of one point. The repeats within a trial run back to back, and so vary too little."""
        if self._known_noise:
            return Noise(self._known_noise, GIVEN)
        return Noise.within([trial.metrics[metric] for trial in self._trials[key]] for key in self._replicated)

    # Ranking

    def is_eligible(self, point: Trial) -> bool:
        """Whether it can be the best. Not if it mostly fails when it is measured again."""
        if self.failures and self.failures[self.key(point)] > (len(point.replicates) if point.confirmed else 0):
            return False
        if point.bounds and self._objective.may_be_worse(point):
            return False
        return self._objective.is_feasible(point) and self._is_allowed(point)

    @property
    def best(self) -> Trial | None:
        """The incumbent; by the first objective, where there are several."""
        leader = self._leader
        if not self._confirmed or not self._contenders:
            return leader
        return leader if leader and self._is_clearly_ahead(leader) else self._contenders[0]

    def ranked(self) -> list[Trial]:
        """The eligible points, best first. The confirmed ones come before the rest."""
        best, others = self.best, sorted(self._unconfirmed(), key=self._rank)
        return [best, *(point for point in (*self._contenders, *others) if point is not best)] if best else []

    def front(self) -> list[Trial]:
        """The eligible points that no other beats in every objective."""
        if len(self._objective.goals) == 1:
            return [best] if (best := self.best) else []
        points = self.ranked()
        return [points[index] for index in undominated(list(map(self.losses, points)))]

    @property
    def rounds(self) -> list[dict[Hashable, Trial]]:
        """Of the confirmations, in order: each point's trial."""
        return sorted(self._rounds.values(), key=lambda trials: min(trial.id for trial in trials.values()))

    def standings(self, value: Callable[[Trial], float]) -> Standings:
        return standings({key: value(trial) for key, trial in trials.items()} for trials in self.rounds)

    @cached_property
    def _contenders(self) -> list[Trial]:
        """The confirmed points that are eligible, best first."""
        levels, noise = self.standings(lambda trial: self.losses(trial)[0])
        doubts = {key: DOUBT * noise.sd / math.sqrt(len(point.replicates)) for key, point in self._confirmed.items()}
        order = sorted(self._confirmed, key=lambda key: (levels[key] + doubts[key], self._confirmed[key].id))
        return list(filter(self.is_eligible, map(self.point, order)))

    @cached_property
    def _leader(self) -> Trial | None:
        return min(self._unconfirmed(), key=self._rank, default=None)

    def _unconfirmed(self) -> Iterable[Trial]:
        if not self._confirmed:
            return filter(self.is_eligible, self._points.values())
        return (point for key, point in self._points.items() if key not in self._confirmed and self.is_eligible(point))

    def _is_clearly_ahead(self, point: Trial) -> bool:
        """It beats the winner by more than noise. One that was passed over must beat all that the finalists gave."""
        winner, groups = self._contenders[0], [self.trials_at(finalist) for finalist in self._contenders]
        if all(trial.origin.why != "confirm" or trial.id < point.id for trials in groups for trial in trials):
            # Nothing passed it over, so if it was ahead of them all, the user merely named others.
            first = [self.losses(trials[0])[0] for trials in groups]
            if point.id < winner.replicates[0] and self.losses(point)[0] < min(*first, self.losses(winner)[0]):
                return True
        losses = [[self.losses(trial)[0] for trial in trials] for trials in groups]
        bar = self.losses(winner)[0] if point.id > winner.replicates[0] else min(map(min, losses))
        return self.losses(point)[0] < bar - CLEAR * Noise.within(losses).sd / math.sqrt(len(point.replicates) or 1)

    def _rank(self, point: Trial) -> tuple[Losses, int]:
        return self.losses(point), point.id
