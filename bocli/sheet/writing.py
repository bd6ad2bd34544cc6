"""Trials as a sheet that can be filled in and brought back."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from bocli.core.values import Value, to_text

FORMULA = re.compile(r"'*\s*[-=+@\t\r]")


def to_csv(rows: Iterable[Sequence[Value]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `reading` takes off again."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else to_text(cell) for cell in row] for row in rows
    )
    return buffer.getvalue()
