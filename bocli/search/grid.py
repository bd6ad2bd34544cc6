"""Every combination in turn, never built whole in memory."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bocli.errors import BocliError, Exhausted, listing
from bocli.search.domain import Domain
from bocli.search.problem import DIGITS, Problem, Proposal
from bocli.space import AllLevels, Levels, Space
from bocli.values import Params, to_text

MAX_SKIPPED = 200_000  # In a row, for breaking a constraint. After that, points are drawn and moved into the region.


def propose(problem: Problem) -> Proposal:
    ledger = problem.ledger
    walk = problem.cached("grid", (ledger, ledger.withdrawals, repr(problem.fixed)), lambda: _allowed(problem))
    for params in filter(problem.is_new, walk):
        return Proposal(params, "grid")
    raise dead_end(problem)


def dead_end(problem: Problem) -> BocliError:
    """Tells a space that has been used up from one that never had an allowed point."""
    fixed = " ".join(f"{name}={to_text(value)}" for name, value in problem.fixed.items())
    among = f" with {fixed}" if fixed else ""
    rules = problem.config.constraints
    tried = (trial.params for trial in problem.ledger.trials.values())
    if rules and not any(problem.region.allows(params) and problem.fixed.items() <= params.items() for params in tried):
        on_grid = " on the grid" if problem.config.search.method == "grid" else ""
        return BocliError(
            f"No point{on_grid}{among} satisfies the constraints ({listing(rules)}), so they seem "
            "impossible. Loosen them, or widen the ranges and steps."
        )
    return Exhausted(
        f"The space is exhausted: every point{among} has been tried or is pending. "
        "Widen it, or repeat a point with `bocli probe`."
    )


def _allowed(problem: Problem) -> Iterator[Params]:
    skipped = 0
    levels = {name: _levels(problem, name) for name in problem.config.space}
    for params in problem.config.space.walk(levels):
        skipped = 0 if problem.region.allows(params) else skipped + 1
        if not skipped:
            yield params
        elif skipped > MAX_SKIPPED:
            return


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
