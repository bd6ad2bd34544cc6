"""Finds the table in a sheet as people save it: by our own column names, under any title, with any separator."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from bocli.config import Config
from bocli.errors import BocliError, listing, near_miss
from bocli.sheet.writing import FORMULA
from bocli.space import Choice

MAX_BYTES = 200_000_000
MAX_TITLE_ROWS = 100
SEPARATORS = ",;\t|"
GROUPED = r"[-+]?[1-9]\d{0,2}(?:%s\d{3})+"


@dataclass
class Sheet:
    name: str
    rows: list[tuple[int, dict[str, str]]]  # Each row's line, and its filled cells by our names.
    ignored: list[str]
    faults: list[tuple[int, str]]


def read_sheet(content: bytes, name: str, config: Config) -> Sheet:
    if len(content) > MAX_BYTES:
        raise BocliError(f"{name} is larger than {MAX_BYTES:,} bytes. Split it into several sheets.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise BocliError(f"{name} is not UTF-8 text. In the spreadsheet, save it as 'CSV UTF-8'.")
    titles = _titles(config)

    def known(cells: list[str]) -> int:
        return len({_column(cell, titles) for cell in cells[:2000]} - {None})

    tops = [
        (known(cells), -line, separator)
        for separator in SEPARATORS
        for line, cells in itertools.islice(_records(text, separator, name, strict=False), MAX_TITLE_ROWS)
    ]
    count, minus_line, separator = max(tops, key=lambda top: top[:2], default=(0, 0, ","))
    if not count:
        raise BocliError(
            f"{name} has no header row with any of {listing(['id', *config.space, *config.metrics])}. "
            "Name the columns, as `bocli suggest --format csv` does."
        )
    records = itertools.dropwhile(lambda record: record[0] < -minus_line, _records(text, separator, name, strict=True))
    line, header = next(records)
    columns = _columns(header, titles, config, f"{name}:{line}")
    sheet = Sheet(name, [], [cell for cell, column in zip(header, columns) if cell and not column], [])
    for line, cells in records:
        if any(cells[len(header) :]):
            sheet.faults.append(
                (
                    line,
                    f"this row has more cells than the header. Put values that hold '{separator}' "
                    "in quotes, or write numbers with a decimal point.",
                )
            )
        elif cells != header and (row := {column: cell for column, cell in zip(columns, cells) if column and cell}):
            sheet.rows.append((line, row))
    if "'" in text:
        for _, row in sheet.rows:
            row.update({column: cell[1:] for column, cell in row.items() if cell[0] == "'" and FORMULA.match(cell)})
    texts = {name for name, p in config.space.items() if isinstance(p, Choice) and not p.ordered} | {"note", "state"}
    _plain_numbers(sheet, [column for column in columns if column and column not in texts], separator)
    return sheet


def _records(text: str, separator: str, name: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_BYTES)
    source = io.StringIO(text if strict else text[:1_000_000], newline="")
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=False)
    line = 1
    for cells in reader:
        if strict and reader.line_num > line and text.count('"') % 2:
            raise BocliError(f"{name}:{line}: a quotation mark is never closed. Close it or remove it.")
        if any(cells := list(map(str.strip, cells))):
            yield line, cells
        line = reader.line_num + 1


def _folded(title: str) -> str:
    return re.sub(r"[\s_]+", "_", title.casefold())


def _titles(config: Config) -> dict[str, str]:
    """Each way to head a column, and our name for it. Later entries win, so an exact name comes before all else."""
    labels = {p.label: name for name, p in config.space.items() if p.label}
    labels |= {label: name for name, label in config.objective.labels.items()}
    exact = labels | {name: name for name in ("id", "note", "state", *config.space, *config.metrics)}
    with_units = {
        form.format(title, unit): name
        for title, name in exact.items()
        if name in config.space and (unit := config.space[name].unit)
        for form in ("{} ({})", "{}({})", "{} [{}]", "{} / {}")
    }
    return {_folded(title): name for title, name in (with_units | exact).items()} | exact


def _column(cell: str, titles: dict[str, str]) -> str | None:
    return titles.get(cell) or titles.get(_folded(cell))


def _columns(header: list[str], titles: dict[str, str], config: Config, where: str) -> list[str | None]:
    columns = [_column(cell, titles) for cell in header]
    for index, (cell, column) in enumerate(zip(header, columns)):
        if column and column in columns[:index]:
            raise BocliError(f"{where}: there are two columns for {column}. Remove or rename one.")
        # A unit that the config does not state may be another one than was meant.
        if not column and cell and (meant := near_miss(re.sub(r"\s*[(\[].*", "", cell), titles)):
            if titles[meant] != "state":
                raise BocliError(
                    f"{where}: the column '{cell}' is nearly '{titles[meant]}'. Rename it to that, give "
                    "it as a label in the config, or rename it to something else to have it ignored."
                )
    if not config.goals.keys() & set(columns):
        raise BocliError(
            f"{where}: there is no column for {listing(config.goals)}. Add one, or give your own "
            "column's title under objective.labels."
        )
    return columns


def _plain_numbers(sheet: Sheet, columns: list[str], separator: str) -> None:
    """Rewrites decimal commas and grouped thousands. A number that could be read both ways is a fault."""
    cells = [row[column] for _, row in sheet.rows for column in columns if column in row]
    if not re.search("[, \xa0\u202f]", "".join(cells)):
        return

    def is_decimal_mark(mark: str) -> bool:
        return any(
            re.fullmatch(rf"[-+]?[\d.,\s]*\{mark}\d+([eE][-+]?\d+)?", cell)
            and not re.fullmatch(GROUPED % re.escape(mark), cell)
            for cell in cells
        )

    commas, points = is_decimal_mark(","), is_decimal_mark(".")
    commas = commas or (separator == ";" and not points and any("," in cell for cell in cells))
    for line, row in sheet.rows:
        for column in row.keys() & columns:
            cell = row[column]
            if (
                (re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell)
                and (points or not commas))
                or (re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", cell) and commas and not points)
            ):
                sheet.faults.append(
                    (
                        line,
                        f"{column}: '{cell}' could hold a decimal mark or a thousands separator. "
                        "Format the column without thousands separators, with one decimal mark.",
                    )
                )
                row[column] = "0"
            elif match := re.fullmatch(r"([-+]?[1-9]\d{0,2}([.,\s])\d{3}(?:\2\d{3})*)(?!\2)([.,]\d+)?", cell):
                if match[3] or match[2].isspace() or cell.count(match[2]) > 1:
                    cell = match[1].replace(match[2], "") + (match[3] or "")
            if row[column] != "0" and re.fullmatch(r"[-+\d.,eE]+", cell):
                row[column] = cell.replace(",", ".")
