"""The space as arrays: a row is a point, and a column is a parameter.

An ordered parameter runs from 0 to 1 along its own scale. An unordered one holds the index of its choice. An absent
parameter is NaN.
"""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING, Any

import numpy as np

from bocli.core.space import ABSENT, Choice, Parameter, Range, Space, tagged
from bocli.core.values import Params, Value, is_number
from bocli.model.arrays import Array, Mask

if TYPE_CHECKING:
    from bocli.core.condition import Condition

FARTHEST = 10  # In ranges. A measurement farther out than this says nothing about the space.
ALL_DIGITS = 14
MOST_PLACES = 22  # The largest power of ten that a float holds exactly.


class Domain:
    def __init__(self, space: Space, fixed: Params):
        self.space, self.fixed = space, fixed
        self.parameters = list(space.values())
        self.index = {name: column for column, name in enumerate(space)}
        self.unordered: Mask = np.array([isinstance(p, Choice) and not p.ordered for p in self.parameters])
        self.counts: Array = np.array([p.count for p in self.parameters], dtype=float)
        self.free: Mask = np.array([name not in fixed for name in space]) & (self.counts > 1)
        self.real: Mask = np.isinf(self.counts)
        self.middle: Array = np.where(self.unordered, 0.0, 0.5)
        # A choice that has been removed is still a level, and so its trials tell of the other parameters.
        self._positions = {p.name: dict(p.positions) for p in self.parameters if isinstance(p, Choice)}
        self._log = np.array([isinstance(p, Range) and p.log for p in self.parameters])
        self._first, self._last, self._step = np.array([_grid(p) for p in self.parameters], dtype=float).T
        self._origin = self._warp(self._first)
        span = self._warp(self._last) - self._origin
        self._span = np.where(self.unordered | (span == 0), 1.0, span)
        held = {name: p.level(0) for name, p in space.items() if p.count == 1} | fixed
        self._held = self.filled(self.encode([held])[0])  # A fixed value may be far outside its range.

    def __len__(self) -> int:
        return len(self.parameters)

    def encode(self, points: Sequence[Mapping[str, Value]]) -> Array:
        """A value that no longer means anything in this space becomes infinite."""
        columns = [self._encode(p, [point.get(p.name, ABSENT) for point in points]) for p in self.parameters]
        return np.stack(columns, axis=1)

    def encode_numbers(self, values: Array) -> Array:
        """From a column for each parameter, in which an unordered choice is already its index."""
        return np.column_stack([v if self.unordered[c] else self._units(c, v) for c, v in enumerate(values.T)])

    def decode(self, row: Array, digits: int = ALL_DIGITS) -> Params:
        """A real number is rounded to about `digits` digits of its range."""
        params: Params = {}
        row = self.filled(row)
        for parameter, number, place in zip(self.parameters, self.numbers(row), self.decimals(row, digits)):
            if parameter.name in self.fixed:
                params[parameter.name] = self.fixed[parameter.name]
            elif isinstance(parameter, Range) and parameter.step is None:
                value = float(f"{round(float(number), int(place)):.15g}") + 0.0
                params[parameter.name] = min(max(value, parameter.low), parameter.high)
            else:
                first, _, step = _grid(parameter)
                params[parameter.name] = parameter.level(
                    min(max(round((number - first) / step), 0), int(parameter.count) - 1)
                )
        return self.space.active(params)

    def rounded(self, row: Array, options: np.ndarray) -> Array:
        """The row as `decode` would round it, for each number of digits."""
        with np.errstate(all="ignore"):
            scales = 10 ** self.decimals(row, options[:, None])
            rows = np.clip(self.from_numbers(np.round(self.numbers(row) * scales) / scales), 0, 1)
        return np.where(self.real & self.free & np.isfinite(rows), rows, row)

    def decimals(self, rows: Array, digits: int | np.ndarray) -> Array:
        width = np.where(self._log, self.numbers(rows) * np.minimum(self._span, 1), self._span)
        return digits - np.round(np.log10(width))

    def filled(self, rows: Array) -> Array:
        """With a value for every parameter, in case that it comes to be present."""
        return np.where(np.isfinite(rows), rows, self.middle)

    def at_levels(self, levels: Array) -> Array:
        """From the place of each discrete value among its parameter's; 0 for a real number's low."""
        return self.from_numbers(self._first + levels * self._step)

    def snap(self, rows: Array, columns: Mask | None = None, is_all_present: bool = False) -> Array:
        """The nearest points of the space. Only `columns` are moved onto their steps, if given."""
        rows = np.clip(rows, 0, np.where(self.unordered, self.counts - 1, 1))
        rows = self.filled(rows)
        stepped = ~self.real if columns is None else ~self.real & columns
        if stepped.any():
            steps = np.clip(np.round((self.numbers(rows) - self._first) / self._step), 0, self.counts - 1)
            rows = np.where(stepped, self.at_levels(steps), rows)
        if not self.free.all():
            rows = np.where(self.free, rows, self._held)
        return np.where(self.present(rows), rows, np.nan) if self.is_conditional and not is_all_present else rows

    def spread(self, quantiles: Array) -> Array:
        """Points from uniform numbers, such that the ends of a grid are as likely as its middle."""
        half = np.where(self.real | self._log, 0, 0.5 / np.maximum(self.counts - 1, 1))
        return self.snap(np.where(self.unordered, self.choices(quantiles), quantiles * (1 + 2 * half) - half))

    def choices(self, quantiles: Array) -> Array:
        """For the unordered columns, the index that each uniform number picks."""
        return np.floor(quantiles * np.where(self.unordered, self.counts, 0))

    def contains(self, rows: Array) -> Mask:
        """Whether rows are within the bounds and choices, and have the fixed values."""
        inside = (rows > -1e-9) & (rows < np.where(self.unordered, self.counts - 1, 1) + 1e-9)
        return np.all(np.where(self.free, inside, np.abs(rows - self._held) < 1e-9) | np.isnan(rows), axis=1)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return self.spread(rng.random((count, len(self))))

    @property
    def is_conditional(self) -> bool:
        return any(parameter.when for parameter in self.parameters)

    @property
    def may_run_out(self) -> bool:
        return self.is_conditional or not (self.real & self.free).any()

    def present(self, rows: Array) -> Mask:
        present = np.ones(rows.shape, dtype=bool)
        for parameter in self.space.parents_first:
            for name, allowed in parameter.when.items():
                parent = self.index[name]
                matches = np.abs(rows[:, parent, None] - self._encode(self.space[name], allowed)) < 1e-12
                present[:, self.index[parameter.name]] &= present[:, parent] & matches.any(axis=1)
        return present

    def deciding(self, names: set[str]) -> Mask:
        """The free columns on which the values of these parameters depend."""
        names = set(names)
        for parameter in reversed(self.space.parents_first):
            if parameter.name in names:
                names |= parameter.when.keys()
        return np.array([name in names for name in self.space]) & self.free

    def satisfies(self, rows: Array, rules: Sequence["Condition"]) -> Mask:
        values = self.columns(rows, {name for rule in rules for name in rule.names})
        with np.errstate(all="ignore"):
            return reduce(and_, [rule.excess(values, np) <= 0 for rule in rules], np.ones(len(rows), dtype=bool))

    def numbers(self, rows: Array) -> Array:
        """In the parameters' own units; for choices, positions in the list."""
        warped = self._origin + rows * self._span
        return np.exp(warped, out=warped, where=self._log)

    def from_numbers(self, numbers: Array) -> Array:
        return (self._warp(numbers) - self._origin) / self._span

    def columns(
        self, rows: Array, names: set[str], like: Array | None = None, is_all_present: bool = False
    ) -> dict[str, Any]:
        """Values by name, as a condition takes them. Nudged copies of `like` keep the parameters that it has."""
        numbers = self.numbers(self.filled(rows))
        present = self.present(rows) if like is None else np.tile(self.present(like), (len(rows) // len(like), 1))
        present |= is_all_present
        columns: dict[str, Any] = {}
        for name in names:
            parameter, column = self.space[name], self.index[name]
            if isinstance(parameter, Choice) and not parameter.ordered:
                columns[name] = np.array([*map(repr, parameter.levels), repr(ABSENT)])[
                    np.where(present[:, column], numbers[:, column], -1).astype(int)
                ]
                continue
            values: Any = self.fixed[name] if name in self.fixed else self._exact(column, numbers[:, column])
            columns[name] = np.where(present[:, column], values, np.nan)
        return columns

    def _exact(self, column: int, numbers: Array) -> Array:
        """A column's values without the error of scaling, which would make 64 into 63.999… and break `n % 8 == 0`."""
        parameter, first, step = self.parameters[column], self._first[column], self._step[column]
        noise = numbers * max(self._span[column], 1) if self._log[column] else self._span[column]
        if self.real[column]:
            return np.where(np.abs(numbers) < 1e-15 * noise, 0.0, numbers)
        nearest = first + np.round((numbers - first) / step) * step
        places = max(-int(Decimal(repr(float(number))).as_tuple().exponent) for number in (first, step))
        if 0 < places <= MOST_PLACES:
            nearest = np.round(nearest, places)
        numbers = np.where(np.abs(numbers - nearest) < 1e-12 * noise, nearest, numbers)
        if isinstance(parameter, Choice):
            return np.interp(numbers, np.arange(parameter.count), parameter.levels)
        return numbers

    def _warp(self, numbers: Array) -> Array:
        return np.log(numbers, out=np.array(numbers, dtype=float), where=self._log)

    def _encode(self, parameter: Parameter, values: Sequence[Any]) -> Array:
        column = self.index[parameter.name]
        if isinstance(parameter, Choice) and not parameter.ordered:
            positions = self._positions[parameter.name]
            return np.array(
                [math.nan if v is ABSENT else positions.setdefault(tagged(v), len(positions)) for v in values],
                dtype=float,
            )
        units = self._units(
            column, np.array([value if is_number(value) else math.nan for value in values], dtype=float)
        )
        units[~(np.abs(units) <= FARTHEST)] = math.inf
        units[np.array([value is ABSENT for value in values], dtype=bool)] = math.nan
        return units

    def _units(self, column: int, numbers: Array) -> Array:
        with np.errstate(all="ignore"):
            if isinstance(parameter := self.parameters[column], Choice):
                numbers = _position(numbers, parameter.levels)
            return ((np.log(numbers) if self._log[column] else numbers) - self._origin[column]) / self._span[column]


def _grid(parameter: Parameter) -> tuple[float, float, float]:
    """The first value, the last, and the step."""
    if not isinstance(parameter, Range):
        return 0, parameter.count - 1, 1
    if parameter.step is None:
        return parameter.low, parameter.high, 1
    return parameter.low, parameter.level(int(parameter.count) - 1), parameter.step


def _position(numbers: Array, levels: list[float]) -> Array:
    """Where numbers fall on a ladder of choices, which goes on beyond its ends."""
    if len(levels) == 1:
        return numbers - levels[0]
    below = np.minimum(numbers - levels[0], 0) / (levels[1] - levels[0])
    above = np.maximum(numbers - levels[-1], 0) / (levels[-1] - levels[-2])
    return np.interp(numbers, levels, np.arange(len(levels))) + below + above
