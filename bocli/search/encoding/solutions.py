"""Lists the solutions of constraints on discrete parameters, for where they are too rare to be found by moving points.

It halves boxes of levels, and drops those that interval arithmetic rules out.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bocli.model.arrays import Array, Mask
from bocli.search.encoding.domain import Domain
from bocli.search.encoding.intervals import INTERVALS, Interval

if TYPE_CHECKING:
    from bocli.core.condition import Condition

MAX_SOLUTIONS, MAX_BOXES = 5000, 5_000_000
CHUNK = 20_000


class Solutions(NamedTuple):
    columns: Mask  # The parameters that they set.
    rows: Array
    is_complete: bool


def solve(domain: Domain, constraints: Sequence["Condition"]) -> Solutions:
    """Of those constraints that depend on no free real number."""
    rules = [rule for rule in constraints if not (domain.deciding(rule.names) & domain.real).any()]
    columns = domain.deciding({name for rule in rules for name in rule.names})
    stack: list[tuple[Array, Array]] = [(np.zeros((1, len(domain))), np.where(columns, domain.counts - 1, 0)[None])]
    found: list[Array] = []
    work = 0
    while stack and work < MAX_BOXES and sum(map(len, found)) <= MAX_SOLUTIONS:
        first, last = stack.pop()
        work += len(first) + 100
        is_open = may_hold(domain, rules, domain.at_levels(first), domain.at_levels(last))
        is_point = (first == last).all(axis=1)
        points = domain.snap(domain.at_levels(first[is_open & is_point]))
        found.append(points[domain.satisfies(points, rules)])
        first, last = _halves(first[is_open & ~is_point], last[is_open & ~is_point])
        stack += [(first[start : start + CHUNK], last[start : start + CHUNK]) for start in range(0, len(first), CHUNK)]
    rows = np.vstack(found)
    return Solutions(columns, rows[np.lexsort(rows.T[::-1])], is_complete=not stack)


def may_hold(domain: Domain, rules: Sequence["Condition"], low: Array, high: Array) -> Mask:
    """False for the boxes in which no point can keep the rules."""
    result = np.ones(len(low), dtype=bool)
    for rule in rules:
        if not any(domain.space[name].when for name in rule.names):
            ends = domain.columns(low, rule.names), domain.columns(high, rule.names)
            with np.errstate(all="ignore"):
                result &= rule.may_hold(
                    {name: Interval(ends[0][name], ends[1][name]) for name in rule.names}, INTERVALS
                )
    return result


def _halves(first: Array, last: Array) -> tuple[Array, Array]:
    """Each box is cut where its levels differ by the largest factor, which suits products as well as sums."""
    widths = (last + 1) / (first + 1)
    is_cut = np.arange(first.shape[1]) == widths.argmax(axis=1)[:, None]
    middle = np.floor((first + last) / 2)
    return np.vstack([first, np.where(is_cut, middle + 1, first)]), np.vstack([np.where(is_cut, middle, last), last])
