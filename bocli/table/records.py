"""A sheet as rows of cells, all of them text."""

import itertools
import re
from collections.abc import Iterator
from functools import cached_property

from bocli.core.errors import BocliError
from bocli.core.values import NUMBER

MAX_BYTES = 200_000_000
MAX_TITLE_ROWS = 100
FORMULA = re.compile(r"['\s]*[-=+@]")

Record = tuple[int, list[str]]  # A row's first line, and its cells.


class Table:
    """One way to read a file: text with one of the separators, or one of a workbook's worksheets."""

    name: str  # For messages.
    height: int
    separator = ""
    worksheet = ""
    usual_mark = "."  # Decimal.

    def records(self, is_checked: bool) -> Iterator[Record]:
        """The rows that hold anything. Unless `is_checked`, this may yet prove to be the wrong way to read them."""
        raise NotImplementedError

    @cached_property
    def head(self) -> list[Record]:
        """The rows among which the header must be."""
        return list(itertools.islice(self.records(is_checked=False), MAX_TITLE_ROWS))

    def body(self, header: Record) -> Iterator[Record]:
        for line, cells in self.records(is_checked=True):
            if line > header[0] and cells != header[1]:  # Sheets that were joined repeat their header.
                yield line, list(map(unguarded, cells)) if "'" in "".join(cells) else cells

    def rectangle(self, header: Record, ends_in_text: bool = False) -> Iterator[Record]:
        """The body, with a cell for each of the header's in every row."""
        width = len(header[1])
        for line, cells in self.body(header):
            if len(cells) > width and (fault := self.spill_fault(cells, width, ends_in_text)):
                raise BocliError(f"{self.name}:{line}: {fault}")
            yield line, cells if len(cells) == width else [*cells, *[""] * width][:width]

    def spill_fault(self, cells: list[str], width: int, ends_in_text: bool) -> str | None:
        """For a row longer than the header. Empty cells at its end are harmless, unless 41,5 has pushed them there."""
        if any(cells[width:]) or (self.separator == "," and ends_in_text and re.fullmatch(NUMBER, cells[width - 1])):
            return (
                "this row has more cells than the header. "
                f"Put values that hold '{self.separator}' in quotes, or write numbers with a decimal point."
            )
        return None


def unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running text as a formula."""
    return cell[1:].strip() if cell.startswith("'") and FORMULA.match(cell) else cell
