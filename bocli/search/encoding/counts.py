"""Moves points to where `count(A > 0, B > 0, …)` is within its limit.

A count has no slope to follow. So each of its tests is a switch, which is thrown by moving into a box where the test
holds, or into one where it fails. The other constraints are then solved within those boxes.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bocli.model.arrays import Array, Mask
from bocli.search.encoding.domain import Domain

if TYPE_CHECKING:
    from bocli.core.condition import Condition

PROBES = 101  # Along a range. So the least amount of an ingredient that has to be there is 1% of its range.
EXCHANGES = 60
TIE = 1e-6


class Counts:
    def __init__(self, domain: Domain, rules: Sequence["Condition"]):
        self._domain = domain
        self._groups = [_Switches(domain, rule) for rule in rules if rule.counted]

    def __bool__(self) -> bool:
        return bool(self._groups)

    def meet(self, rows: Array, spread: bool) -> Array:
        """With `spread`, amounts that were uniform are so again, though only the largest are left."""
        for group in self._groups:
            rows = group.meet(self._domain.filled(rows), spread)
        return rows

    def bounds(self, rows: Array) -> tuple[Array, Array]:
        """Within which each row can move, and take up nothing that it does without."""
        low, high = np.zeros(rows.shape), np.ones(rows.shape)
        for group in self._groups:
            group.narrow(rows, low, high)
        return low, high

    def exchanges(self, row: Array, rng: np.random.Generator) -> Array:
        """The row with one ingredient in place of another, or without one. Small steps would lead to neither."""
        rows = np.tile(self._domain.filled(row), (EXCHANGES, 1))
        for child in rows:
            amounts = self._groups[rng.integers(len(self._groups))].amounts
            used, unused = amounts[child[amounts] > 0], amounts[child[amounts] <= 0]
            if len(used):
                old = rng.choice(used)
                if len(unused) and rng.random() < 0.8:
                    child[rng.choice(unused)] = child[old] if rng.random() < 0.5 else rng.random()
                child[old] = 0
        return rows


class _Switches:
    """Of one rule. The boxes are (switch, whether its test holds, column), and NaN where there is none."""

    def __init__(self, domain: Domain, rule: "Condition"):
        self._domain, self._rule, self._tests = domain, rule, rule.counted
        self._low, self._high = np.stack([_boxes(domain, test) for test in self._tests]).transpose(2, 0, 1, 3)
        is_pinned = (self._low == self._high) & domain.free
        self._is_held = ~is_pinned.any(axis=2)[:, ::-1] | is_pinned.any(axis=2)
        self.amounts = np.flatnonzero((is_pinned & (self._high == 0)).any(axis=(0, 1)) & ~domain.unordered)

    def meet(self, rows: Array, spread: bool) -> Array:
        """Throws the nearest switches first, and each only if that brings the rule nearer to holding."""
        excess, switches, places = self._excess(rows), np.arange(len(self._tests)), np.arange(len(rows))
        others = 1 - self._states(rows)
        low, high = self._low[switches, others], self._high[switches, others]  # (row, switch, column)
        gaps = np.minimum(np.abs(np.clip(rows[:, None], low, high) - rows[:, None]), 1).sum(axis=2)
        # Equal amounts are common on a grid. Their order must favour no column, and be the same in every run.
        ties = TIE * np.sin(1e3 * (rows @ np.sqrt(2 + np.arange(rows.shape[1])))[:, None] * (1 + switches))
        largest = np.zeros(len(rows))
        for turn in np.argsort(gaps + ties, axis=1).T:
            if not (excess > 0).any():
                break
            moved = self._domain.filled(np.clip(rows, low[places, turn], high[places, turn]))
            after = self._excess(moved)
            helps = (excess > 0) & (after < excess) & ~np.isnan(gaps[places, turn])
            largest = np.where(
                helps, np.maximum(largest, (rows - moved)[:, self.amounts].max(axis=1, initial=0)), largest
            )
            rows, excess = np.where(helps[:, None], moved, rows), np.where(helps, after, excess)
        if spread:
            left, cut = rows[:, self.amounts], np.minimum(largest, 1 - TIE)[:, None]
            rows[:, self.amounts] = np.where(left > cut + TIE, (left - cut) / (1 - cut), left)
        return rows

    def narrow(self, rows: Array, low: Array, high: Array) -> None:
        """An amount that is used may still fall to zero, unless the rule needs every one that there is."""
        fewer, is_needed = rows.copy(), np.zeros(len(rows), dtype=bool)
        if len(self.amounts):
            least = np.where(rows > 0, rows, np.inf)[:, self.amounts].argmin(axis=1)
            fewer[np.arange(len(rows)), self.amounts[least]] = 0
            is_needed = self._excess(fewer) > 0
        for switch, states in enumerate(self._states(rows).T):
            is_held = (self._is_held[switch, states] | is_needed)[:, None]
            np.fmax(low, np.minimum(self._low[switch, states], rows), out=low, where=is_held)
            np.fmin(high, np.maximum(self._high[switch, states], rows), out=high, where=is_held)

    def _states(self, rows: Array) -> np.ndarray:
        """(row, switch): 1 where its test holds."""
        values = self._domain.columns(rows, self._rule.names, is_all_present=True)
        return np.column_stack([_holds(test, values) for test in self._tests]).astype(int)

    def _excess(self, rows: Array) -> Array:
        with np.errstate(all="ignore"):
            return self._rule.excess(self._domain.columns(rows, self._rule.names), np)


def _boxes(domain: Domain, test: "Condition") -> Array:
    """(whether it holds, low or high, column). Of a test of several parameters, only their lows are looked at."""
    columns, tops = [domain.index[name] for name in test.names], np.where(domain.unordered, domain.counts - 1, 1)
    levels = np.zeros(1)
    if len(columns) == 1:
        [name], [column] = test.names, columns
        named = domain.encode([{name: number} for number in test.constants])[:, column]
        is_choice = domain.unordered[column]
        levels = np.arange(tops[column] + 1) if is_choice else np.append(np.linspace(0, 1, PROBES), named)
    probes = domain.snap(np.outer(levels[np.isfinite(levels)], np.ones(len(domain))), is_all_present=True)
    holds = _holds(test, domain.columns(probes, test.names, is_all_present=True))
    boxes = np.full((2, 2, len(domain)), np.nan)
    for state in {*holds.tolist()}:
        inside = probes[holds == state][:, columns]
        boxes[int(state)] = [np.full(len(domain), -np.inf), np.full(len(domain), np.inf)]
        boxes[int(state)][:, columns] = inside.min(axis=0), inside.max(axis=0)
    return boxes


def _holds(test: "Condition", values: dict[str, Array]) -> Mask:
    with np.errstate(all="ignore"):
        return test.excess(values, np) <= 0
