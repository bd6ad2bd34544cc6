"""Search methods, one file each. A method is a function `propose(problem) -> Proposal | None`.

It keeps no state: all that it knows comes from the history, so the method can change in mid-study. With None it
leaves the choice to a random draw.
"""

import math
from importlib import import_module

from bocli.model.arrays import one_thread
from bocli.search import grid, random
from bocli.search.problem import Problem, Proposal
from bocli.search.start import defaults

__all__ = ["Problem", "Proposal", "propose"]


def propose(problem: Problem) -> Proposal:
    method = import_module(f"bocli.search.{problem.config.search.method}")
    with one_thread():
        proposal = defaults(problem) or method.propose(problem) or random.propose(problem)
    if proposal:
        return proposal
    if (problem.domain.counts[problem.domain.free] < math.inf).all() or problem.domain.is_conditional:
        return grid.propose(problem)  # Only a walk over every point can tell that none is left.
    raise grid.dead_end(problem)
