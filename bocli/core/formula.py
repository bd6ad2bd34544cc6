"""Arithmetic over parameters and metrics, such as `abs(pH - 7)`. It is written as a side of a condition is."""

import ast
from collections.abc import Collection, Mapping
from typing import Any

from bocli.core.comparisons import SCALARS, Values, operands
from bocli.core.parser import Parser
from bocli.core.values import LARGEST, Value


class Formula:
    """`numbers` and `choices` are parameters, and are as in a `Condition`. Raises ValueError, with the fix."""

    def __init__(
        self, text: str, metrics: Collection[str], numbers: Collection[str], choices: Mapping[str, Collection[Value]]
    ):
        self.text, self._arguments, self._choices = text, (text, metrics, numbers, choices), choices
        parser = Parser(text, [*metrics, *numbers], choices, {}, "a formula such as `abs(pH - 7)` or `yield - 0.2 * A`")
        self._term, self.names = parser.number(parser.tree), parser.names_in(parser.tree)
        self.metrics = [name for name in metrics if name in self.names]
        divisions = (
            node for node in ast.walk(parser.tree) if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div)
        )
        self.divisors = {name for node in divisions for name in parser.names_in(node.right)}

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels to another machine as text."""
        return Formula, self._arguments

    def __call__(self, values: Mapping[str, Any]) -> float | None:
        """None if a metric is missing, or it is undefined there."""
        if not all(name in values for name in self.metrics):
            return None
        try:
            value = float(self._term(operands(values, self.names, self._choices), SCALARS))
        except (ArithmeticError, TypeError, ValueError):
            return None
        return float(f"{value:.14g}") + 0.0 if abs(value) < LARGEST else None  # 7.1 - 7 is 0.1.

    def of_columns(self, values: Values, ops: Any) -> Any:
        return self._term(values, ops)
