"""How bold the `gp` method is, and when. The numbers were fitted on benchmarks/tuning_problems.py.

Nothing here reads the budget, so a study that is extended, or has no budget, loses nothing.
"""

from typing import NamedTuple

import numpy as np

from bocli.model.arrays import Array, Score
from bocli.model.priors import blend, coarseness
from bocli.search.problem import Problem

INIT_POINTS = 5
FRONT_BOLDNESS = 0.8  # With several objectives.
REQUIRING_WIDTH = 0.85  # The start width, where some result must first meet the requirements.
MAX_EARLY = 100


class Policy(NamedTuple):
    start_width: float  # The share of each range over which the first points spread.
    first_boldness: float  # The weight on the model's uncertainty, where plain expected improvement has 1.
    last_boldness: float
    horizon: float  # Trials from the first boldness to the last, with 6 more for each parameter.
    restlessness: float  # What is added to the boldness, as a share, while no new best comes.
    reach: float  # How far an early trial may be from the nearest result, in ranges,
    reach_growth: float  # and how much that grows.
    edge_cost: float  # For each parameter at the end of its range, in logs. It fades.


# fmt: off
#                 width first last  horizon restless reach growth edge
REAL =     Policy(0.52, 1.2,  0.35, 35,     0.45,    0.18, 0.33,  0.58)
DISCRETE = Policy(0.54, 1.45, 0.47, 35,     0.0,     0.03, 0.17,  0.22)
# fmt: on


def for_space(problem: Problem) -> Policy:
    return blend(REAL, DISCRETE, float(coarseness(problem.domain.counts).mean()))


def for_each_parameter(problem: Problem) -> Policy:
    policy = blend(REAL, DISCRETE, coarseness(problem.domain.counts))
    return policy._replace(start_width=REQUIRING_WIDTH) if problem.config.objective.requirements else policy


def boldness(problem: Problem, best: int) -> float:
    """`best` is the incumbent's place among the results."""
    policy, (count, objectives), d = for_space(problem), problem.results.y.shape, len(problem.domain)
    if objectives > 1:
        return FRONT_BOLDNESS
    progress = min(count / (policy.horizon + 6 * d), 1)
    stalled = min((count - 1 - best) / (d + 10), 2)
    planned = policy.first_boldness + progress * (policy.last_boldness - policy.first_boldness)
    return planned * (1 + policy.restlessness * stalled)


def caution(problem: Problem) -> Score:
    """A cost in logs. With few results a GP is least sure in the corners, and would spend its trials there."""
    domain, x, policy = problem.domain, problem.results.x, for_space(problem)
    early = 5 * (len(domain) + 1)
    edge_costs = ~domain.unordered * for_each_parameter(problem).edge_cost * early / (early + 1.5 * len(x))
    one_step = 1.01 / np.maximum(domain.counts - 1, 1)
    reach = np.maximum(policy.reach + policy.reach_growth * len(x) / early, one_step)[:, None, None]

    def cost(rows: Array) -> Array:
        total = np.square(np.square(2 * problem.features(rows) - 1)) @ edge_costs
        if len(x) < min(early, MAX_EARLY):
            beyond = (problem.features.distances(rows, x) - reach)[~domain.unordered].max(axis=0, initial=0)
            total += 1000 * beyond.min(axis=1) ** 2
        return total

    return cost
