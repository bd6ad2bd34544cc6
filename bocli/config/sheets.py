"""A sheet of trials or of points as rows of cells, by our own column names and with plain numbers."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from bocli.config import Config
from bocli.config.columns import Columns, is_numeric
from bocli.config.parameters import RESERVED
from bocli.core.errors import BocliError, listing
from bocli.core.space import Space
from bocli.core.values import NUMBER, quoted, split_bound, split_error_bar
from bocli.table import numbers
from bocli.table.files import read_tables
from bocli.table.records import Record
from bocli.table.titles import without_unit

MAX_FAULTS = 20


@dataclass
class Sheet:
    name: str
    columns: Columns
    rows: list[tuple[int, dict[str, str]]] = field(default_factory=list)  # Each one's line, and its filled cells.
    faults: list[tuple[int, str]] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # Titles.
    summaries: list[int] = field(default_factory=list)  # The lines of rows such as Total, which are left out.
    is_alone: bool = True  # Whether the file holds nothing besides this table.

    def refuse(self, faults: list[tuple[int, str]], *fixes: str) -> None:
        if faults:
            lines = [f"{self.name}:{line}: {fault}" for line, fault in sorted(faults)[:MAX_FAULTS]]
            raise BocliError("\n".join([*lines, *["There are more."] * (len(faults) > MAX_FAULTS), *fixes]))


def read_sheet(
    content: bytes, name: str, config: Config, worksheet: str | None = None, ignore: Collection[str] = ()
) -> Sheet:
    """Of trials."""
    tables = read_tables(content, name, worksheet)
    columns = Columns(tables, config, [*RESERVED, *config.space, *config.objective.metrics], ignore)
    if not {*config.objective.needed} & set(columns.names):
        raise BocliError(
            f"{columns.where}: there is no column for {listing(config.objective.essential)}. Add one, or give "
            "your own column's title under objective.labels."
        )
    sheet = _read(columns, config)
    sheet.is_alone = columns.header == columns.table.head[0] and sum(bool(t.worksheet and t.head) for t in tables) < 2
    return sheet


def read_points(content: bytes, name: str, config: Config, worksheet: str | None = None) -> Sheet:
    """Of parameters alone."""
    return _read(Columns(read_tables(content, name, worksheet), config, list(config.space)), config)


def _read(columns: Columns, config: Config) -> Sheet:
    table, names, sheet = columns.table, columns.names, Sheet(columns.table.name, columns)
    records = list(columns.data(table.body(columns.header), sheet.summaries.append))
    sheet.ignored = _ignored(columns, records)
    numeric = {
        place: columns.unit(place) for place, c in enumerate(columns.columns) if c and is_numeric(config, c.name)
    }
    with_units = {place: unit for place, unit in numeric.items() if unit}
    bars = {place: column.name for place, column in enumerate(columns.columns) if column and column.is_bar}
    for line, cells in records:
        if len(cells) > len(names) and (fault := table.spill_fault(cells, len(names), names[-1] in ("note", None))):
            sheet.faults.append((line, fault))
            continue
        if with_units:
            cells = [_bare(cell, with_units[p]) if p in with_units else cell for p, cell in enumerate(cells)]
        row = {name: cell for name, cell in zip(names, cells) if name and cell}
        for place, metric in bars.items():
            _add_bar(row, metric, "".join(cells[place : place + 1]))
        if row:
            sheet.rows.append((line, row))
    _plain_numbers(sheet, [name for place in numeric if (name := names[place])], table.usual_mark, config.space)
    return sheet


def _bare(cell: str, unit: str) -> str:
    sign, rest = split_bound(cell)
    return sign + " ± ".join(without_unit(part, unit) for part in split_error_bar(rest))


def _add_bar(row: dict[str, str], metric: str, bar: str) -> None:
    if re.fullmatch(r"[-+−]?[\d.,][-+\d.,\s'’eE]*", value := row.get(metric, "")) and not numbers.GAP.fullmatch(bar):
        row[metric] = f"{value} ± {bar.removeprefix('±').strip()}"


def _ignored(columns: Columns, records: list[Record]) -> list[str]:
    ignored = []
    for index, (title, column) in enumerate(zip(columns.titles, columns.columns)):
        if title and not column:
            ignored.append(title)
        elif not title and any(index < len(cells) and cells[index] for _, cells in records):
            ignored.append(f"number {index + 1} (no title)")
    return ignored


def _plain_numbers(sheet: Sheet, columns: list[str], usual: str, space: Space) -> None:
    """Rewrites decimal commas and grouped thousands. A row with a number that reads both ways becomes a fault."""
    cells = [row[column] for _, row in sheet.rows for column in columns if column in row]
    if numbers.are_plain(cells, usual):
        return
    mark, rows = numbers.decimal_mark(cells, usual), []
    marks = {
        column: mark or numbers.decimal_mark((row[column] for _, row in sheet.rows if column in row), usual)
        for column in columns
    }
    for line, row in sheet.rows:
        try:
            for column in columns:
                if cell := row.get(column):
                    # Among both marks, bocli wrote the points in its own cells. It writes no zero at the end.
                    is_ours = not mark and "id" in row and (column in space or "state" in row) and cell[-1] != "0"
                    row[column] = numbers.plain(cell, "." if is_ours else marks[column])
                    _refuse_percent(row[column])
        except ValueError as error:
            sheet.faults.append((line, f"{column}: {error}"))
        else:
            rows.append((line, row))
    sheet.rows = rows


def _refuse_percent(cell: str) -> None:
    if cell.endswith("%") and re.fullmatch(NUMBER, number := cell.rstrip("% ").replace(",", ".")):
        raise ValueError(
            f"{quoted(cell)} has a per cent sign. For {number}, add (%) to the column's title. "
            f"For {float(number) / 100:.12g}, format the column as plain numbers."
        )
