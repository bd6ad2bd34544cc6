"""Simultaneous perturbation: descent on gradients that are each estimated from two trials, however many parameters.

Differences are divided by their running size, so no setting depends on the metric's units.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from bocli.core.trial import Origin
from bocli.model.arrays import Array
from bocli.search.problem import Problem, Proposal
from bocli.search.replay import Finished, replay, starting_point

RATE, PERTURBATION = 0.2, 0.07  # At the start, in ranges.
MOMENTUM = 0.6
FORGETTING = 0.95


@dataclass
class Descent:
    position: Array
    update: str
    pairs: int = 0
    size: float = 0.0  # The running mean of the absolute differences.
    velocity: Array | float = 0.0
    squares: Array | float = 0.0
    halves: dict[object, Finished] = field(default_factory=dict)  # Trials whose partner has not finished.

    def take(self, finished: Finished) -> None:
        pair = finished.trial.origin.pair
        if (other := self.halves.pop(pair, None)) is None:
            self.halves[pair] = finished
            return
        rise, run = float(finished.y[0]) / 2 - float(other.y[0]) / 2, finished.x - other.x
        if math.isnan(rise) or not rise or not run.any():
            return
        self.pairs += 1
        if math.isfinite(rise):
            self.size += (abs(rise) - self.size) * max(1 - FORGETTING, 1 / self.pairs)
        slope = min(max(rise / self.size, -3), 3) if math.isfinite(rise) else math.copysign(1, rise)
        self.position = np.clip(self.position - self._rate() * self._direction(slope * np.sign(run)), 0, 1)

    def _direction(self, gradient: Array) -> Array:
        if self.update == "sgd":
            return gradient
        self.velocity = MOMENTUM * self.velocity + (1 - MOMENTUM) * gradient
        if self.update == "momentum":
            return self.velocity
        self.squares = FORGETTING * self.squares + (1 - FORGETTING) * gradient**2
        spread = np.sqrt(self.squares / (1 - FORGETTING**self.pairs)) + 1e-9
        return self.velocity / (1 - MOMENTUM**self.pairs) / spread

    def _rate(self) -> float:
        """A power decay, on a clock that runs slower the more parameters there are."""
        d = len(self.position)
        return RATE / math.sqrt(d) / (1 + self.pairs / d) ** 0.7

    def perturbation(self) -> float:
        return PERTURBATION / (1 + self.pairs / len(self.position)) ** 0.3


def propose(problem: Problem) -> Proposal | None:
    domain, start = problem.domain, starting_point(problem, "spsa")
    descent = replay(problem, "spsa", start, lambda: Descent(start, problem.config.search.update))
    pair, side = divmod(problem.step, 2)
    signs = np.random.default_rng([problem.seed, pair, 1]).choice([-1.0, 1.0], len(domain)) * (1 - 2 * side)
    reach = np.maximum(descent.perturbation(), 0.51 / np.maximum(domain.counts - 1, 1))
    # If that point is taken, one a little nearer or farther gives the same slope.
    stretches = np.vstack([np.ones(len(domain)), problem.rng.uniform(0.3, 3, (20, len(domain)))])
    proposal = problem.first_new(problem.region.admit(descent.position + signs * reach * stretches), "spsa")
    return proposal and proposal._replace(origin=Origin("spsa", pair=pair))
