"""Learning curves: where a running trial is heading, and whether that may still beat the best."""

import bisect
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bocli.config import Config
from bocli.core.objective import Objective
from bocli.core.trial import WANTED_WHOLE, Curve, Trial
from bocli.model.arrays import Array
from bocli.search.pruning.horizon import Horizon
from bocli.store.ledger import Ledger

EARLIEST, LATEST = 0.04, 0.85  # Shares of a trial's steps, between which it can be pruned.
STRAIGHT, SETTLING = 2, 0.3  # The most and the least that a doubling of the steps is hoped to gain, beside the last.
TIES = 3  # Steps with the leader's very values, after which a trial may be taken to do just the same.
LEADERS, RECENT = 5, 100
MAX_POINTS = 40  # Of a curve, in the history.


class Steps:
    """A running trial's curve. Where the steps start again, as with each fold, the first pass stands for all."""

    def __init__(self) -> None:
        self.curve: Curve = []
        self.has_restarted = False

    def add(self, step: float, value: float) -> None:
        curve = self.curve
        self.has_restarted |= len(curve) > 1 and step <= curve[0][0]
        if self.has_restarted or (len(curve) > 1 and step < curve[-1][0]):  # The latter is as in `best epoch=3`.
            return
        del curve[bisect.bisect_left(curve, [step]) :]  # A progress bar prints one step many times.
        curve.append([step, value])
        if len(curve) > 100 * MAX_POINTS:
            self.curve = self.thinned(50 * MAX_POINTS)

    def thinned(self, count: int = MAX_POINTS) -> Curve:
        """With both ends, and more of the early steps."""
        curve = self.curve
        if len(curve) <= count:
            return curve
        first, last = curve[0][0], curve[-1][0]
        marks = (first + (last - first) * (index / (count - 1)) ** 1.3 for index in range(count - 1))
        picks = {bisect.bisect_left(curve, [mark]) for mark in marks}
        return [curve[index] for index in sorted(picks | {len(curve) - 1})]


