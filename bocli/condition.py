"""Conditions such as `a + b <= 100`: constraints on parameters, and requirements on metrics.

The text is parsed into closures and never evaluated as Python. A condition gives its *excess*: at most zero where it
holds, and otherwise how far off it is, which is what the search descends. It works on numbers, and with
`ops=numpy` on whole columns.
"""

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from functools import reduce
from types import SimpleNamespace
from typing import Any

from bocli.errors import hint, listing
from bocli.values import NUMBER, WORDS, Value, is_number, quoted, to_text

MAX_LENGTH = 20_000
MAX_DEPTH = 50
ROUNDING = 1e-13  # Relative. In binary, 0.1 + 0.2 is not quite 0.3.
EQUALITY = 1e-10  # Relative. An equality is solved for, and so a little less exact.

SCALARS = SimpleNamespace(
    maximum=max,
    minimum=min,
    abs=abs,
    sqrt=math.sqrt,
    exp=math.exp,
    log=math.log,
    log2=math.log2,
    log10=math.log10,
    power=math.pow,
    isfinite=math.isfinite,
    where=lambda test, yes, no: yes if test else no,
)
FUNCTIONS = {"min": "minimum", "max": "maximum"} | {f: f for f in ("abs", "sqrt", "exp", "log", "log2", "log10")}
ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
OPPOSITE: dict[type, type] = {ast.Lt: ast.GtE, ast.LtE: ast.Gt, ast.Eq: ast.NotEq, ast.In: ast.NotIn}
OPPOSITE |= {after: before for before, after in OPPOSITE.items()}

Term = Callable[[Mapping[str, Any], Any], Any]  # From values by name, and `ops`.


