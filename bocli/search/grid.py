"""Every combination in turn, never built whole in memory."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bocli.search.domain import Domain
from bocli.search.problem import DIGITS, Problem, Proposal
from bocli.space import AllLevels, Levels, Space
from bocli.values import Params

MAX_SKIPPED = 100_000  # Points in a row that break a constraint. After that, the region is too thin to walk.


def propose(problem: Problem) -> Proposal | None:
    """Raises if the walk comes to its end."""
    ledger = problem.ledger
    walk = problem.cached("grid", (ledger, ledger.withdrawals, repr(problem.fixed)), lambda: _allowed(problem))
    for params in walk:
        if params is None:
            return None
        if problem.is_new(params):
            return Proposal(params, "grid")
    raise problem.dead_end()


def _allowed(problem: Problem) -> Iterator[Params | None]:
    skipped = 0
    for params in problem.config.space.walk({name: _levels(problem, name) for name in problem.config.space}):
        skipped = 0 if problem.region.allows(params) else skipped + 1
        if not skipped:
            yield params
        elif skipped > MAX_SKIPPED:
            yield from itertools.repeat(None)


def _levels(problem: Problem, name: str) -> Levels:
    parameter = problem.config.space[name]
    if name in problem.fixed:
        return [problem.fixed[name]]
    if parameter.count < math.inf:
        return AllLevels(parameter)
    axis = Domain(Space({name: replace(parameter, when={})}), {})
    points = problem.config.search.points
    return [
        axis.decode(np.array([position]), DIGITS + len(str(points)))[name] for position in np.linspace(0, 1, points)
    ]