class Losses(NamedTuple):
    """A curve of the one goal, as arrays."""

    steps: Array
    values: Array

    @classmethod
    def of(cls, curve: Curve, objective: Objective) -> "Losses":
        steps, values = np.array(curve, dtype=float).T
        return cls(steps, np.clip(objective.loss(next(iter(objective.goals)), values), -1e150, 1e150))

    def least(self, step: float = math.inf) -> float:
        """Up to a step. Between two that were kept, as at the earlier."""
        return float(self.values[: max(self.steps.searchsorted(step, side="right"), 1)].min())

    def outlook(self, horizon: float, is_hopeful: bool) -> float:
        """The least loss by the horizon, if the gain of each doubling of the steps changes as it last did.

        A power law keeps that ratio, an exponential decay falls short of it, and in a straight line it is 2.
        """
        ages = self.steps - self.steps[0] + (self.steps[1] - self.steps[0])  # Steps may start at any number.
        bends = np.sort(np.abs(np.diff(self.values[-max(len(ages) // 2, 5) :], 2)))
        scatter = 0.6 * bends[(len(bends) - 1) // 2] if len(bends) > 2 else 0
        early, middle, now = np.interp(ages[-1] * np.array([0.25, 0.5, 1]), ages, np.minimum.accumulate(self.values))
        gain, before = float(middle - now), float(early - middle + scatter)
        ratio = STRAIGHT if len(ages) < 4 or gain >= STRAIGHT * before else gain / before
        ratio = max(ratio, SETTLING) if is_hopeful else min(ratio, 1)
        doublings = math.log2(max(1 + (horizon - self.steps[-1]) / ages[-1], 1))
        growth = doublings if math.isclose(ratio, 1) else ratio * (ratio**doublings - 1) / (ratio - 1)
        return float(now - gain * growth - is_hopeful * scatter / 2)


@dataclass(frozen=True)
class Pruner:
    step_name: str
    metric: str
    unit: str | None  # The study's, and so the leader's.
    objective: Objective  # Without requirements, which cannot travel to another machine.
    warmup: float = 0
    leader: Losses | None = None
    horizon: float = 0  # The trial's last step.
    slack: float = 0  # What the leader's result lacks of its curve's promise, beyond what others' do.
    may_be_twin: bool = False  # It differs from the leader only in parameters that have changed nothing before.

    def is_hopeless(self, steps: Steps) -> bool:
        if not (leader := self.leader) or len(steps.curve) < 2:
            return False
        first, second, step = (steps.curve[place][0] for place in (0, 1, -1))
        share = (step - first) / span if (span := self.horizon - first) > 0 else 1
        is_early = step < self.warmup or step + second - 2 * first < EARLIEST * span
        if is_early or (share > LATEST and not steps.has_restarted):
            return False
        losses = Losses.of(steps.curve, self.objective)
        if self.may_be_twin and _is_twin(losses, leader):
            return True
        # One that is level with the leader, at the same step or as far through its own, goes on.
        if losses.least() <= leader.least(min(step, first + share * (leader.steps[-1] - first) + 1e-9)):
            return False
        return losses.outlook(self.horizon, is_hopeful=True) - self.slack > leader.least()


def _is_twin(losses: Losses, leader: Losses) -> bool:
    _, ours, theirs = np.intersect1d(losses.steps, leader.steps, return_indices=True)
    return len(ours) >= TIES and np.array_equal(losses.values[ours], leader.values[theirs])


def pruner_for(trial: Trial, config: Config, ledger: Ledger) -> Pruner | None:
    """It sets a trial against the best point that has a curve."""
    keys, goals = config.objective_keys, config.objective.goals
    if not keys.may_prune or len(goals) > 1 or config.objective.derived_goals:
        return None
    [metric], objective = goals, Objective(goals)
    pruner = Pruner(keys.step or "", metric, ledger.units.get(metric), objective)
    finishers = [point for point in ledger.dataset.ranked() if _has_curve(point, metric)][:RECENT]
    if not finishers or trial.origin.why in WANTED_WHOLE:
        return pruner
    curves = [Losses.of(point.curves[metric], objective) for point in finishers[:LEADERS]]
    shortfalls = [ledger.dataset.losses(point)[0] - curve.least() for point, curve in zip(finishers, curves)]
    return replace(
        pruner,
        warmup=keys.prune.warmup if keys.prune else 0,
        leader=curves[0],
        horizon=Horizon.of(finishers, metric)(trial.params),
        slack=max(shortfalls[0] - float(np.median(shortfalls)), 0),
        may_be_twin=_changed(trial, finishers[0]) <= _idle_parameters(finishers, metric),
    )


def _has_curve(trial: Trial, metric: str) -> bool:
    return len(trial.curves.get(metric, ())) > 1


def _changed(trial: Trial, other: Trial) -> set[str]:
    return {name for name in trial.params | other.params if trial.params.get(name) != other.params.get(name)}


def _idle_parameters(finishers: list[Trial], metric: str) -> set[str]:
    """Those in which two trials differed that gave the very same curve. Others may act late, as a schedule does."""
    first: dict[str, Trial] = {}
    return {name for each in finishers for name in _changed(each, first.setdefault(str(each.curves[metric]), each))}


def extrapolate(trials: list[Trial], losses: Array, objective: Objective) -> Array:
    """A pruned trial ends where it was heading, but no more than halfway from where it was to the best."""
    metric, estimates = next(iter(objective.goals)), losses.copy()
    finished = [index for index, t in enumerate(trials) if t.state == "done" and _has_curve(t, metric)]
    if not finished:
        return losses
    horizon = Horizon.of([trials[index] for index in finished[-RECENT:]], metric)
    leaders = sorted(finished, key=losses.__getitem__)[:LEADERS]
    shortfall = np.median([losses[at] - Losses.of(trials[at].curves[metric], objective).least() for at in leaders])
    for index, trial in enumerate(trials):
        if trial.state == "pruned" and trial.curves.get(metric):
            curve, best = Losses.of(trial.curves[metric], objective), losses[leaders[0]]
            heading = (
                curve.outlook(horizon(trial.params), is_hopeful=False) if _has_curve(trial, metric) else curve.least()
            )
            estimates[index] = max(heading + shortfall, best + abs(curve.least() + shortfall - best) / 2)
    return estimates
