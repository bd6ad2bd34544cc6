"""The part of the domain that the constraints allow, and how to move points into it.

Points are moved, not drawn until they fit, so a region that is a millionth of the box, or a surface, is no harder.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bocli.core.values import Params
from bocli.model.arrays import Array, Mask
from bocli.search.encoding.counts import Counts
from bocli.search.encoding.domain import ALL_DIGITS, Domain
from bocli.search.encoding.solutions import Solutions, may_hold, solve

if TYPE_CHECKING:
    from bocli.core.condition import Condition

NEWTON_STEPS = 30
NUDGE = 1e-7
SOLVED = 1e-5  # The share of its tolerance that a solved equality may use.
MARGIN = 1e-9  # How far inside an inequality a moved point aims, in ranges.
LOW_DOWN = 0.02
REMAINDERS = 4  # How many parameters are tried as the one that takes up an equality's remainder.

Rules = Sequence["Condition"]


class Region:
    def __init__(self, domain: Domain, constraints: Rules):
        self.domain = domain
        self.rules = [part for constraint in constraints for part in constraint.parts()]
        self._names = {name for rule in self.rules for name in rule.names}
        named = np.array([name in self._names for name in domain.space]) & domain.free
        self._movable = named & ~domain.unordered
        self.counts = Counts(domain, self.rules)
        self.binds_levels = bool((domain.deciding(self._names) & ~domain.real).any())

    @cached_property
    def solutions(self) -> Solutions:
        return solve(self.domain, self.rules)

    @property
    def is_provably_empty(self) -> bool:
        domain = self.domain
        low, high = domain.snap(np.outer([0, 1], np.ones(len(domain))))[:, None]
        return not may_hold(domain, self.rules, low, high)[0] or (
            self.solutions.is_complete and not len(self.solutions.rows)
        )

    def allows(self, params: Params) -> bool:
        return all(rule.holds(params) for rule in self.rules)

    def admit(self, rows: Array) -> Array:
        """Each row, moved to a nearby allowed point. Those that find none are left out."""
        rows, inside = self.move(rows)
        return rows[inside]

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return self.admit(self.domain.sample(rng, count))

    def move(self, rows: Array) -> tuple[Array, Mask]:
        rows = self.domain.snap(rows)
        if not self.rules:
            return rows, np.ones(len(rows), dtype=bool)
        outside = ~self._inside(rows)
        if outside.any() and (self._movable.any() or self.counts):
            rows[outside] = self._settle(self.counts.meet(given := rows[outside], spread=True))
            was_outside, outside = outside, ~self._inside(rows)
            if self.counts and outside.any():
                # The other constraints need an ingredient that was dropped. From low down, they raise just those.
                needed = self._project(
                    given[outside[was_outside]] * np.where(self._movable, LOW_DOWN, 1), is_held=False
                )
                rows[outside] = self._settle(self.counts.meet(needed, spread=False))
                outside = ~self._inside(rows)
        if self.binds_levels and 2 * outside.sum() > len(rows) and len(self.solutions.rows):
            rows[outside] = self._onto_solutions(rows[outside])
            outside = ~self._inside(rows)
        return rows, ~outside

    def _onto_solutions(self, rows: Array) -> Array:
        """Takes each row to the nearest, and lets its real numbers make up for it."""
        domain, (columns, solutions, _) = self.domain, self.solutions
        here, there = domain.filled(rows), domain.filled(solutions)
        gaps = sum(np.minimum((here[:, c, None] - there[:, c]) ** 2, 1) for c in np.flatnonzero(columns))
        rows = domain.snap(np.where(columns, there[np.argmin(gaps, axis=1)], rows)) if columns.any() else rows
        return domain.snap(self._project(rows, self._movable & domain.real))

    def decode(self, row: Array, digits: int) -> Params | None:
        """Rounded to about `digits` digits of each range, or to more where only that keeps the constraints."""
        for attempt in (*range(digits, min(digits + 6, ALL_DIGITS)), ALL_DIGITS):
            allowed = []
            for params in filter(self.allows, self._roundings(row, attempt)):
                if self._is_exact(params):
                    return params
                allowed.append(params)
            if allowed:
                return allowed[0]
        return None

    def _is_exact(self, params: Params) -> bool:
        return all(rule.is_exact(params) for rule in self.rules)

    def _roundings(self, row: Array, digits: int) -> Iterator[Params]:
        """Ways to round a row, the plainest first."""
        domain, row = self.domain, self.domain.filled(row)
        yield domain.decode(row, digits)
        reals = np.flatnonzero(self._movable & domain.real & np.less(*self.counts.bounds(row[None]))[0])
        if not len(reals):
            return
        _, slopes, equal = self._linearise(row[None], reals, self.rules)
        equalities = slopes[0, equal[0]]
        # Each independent equality leaves one number that cannot be rounded freely.
        bound = int(np.linalg.matrix_rank(equalities, tol=1e-6)) if equalities.size else 0
        solvable = set(reals[equalities.any(axis=0)])
        # The last are left with the remainder, so they should be in an equality, and have room on both sides.
        order = sorted(reals, key=lambda column: (column in solvable, -abs(row[column] - 0.5)))
        if not bound:
            yield domain.decode(self._round_in_turn(row, digits, order, len(order), 10.0**-digits), digits)
            return
        # In `3 * a + b == 10` only b has a remainder that ends, so several are tried.
        for last in order[::-1][:REMAINDERS]:
            turns = [column for column in order if column != last] + [last]
            solved = self._round_in_turn(row, digits, turns, len(turns) - bound, MARGIN)
            for places in range(digits, ALL_DIGITS + 1):
                yield domain.decode(solved, places)

    def _round_in_turn(self, row: Array, digits: int, columns: list[np.intp], count: int, margin: float) -> Array:
        """Rounds the first `count` of the columns one at a time, and lets the later ones make up for it."""
        domain, loose = self.domain, np.isin(np.arange(len(row)), columns)
        rows = np.where(loose, row, domain.encode([domain.decode(row, digits)]))
        for column in columns[:count]:
            rows[0, column], loose[column] = domain.encode([domain.decode(rows[0], digits)])[0, column], False
            rows = self._project(rows, loose, margin)
        return rows[0]

    def _settle(self, rows: Array) -> Array:
        """Projects, then puts one stepped column at a time on its grid while the others make up for it."""
        loose = self._movable.copy()
        rows = self._project(rows, loose)
        for column in np.flatnonzero(loose & ~self.domain.real):
            loose[column] = False
            rows = self._project(self.domain.snap(rows, ~loose), loose)
        return self.domain.snap(rows)

    def _project(self, rows: Array, loose: Mask | None = None, margin: float = MARGIN, is_held: bool = True) -> Array:
        """Gauss-Newton steps of least length on the broken constraints. Unless `is_held`, counts are left aside."""
        columns, rows = np.flatnonzero(self._movable if loose is None else loose), self.domain.filled(rows)
        rules = self.rules if is_held else [rule for rule in self.rules if not rule.counted]
        busy = np.arange(len(rows) if len(columns) else 0)
        for _ in range(NEWTON_STEPS):
            busy = busy[~self._is_solved(rows[busy], rules)]
            if not len(busy):
                break
            at = rows[busy][:, columns]
            low, high = np.zeros_like(at), np.ones_like(at)
            if is_held and self.counts:  # An amount that has fallen to zero stays there.
                low, high = (part[:, columns] for part in self.counts.bounds(rows[busy]))
            gaps, slopes, equal = self._linearise(rows[busy], columns, rules, low < high)
            gaps = np.where(equal, gaps, gaps + margin)
            slopes[~(equal | (gaps > 0))] = 0  # An inequality that holds asks for nothing.
            step = _shortest_step(slopes, gaps)
            blocked = ((at <= low) & (step < 0)) | ((at >= high) & (step > 0))
            if blocked.any():  # A column at its bound leaves the work to the others.
                step = _shortest_step(slopes * ~blocked[:, None, :], gaps)
            moved = np.clip(at + np.clip(step, -0.5, 0.5), low, high)
            rows[np.ix_(busy, columns)] = moved
            busy = busy[np.abs(moved - at).max(axis=1) > 1e-15]
        return rows

    def _linearise(
        self, rows: Array, columns: np.ndarray, rules: Rules, can_move: Mask | bool = True
    ) -> tuple[Array, Array, Mask]:
        """Gaps (row, rule), slopes (row, rule, column) and which are equalities. A gap is scaled to be a distance."""
        nudges = np.where(rows[:, columns] > 0.5, -NUDGE, NUDGE)
        probes = np.repeat(rows[None], len(columns) + 1, axis=0)
        probes[np.arange(1, len(probes)), :, columns] += (nudges * can_move).T
        gaps, equal = self._gaps(probes.reshape(-1, rows.shape[1]), rules, like=rows)
        gaps = gaps.reshape(len(probes), len(rows), -1)
        with np.errstate(all="ignore"):
            slopes = np.moveaxis(gaps[1:] - gaps[0], 0, 2) / nudges[:, None, :]
            length = np.hypot.reduce(np.abs(slopes), axis=2)  # Squares would overflow in a huge range.
            usable = np.isfinite(length) & (length > 0)
            distances, directions = gaps[0] / length, slopes / length[..., None]
        return np.where(usable, distances, 0), np.where(usable[..., None], directions, 0), equal[: len(rows)]

    def _gaps(self, rows: Array, rules: Rules, like: Array) -> tuple[Array, Mask]:
        """For each row and rule, its gap and whether an equality decides it."""
        values, shape = self.domain.columns(rows, self._names, like), (len(rows), len(rules))
        gaps, equal = np.empty(shape), np.empty(shape, dtype=bool)
        with np.errstate(all="ignore"):
            for index, rule in enumerate(rules):
                gaps[:, index], equal[:, index] = rule.gap(values, np)
        return gaps, equal

    def _inside(self, rows: Array) -> Mask:
        return self.domain.satisfies(rows, self.rules)

    def _is_solved(self, rows: Array, rules: Rules) -> Mask:
        """Inside, with equalities solved to the last digits, which leaves room for rounding."""
        values, inside = self.domain.columns(rows, self._names), np.ones(len(rows), dtype=bool)
        with np.errstate(all="ignore"):
            for rule in rules:
                excess, (gap, is_equality) = rule.excess(values, np), rule.gap(values, np)
                inside &= (excess <= 0) & ~(is_equality & (np.abs(gap) > -SOLVED * excess))
        return inside


def _shortest_step(slopes: Array, gaps: Array) -> Array:
    gram = slopes @ slopes.transpose(0, 2, 1) + 1e-10 * np.eye(slopes.shape[1])
    return -(slopes * np.linalg.solve(gram, gaps[..., None])).sum(axis=1)
