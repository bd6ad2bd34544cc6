"""The search. A method is a function `propose(problem) -> Proposal | None`.

It keeps no state: all that it knows comes from the history, so the method can change in mid-study. With None it
leaves the choice to a random draw.
"""

from importlib import import_module

from bocli.core.errors import Exhausted
from bocli.model.arrays import one_thread
from bocli.search.bayes.start import defaults
from bocli.search.methods import grid, random
from bocli.search.problem import Problem, Proposal

__all__ = ["Problem", "Proposal", "propose"]


def propose(problem: Problem) -> Proposal:
    """Where results vary, a space has more to tell after each of its points has been tried."""
    try:
        return _propose(problem)
    except Exhausted:
        if problem.config.search.method == "grid" or not problem.ledger.dataset.varies:
            raise
        from bocli.search.bayes.replication import replicate
        from bocli.search.bayes.surrogate import Surrogate

        if proposal := replicate(Surrogate(problem)):
            return proposal
        raise


def _propose(problem: Problem) -> Proposal:
    method = import_module(f"bocli.search.methods.{problem.config.search.method}")
    problem.read_sheets()
    if problem.library and not len(problem.library.rows):
        raise problem.dead_end(walked=True)
    with one_thread():
        proposal = defaults(problem) or method.propose(problem) or random.propose(problem)
    # Only a walk over every point can tell that none is left, or find a rare mix of levels.
    if not proposal and (problem.domain.may_run_out or problem.region.binds_levels):
        proposal = grid.propose(problem)
    if not proposal:
        raise problem.dead_end(walked=False)
    return proposal
