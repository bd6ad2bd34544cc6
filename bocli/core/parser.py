"""Reads the text of a condition or a formula. It is never evaluated as Python."""

import ast
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from functools import reduce
from operator import and_, or_
from typing import Any, TypeGuard

from bocli.core.comparisons import LAST_BITS, Comparison, Joined, Match, Term, Test, Values
from bocli.core.errors import hint, listing
from bocli.core.values import LARGEST, NUMBER, Value, is_number, quoted, to_text, to_value

MAX_LENGTH = 20_000
MAX_DEPTH = 50

FUNCTIONS = {"min": "minimum", "max": "maximum"} | {f: f for f in ("abs", "sqrt", "exp", "log", "log2", "log10")}
ARITHMETIC: dict[type, Callable[[Any, Any, Any], Any]] = {
    ast.Mult: lambda a, b, ops: a * b,
    ast.Div: lambda a, b, ops: a / b,
    ast.FloorDiv: lambda a, b, ops: ops.where(_divides(b, a, ops), ops.round(a / b), a // b),
    ast.Mod: lambda a, b, ops: ops.where(_divides(b, a, ops), 0.0, a % b),
}
OPPOSITE: dict[type, type] = {ast.Lt: ast.GtE, ast.LtE: ast.Gt, ast.Eq: ast.NotEq, ast.In: ast.NotIn}
OPPOSITE |= {after: before for before, after in OPPOSITE.items()}


class Parser:
    """Turns text into tests and terms. Raises ValueError, with the fix."""

    def __init__(
        self,
        text: str,
        numbers: Collection[str],
        choices: Mapping[str, Collection[Value]],
        parents: Mapping[str, Collection[str]],
        usage: str = "a comparison such as `a + 2 * b <= 10`, with ==, !=, <, <=, >, >=, in, and, or, not",
    ):
        if len(text) > MAX_LENGTH:
            raise ValueError(f"it is longer than {MAX_LENGTH} characters. Split it into several.")
        self._text, self._choices, self._parents = text, choices, parents
        # Our names may hold `.` and `-`, so each is swapped for an identifier first.
        self._known = {f"_{index}_": name for index, name in enumerate([*numbers, *choices])}
        stand_ins = {name: identifier for identifier, name in self._known.items()}
        names = "|".join(map(re.escape, sorted(stand_ins, key=len, reverse=True))) or "(?!)"
        token = rf"""("[^"]*"|'[^']*')|(?<![\w.])(?!count\s*\()({names})(?![\w.])|(?<![\w.]){NUMBER}|(#)"""
        source = re.sub(token, lambda m: stand_ins[m[2]] if m[2] else "?" if m[3] else m[0], text)
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(" ".join(source.strip().splitlines()), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise ValueError(f"{quoted(text)} cannot be read. Write {usage}.") from None

    def source(self, node: ast.expr) -> str:
        try:
            text = ast.unparse(node)
        except RecursionError:
            raise ValueError("it is too long. Split it into several.") from None
        return re.sub(r""""[^"]*"|'[^']*'|\b_\d+_\b""", lambda match: self._known.get(match[0], match[0]), text)

    def names_in(self, node: ast.expr) -> set[str]:
        return {name for part in ast.walk(node) if (name := self._name(part))}

    def test(self, node: ast.expr, negated: bool = False, depth: int = 0) -> Test:
        """`not` is pushed down to the comparisons, so that one with an absent value holds either way."""
        _limit(depth)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self.test(node.operand, not negated, depth + 1)
        if isinstance(node, ast.BoolOp):
            tests = [self.test(value, negated, depth + 1) for value in node.values]
            return _joined(tests, every=isinstance(node.op, ast.And) != negated)
        if self._name(node) in self._choices:
            return self._comparison(node, ast.NotEq if negated else ast.Eq, ast.Constant(True), depth)
        if isinstance(node, ast.Compare) and all(type(op) in OPPOSITE for op in node.ops):
            sides = [node.left, *node.comparators]
            ops = [OPPOSITE[type(op)] if negated else type(op) for op in node.ops]
            return _joined([self._comparison(*three, depth) for three in zip(sides, ops, sides[1:])], not negated)
        raise ValueError(f"{quoted(self._text)} is not a comparison. Write one such as `a + b <= 10`.")

    def _name(self, node: ast.AST) -> str | None:
        return self._known.get(node.id) if isinstance(node, ast.Name) else None

    def _comparison(self, left: ast.expr, op: type, right: ast.expr, depth: int) -> Test:
        if op in (ast.In, ast.NotIn):
            if not isinstance(right, ast.List | ast.Tuple) or not right.elts:
                raise ValueError('`in` needs a list. Write one such as `solvent in ["water", "ethanol"]`.')
            each = ast.Eq if op is ast.In else ast.NotEq
            return _joined([self._comparison(left, each, item, depth) for item in right.elts], every=op is ast.NotIn)
        for side, other in ((left, right), (right, left)):
            if (name := self._name(side)) and name in self._choices and op in (ast.Eq, ast.NotEq):
                return Match(name, self._choice(name, other), wanted=op is ast.Eq)
        first, second = self._summands(left, depth), self._summands(right, depth)
        # In `log(x) == 0`, no term gives a scale for the tolerance.
        has_zero = any(isinstance(side, ast.Constant) and side.value == 0 for side in (left, right))
        least_tolerance = 1e-14 if has_zero and len(first + second) == 2 else 0
        return Comparison(first, op, second, self._applies(left, right), least_tolerance)

    def _applies(self, left: ast.expr, right: ast.expr) -> Term:
        names, has_needed = self.names_in(left) | self.names_in(right), self._presence(left, right)
        if names & self._choices.keys():  # They are in a count.
            return has_needed
        parents = [set(self._parents.get(name, ())) for name in names]
        if len(names) != 1 and not (parents and set.intersection(*parents)):
            return has_needed
        return lambda values, ops: has_needed(values, ops) & reduce(or_, [ops.isfinite(values[n]) for n in names])

    def _presence(self, *nodes: ast.AST) -> Term:
        """Whether the names outside any sum or count are all present."""
        names, unseen = set(), list(nodes)
        while unseen:
            node = unseen.pop()
            if name := self._name(node):
                names.add(name)
            elif not _is_sum(node) and not is_count(node):
                unseen += ast.iter_child_nodes(node)
        return lambda values, ops: reduce(and_, [ops.isfinite(values[name]) for name in names], True)

    def _choice(self, name: str, node: ast.expr) -> Term:
        """What the choice `name` is compared with: another such parameter, or one of its own values."""
        if (twin := self._name(node)) and twin in self._choices:
            return lambda values, ops: values[twin]
        literal: Any = node.value if isinstance(node, ast.Constant) else to_value(self.source(node))
        choices = self._choices[name]
        matches = [value for value in choices if repr(value) == repr(literal)] or [
            value for value in choices if is_number(value) and is_number(literal) and value == literal
        ]
        if not matches:
            raise ValueError(f"{literal!r} is not a choice of {name}. {hint(str(literal), map(to_text, choices))}")
        return lambda values, ops: repr(matches[0])

    def _summands(self, node: ast.expr, depth: int) -> list[Term]:
        """The terms of `a + b - c`. A loop, so that a long sum does not count as deep."""
        terms = []
        while isinstance(node, ast.BinOp) and _is_sum(node):
            term = self._summand(node.right, depth + 1)
            terms.append(term if isinstance(node.op, ast.Add) else _negative(term))
            node = node.left
        return [(self._summand if terms else self.number)(node, depth + 1), *reversed(terms)]

    def _summand(self, node: ast.expr, depth: int) -> Term:
        term, presence = self.number(node, depth), self._presence(node)

        def or_zero(values: Values, ops: Any) -> Any:
            is_present = presence(values, ops)
            return 0.0 if is_present is False else ops.where(is_present, term(values, ops), 0.0)

        return or_zero

    def _product(self, node: ast.expr, depth: int) -> Term:
        """`a * b / c`, likewise as a loop."""
        steps = []
        while isinstance(node, ast.BinOp) and type(node.op) in ARITHMETIC:
            steps.append((ARITHMETIC[type(node.op)], self.number(node.right, depth + 1)))
            node = node.left
        first = self.number(node, depth + 1)

        def product(values: Values, ops: Any) -> Any:
            result = first(values, ops)
            for operation, term in reversed(steps):
                result = operation(result, term(values, ops), ops)
            return result

        return product

    def _count(self, nodes: list[ast.expr], depth: int) -> Term:
        usage = ValueError("`count` takes comparisons of names. Write it as in `count(a > 0, b > 0) <= 1`.")
        if any(self._name(node) not in (None, *self._choices) or any(map(is_count, ast.walk(node))) for node in nodes):
            raise usage
        # With an absent value, both a test and its opposite hold.
        pairs = [(self.test(node, False, depth + 1), self.test(node, True, depth + 1)) for node in nodes]
        if not all(map(self.names_in, nodes)):
            raise usage

        def count(values: Values, ops: Any) -> Any:
            if hasattr(ops, "interval"):
                least = sum(1.0 - opposite.may_hold(values, ops) for _, opposite in pairs)
                return ops.interval(least, sum(1.0 * test.may_hold(values, ops) for test, _ in pairs))
            return sum(1.0 * ((test.excess(values, ops) <= 0) & (no.excess(values, ops) > 0)) for test, no in pairs)

        return count

    def number(self, node: ast.expr, depth: int = 0) -> Term:
        _limit(depth)
        if name := self._name(node):
            if name in self._choices:
                raise ValueError(f"{name} is not a number. Compare it with ==, != or in.")
            return lambda values, ops: values[name]
        match node:
            case ast.Constant(value=int() | float() as number) if is_number(number) and abs(number) < LARGEST:
                return lambda values, ops: float(number)
            case ast.UnaryOp(op=ast.UAdd()):
                return self.number(node.operand, depth + 1)
            case ast.UnaryOp(op=ast.USub()):
                return _negative(self.number(node.operand, depth + 1))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                summands = self._summands(node, depth)
                return lambda values, ops: sum(term(values, ops) for term in summands)
            case ast.BinOp(op=ast.Pow()):
                base, power = self.number(node.left, depth + 1), self.number(node.right, depth + 1)
                return lambda values, ops: ops.power(base(values, ops), power(values, ops))
            case ast.BinOp() if type(node.op) in ARITHMETIC:
                return self._product(node, depth)
            case ast.Call(func=ast.Name(id="min" | "max" as called), args=[_, _, *_], keywords=[]):
                terms = [self.number(argument, depth + 1) for argument in node.args]
                return lambda values, ops: reduce(getattr(ops, FUNCTIONS[called]), [t(values, ops) for t in terms])
            case ast.Call(func=ast.Name(id=called), args=[argument], keywords=[]) if FUNCTIONS.get(called) == called:
                inner = self.number(argument, depth + 1)
                return lambda values, ops: getattr(ops, called)(inner(values, ops))
            case ast.Call(args=[_, *_], keywords=[]) if is_count(node):
                return self._count(node.args, depth)
            case ast.Name():
                raise ValueError(f"'{node.id}' is not declared. {hint(node.id, self._known.values())}")
        raise ValueError(
            f"{quoted(self._text)} holds something that is not arithmetic. "
            f"Use numbers, names, + - * / // % ** and {listing([*FUNCTIONS, 'count'])}."
        )


def _is_sum(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)


def is_count(node: ast.AST) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "count"


def _limit(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep. Simplify it.")


def _joined(tests: list[Test], every: bool) -> Test:
    return tests[0] if len(tests) == 1 else Joined(tests, every)


def _negative(term: Term) -> Term:
    return lambda values, ops: -term(values, ops)


def _divides(divisor: Any, number: Any, ops: Any) -> Any:
    """In decimal, where 0.2 goes into 0.6 three times."""
    ratio = number / divisor
    return abs(ratio - ops.round(ratio)) <= LAST_BITS * abs(ratio)
