"""Every combination in turn, never built whole in memory."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bocli.core.space import AllLevels, Levels, Space
from bocli.core.trial import Origin
from bocli.core.values import Params
from bocli.search.encoding.domain import Domain
from bocli.search.problem import DIGITS, Problem, Proposal

MAX_SKIPPED = 100_000  # Branches in a row that break a constraint. After that, the region is too thin to walk.


def propose(problem: Problem) -> Proposal | None:
    """Raises if the walk comes to its end."""
    ledger = problem.ledger
    walk = problem.cached("grid", (ledger, ledger.withdrawals, repr(problem.fixed)), lambda: _allowed(problem))
    for params in walk:
        if params is None:
            return None
        if problem.is_new(params):
            return Proposal(params, Origin("grid"))
    raise problem.dead_end(walked=True)


def _allowed(problem: Problem) -> Iterator[Params | None]:
    """Nothing but None, once the walk is given up."""
    space = problem.config.space
    rules = {name: [rule for rule in problem.region.rules if name in rule.names] for name in space}

    def viable(point: Params, added: str) -> bool:
        # A comparison with an absent name holds, so what the beginning of a point breaks, the whole does too.
        return all(rule.holds(point) for rule in rules[added])

    skipped = 0
    for params in space.walk({name: _levels(problem, name) for name in space}, viable):
        skipped = skipped + 1 if params is None else 0
        if params is not None:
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
