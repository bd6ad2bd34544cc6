"""A workbook's worksheets, with each cell as the text that a CSV would hold."""

import datetime
import io
import re
import zlib
from collections.abc import Iterator
from typing import Any
from zipfile import BadZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from bocli.core.errors import BocliError
from bocli.table.archive import MAX_CELLS, Archive, too_large
from bocli.table.numbers import TWO_WAYS
from bocli.table.records import Record, Table

DECIMAL_COMMA = re.compile(r"\s*[-+−]?[\d.]*\d,(?!\d{3}\b)\d+\s*")
DAMAGE = (CalamineError, BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


def read_workbook(content: bytes, name: str) -> list[Table]:
    """The worksheets that are not hidden."""
    sheets, cells = [], 0
    try:
        archive = Archive(content, name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(archive.as_shown()))
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                sheets.append(sheet := book.get_sheet_by_name(about.name, load_merged_cells=archive.is_xlsx))
                if (cells := cells + (sheet.total_height + 1) * (sheet.total_width + 1)) > MAX_CELLS:
                    raise too_large(name)
    except DAMAGE as error:
        if "Cell limit" in str(error):
            raise too_large(name) from None
        raise BocliError(f"{name} is damaged, or no workbook. Open it, and save it again as .xlsx.") from None
    if not sheets:
        raise BocliError(f"{name} shows no worksheet. Unhide the one with the table.")
    return [Worksheet(f"{name}[{sheet.name}]" if sheets[1:] else name, sheet, archive.is_xlsx) for sheet in sheets]


class Worksheet(Table):
    def __init__(self, name: str, sheet: CalamineSheet, has_merges: bool):
        rows: Any = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        self.name, self.height, self.worksheet, self._rows = name, len(rows), sheet.name, rows
        # A cell that is merged down a column holds for each of its rows. One that is merged across is a title.
        for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
            for row in rows[top + 1 : bottom + 1]:
                row[column : column + 1] = rows[top][column : column + 1]
        if any(type(cell) is str and "," in cell and DECIMAL_COMMA.fullmatch(cell) for row in rows for cell in row):
            self.usual_mark = ","

    def records(self, is_checked: bool) -> Iterator[Record]:
        for line, row in enumerate(self._rows, 1):
            if any(cells := list(map(_text, row))):
                yield line, cells if self.usual_mark == "." else list(map(_unmistakable, row, cells))


def _unmistakable(cell: Any, text: str) -> str:
    """Among numbers that were typed as text with a decimal comma, the text 1.234 is in doubt, but the number is not."""
    return f"{text}0" if isinstance(cell, float) and TWO_WAYS.fullmatch(text) else text


def _text(cell: Any) -> str:
    match cell:
        case float():
            return f"{cell:.15g}"  # All that a spreadsheet shows, so that 0.1 + 0.2 is 0.3.
        case str():
            return cell.strip()
        case bool():
            return str(cell).lower()
        case CellError():
            return cell.value
        case datetime.time():
            return _clock(cell.hour * 3600 + cell.minute * 60 + cell.second)
        case datetime.timedelta():
            return _clock(round(cell.total_seconds()))
    return str(cell)


def _clock(seconds: int) -> str:
    return f"{seconds // 3600}:{seconds // 60 % 60:02}" + (f":{seconds % 60:02}" if seconds % 60 else "")
