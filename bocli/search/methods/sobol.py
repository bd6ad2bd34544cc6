"""A scrambled Sobol sequence: random, but with no clumps and no gaps."""

import warnings

from scipy.stats import qmc

from bocli.model.arrays import Array
from bocli.search.problem import Problem, Proposal

BLOCK = 256


def propose(problem: Problem) -> Proposal | None:
    block, index = divmod(problem.step, BLOCK)

    def draw() -> Array:
        sequence = qmc.Sobol(len(problem.domain), rng=problem.seed)
        with warnings.catch_warnings(action="ignore"):  # That the count so far is no power of two.
            return (sequence.fast_forward(block * BLOCK) if block else sequence).random(BLOCK)

    quantiles = problem.cached("sobol", (problem.seed, block), draw)[index : index + 1]
    return problem.first_new(problem.region.admit(problem.domain.spread(quantiles)), "sobol")
