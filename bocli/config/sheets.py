"""A sheet of trials as rows of cells, by our own column names and with plain numbers."""

from dataclasses import dataclass
from functools import partial

from bocli.config import Config
from bocli.config.columns import find_columns, is_value
from bocli.core.errors import BocliError, listing
from bocli.core.space import Choice, Space
from bocli.table import numbers
from bocli.table.records import Record, Table
from bocli.table.summaries import without_summaries


@dataclass
class Sheet:
    name: str
    rows: list[tuple[int, dict[str, str]]]  # Each row's line, and its filled cells by our names.
    ignored: list[str]
    faults: list[tuple[int, str]]
    summaries: list[int]  # The lines of rows such as Total, which are left out.


def read_sheet(content: bytes, name: str, config: Config, has_others: bool = False) -> Sheet:
    table, names = Table(content, name), ["id", "note", "state", *config.space, *config.objective.metrics]
    header, columns = find_columns(table, config, names, has_others)
    if not config.objective.goals.keys() & set(columns):
        raise BocliError(
            f"{name}:{header.line}: there is no column for {listing(config.objective.goals)}. Add one, or give "
            "your own column's title under objective.labels."
        )
    summaries: list[int] = []
    records = list(without_summaries(table.body(header), name, partial(is_value, config, columns), summaries.append))
    sheet = Sheet(name, rows=[], ignored=_ignored(header.cells, columns, records), faults=[], summaries=summaries)
    for line, cells in records:
        if len(cells) > len(columns) and (fault := header.spill_fault(cells, columns[-1] in ("note", None))):
            sheet.faults.append((line, fault))
        elif row := {column: cell for column, cell in zip(columns, cells) if column and cell}:
            sheet.rows.append((line, row))
    texts = {name for name, p in config.space.items() if isinstance(p, Choice) and not p.ordered} | {"note", "state"}
    numeric = [column for column in columns if column and column not in texts]
    _plain_numbers(sheet, numeric, header.separator, config.space)
    return sheet


def _ignored(header: list[str], columns: list[str | None], records: list[Record]) -> list[str]:
    ignored = []
    for index, (title, column) in enumerate(zip(header, columns)):
        if title and not column:
            ignored.append(title)
        elif not title and any(index < len(cells) and cells[index] for _, cells in records):
            ignored.append(f"number {index + 1} (no title)")
    return ignored


def _plain_numbers(sheet: Sheet, columns: list[str], separator: str, space: Space) -> None:
    """Rewrites decimal commas and grouped thousands. A row with a number that reads both ways becomes a fault."""
    cells = [row[column] for _, row in sheet.rows for column in columns if column in row]
    if numbers.are_plain(cells, separator):
        return
    mark, rows = numbers.decimal_mark(cells, separator), []
    marks = {
        column: mark or numbers.decimal_mark((row[column] for _, row in sheet.rows if column in row), separator)
        for column in columns
    }
    for line, row in sheet.rows:
        try:
            for column in columns:
                if cell := row.get(column):
                    # Among both marks, bocli wrote the points in its own cells. It writes no zero at the end.
                    is_ours = not mark and "id" in row and (column in space or "state" in row) and cell[-1] != "0"
                    row[column] = numbers.plain(cell, "." if is_ours else marks[column])
        except ValueError as error:
            sheet.faults.append((line, f"{column}: {error}"))
        else:
            rows.append((line, row))
    sheet.rows = rows
