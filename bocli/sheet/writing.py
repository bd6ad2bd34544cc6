"""Trials as a sheet that can be filled in and brought back."""

import csv
from collections.abc import Iterable, Sequence
from types import SimpleNamespace

from bocli.core.values import Value, to_text
from bocli.table.records import FORMULA


def to_csv(rows: Iterable[Sequence[Value]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which reading takes off again."""
    lines: list[str] = []
    # The writer quotes only the line ends that it writes itself, so it is left at CRLF.
    csv.writer(SimpleNamespace(write=lines.append)).writerows(
        [f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else to_text(cell) for cell in row] for row in rows
    )
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)


def read_back(value: Value) -> str:
    """The cell that a value comes back as."""
    return to_text(value).encode(errors="backslashreplace").decode().strip()