class Condition:
    """`numbers` are the numeric names; `choices` gives the values of the others.

    A comparison that names an absent value (NaN, or `...` for a choice) holds.
    """

    def __init__(self, text: str, numbers: Collection[str], choices: Mapping[str, Collection[Value]] | None = None):
        if len(text) > MAX_LENGTH:
            raise ValueError(f"it is longer than {MAX_LENGTH} characters. Split it into several.")
        self.text = text
        self.names: set[str] = set()
        self._choices = choices or {}
        self._known = [*numbers, *self._choices]
        self._tree = self._parse(text)
        self.excess = self._test(self._tree, negated=False, depth=0)
        if not self.names:
            raise ValueError(f"it names none of {listing(self._known)}. Remove it, or name one.")

    def __str__(self) -> str:
        return self.text

    def holds(self, values: Mapping[str, Value]) -> bool:
        absent: dict[str, Any] = {name: ... if name in self._choices else math.nan for name in self.names}
        floats = {
            name: float(value) if name not in self._choices and is_number(value) else value  # type: ignore[arg-type]
            for name, value in values.items()
            if name in absent
        }
        try:
            return bool(self.excess(absent | floats, SCALARS) <= 0)
        except TypeError:  # An old trial has text where there is now a number.
            return False

    def parts(self) -> list["Condition"]:
        """The conditions that must all hold, such as both ends of `1 <= x <= 2`."""

        def split(node: ast.expr) -> list[ast.expr]:
            if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
                return [part for value in node.values for part in split(value)]
            if isinstance(node, ast.Compare):
                sides = [node.left, *node.comparators]
                return [ast.Compare(a, [op], [b]) for a, op, b in zip(sides, node.ops, sides[1:])]
            return [node]

        numbers = [name for name in self._known if name not in self._choices]
        return [Condition(self._source(part), numbers, self._choices) for part in split(self._tree)]

    @property
    def is_equality(self) -> bool:
        numeric = not self.names & self._choices.keys()
        return numeric and isinstance(self._tree, ast.Compare) and list(map(type, self._tree.ops)) == [ast.Eq]

    def gap(self, values: Mapping[str, Any], ops: Any) -> Any:
        """Like the excess, but signed for an equality, so that it is smooth where it is solved."""
        return self._difference(values, ops) if self.is_equality else self.excess(values, ops)

    def _parse(self, text: str) -> ast.expr:
        # Our names may hold `.` and `-`, so each is swapped for an identifier first.
        names = "|".join(map(re.escape, sorted(self._known, key=len, reverse=True))) or "(?!)"
        token = rf"""("[^"]*"|'[^']*')|(?<![\w.])({names})(?![\w.])|(?<![\w.]){NUMBER}|(#)"""
        index = {name: position for position, name in enumerate(self._known)}
        source = re.sub(token, lambda m: f"_{index[m[2]]}_" if m[2] else "?" if m[3] else m[0], text)
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(" ".join(source.strip().splitlines()), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise ValueError(
                f"{quoted(text)} cannot be read. Write a comparison such as `a + 2 * b <= 10`, "
                "with ==, !=, <, <=, >, >=, in, and, or, not."
            ) from None

    def _source(self, node: ast.expr) -> str:
        if isinstance(node, ast.Compare) and isinstance(self._tree, ast.Compare) and len(self._tree.ops) == 1:
            return self.text
        return re.sub(r"""("[^"]*"|'[^']*')|\b_(\d+)_\b""", lambda m: m[1] or self._known[int(m[2])], ast.unparse(node))

    def _name(self, node: ast.expr) -> str | None:
        match = re.fullmatch(r"_(\d+)_", node.id) if isinstance(node, ast.Name) else None
        if not match or int(match[1]) >= len(self._known):
            return None
        self.names.add(self._known[int(match[1])])
        return self._known[int(match[1])]

    def _test(self, node: ast.expr, negated: bool, depth: int) -> Term:
        _limit(depth)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self._test(node.operand, not negated, depth + 1)
        if isinstance(node, ast.BoolOp):
            terms = [self._test(value, negated, depth + 1) for value in node.values]
            return _joined(terms, every=isinstance(node.op, ast.And) != negated)
        if self._name(node) in self._choices:
            return self._comparison(node, ast.NotEq if negated else ast.Eq, ast.Constant(True), depth)
        if isinstance(node, ast.Compare) and all(type(op) in OPPOSITE for op in node.ops):
            sides = [node.left, *node.comparators]
            ops = [OPPOSITE[type(op)] if negated else type(op) for op in node.ops]
            return _joined([self._comparison(*three, depth) for three in zip(sides, ops, sides[1:])], not negated)
        raise ValueError(f"{quoted(self.text)} is not a comparison. Write one such as `a + b <= 10`.")

    def _comparison(self, left: ast.expr, op: type, right: ast.expr, depth: int) -> Term:
        if op in (ast.In, ast.NotIn):
            if not isinstance(right, ast.List | ast.Tuple) or not right.elts:
                raise ValueError('`in` needs a list. Write one such as `solvent in ["water", "ethanol"]`.')
            each = ast.Eq if op is ast.In else ast.NotEq
            return _joined([self._comparison(left, each, item, depth) for item in right.elts], every=op is ast.NotIn)
        for side, other in ((left, right), (right, left)):
            if (name := self._name(side)) and name in self._choices and op in (ast.Eq, ast.NotEq):
                return self._match(name, other, wanted=op is ast.Eq)
        first, second = self._number(left, depth), self._number(right, depth)
        names = {
            name
            for side in (left, right)
            for node in ast.walk(side)
            if isinstance(node, ast.Name) and (name := self._name(node))
        }
        self._difference: Term = lambda values, ops: first(values, ops) - second(values, ops)

        def excess(values: Mapping[str, Any], ops: Any) -> Any:
            try:
                a, b = first(values, ops), second(values, ops)
                result = ops.where(ops.isfinite(a - b), _excess(op, a, b), math.inf)
            except (ArithmeticError, ValueError):
                result = math.inf
            return ops.where(ops.isfinite(sum(values[name] * 0 for name in names)), result, -math.inf)

        return excess

    def _match(self, name: str, other: ast.expr, wanted: bool) -> Term:
        if (twin := self._name(other)) and twin in self._choices:
            return lambda v, ops: ops.where(
                ((v[name] == v[twin]) == wanted) | (v[name] == ...) | (v[twin] == ...), -1.0, 1.0
            )
        literal = other.value if isinstance(other, ast.Constant) else self._source(other)
        if isinstance(other, ast.Name):
            literal = WORDS.get(other.id, other.id)
        if literal not in self._choices[name]:
            known = map(to_text, self._choices[name])
            raise ValueError(f"{literal!r} is not a choice of {name}. {hint(str(literal), known)}")
        return lambda v, ops: ops.where(((v[name] == literal) == wanted) | (v[name] == ...), -1.0, 1.0)

    def _number(self, node: ast.expr, depth: int) -> Term:
        _limit(depth)
        if name := self._name(node):
            if name in self._choices:
                raise ValueError(f"{name} is not a number. Compare it with ==, != or in.")
            return lambda values, ops: values[name]
        match node:
            case ast.Constant(value=int() | float() as number) if is_number(number) and abs(number) < 2**1023:
                return lambda values, ops: float(number)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
                inner, sign = self._number(node.operand, depth + 1), -1 if isinstance(node.op, ast.USub) else 1
                return lambda values, ops: sign * inner(values, ops)
            case ast.BinOp(op=ast.Pow()):
                base, power = self._number(node.left, depth + 1), self._number(node.right, depth + 1)
                return lambda values, ops: ops.power(base(values, ops), power(values, ops))
            case ast.BinOp() if type(node.op) in ARITHMETIC:
                return self._chain(node, depth)
            case ast.Call(func=ast.Name(id=called), args=[_, *more], keywords=[]) if called in FUNCTIONS and bool(
                more
            ) == (called in ("min", "max")):
                terms, function = [self._number(arg, depth + 1) for arg in node.args], FUNCTIONS[called]
                if more:
                    return lambda values, ops: reduce(getattr(ops, function), (term(values, ops) for term in terms))
                return lambda values, ops: getattr(ops, function)(terms[0](values, ops))
            case ast.Name():
                raise ValueError(f"'{node.id}' is not declared. {hint(node.id, self._known)}")
        raise ValueError(
            f"{quoted(self.text)} holds something that is not arithmetic. "
            f"Use numbers, names, + - * / // % ** and {listing(FUNCTIONS)}."
        )

    def _chain(self, node: ast.expr, depth: int) -> Term:
        """`a + b + c + …` as a loop, so that a long sum does not count as deep."""
        steps = []
        while isinstance(node, ast.BinOp) and type(node.op) in ARITHMETIC:
            steps.append((ARITHMETIC[type(node.op)], self._number(node.right, depth + 1)))
            node = node.left
        first = self._number(node, depth + 1)
        return lambda values, ops: reduce(
            lambda total, step: step[0](total, step[1](values, ops)), reversed(steps), first(values, ops)
        )


def _limit(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep. Simplify it.")


def _joined(terms: list[Term], every: bool) -> Term:
    return lambda values, ops: reduce(ops.maximum if every else ops.minimum, (term(values, ops) for term in terms))


def _excess(op: type, a: Any, b: Any) -> Any:
    size = abs(a) + abs(b)
    if op is ast.Eq:
        return abs(a - b) - EQUALITY * size - 1e-14
    over = -abs(a - b) if op is ast.NotEq else a - b if op in (ast.Lt, ast.LtE) else b - a
    return over - ROUNDING * size if op in (ast.LtE, ast.GtE) else over + ROUNDING * size + 1e-300
