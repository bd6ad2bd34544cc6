"""The parameters and the values that they can take. `search.domain` is their form as arrays."""

import math
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import repeat
from typing import Any

from bocli.core.errors import hint
from bocli.core.files import NamedFile
from bocli.core.values import Params, Value, composed, is_number, quoted, to_number, to_text, to_value

ABSENT: Any = ...  # None is a value that a choice can take.

Levels = Iterable[Value]


def variable_name(kind: str, name: str) -> str:
    """A shell takes only ASCII in a name, so other letters go by their code: α becomes U391."""
    ascii_name = re.sub(r"[^\x00-\x7f]", lambda match: f"U{ord(match[0]):X}", name.upper())
    return f"BOCLI_{kind}_{re.sub('[^A-Z0-9]', '_', ascii_name)}"


def tagged(value: object) -> Hashable:
    """Keeps 1, 1.0 and true apart, which Python takes for equal."""
    return type(value), value


def _as_saved(text: str) -> str:
    """What a spreadsheet leaves of a choice: it takes 1:1 for the time 01:01:00, and may save ₂ as 2."""
    if clock := re.fullmatch(r"(\d{1,4}):(\d\d?)(?::(\d\d?))?(?: ([AP])M)?", text):
        hours, minutes, seconds = (int(part or 0) for part in clock.groups()[:3])
        return f"{hours % 12 + 12 * (clock[4] == 'P') if clock[4] else hours}:{minutes}:{seconds}"
    return unicodedata.normalize("NFKC", text)


@dataclass(frozen=True, kw_only=True)
class Parameter:
    name: str
    label: str | None = None
    unit: str | None = None
    flag: str | None = None
    default: Value = ABSENT
    previously: Value = ABSENT  # Its value in the trials from before it was declared.
    when: Mapping[str, Sequence[Value]] = field(default_factory=dict)

    @property
    def variable(self) -> str:
        return variable_name("PARAM", self.name)

    @property
    def count(self) -> float:
        """How many values it can take; infinite for a real number."""
        raise NotImplementedError

    def level(self, index: int) -> Value:
        raise NotImplementedError

    def read(self, given: Any) -> Value:
        """The value that a user means, which may be out of range. Raises ValueError."""
        raise NotImplementedError

    def allows(self, value: Value) -> bool:
        raise NotImplementedError

    def is_active(self, params: Mapping[str, Value]) -> bool:
        return all(
            parent in params and tagged(params[parent]) in map(tagged, allowed) for parent, allowed in self.when.items()
        )


@dataclass(frozen=True, kw_only=True)
class Range(Parameter):
    low: float
    high: float
    log: bool = False
    step: float | None = None
    integer: bool = False

    @cached_property
    def count(self) -> float:
        if self.step is None:
            return 1 if self.low == self.high else math.inf
        return int(self._steps_to(self.high)) + 1

    @cached_property
    def is_whole(self) -> bool:
        return self.step is not None and self.step % 1 == 0 and self.low % 1 == 0

    def _steps_to(self, value: float) -> Decimal:
        # In decimal, where 0.3 is exactly three steps of 0.1.
        return (Decimal(repr(value)) - Decimal(repr(self.low))) / Decimal(repr(self.step))

    def level(self, index: int) -> int | float:
        value = Decimal(repr(self.low)) + index * Decimal(repr(self.step or 0))
        return int(value) if self.is_whole else float(value)

    def read(self, given: Any) -> Value:
        number = to_number(given)
        if self.integer and number % 1:
            raise ValueError(f"{quoted(given)} is not a whole number. Round it, or remove `type: int`.")
        return int(number) if self.is_whole and number % 1 == 0 else float(number)

    def allows(self, value: Any) -> bool:
        if not is_number(value) or not self.low <= value <= self.high:
            return False
        if self.is_whole and type(value) is int:  # Decimal takes ten times as long.
            return (value - int(self.low)) % int(self.step or 1) == 0
        return self.step is None or self.level(round(self._steps_to(value))) == value

    def __str__(self) -> str:
        text = f"{self.low:.12g} to {self.high:.12g}"
        if self.integer:
            text = f"whole numbers {text}"
        if self.step and not (self.integer and self.step == 1):
            text += f" in steps of {self.step:.12g}"
        return f"{text}, log scale" if self.log else text


