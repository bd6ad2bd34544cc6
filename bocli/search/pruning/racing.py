"""Drops a trial between two instances, once it is unlikely to catch up with the leader on the rest."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from bocli.config import Config
from bocli.core.instances import ByInstance, Scale, by_instance
from bocli.core.objective import Objective
from bocli.core.trial import WANTED_WHOLE, Evaluation, Trial
from bocli.core.units import in_units
from bocli.core.values import Params, mean
from bocli.model.arrays import Array
from bocli.store.confirmations import Noise, standings
from bocli.store.ledger import Ledger

SURE = 1.0  # Standard errors.
NEGLIGIBLE = 0.02  # Of what the leader has gained over the first trial.
LOOKS = 30  # Instances, after which it looks at every other one, and so on.
TIES = 4  # Instances with the leader's very results, after which a point is taken to do just the same.


@dataclass(frozen=True)
class Race:
    metric: str
    objective: Objective  # Without requirements, which cannot travel to another machine.
    params: Params
    leader: ByInstance
    units: dict[str, str]  # The study's, and so the leader's.
    negligible: float  # A gain, on the instances' scale, that is not worth waiting for.
    is_repeat: bool  # The leader's own point, which is run to see whether results vary. It ends only if they do not.

    def is_lost(self, evaluations: Sequence[Evaluation], done: int) -> bool:
        """After `done` instances."""
        if done % (1 + done // LOOKS):  # Or the looks would cost the square of the instances.
            return False
        try:
            converted = [in_units(each, {**each.units, **self.units}) for each in evaluations]
        except ValueError:  # The trial will fail for its unit.
            return False
        derived = (each._replace(metrics=self.objective.derived(self.params, each.metrics)) for each in converted)
        results = by_instance(derived, self.metric)
        gaps = [self.objective.loss(self.metric, gap) for gap in Scale.of(self.leader).gaps(results, self.leader)]
        count, total = len(gaps), len(self.leader)
        if not 2 <= count < total:
            return False
        if not any(gaps):  # That proves nothing of results that tie anyway, such as counts or capped times.
            return count >= TIES and len(set(results.values())) == count
        # Of the mean gap over all the instances, of which these are a sample. A spread from few is itself unsure.
        error = Noise.within([gaps]).sd * math.sqrt((1 / count - 1 / total) * count / (count - 1.8))
        return mean(gaps) > max(SURE * error - self.negligible, 0) and not self.is_repeat


def race_for(trial: Trial, config: Config, ledger: Ledger) -> Race | None:
    """Against the best point that has run the instances. With several objectives, none is the one to beat."""
    if not config.objective_keys.instances or not config.objective_keys.may_prune or len(config.objective.goals) > 1:
        return None
    dataset, why = ledger.dataset, trial.origin.why
    is_repeat = why == "repeat" and dataset.varies is None and len(config.objective.needed) == 1
    if why in ("queued", *WANTED_WHOLE) and not is_repeat:
        return None
    leader = trial if is_repeat else next((point for point in dataset.ranked() if point.has_instances), None)
    [metric], trials = config.objective.goals, dataset.trials_at(leader) if leader else []
    results = by_instance((evaluation for each in trials for evaluation in each.evaluations), metric)
    if not results:
        return None
    scale, first = Scale.of(results), next(point for point in dataset.points if point.has_instances)
    gained = config.objective.loss(metric, mean(scale.gaps(by_instance(first.evaluations, metric), results) or [0]))
    objective = replace(config.objective, requirements=())
    return Race(metric, objective, trial.params, results, dict(ledger.units), NEGLIGIBLE * gained, is_repeat)


def over_all_instances(trials: list[Trial], losses: Array, objective: Objective) -> Array:
    """A dropped trial stays as far behind as it was, once all the trials have shown how hard its instances are."""
    metric, estimates = next(iter(objective.goals)), losses.copy()
    finished = [index for index, trial in enumerate(trials) if trial.state == "done" and trial.has_instances]
    if not finished:
        return losses
    leader, results = min(finished, key=losses.__getitem__), [by_instance(t.evaluations, metric) for t in trials]
    scale, rounds = Scale.of(results[leader]), defaultdict[str, dict[Hashable, float]](dict)
    for index in dict.fromkeys([leader, *range(len(trials))]):  # The leader has the instances in their order.
        for name, value in results[index].items():
            rounds[name][index] = objective.loss(metric, scale(value))
    levels = standings(rounds.values()).levels
    for index, trial in enumerate(trials):
        if trial.state == "pruned" and results[index]:
            estimates[index] = scale.moved(losses[leader], max(levels[index] - levels[leader], 1e-9))
    return estimates
