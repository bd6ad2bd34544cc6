"""A notebook's columns, where all that is known is the title of a result."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from bocli.core.errors import BocliError, hint, listing
from bocli.core.values import quoted, split_bound, split_error_bar, to_number
from bocli.table import numbers
from bocli.table.files import the_one
from bocli.table.records import Record, Table, unguarded
from bocli.table.summaries import without_summaries
from bocli.table.titles import folded, looks_like_unit, split_unit, unit_in, without_unit


@dataclass(eq=False)
class Column:
    title: str
    unit: str
    cells: list[str]  # Of the rows that have a result.
    mark: str | None  # Decimal.

    @property
    def stem(self) -> str:
        return split_unit(self.title)[0]

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if not numbers.GAP.fullmatch(cell)]

    @cached_property
    def values(self) -> list[float | None]:
        return [_number(cell, self.unit, self.mark) for cell in self.cells]

    @cached_property
    def numbers(self) -> list[float]:
        return [value for value in self.values if value is not None]

    @property
    def is_numeric(self) -> bool:
        """A few slips do not make it text. The import names them."""
        return 3 * len(self.numbers) >= 2 * len(self.filled) > 0 and 2 * len(self.numbers) >= len(self.words)

    @property
    def words(self) -> list[str]:
        """As choices, among which `none` is one."""
        return [cell for cell in self.cells if not numbers.BLANK.match(cell)]


def read_columns(tables: Sequence[Table], results: Sequence[str]) -> tuple[Table, list[Column]]:
    table, header = _find_header(tables, results)
    titles = list(map(unguarded, header[1]))
    rows = [cells for _, cells in without_summaries(table.rectangle(header), table.name)]
    units = [split_unit(title)[1] for title in titles]
    if rows and _are_units(rows[0], titles):
        units = [
            unit if cell == title else unit_in(cell) or unit for cell, title, unit in zip(rows.pop(0), titles, units)
        ]
    places = [place_of(result, titles, f"{table.name}:{header[0]}") for result in results]
    if not (rows := [row for row in rows if any(row[place] for place in places)]):
        raise BocliError(f"{table.name} has no row with a result for {listing(results)}. Fill some in.")
    mark = numbers.decimal_mark((cell for row in rows for cell in row), table.usual_mark)
    return table, [
        Column(title, unit or _shared_unit(cells), list(cells), mark or numbers.decimal_mark(cells, table.usual_mark))
        for title, unit, cells in zip(titles, units, zip(*rows))
    ]


def place_of(wanted: str, titles: Sequence[str], where: str) -> int:
    if len(places := _places(wanted, titles)) > 1:
        raise BocliError(
            f"{where}: {quoted(wanted)} could be {listing(titles[p] for p in places)}. Give one whole title."
        )
    if not places:
        raise BocliError(f"{where}: there is no column {quoted(wanted)}. {hint(wanted, filter(None, titles))}")
    return places[0]


def _places(wanted: str, titles: Sequence[str]) -> list[int]:
    """By the whole title, or else by the title without its unit."""
    whole = [place for place, title in enumerate(titles) if folded(title) == folded(wanted)]
    return whole or [place for place, title in enumerate(titles) if folded(split_unit(title)[0]) == folded(wanted)]


def _find_header(tables: Sequence[Table], results: Sequence[str]) -> tuple[Table, Record]:
    """The fullest row that has the first result. If none has, the fullest, whose titles the message then lists."""

    def merit(record: Record) -> tuple[bool, int]:
        texts = sum(bool(re.search(r"[^\W\d]", cell)) for cell in record[1])
        return texts > 1 and bool(_places(results[0], record[1])), texts

    found = [(table, max(table.head, key=merit)) for table in tables if table.head]
    if not found:
        raise BocliError(f"{tables[0].name} is empty. Give it a header, and a row for each experiment.")
    found.sort(key=lambda each: merit(each[1]), reverse=True)
    best = merit(found[0][1])
    rivals = [table for table, header in found[1:] if merit(header)[0] and 2 * merit(header)[1] > best[1]]
    return the_one([found[0][0], *rivals]), found[0][1]


def _are_units(cells: Sequence[str], titles: Sequence[str]) -> bool:
    own = [cell for cell, title in zip(cells, titles) if cell != title]
    return any(looks_like_unit(unit_in(cell)) for cell in own) and not any(
        re.match(r"\W*\d(?!/)", cell) for cell in own
    )


def _shared_unit(cells: Sequence[str]) -> str:
    """The °C of `60 °C`, `80 °C`, …"""
    ends = {match[1] for cell in cells if (match := re.fullmatch(r"[-+−]?[\d.,]+\s*([^\d\s.,±+].*)", cell))}
    return unit if len(ends) == 1 and looks_like_unit(unit := ends.pop()) else ""


def _number(cell: str, unit: str, mark: str | None) -> float | None:
    with suppress(ValueError):
        return to_number(numbers.plain(without_unit(split_bound(split_error_bar(cell)[0])[1], unit), mark))
    return None
