"""CSV, with any separator and in the encodings that spreadsheets save."""

import csv
import io
import math
from collections.abc import Iterator

import charset_normalizer

from bocli.core.errors import BocliError
from bocli.table.records import MAX_BYTES, Record, Table

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = ",;\t|"


def read_text(content: bytes, name: str) -> list[Table]:
    # The first that fits, and not the likeliest prose: by that, Pd₂(dba)₃ in UTF-8 is taken for cp1252.
    fits = charset_normalizer.from_bytes(content, threshold=math.inf, cp_isolation=ENCODINGS)
    text = min(fits, key=lambda fit: ENCODINGS.index(fit.encoding), default="\0")
    lines = io.StringIO(str(text), newline="").readlines()
    if lines and "\0" in lines[0]:  # Further down, it may be in a note.
        raise BocliError(f"{name} is neither text nor a workbook. Save it as .xlsx, or as 'CSV UTF-8'.")
    return [Text(name, lines, separator) for separator in SEPARATORS]


class Text(Table):
    def __init__(self, name: str, lines: list[str], separator: str):
        self.name, self.height, self.separator, self._lines = name, len(lines), separator, lines
        self.usual_mark = "," if separator == ";" else "."  # Spreadsheets use semicolons where the comma is taken.

    def records(self, is_checked: bool) -> Iterator[Record]:
        csv.field_size_limit(MAX_BYTES)
        reader = csv.reader(self._lines, delimiter=self.separator, skipinitialspace=True)
        line = 1
        for cells in reader:
            # A row of several lines holds either a long note or the rows that a stray quotation mark has swallowed.
            if is_checked and reader.line_num > line:
                try:
                    list(csv.reader(self._lines[line - 1 : reader.line_num], reader.dialect, strict=True))
                except csv.Error:
                    raise BocliError(
                        f"{self.name}:{line}: a quotation mark is never closed. Close it or remove it."
                    ) from None
            if any(cells := list(map(str.strip, cells))):
                yield line, cells
            line = reader.line_num + 1
