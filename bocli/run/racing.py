"""Drops a trial between two instances, once it is unlikely to catch up with the leader on the rest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bocli.config import Config
from bocli.core.instances import ByInstance, Scale, by_instance
from bocli.core.objective import Objective
from bocli.core.trial import REPEATS, Evaluation, Trial
from bocli.core.units import in_units
from bocli.core.values import mean
from bocli.store.confirmations import Noise
from bocli.store.ledger import Ledger

SURE = 1.0  # Standard errors.
TIES = 4  # Instances with the leader's very results, after which a point is taken to do just the same.


@dataclass(frozen=True)
class Race:
    metric: str
    objective: Objective  # Without requirements, which cannot travel to another machine.
    leader: ByInstance
    units: dict[str, str]  # The study's, and so the leader's.
    is_repeat: bool  # The leader's own point, which is run to see whether results vary. It ends only if they do not.

    def is_lost(self, evaluations: Sequence[Evaluation]) -> bool:
        try:
            results = by_instance((in_units(each, {**each.units, **self.units}) for each in evaluations), self.metric)
        except ValueError:  # The trial will fail for its unit.
            return False
        gaps = [self.objective.loss(self.metric, gap) for gap in Scale.of(self.leader).gaps(results, self.leader)]
        count, total = len(gaps), len(self.leader)
        if not 2 <= count < total:
            return False
        if not any(gaps):  # That proves nothing of results that tie anyway, such as counts or capped times.
            return count >= TIES and len(set(results.values())) == count
        # Of the mean gap over all the instances, of which these are a sample. A spread from few is itself unsure.
        error = Noise.within([gaps]).sd * math.sqrt((1 / count - 1 / total) * count / (count - 1.8))
        return mean(gaps) > SURE * error and not self.is_repeat


def race_for(trial: Trial, config: Config, ledger: Ledger) -> Race | None:
    """Against the best point that has run the instances. With several objectives, none is the one to beat."""
    if not config.objective_keys.instances or len(config.objective.goals) > 1:
        return None
    dataset, why = ledger.dataset, trial.origin.why
    is_repeat = why == "repeat" and dataset.varies is None and len(config.objective.needed) == 1
    if why in ("defaults", "queued", *REPEATS) and not is_repeat:  # These are wanted whole.
        return None
    leader = trial if is_repeat else next((point for point in dataset.ranked() if point.has_instances), None)
    [metric], trials = config.objective.goals, dataset.trials_at(leader) if leader else []
    results = by_instance((evaluation for each in trials for evaluation in each.evaluations), metric)
    return Race(metric, Objective(config.objective.goals), results, dict(ledger.units), is_repeat) if results else None
