"""The tests that a condition is made of. Each gives its excess, of numbers or of whole columns."""

import ast
import math
from collections.abc import Callable, Collection, Mapping
from functools import reduce
from operator import and_, or_
from types import SimpleNamespace
from typing import Any

from bocli.core.space import ABSENT

ROUNDING = 1e-13  # Relative. In binary, 0.1 + 0.2 is not quite 0.3.
EQUALITY = 1e-10  # Relative. An equality is solved for, and so a little less exact.
LAST_BITS = 5e-16  # Relative. What a few operations on exact decimals can be off by.
NO_CHOICE = repr(ABSENT)

SCALARS = SimpleNamespace(
    maximum=max,
    minimum=min,
    abs=abs,
    round=round,
    sqrt=math.sqrt,
    exp=math.exp,
    log=math.log,
    log2=math.log2,
    log10=math.log10,
    power=math.pow,
    isfinite=math.isfinite,
    where=lambda test, yes, no: yes if test else no,
)

Values = Mapping[str, Any]
Term = Callable[[Values, Any], Any]  # From values by name, and `ops`.


def operands(point: Values, names: Collection[str], choices: Collection[str]) -> Values:
    """One point, as tests and terms take it."""
    return {n: repr(point.get(n, ABSENT)) if n in choices else float(point.get(n, math.nan)) for n in names}


class Test:
    def excess(self, values: Values, ops: Any) -> Any:
        raise NotImplementedError

    def gap(self, values: Values, ops: Any) -> tuple[Any, Any]:
        return self.excess(values, ops), False

    def may_hold(self, intervals: Values, ops: Any) -> Any:
        return True


class Joined(Test):
    """`and` is decided by its worst part, and `or` by its best."""

    def __init__(self, tests: list[Test], every: bool):
        self._tests, self._every = tests, every

    def excess(self, values: Values, ops: Any) -> Any:
        return reduce(ops.maximum if self._every else ops.minimum, [test.excess(values, ops) for test in self._tests])

    def gap(self, values: Values, ops: Any) -> tuple[Any, Any]:
        gap = excess = self.excess(values, ops)
        is_equality = False
        for test in self._tests:
            decides, (own_gap, own_kind) = test.excess(values, ops) == excess, test.gap(values, ops)
            gap, is_equality = ops.where(decides, own_gap, gap), ops.where(decides, own_kind, is_equality)
        return gap, is_equality

    def may_hold(self, intervals: Values, ops: Any) -> Any:
        return reduce(and_ if self._every else or_, [test.may_hold(intervals, ops) for test in self._tests])


class Match(Test):
    """Compares choices. No small move changes the answer, so the excess is infinite and numbers decide beside it."""

    def __init__(self, name: str, other: Term, wanted: bool):
        self._name, self._other, self._wanted = name, other, wanted

    def excess(self, values: Values, ops: Any) -> Any:
        a, b = values[self._name], self._other(values, ops)
        return ops.where(((a == b) == self._wanted) | (a == NO_CHOICE) | (b == NO_CHOICE), -math.inf, math.inf)


class Comparison(Test):
    """Compares two sums. The tolerance follows their terms, so `a + b - c == 0` means what `a + b == c` does."""

    def __init__(self, left: list[Term], op: type, right: list[Term], applies: Term, least_tolerance: float):
        self._left, self._op, self._right = left, op, right
        self._applies, self._least_tolerance = applies, least_tolerance

    def excess(self, values: Values, ops: Any) -> Any:
        difference, size = self._measure(values, ops)
        if self._op is ast.Eq:
            excess = abs(difference) - EQUALITY * size - self._least_tolerance
        elif self._op in (ast.LtE, ast.GtE):
            excess = (difference if self._op is ast.LtE else -difference) - ROUNDING * size
        else:
            over = -abs(difference) if self._op is ast.NotEq else difference if self._op is ast.Lt else -difference
            excess = over + ROUNDING * size + 1e-300
        return ops.where(self._applies(values, ops), ops.where(ops.isfinite(difference), excess, math.inf), -math.inf)

    def gap(self, values: Values, ops: Any) -> tuple[Any, Any]:
        if self._op is not ast.Eq:
            return super().gap(values, ops)
        difference, _ = self._measure(values, ops)
        return difference, ops.isfinite(difference) & self._applies(values, ops)

    def may_hold(self, intervals: Values, ops: Any) -> Any:
        try:
            difference, size = self._measure(intervals, ops)
            tolerance = EQUALITY * size.high + self._least_tolerance
        except (TypeError, AttributeError):  # Intervals have no // or %.
            return True
        is_above = (difference.low > tolerance) & (self._op in (ast.Lt, ast.LtE, ast.Eq))
        is_below = (difference.high < -tolerance) & (self._op in (ast.Gt, ast.GtE, ast.Eq))
        return ~(is_above | is_below)

    def _measure(self, values: Values, ops: Any) -> tuple[Any, Any]:
        """The difference of the sides, and the size of their terms."""
        try:
            left, right = [term(values, ops) for term in self._left], [term(values, ops) for term in self._right]
        except (ArithmeticError, ValueError):
            return math.nan, math.nan
        return sum(left) - sum(right), sum(map(abs, left + right))
