"""Drops a trial between two instances, once it is unlikely to catch up with the leader on the rest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bocli.config import Config
from bocli.core.instances import ByInstance, Scale, by_instance
from bocli.core.objective import Objective
from bocli.core.trial import Evaluation
from bocli.core.units import in_units
from bocli.core.values import mean
from bocli.store.confirmations import Noise
from bocli.store.ledger import Ledger

FEWEST = 3  # Instances.
SURE = 1.0  # Standard errors.


@dataclass(frozen=True)
class Race:
    metric: str
    objective: Objective  # Without requirements, which cannot travel to another machine.
    leader: ByInstance
    units: dict[str, str]  # The study's, and so the leader's.

    def is_lost(self, evaluations: Sequence[Evaluation]) -> bool:
        try:
            results = by_instance((in_units(each, {**each.units, **self.units}) for each in evaluations), self.metric)
        except ValueError:  # The trial will fail for its unit.
            return False
        gaps = [self.objective.loss(self.metric, gap) for gap in Scale.of(self.leader).gaps(results, self.leader)]
        count, total = len(gaps), len(self.leader)
        if not FEWEST <= count < total:
            return False
        # Of the mean gap over all the instances, of which these are a sample. A spread from few is itself unsure.
        error = Noise.within([gaps]).sd * math.sqrt((1 / count - 1 / total) * count / (count - 2))
        return mean(gaps) > SURE * error


def race_for(config: Config, ledger: Ledger) -> Race | None:
    """Against the best point that has run the instances. With several objectives, none is the one to beat."""
    if not config.objective_keys.instances or len(config.objective.goals) > 1:
        return None
    [metric], dataset = config.objective.goals, ledger.dataset
    leader = next((point for point in dataset.ranked() if point.has_instances), None)
    results = by_instance((each for t in dataset.trials_at(leader) for each in t.evaluations), metric) if leader else {}
    return Race(metric, Objective(config.objective.goals), results, dict(ledger.units)) if results else None
