"""What a pruned trial would have reached, so that a model can learn from it."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from bocli.core.instances import Scale, by_instance
from bocli.core.objective import Objective
from bocli.core.trial import Trial
from bocli.model.arrays import Array
from bocli.store.confirmations import standings

NEIGHBOURS = 3
MAX_FINISHERS = 100


def extrapolate(trials: list[Trial], losses: Array, objective: Objective) -> Array:
    """A pruned trial goes on to gain what the finishers nearest to it at that step gained, but never wins."""
    metric = next(iter(objective.goals))
    finished = [index for index, t in enumerate(trials) if t.state == "done" and metric in t.curves][-MAX_FINISHERS:]
    if not finished:
        return losses
    finals, estimates = losses[finished], losses.copy()
    floor = np.sort(finals)[:NEIGHBOURS].max()
    by_step: dict[float, Array] = {}
    for index, trial in enumerate(trials):
        if trial.state == "pruned" and (curve := trial.curves.get(metric)):
            step = curve[-1][0]
            if step not in by_step:
                by_step[step] = np.array([objective.least_loss(trials[i].curves[metric], step) for i in finished])
            reached = objective.least_loss(curve, step)
            nearest = np.abs(by_step[step] - reached).argsort(kind="stable")[:NEIGHBOURS]
            estimates[index] = max(reached + np.median((finals - by_step[step])[nearest]), floor)
    return estimates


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
