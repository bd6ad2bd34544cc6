"""Where the objective is the run time, a trial that has taken longer than the best cannot win."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bocli.config import Config
from bocli.core.instances import ByInstance, by_instance
from bocli.core.objective import RUN_TIME
from bocli.core.trial import WANTED_WHOLE, Evaluation, Trial
from bocli.store.confirmations import Noise
from bocli.store.ledger import Ledger

SURE = 3  # Standard errors of the log of the time.
LEAST = 1.1  # Times the best, however steady the times are.
USUAL_NOISE = Noise(0.06, 2)  # Of the log of a time, until repeats tell.
OVER_INSTANCES = 10  # The product of the ratios to the leader, where one instance may be slow by chance.
LEADERS = 10


@dataclass(frozen=True)
class Cap:
    best: float
    runs: int  # That the best is the mean of.
    noise: float
    leader: ByInstance

    def is_passed(self, seconds: float, earlier: Sequence[Evaluation] = (), instance: str = "") -> bool:
        """By an evaluation that has taken so long, after the trial's `earlier` ones."""
        if instance:
            return self._is_behind(seconds, earlier, instance)
        return seconds + sum(evaluation.metrics[RUN_TIME] for evaluation in earlier) > self.longest(len(earlier) + 1)

    def longest(self, runs: int) -> float:
        """The seconds that so many evaluations may take together."""
        return runs * self.best * self._margin(runs)

    def _is_behind(self, seconds: float, earlier: Sequence[Evaluation], instance: str) -> bool:
        if not seconds > self.leader.get(instance, math.inf) * 2 * self._margin(1):
            return False
        times = by_instance(earlier, RUN_TIME) | {instance: seconds}
        gap = sum(math.log(time / self.leader[name]) for name, time in times.items() if time and self.leader.get(name))
        return gap > math.log(OVER_INSTANCES)

    def _margin(self, runs: int) -> float:
        return max(math.exp(min(SURE * self.noise * math.sqrt(1 / runs + 1 / self.runs), 20)), LEAST)


def cap_for(trial: Trial, config: Config, ledger: Ledger) -> Cap | None:
    # These methods go by how much slower a trial is.
    needs_all = config.search.method in ("cmaes", "spsa") or config.acquisition.kind == "explore"
    is_timed = config.objective.goals == {RUN_TIME: "minimize"} and not config.objective.derived_goals
    if not is_timed or needs_all or not config.objective_keys.may_prune:
        return None
    dataset = ledger.dataset
    is_second_chance = trial.origin.why == "repeat" and not dataset.trials_at(trial)
    if trial.origin.why in WANTED_WHOLE and not is_second_chance:
        return None
    if not (best := dataset.best) or best.metrics[RUN_TIME] <= 0:
        return None
    seconds, runs = best.metrics[RUN_TIME], 1 if best.has_instances else len(best.evaluations) or 1
    given = max(config.search.noise or 0, best.error_bars.get(RUN_TIME, 0)) / seconds
    return Cap(seconds, runs, max(_noise(ledger), given), by_instance(best.evaluations, RUN_TIME))


def _noise(ledger: Ledger) -> float:
    """Of the log of one evaluation's time."""
    groups: dict[tuple[int, str], list[float]] = {}
    for point in [point for point in ledger.dataset.points if point.evaluations[1:]][-LEADERS:]:
        for evaluation in point.evaluations:
            if (time := evaluation.metrics.get(RUN_TIME, 0)) > 0:
                groups.setdefault((point.id, evaluation.instance), []).append(math.log(time))
    noises = Noise.within(groups.values()), USUAL_NOISE
    return math.sqrt(sum(sd**2 * freedom for sd, freedom in noises) / sum(freedom for _, freedom in noises))
