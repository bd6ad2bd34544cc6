"""The part of the domain that the constraints allow, and how to move points into it.

Points are moved, not drawn until they fit, so a region that is a millionth of the box, or a surface, is no harder.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bocli.model.arrays import Array, Mask
from bocli.search.domain import ALL_DIGITS, Domain
from bocli.values import Params

if TYPE_CHECKING:
    from bocli.condition import Condition

NEWTON_STEPS = 30
NUDGE = 1e-7
MARGIN = 1e-9  # How far inside an inequality a moved point aims, in ranges.


class Region:
    def __init__(self, domain: Domain, constraints: Sequence["Condition"]):
        self.domain = domain
        self.rules = [part for constraint in constraints for part in constraint.parts()]
        self._names = {name for rule in self.rules for name in rule.names}
        self._movable = np.array([name in self._names for name in domain.space]) & domain.free & ~domain.unordered
        self._equal = np.array([rule.is_equality for rule in self.rules], dtype=bool)

    def allows(self, params: Params) -> bool:
        return all(rule.holds(params) for rule in self.rules)

    def admit(self, rows: Array) -> Array:
        """Each row, moved to a nearby allowed point. Those that find none are left out."""
        rows, inside = self.move(rows)
        return rows[inside]

    def move(self, rows: Array) -> tuple[Array, Mask]:
        rows = self.domain.snap(rows)
        if not self.rules:
            return rows, np.ones(len(rows), dtype=bool)
        outside = ~self._inside(rows)
        if outside.any() and self._movable.any():
            rows[outside] = self._settle(rows[outside])
            outside = ~self._inside(rows)
        return rows, ~outside

    def decode(self, row: Array, digits: int) -> Params | None:
        """Rounded to about `digits` digits of each range, or to more where only that keeps the constraints."""
        for attempt in (*range(digits, min(digits + 6, ALL_DIGITS)), ALL_DIGITS):
            if self.allows(params := self.domain.decode(row, attempt)):
                return params
            if self.allows(params := self._round_in_turn(row, attempt)):
                return params
        return None

    def _round_in_turn(self, row: Array, digits: int) -> Params:
        """Rounds one number at a time, and lets the others make up for it."""
        domain, loose = self.domain, self._movable & self.domain.real
        rounded = domain.encode([domain.decode(row, digits)])
        rows = np.where(loose, row, rounded)
        # The last is left with the remainder, so it should be one with room on both sides.
        for column in sorted(np.flatnonzero(loose), key=lambda column: -abs(row[column] - 0.5)):
            if self._equal.any() and loose.sum() <= self._equal.sum():
                short = (domain.decode(rows[0], places) for places in range(digits, ALL_DIGITS + 1))
                return next(filter(self.allows, short), domain.decode(rows[0]))
            rows[0, column], loose[column] = domain.encode([domain.decode(rows[0], digits)])[0, column], False
            rows = self._project(rows, loose, margin=10.0**-digits if not self._equal.any() else MARGIN)
        return domain.decode(rows[0], digits)

    def _settle(self, rows: Array) -> Array:
        """Projects, then puts one stepped column at a time on its grid while the others make up for it."""
        loose = self._movable.copy()
        rows = self._project(rows, loose)
        for column in np.flatnonzero(loose & ~self.domain.real):
            loose[column] = False
            rows = self._project(self.domain.snap(rows, ~loose), loose)
        return self.domain.snap(rows)

    def _project(self, rows: Array, loose: Mask, margin: float = MARGIN) -> Array:
        """Gauss-Newton steps of least length on the broken constraints."""
        columns, rows = np.flatnonzero(loose), rows.copy()
        busy = np.arange(len(rows) if len(columns) else 0)
        for _ in range(NEWTON_STEPS):
            busy = busy[~self._inside(rows[busy], exactly=True)]
            if not len(busy):
                break
            gaps, slopes = self._linearise(rows[busy], columns)
            gaps = np.where(self._equal, gaps, gaps + margin)
            slopes[~(self._equal | (gaps > 0))] = 0
            at = rows[busy][:, columns]
            step = _shortest_step(slopes, gaps)
            blocked = ((at <= 0) & (step < 0)) | ((at >= 1) & (step > 0))
            if blocked.any():
                step = _shortest_step(slopes * ~blocked[:, None, :], gaps)
            moved = np.clip(at + np.clip(step, -0.5, 0.5), 0, 1)
            rows[np.ix_(busy, columns)] = moved
            busy = busy[np.abs(moved - at).max(axis=1) > 1e-15]
        return rows

    def _linearise(self, rows: Array, columns: np.ndarray) -> tuple[Array, Array]:
        """Gaps (row, rule) and slopes (row, rule, column), scaled so that a gap is a distance."""
        nudges = np.where(rows[:, columns] > 0.5, -NUDGE, NUDGE)
        probes = np.repeat(rows[None], len(columns) + 1, axis=0)
        probes[np.arange(1, len(probes)), :, columns] += nudges.T
        values = self.domain.columns(probes.reshape(-1, rows.shape[1]), self._names, like=rows)
        with np.errstate(all="ignore"):
            gaps = np.stack([rule.gap(values, np) for rule in self.rules], axis=1).reshape(len(probes), len(rows), -1)
            slopes = np.moveaxis(gaps[1:] - gaps[0], 0, 2) / nudges[:, None, :]
            length = np.linalg.norm(slopes, axis=2)
            usable = np.isfinite(length) & (length > 0)
            return np.where(usable, gaps[0] / length, 0), np.where(usable[..., None], slopes / length[..., None], 0)

    def _inside(self, rows: Array, exactly: bool = False) -> Mask:
        """`exactly` asks for equalities solved to the last digits, which leaves room for rounding."""
        values = self.domain.columns(rows, self._names)
        with np.errstate(all="ignore"):
            inside = [rule.excess(values, np) <= 0 for rule in self.rules]
            if exactly:
                inside += [
                    ~(np.abs(rule.gap(values, np)) > -1e-4 * rule.excess(values, np))
                    for rule in self.rules
                    if rule.is_equality
                ]
        return np.all(inside, axis=0)


def _shortest_step(slopes: Array, gaps: Array) -> Array:
    gram = slopes @ slopes.transpose(0, 2, 1) + 1e-10 * np.eye(slopes.shape[1])
    return -(slopes * np.linalg.solve(gram, gaps[..., None])).sum(axis=1)
