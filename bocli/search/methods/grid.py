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

MAX_PLAIN = 10_000  # Combinations of constrained levels that are simply tried in turn.
MAX_SKIPPED = 100_000  # Branches in a row that break a constraint. After that, the region is too thin to walk.


def propose(problem: Problem) -> Proposal | None:
    """Raises if the walk comes to its end."""
    if problem.library:
        return problem.first_new(problem.library.rows, "grid")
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
    # Each rule is tried as soon as the last of its names has been decided.
    order = [parameter.name for parameter in space.parents_first]
    rules = {
        name: [rule for rule in problem.region.rules if max(rule.names, key=order.index) == name] for name in space
    }

    def viable(point: Params, decided: str) -> bool:
        return all(rule.holds(point) for rule in rules[decided])

    levels, skipped = {name: _levels(problem, name) for name in space}, 0
    for part in _parts(problem):
        for params in space.walk(levels | part, viable):
            skipped = skipped + 1 if params is None else 0
            if params is not None:
                yield params
            elif skipped > MAX_SKIPPED:
                yield from itertools.repeat(None)


def _parts(problem: Problem) -> Iterator[dict[str, Levels]]:
    """The whole grid, or where the constraints have few solutions among many points, the part of it at each one."""
    domain, region = problem.domain, problem.region
    constrained = domain.deciding({name for rule in region.rules for name in rule.names}) & ~domain.real
    if np.log(domain.counts[constrained]).sum() < math.log(MAX_PLAIN) or not region.solutions.is_complete:
        yield {}
        return
    for row in region.solutions.rows:
        yield {
            name: [value] for name, value in domain.decode(row).items() if region.solutions.columns[domain.index[name]]
        }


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
