"""Conditions such as `a + b <= 100`: constraints on parameters, and requirements on metrics.

A condition gives its *excess*: at most zero where it holds, and otherwise how far off it is. It works on numbers, and
with `ops=numpy` on whole columns. An absent number is NaN, and a choice is its `repr`, which keeps
1, "1" and true apart.
"""

import ast
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from bocli.core.comparisons import EQUALITY, LAST_BITS, SCALARS, Values, operands
from bocli.core.errors import listing
from bocli.core.parser import Parser, is_count
from bocli.core.values import Value, is_number


class Condition:
    """`numbers` are the numeric names; `choices` gives the values of the others.

    An absent term of a sum counts as 0. A comparison holds if it needs any other absent value, or if it lies wholly in
    an absent branch: its names are all absent, and have one of their `parents` in common. `count` does
    not count such a comparison.
    """

    def __init__(
        self,
        text: str,
        numbers: Collection[str],
        choices: Mapping[str, Collection[Value]] | None = None,
        parents: Mapping[str, Collection[str]] | None = None,
    ):
        self.text, self._numbers, self._choices, self._parents = text, numbers, choices or {}, parents or {}
        self._parser = Parser(text, numbers, self._choices, self._parents)
        self._test = self._parser.test(self._parser.tree)
        self.names = self._parser.names_in(self._parser.tree)
        if not self.names:
            raise ValueError(f"it names none of {listing([*numbers, *self._choices])}. Remove it, or name one.")

    def __str__(self) -> str:
        return self.text

    def holds(self, values: Mapping[str, Value]) -> bool:
        try:
            return bool(self._test.excess(operands(values, self.names, self._choices), SCALARS) <= 0)
        except (TypeError, ValueError):  # An old trial has text or null where there is now a number.
            return False

    def is_exact(self, values: Mapping[str, Value]) -> bool:
        """Whether it holds with no use of the tolerance that an equality has."""
        point = operands(values, self.names, self._choices)
        excess, (gap, is_equality) = self.excess(point, SCALARS), self.gap(point, SCALARS)
        return bool(excess <= 0 and not (is_equality and abs(gap) > -excess * LAST_BITS / EQUALITY))

    def excess(self, values: Values, ops: Any) -> Any:
        return self._test.excess(values, ops)

    def gap(self, values: Values, ops: Any) -> tuple[Any, Any]:
        """What the search descends, and whether the comparison that decides is an equality.

        It is the excess, but signed for an equality, so that it is smooth where it is solved.
        """
        return self._test.gap(values, ops)

    def may_hold(self, intervals: Values, ops: Any) -> Any:
        """False only if it holds nowhere between the `low` and `high` of each value."""
        return self._test.may_hold(intervals, ops)

    def parts(self) -> list["Condition"]:
        """The conditions that must all hold, such as both ends of `1 <= x <= 2`."""
        nodes = _conjuncts(self._parser.tree)
        if len(nodes) > 1:
            with suppress(ValueError):  # A part names nothing, or is too long to write out. The whole still serves.
                return [
                    Condition(self._parser.source(node), self._numbers, self._choices, self._parents) for node in nodes
                ]
        return [self]

    @cached_property
    def counted(self) -> list["Condition"]:
        """The tests of which it counts how many hold."""
        tests = [test for node in ast.walk(self._parser.tree) if is_count(node) for test in node.args]
        return [Condition(self._parser.source(test), self._numbers, self._choices, self._parents) for test in tests]

    @property
    def constants(self) -> list[float]:
        """Where it is likely to turn: the numbers in it, with either sign."""
        literals: list[Any] = [node.value for node in ast.walk(self._parser.tree) if isinstance(node, ast.Constant)]
        return [0, *(sign * number for number in literals if is_number(number) for sign in (1, -1))]


def _conjuncts(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        return [part for value in node.values for part in _conjuncts(value)]
    if isinstance(node, ast.Compare):
        sides = [node.left, *node.comparators]
        return [ast.Compare(a, [op], [b]) for a, op, b in zip(sides, node.ops, sides[1:])]
    return [node]
