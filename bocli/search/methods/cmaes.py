"""CMA-ES, restarted with twice the population whenever it stalls.

Its state is replayed from the history: each time enough of its trials have finished, in any order, they are one
generation. It starts from the best result that came before it.
"""

import math
from dataclasses import dataclass

import numpy as np
from cmaes import CMA

from bocli.model.arrays import Array
from bocli.model.pareto import ranking
from bocli.search.problem import Problem, Proposal
from bocli.search.replay import Finished, replay, starting_point

SIGMA = 0.2
MAX_POPULATION = 500


@dataclass
class Evolution:
    strategy: CMA
    seed: int
    generation: list[Finished]

    def take(self, finished: Finished) -> None:
        self.generation.append(finished)
        strategy, members = self.strategy, self.generation
        if len(members) < strategy.population_size:
            return
        ranks = ranking(np.array([m.y for m in members]), np.array([m.excess for m in members])).argsort()
        strategy.tell([(np.clip(member.x, 0, 1), float(rank)) for member, rank in zip(members, ranks)])
        self.generation = []
        is_flat = len({float(member.y[0]) for member in members}) == 1 and math.isfinite(members[0].y[0])
        if strategy.should_stop() or (is_flat and strategy.generation > 5):
            mean = np.random.default_rng([self.seed, strategy.population_size, strategy.generation]).random(
                strategy.dim
            )
            self.strategy = _strategy(mean, min(2 * strategy.population_size, MAX_POPULATION))


def propose(problem: Problem) -> Proposal | None:
    start = starting_point(problem, "cmaes")
    strategy = replay(problem, "cmaes", start, lambda: Evolution(_strategy(start), problem.seed, [])).strategy
    strategy.reseed_rng(int(problem.rng.integers(2**31)))
    rows = np.array([strategy.ask() for _ in range(8)])
    digits = 4 - math.floor(math.log10(rows.std(axis=0).min() + 1e-10))
    # On a grid, a narrow distribution gives only points that are taken. Wider draws find their neighbours.
    for width in (0, 0.5, 1, 2):
        jolts = width / problem.domain.counts * problem.rng.standard_normal(rows.shape)
        if proposal := problem.first_new(problem.region.admit(rows + jolts), "cmaes", digits):
            return proposal
    return None


def _strategy(mean: Array, population: int | None = None) -> CMA:
    return CMA(mean, SIGMA, np.tile([0.0, 1.0], (len(mean), 1)), n_max_resampling=5, population_size=population)
