"""Rows as a sheet that can be filled in and brought back: as CSV, or as a workbook."""

import csv
import io
from collections.abc import Collection, Iterable, Sequence
from types import SimpleNamespace

from bocli.core.errors import BocliError
from bocli.core.values import Value, is_number, to_text
from bocli.table.records import FORMULA

Rows = Sequence[Sequence[Value]]
NARROWEST, WIDEST = 10, 40  # Of a workbook's columns, in characters.


def to_csv(rows: Iterable[Sequence[Value]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which reading takes off again."""
    lines: list[str] = []
    # The writer quotes only the line ends that it writes itself, so it is left at CRLF.
    csv.writer(SimpleNamespace(write=lines.append)).writerows(
        [f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else to_text(cell) for cell in row] for row in rows
    )
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)


def to_workbook(rows: Rows, texts: Collection[int]) -> bytes:
    """The columns `texts` are formatted as text, so that a `1:1` that is typed in does not become a time."""
    import xlsxwriter

    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        sheet, as_text = book.add_worksheet(), book.add_format({"num_format": "@"})
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, book.add_format({"bold": True, "bottom": 1}))
        for column, values in enumerate(zip(*rows)):
            width = min(max(NARROWEST, *(len(to_text(value)) + 3 for value in values)), WIDEST)
            sheet.set_column(column, column, width, as_text if column in texts else None)
            for row, value in enumerate(values):
                if is_number(value) and not (isinstance(value, int) and abs(value) >= 1e15):  # It keeps 15 digits.
                    status = sheet.write_number(row, column, value)
                else:
                    status = value != "" and sheet.write_string(row, column, _guarded(value))
                if status:
                    raise BocliError("There are more rows, or a longer text, than a workbook holds. Write a .csv file.")
    return buffer.getvalue()


def read_back(value: Value) -> str:
    """The cell that a value comes back as."""
    return to_text(value).encode(errors="backslashreplace").decode().strip()


def _guarded(value: Value) -> str:
    """A workbook knows text from a formula. Only text that reading would take an apostrophe off needs another."""
    text = to_text(value).encode(errors="backslashreplace").decode()
    return f"'{text}" if text.strip().startswith("'") and FORMULA.match(text) else text
