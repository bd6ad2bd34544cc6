"""A sheet's bytes as rows of cells, with any separator."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from bocli.core.errors import BocliError
from bocli.core.values import NUMBER

MAX_BYTES = 200_000_000
MAX_TITLE_ROWS = 100
SEPARATORS = ",;\t|"
FORMULA = re.compile(r"['\s]*[-=+@]")

Record = tuple[int, list[str]]  # A row's first line, and its cells.


class Header(NamedTuple):
    separator: str
    line: int
    cells: list[str]

    def spill_fault(self, cells: list[str], ends_in_text: bool) -> str | None:
        """For a row longer than the header. Empty cells at its end are harmless, unless 41,5 has pushed them there."""
        width = len(self.cells)
        if any(cells[width:]) or (self.separator == "," and ends_in_text and re.fullmatch(NUMBER, cells[width - 1])):
            return (
                "this row has more cells than the header. "
                f"Put values that hold '{self.separator}' in quotes, or write numbers with a decimal point."
            )
        return None


class Table:
    def __init__(self, content: bytes, name: str):
        if len(content) > MAX_BYTES:
            raise BocliError(f"{name} is larger than {MAX_BYTES:,} bytes. Split it into several sheets.")
        not_text = BocliError(f"{name} is not UTF-8 text. In the spreadsheet, save it as 'CSV UTF-8'.")
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise not_text from None
        self.name, self.lines, self._is_guarded = name, io.StringIO(text, newline="").readlines(), "'" in text
        if text and "\0" in self.lines[0]:  # Further down, it may be in a note.
            raise not_text

    def head(self, separator: str) -> list[Record]:
        """The rows among which the header must be, if this is the separator."""
        return list(itertools.islice(self._records(separator, check_quotes=False), MAX_TITLE_ROWS))

    def body(self, header: Header) -> Iterator[Record]:
        for line, cells in self._records(header.separator, check_quotes=True):
            if line > header.line and cells != header.cells:  # Sheets that were joined repeat their header.
                yield line, list(map(unguarded, cells)) if self._is_guarded and "'" in "".join(cells) else cells

    def rectangle(self, header: Header, ends_in_text: bool = False) -> Iterator[Record]:
        """The body, with a cell for each of the header's in every row."""
        width = len(header.cells)
        for line, cells in self.body(header):
            if len(cells) > width and (fault := header.spill_fault(cells, ends_in_text)):
                raise BocliError(f"{self.name}:{line}: {fault}")
            yield line, cells if len(cells) == width else [*cells, *[""] * width][:width]

    def _records(self, separator: str, check_quotes: bool) -> Iterator[Record]:
        """The rows that hold anything."""
        csv.field_size_limit(MAX_BYTES)
        reader = csv.reader(self.lines, delimiter=separator, skipinitialspace=True)
        line = 1
        for cells in reader:
            # A row of several lines holds either a long note or the rows that a stray quotation mark has swallowed.
            if check_quotes and reader.line_num > line:
                try:
                    list(csv.reader(self.lines[line - 1 : reader.line_num], reader.dialect, strict=True))
                except csv.Error:
                    raise BocliError(
                        f"{self.name}:{line}: a quotation mark is never closed. Close it or remove it."
                    ) from None
            if any(cells := list(map(str.strip, cells))):
                yield line, cells
            line = reader.line_num + 1


def unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running text as a formula."""
    return cell[1:].strip() if cell.startswith("'") and FORMULA.match(cell) else cell
