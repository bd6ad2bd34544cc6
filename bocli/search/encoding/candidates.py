"""The sheet of candidates as arrays. It is read by whole columns, since it may have a million rows."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from bocli.config import Config
from bocli.config.columns import Columns, is_numeric
from bocli.core.errors import BocliError, counted, listing
from bocli.core.space import ABSENT, Choice, Parameter, Range, tagged
from bocli.core.values import Params, Value, is_number, quoted, to_number
from bocli.model.arrays import Array, Indices, Mask, row_keys
from bocli.search.encoding.domain import Domain
from bocli.table import numbers
from bocli.table.files import read_tables
from bocli.table.records import Table
from bocli.table.titles import without_unit

MAX_LINES = 1_000_000


class Cells(NamedTuple):
    lines: list[int]  # Of each row.
    names: list[str]
    columns: list[list[str]]
    usual_mark: str

    def at(self, row: int, column: int) -> tuple[int, str, str]:
        return self.lines[row], self.names[column], self.columns[column][row]


class Candidates:
    """The distinct rows that the space and the constraints allow, in the sheet's order.

    `values` has each number as it is written, the index of an unordered choice, or NaN for an absent parameter.
    `rows` has the same points as the domain encodes them, which is not exact.
    """

    def __init__(self, config: Config, remark: Callable[[str], None]):
        assert config.candidates
        self.name, self._domain = str(config.candidates), Domain(config.space, {})
        cells = _cells(read_tables(config.candidates.content, self.name), config)
        values = self._values(cells)
        rows = self._domain.encode_numbers(values)
        present = self._domain.present(rows)
        if len(faults := np.argwhere(present & np.isnan(values))):
            line, name, cell = cells.at(*faults[0])
            raise BocliError(f"{self.name}:{line}: {_unreadable(name, cell)}")
        values, rows = np.where(present, values + 0.0, np.nan), np.where(present, rows, np.nan)
        kept = self._in_space(values, cells, remark)
        kept = kept[self._satisfies(values[kept], rows[kept], config)]
        if not len(kept):
            rules = listing(config.constraints)
            raise BocliError(f"No row of {self.name} satisfies the constraints ({rules}). Loosen them, or add rows.")
        self._first = dict(zip(row_keys(values[kept[::-1]]), kept[::-1].tolist()))  # Each point's first row.
        self._kept = kept = np.sort(list(self._first.values()))
        self.values, self.rows, self._listed = values[kept], rows[kept], len(values)

    def __str__(self) -> str:
        usable = "" if len(self.rows) == self._listed else f", of which {len(self.rows)} distinct and allowed"
        return f"{self.name}, {counted(self._listed, 'row')}{usable}"

    def point(self, index: int) -> Params:
        return {
            parameter.name: parameter.level(int(value)) if is_unordered else parameter.read(value)
            for parameter, is_unordered, value in zip(
                self._domain.parameters, self._domain.unordered, self.values[index].tolist()
            )
            if not math.isnan(value)
        }

    def among(self, points: Iterable[Mapping[str, Value]]) -> Mask:
        """Which candidates are among these points."""
        wanted = np.array(
            [[_number(p, point.get(p.name, ABSENT)) for p in self._domain.parameters] for point in points]
        )
        return np.isin(self._kept, [self._first.get(key, -1) for key in row_keys(wanted)] if len(wanted) else [])

    def agreeing(self, fixed: Params) -> Mask:
        """Which have the fixed values, where they have the parameter at all."""
        values = self.values[:, [self._domain.index[name] for name in fixed]]
        wanted = [_number(self._domain.space[name], value) for name, value in fixed.items()]
        return ((values == wanted) | np.isnan(values)).all(axis=1)

    def _values(self, sheet: Cells) -> Array:
        """NaN for a cell that holds no value, and infinite for text that is none of the choices."""
        domain, (lines, _, columns, usual_mark) = self._domain, sheet
        values = np.empty((len(lines), len(columns)))
        ordered = np.flatnonzero(~domain.unordered)
        try:
            read = np.array(numbers.read_columns([columns[column] for column in ordered], usual_mark))
        except numbers.Ambiguous as error:
            line, name, _ = sheet.at(error.row, ordered[error.column])
            raise BocliError(f"{self.name}:{line}: {name}: {error}") from None
        values[:, ordered] = np.where(np.isfinite(read), read, np.nan).reshape(len(ordered), len(lines)).T
        for column, (parameter, cells) in enumerate(zip(domain.parameters, columns)):
            if isinstance(parameter, Choice) and not parameter.ordered:
                indices = {cell: _index(parameter, cell) for cell in set(cells)}
                values[:, column] = [indices[cell] for cell in cells]
        return values

    def _in_space(self, values: Array, cells: Cells, remark: Callable[[str], None]) -> Indices:
        """The others are no fault, since a range can be narrowed. But one may hold a typo, so they are reported."""
        allowed = np.column_stack([_allowed(*pair) for pair in zip(self._domain.parameters, values.T)])
        allowed |= np.isnan(values)
        kept = np.flatnonzero(allowed.all(axis=1))
        if left_out := len(values) - len(kept):
            line, name, cell = cells.at(*np.argwhere(~allowed)[0])
            example = f"On line {line}, {name} is {quoted(cell)}"
            if not len(kept):
                raise BocliError(f"No row of {self.name} is in the space. {example}. Widen it, or correct the sheet.")
            remark(f"Left out, as outside the space: {counted(left_out, 'row')} of {self.name}. {example}.")
        return kept

    def _satisfies(self, values: Array, rows: Array, config: Config) -> Mask:
        """By the numbers as they are written, since a row may lie exactly on a constraint's edge."""
        domain, satisfied = self._domain, np.ones(len(rows), dtype=bool)
        for rule in config.constraints:
            choices = {name for name in rule.names if domain.unordered[domain.index[name]]}
            operands = {name: values[:, domain.index[name]] for name in rule.names}
            with np.errstate(all="ignore"):
                satisfied &= rule.excess(operands | (domain.columns(rows, choices) if choices else {}), np) <= 0
        return satisfied