@dataclass(frozen=True, kw_only=True)
class Choice(Parameter):
    choices: Sequence[Value]
    features: NamedFile | None = None  # A sheet of numbers about each choice, which then say how alike they are.

    @property
    def count(self) -> int:
        return len(self.choices)

    @cached_property
    def ordered(self) -> bool:
        return not self.features and all(map(is_number, self.choices)) and len(set(self.choices)) == len(self.choices)

    @cached_property
    def levels(self) -> list[Any]:
        choices: list[Any] = list(self.choices)
        return sorted(choices) if self.ordered else choices

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        return {tagged(value): index for index, value in enumerate(self.levels)}

    def level(self, index: int) -> Value:
        return self.levels[index]

    def read(self, given: Any) -> Value:
        if self.ordered:
            number = to_number(given)
            return self.levels[self.levels.index(number)] if number in self.levels else number
        if isinstance(given, str):
            given = str(given)  # NumPy has its own type.
        if (given is None or isinstance(given, (str, int, float))) and self.allows(given):
            return given
        text = given.strip() if isinstance(given, str) else str(given)
        if (value := self.find(text)) is ABSENT:
            raise ValueError(f"{quoted(given)} is not one of its choices. {hint(text, map(to_text, self.levels))}")
        return value

    def find(self, text: str) -> Value:
        """The one choice that the text spells, by the strictest way that gives one; or ABSENT."""
        spellings = (text, composed(text), composed(text).casefold(), to_value(text), _as_saved(text))
        for way, spelling in enumerate(spellings):
            if len(matches := self._spellings.get((way, spelling), [])) == 1 and not isinstance(spelling, bool):
                return matches[0]
        return ABSENT

    @cached_property
    def _spellings(self) -> dict[tuple[int, Value], list[Value]]:
        spellings: dict[tuple[int, Value], list[Value]] = {}
        for value in self.levels:
            text = to_text(value)
            ways = [(0, text), (0, f'"{value}"'), (1, composed(text)), (2, composed(text).casefold())]
            ways += [
                (4, saved) for saved in {_as_saved(text), _as_saved(text.encode("cp1252", "replace").decode("cp1252"))}
            ]
            for way in [*ways, (3, value)] if is_number(value) else ways:
                spellings.setdefault(way, []).append(value)
        return spellings

    def allows(self, value: Value) -> bool:
        return value in self.levels and is_number(value) if self.ordered else tagged(value) in self.positions

    def __str__(self) -> str:
        return "one of " + ", ".join(map(to_text, self.levels))


class Space(dict[str, Parameter]):
    """Parameters by name, in the config's order. Conditions must not form a cycle."""

    @cached_property
    def parents_first(self) -> list[Parameter]:
        depth: dict[str, int] = {}

        def depth_of(name: str) -> int:
            if name not in depth:
                depth[name] = 1 + max(map(depth_of, self[name].when), default=0)
            return depth[name]

        return [self[name] for name in sorted(self, key=depth_of)]

    @cached_property
    def _unordered(self) -> list[str]:
        return [name for name, parameter in self.items() if isinstance(parameter, Choice) and not parameter.ordered]

    @cached_property
    def _previously(self) -> list[Parameter]:
        return [parameter for parameter in self.parents_first if parameter.previously is not ABSENT]

    @cached_property
    def defaults(self) -> Params:
        return {name: parameter.default for name, parameter in self.items() if parameter.default is not ABSENT}

    def key(self, params: Mapping[str, object]) -> tuple[Any, ...]:
        """Equal for two trials at the same point. It begins with the values."""
        return (*map(params.get, self, repeat(ABSENT)), *map(type, map(params.get, self._unordered)))

    def active(self, params: Mapping[str, Value]) -> Params:
        """Those of `params` whose conditions hold."""
        kept: Params = {}
        for parameter in self.parents_first:
            if parameter.name in params and parameter.is_active(kept):
                kept[parameter.name] = params[parameter.name]
        return {name: kept[name] for name in self if name in kept}

    def missing(self, params: Mapping[str, Value]) -> list[str]:
        return [name for name, parameter in self.items() if name not in params and parameter.is_active(params)]

    def agrees(self, params: Mapping[str, Value], fixed: Mapping[str, Value]) -> bool:
        """Whether `params` have the fixed values, where they have the parameter at all."""
        return self.key(params) == self.key({name: fixed.get(name, value) for name, value in params.items()})

    def backfilled(self, params: Params) -> Params:
        """An old trial's parameters, with those declared since at their `previously`."""
        for parameter in self._previously:
            if parameter.name not in params and parameter.is_active(params):
                params = params | {parameter.name: parameter.previously}
        return params

    def walk(self, levels: Mapping[str, Levels], viable: Callable[[Params, str], bool]) -> Iterator[Params | None]:
        """Every combination of the levels once, lazily; the last parameter changes fastest.

        `viable` sees a point's beginning, and the name just decided. If it says no, one None stands for all that
        begins so.
        """

        def extended(point: Params, parameter: Parameter) -> Iterator[Params | None]:
            if not parameter.is_active(point):
                yield point if viable(point, parameter.name) else None
                return
            for value in levels[parameter.name]:
                longer = point | {parameter.name: value}
                yield longer if viable(longer, parameter.name) else None

        order = self.parents_first
        stack = [extended({}, order[0])]  # Not recursion, which a thousand parameters would overflow.
        while stack:
            for point in stack[-1]:
                if point is None:
                    yield None
                elif len(stack) == len(order):
                    yield {name: point[name] for name in self if name in point}
                else:
                    stack.append(extended(point, order[len(stack)]))
                    break
            else:
                stack.pop()


@dataclass(frozen=True)
class AllLevels:
    """A discrete parameter's values, never held in memory."""

    parameter: Parameter

    def __iter__(self) -> Iterator[Value]:
        return map(self.parameter.level, range(int(self.parameter.count)))
