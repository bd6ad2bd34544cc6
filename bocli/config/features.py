"""Finds the choices in a sheet of features. Its titles are the user's own, so the header is known by its shape."""

import itertools
import re
from collections.abc import Iterator

from bocli.core.errors import BocliError
from bocli.core.files import NamedFile
from bocli.core.values import Value, composed, to_text, to_value
from bocli.table.files import read_tables, the_one
from bocli.table.records import Record, Table
from bocli.table.summaries import without_summaries

NUMERIC = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]{0,40}\d(?:[eE][-+]?\d+)?")
REMARK = re.compile(r"(?i)units?:?|[*†#].*|.*: .*|\S+(?: \S+){3,}")  # In place of a name, in a row with no number.
MAX_COLUMNS = 5000
SAMPLED = 200  # Columns that are looked at to find the header.


class FeatureSheet:
    def __init__(self, file: NamedFile, parameter: str):
        self._parameter = parameter
        self.table = self._table(read_tables(file.content, str(file)))
        self.header = self._header(self.table.head)
        line, self.titles = self.header
        if len(self.titles) > MAX_COLUMNS:
            raise BocliError(f"{file} has more than {MAX_COLUMNS:,} columns. Keep fewer features.")
        self.key = self._names_column([cells for below, cells in self.table.head if below > line])

    def rows(self) -> Iterator[tuple[int, str, list[str]]]:
        """Each choice's line and name, and a cell for each column after the names."""
        for line, cells in self.table.rectangle(self.header):
            if cells[self.key]:
                yield line, cells[self.key], cells[self.key + 1 :]
            elif _numbers(cells):
                raise BocliError(f"{self.table.name}:{line}: this row has no name. Name its choice, or remove it.")

    def choices(self) -> list[Value]:
        """Whole numbers if all the names are, as a catalogue's may be; or else text."""
        rows = without_summaries(((line, [name, *cells]) for line, name, cells in self.rows()), self.table.name)
        names = list(dict.fromkeys(row[0] for _, row in rows if not REMARK.fullmatch(row[0]) or _numbers(row)))
        values = [to_value(name) for name in names]
        are_whole = all(type(value) is int and to_text(value) == name for name, value in zip(names, values))
        return values if are_whole else list(names)

    def _table(self, tables: list[Table]) -> Table:
        """The one with the most numbers. A workbook may have a worksheet for each parameter."""
        # Of equals the last, since a comma may be a decimal mark.
        tables = sorted(tables, key=lambda table: sum(len(_numbers(cells)) for _, cells in table.head))[::-1]
        if not tables[0].worksheet:
            return tables[0]
        full = [table for table in tables if sum(bool(_numbers(cells)) for _, cells in table.head) > 1]
        return the_one(
            [table for table in full if self._is_named(table.worksheet)]
            or [table for table in full if any(self._is_named(row[_first_filled(row)]) for _, row in table.head)]
            or full
            or tables[:1]
        )

    def _header(self, head: list[Record]) -> Record:
        """The fullest row above the first row of numbers, unless a row begins with the parameter's name."""
        counts = [len(_numbers(cells)) for _, cells in head]
        if not any(counts):
            raise BocliError(
                f"{self.table.name} has no numbers. Give it a header, and a row for each choice: its name, then "
                "numbers about it."
            )
        first = next(index for index, count in enumerate(counts) if 2 * count > min(max(counts), 4))
        above = head[: first + _are_titles(head[first][1])]
        found = [(line, cells) for line, cells in head if self._is_named(cells[_first_filled(cells)])] or above
        if not (found := [(line, cells) for line, cells in found if any(cells[1:])]):
            raise BocliError(
                f"{self.table.name} has no header. Put a row of titles above the numbers, with {self._parameter} first."
            )
        return max(found, key=lambda record: sum(map(bool, record[1])))

    def _names_column(self, rows: list[list[str]]) -> int:
        """The first that is filled, unless it holds the row numbers that pandas and R write under no title."""
        titles = self.titles
        first = min(map(_first_filled, [titles, *rows]))
        named = next((index for index, title in enumerate(titles) if self._is_named(title)), first)
        if named == first or not all(NUMERIC.fullmatch("".join(cells[first : first + 1])) for cells in rows):
            return first
        if named != _first_filled(titles):
            raise BocliError(
                f"{self.table.name}:{self.header[0]}: the first column must name the choices, but it holds numbers, "
                f"and a later one is titled {titles[named]}. Move that one to the front, or rename it."
            )
        return named

    def _is_named(self, title: str) -> bool:
        return composed(title).casefold() == composed(self._parameter).casefold()


def _first_filled(cells: list[str]) -> int:
    return next(index for index, cell in enumerate(cells) if cell)


def _numbers(cells: list[str]) -> list[str]:
    return list(filter(NUMERIC.fullmatch, cells[1:SAMPLED]))


def _are_titles(cells: list[str]) -> bool:
    """Whether a row's numbers count the columns, as in a fingerprint or a spectrum."""
    whole = [int(cell) for cell in _numbers(cells) if cell.isdecimal()]
    steps = {after - before for before, after in itertools.pairwise(whole)}
    is_even = len(whole) == len(_numbers(cells)) and len(steps) <= 1 and 0 not in steps
    return is_even and (len(whole) > 3 or not cells[0])