def _cells(tables: list[Table], config: Config) -> Cells:
    found = Columns(tables, config, list(config.space))
    table, names = found.table, found.names
    if table.height > MAX_LINES:
        raise BocliError(f"{table.name} has more than {MAX_LINES:,} lines. Keep fewer candidates.")
    if missing := [name for name in config.space if name not in names]:
        raise BocliError(
            f"{found.where}: there is no column for {listing(missing)}. Add one for each parameter, or "
            "give your own column's title as its `label`."
        )
    places, lines, cells = [names.index(name) for name in config.space], [], []
    for line, record in found.data(table.rectangle(found.header, ends_in_text=names[-1] is None)):
        if any(own := [*map(record.__getitem__, places)]):
            lines.append(line)
            cells += own  # One flat list, which the garbage collector does not walk for every row.
    if not lines:
        raise BocliError(f"{table.name} has no rows under its header. Add one for each candidate.")
    columns = [cells[column :: len(places)] for column in range(len(places))]
    for column, (name, place) in enumerate(zip(config.space, places)):
        if (unit := found.unit(place)) and is_numeric(config, name):
            columns[column] = [without_unit(cell, unit) for cell in columns[column]]
    return Cells(lines, list(config.space), columns, table.usual_mark)


def _index(parameter: Choice, cell: str) -> float:
    value = parameter.find(cell)
    return math.inf if value is ABSENT and cell else _number(parameter, value)


def _number(parameter: Parameter, value: Any) -> float:
    """A value as `Candidates.values` would hold it."""
    if value is ABSENT:
        return math.nan
    if isinstance(parameter, Choice) and not parameter.ordered:
        return float(parameter.positions.get(tagged(value), math.inf))
    return value + 0.0 if is_number(value) else math.inf


def _allowed(parameter: Parameter, values: Array) -> Mask:
    if isinstance(parameter, Choice):
        return np.isin(values, parameter.levels) if parameter.ordered else np.isfinite(values)
    if isinstance(parameter, Range) and parameter.step is None:
        return (parameter.low <= values) & (values <= parameter.high)
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([parameter.allows(int(v) if v.is_integer() else v) for v in distinct.tolist()])[places]


def _unreadable(name: str, cell: str) -> str:
    try:
        to_number(cell or 0)
    except ValueError as error:
        return f"{name}: {error}"
    return f"there is no value for {name}. Fill it in, or remove the row."
