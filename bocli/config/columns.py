"""Finds a sheet's header by the config's names, labels and units."""

import re

from bocli.config import Config
from bocli.core.errors import BocliError, listing, near_miss
from bocli.core.space import ABSENT, Choice
from bocli.core.values import composed
from bocli.table.records import SEPARATORS, Header, Table, unguarded

MAX_COLUMNS = 2000  # That are looked at to find the header.


def find_columns(
    table: Table, config: Config, names: list[str], has_others: bool = False
) -> tuple[Header, list[str | None]]:
    """The header, and which of `names` each of its cells stands for.

    If the sheet `has_others` as a matter of course, a title that is nearly that of another column is no fault.
    """
    titles = {title: name for title, name in _titles(config).items() if name in names}
    if not (header := _find_header(table, titles)):
        raise BocliError(
            f"{table.name} has no header row with any of {listing(n for n in names if n not in ('note', 'state'))}. "
            "Name the columns, as `bocli suggest --format csv` does."
        )
    return header, _columns(header.cells, titles, f"{table.name}:{header.line}", has_others)


def is_value(config: Config, columns: list[str | None], column: int, cell: str) -> bool:
    """Whether a word is in its place in this column: as a note, or as one of its choices."""
    name = columns[column] if column < len(columns) else None
    parameter = config.space.get(name or "")
    return name == "note" or (isinstance(parameter, Choice) and parameter.find(cell) is not ABSENT)


def _find_header(table: Table, titles: dict[str, str]) -> Header | None:
    """The separator and the row that give the most known columns; of equals, the highest row."""
    found, best = None, (0, 0)
    for separator in SEPARATORS:
        for line, cells in table.head(separator):
            known = {_column(cell, titles) for cell in cells[:MAX_COLUMNS]} - {None}
            if (len(known), -line) > best:
                found, best = Header(separator, line, cells), (len(known), -line)
    return found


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


def _columns(header: list[str], titles: dict[str, str], where: str, has_others: bool) -> list[str | None]:
    columns = [_column(cell, titles) for cell in header]
    has_others |= header[:2] == ["id", "state"]  # An export keeps the columns that the config has dropped.
    for index, (cell, column) in enumerate(zip(header, columns)):
        if column and column in columns[:index]:
            raise BocliError(f"{where}: there are two columns for {column}. Remove or rename one.")
        # A unit that the config does not state may be another one than was meant.
        meant = near_miss(re.sub(r"\s*[(\[].*", "", cell), titles) if cell and not column else None
        # Not `state`, or a column `date` or `status` would be refused.
        if meant and titles[meant] != "state" and not (has_others and titles[meant] in columns):
            raise BocliError(
                f"{where}: the column '{cell}' is nearly '{titles[meant]}'. Rename it to that, give "
                "it as a label in the config, or rename it to something else to have it ignored."
            )
    return columns
