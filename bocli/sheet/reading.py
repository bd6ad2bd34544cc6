"""Finds the table in a sheet as people save it: by our own column names, under any title, with any separator."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from bocli.config import Config
from bocli.core.errors import BocliError, listing, near_miss
from bocli.core.space import Choice, Space
from bocli.core.values import NUMBER, composed
from bocli.sheet import numbers
from bocli.sheet.writing import unguarded

MAX_BYTES = 200_000_000
MAX_TITLE_ROWS = 100
MAX_COLUMNS = 2000  # That are looked at to find the header.
SEPARATORS = ",;\t|"

Record = tuple[int, list[str]]  # A row's first line, and its cells.


@dataclass
class Sheet:
    name: str
    rows: list[tuple[int, dict[str, str]]]  # Each row's line, and its filled cells by our names.
    ignored: list[str]
    faults: list[tuple[int, str]]


def read_sheet(content: bytes, name: str, config: Config) -> Sheet:
    if len(content) > MAX_BYTES:
        raise BocliError(f"{name} is larger than {MAX_BYTES:,} bytes. Split it into several sheets.")
    not_text = BocliError(f"{name} is not UTF-8 text. In the spreadsheet, save it as 'CSV UTF-8'.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise not_text from None
    if "\0" in text.partition("\n")[0]:  # Further down, it may be in a note.
        raise not_text
    lines, titles = io.StringIO(text, newline="").readlines(), _titles(config)
    if not (found := _find_header(lines, titles)):
        raise BocliError(
            f"{name} has no header row with any of {listing(['id', *config.space, *config.objective.metrics])}. "
            "Name the columns, as `bocli suggest --format csv` does."
        )
    separator, (header_line, header) = found
    columns = _columns(header, titles, config, f"{name}:{header_line}")
    records = [
        (line, cells)
        for line, cells in _records(lines, separator, check_quotes_of=name)
        if line > header_line and cells != header  # Sheets that were joined repeat their header.
    ]
    sheet = Sheet(name, rows=[], ignored=_ignored(header, columns, records), faults=[])
    for line, cells in records:
        if len(cells) > len(header) and _has_spilled(cells, columns, separator):
            fix = f"Put values that hold '{separator}' in quotes, or write numbers with a decimal point."
            sheet.faults.append((line, f"this row has more cells than the header. {fix}"))
        elif row := {column: cell for column, cell in zip(columns, cells) if column and cell}:
            sheet.rows.append((line, row))
    if "'" in text:
        sheet.rows = [(line, {column: unguarded(cell) for column, cell in row.items()}) for line, row in sheet.rows]
    texts = {name for name, p in config.space.items() if isinstance(p, Choice) and not p.ordered} | {"note", "state"}
    _plain_numbers(sheet, [column for column in columns if column and column not in texts], separator, config.space)
    return sheet


def _find_header(lines: list[str], titles: dict[str, str]) -> tuple[str, Record] | None:
    """The separator and the row that give the most known columns; of equals, the highest row."""
    found, best = None, (0, 0)
    for separator in SEPARATORS:
        for line, cells in itertools.islice(_records(lines, separator), MAX_TITLE_ROWS):
            known = {_column(cell, titles) for cell in cells[:MAX_COLUMNS]} - {None}
            if (len(known), -line) > best:
                found, best = (separator, (line, cells)), (len(known), -line)
    return found


def _records(lines: list[str], separator: str, check_quotes_of: str | None = None) -> Iterator[Record]:
    """The rows that hold anything. `check_quotes_of` names the sheet, once the separator is known to be right."""
    csv.field_size_limit(MAX_BYTES)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        # A row of several lines holds either a long note or the rows that a stray quotation mark has swallowed.
        if check_quotes_of and reader.line_num > line:
            try:
                list(csv.reader(lines[line - 1 : reader.line_num], reader.dialect, strict=True))
            except csv.Error:
                raise BocliError(
                    f"{check_quotes_of}:{line}: a quotation mark is never closed. Close it or remove it."
                ) from None
        if any(cells := list(map(str.strip, cells))):
            yield line, cells
        line = reader.line_num + 1


def _has_spilled(cells: list[str], columns: list[str | None], separator: str) -> bool:
    """For a row longer than the header. Empty cells at its end are harmless, unless 41,5 has pushed them there."""
    if any(cells[len(columns) :]):
        return True
    return separator == "," and columns[-1] in ("note", None) and bool(re.fullmatch(NUMBER, cells[len(columns) - 1]))


def _ignored(header: list[str], columns: list[str | None], records: list[Record]) -> list[str]:
    ignored = []
    for index, (title, column) in enumerate(zip(header, columns)):
        if title and not column:
            ignored.append(title)
        elif not title and any(index < len(cells) and cells[index] for _, cells in records):
            ignored.append(f"number {index + 1} (no title)")
    return ignored


def _folded(title: str) -> str:
    return re.sub(r"[\s_]+", "_", composed(title).casefold())


def _titles(config: Config) -> dict[str, str]:
    """Each way to head a column, and our name for it. Later entries win, so an exact name comes before all else."""
    labels = {p.label: name for name, p in config.space.items() if p.label}
    labels |= {label: name for name, label in config.objective_keys.labels.items()}
    exact = labels | {name: name for name in ("id", "note", "state", *config.space, *config.objective.metrics)}
    with_units = {
        form.format(title, unit): name
        for title, name in exact.items()
        if name in config.space and (unit := config.space[name].unit)
        for form in ("{} ({})", "{}({})", "{} [{}]", "{} / {}")
    }
    return {_folded(title): name for title, name in (with_units | exact).items()} | exact


def _column(cell: str, titles: dict[str, str]) -> str | None:
    return titles.get(unguarded(cell)) or titles.get(_folded(cell))


def _columns(header: list[str], titles: dict[str, str], config: Config, where: str) -> list[str | None]:
    columns = [_column(cell, titles) for cell in header]
    is_ours = header[:2] == ["id", "state"]  # An export keeps the columns that the config has dropped.
    for index, (cell, column) in enumerate(zip(header, columns)):
        if column and column in columns[:index]:
            raise BocliError(f"{where}: there are two columns for {column}. Remove or rename one.")
        # A unit that the config does not state may be another one than was meant.
        meant = near_miss(re.sub(r"\s*[(\[].*", "", cell), titles) if cell and not column else None
        # Not `state`, or a column `date` or `status` would be refused.
        if meant and titles[meant] != "state" and not (is_ours and titles[meant] in columns):
            raise BocliError(
                f"{where}: the column '{cell}' is nearly '{titles[meant]}'. Rename it to that, give "
                "it as a label in the config, or rename it to something else to have it ignored."
            )
    if not config.objective.goals.keys() & set(columns):
        raise BocliError(
            f"{where}: there is no column for {listing(config.objective.goals)}. Add one, or give your own "
            "column's title under objective.labels."
        )
    return columns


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
