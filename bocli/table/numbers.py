"""Numbers as spreadsheets write them: with a decimal comma, or with their thousands grouped."""

import math
import re
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain

from bocli.core.values import split_bound, split_error_bar, to_number

# Either 1200 or 1.2, depending on the country.
TWO_WAYS = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")
# 1.200,5 and 1,200,000 and 1 200.
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<gap>[.,\s'’])\d{3}(?:(?P=gap)\d{3})*(?:(?!(?P=gap))(?P<mark>[.,])\d+)?")
# 0,5 and 1,5E-03.
FRACTION = re.compile(r"[-+]?\d*(?P<mark>[.,])\d+(?:[eE][-+]?\d+)?")
BLANK = re.compile(r"^[-–—]*$")
# What people and programs write for no number, up to a whole sentence on why there is none.
GAP = re.compile(
    r"(?i)[\W_]*|#[A-Z].*|n[./ ]*[admr]\.?|[-+]?(?:nan|inf(?:inity)?)|<NA>|none|null|nil|missing|unknown|tbd"
    r"|error|failed|pending|not? \w+|\S+(?: \S+){3,}"
)


class Ambiguous(ValueError):
    def __init__(self, cause: ValueError, column: int, row: int):
        super().__init__(str(cause))
        self.column, self.row = column, row


def are_plain(cells: Iterable[str], usual: str) -> bool:
    """Whether there is nothing to rewrite. Where commas are usual, even 1.200 needs a second look."""
    return usual == "." and not re.search(r"[,\s'’%]", "".join(cells))


def decimal_mark(cells: Iterable[str], usual: str) -> str | None:
    """The mark that the sheet's other numbers show, or else the `usual` one; None if they show both."""
    text = "".join(cells := list(cells))
    marks = [mark for mark in ".," if mark in text and any(mark in _shown_marks(c) for c in cells if mark in c)]
    if not marks:
        return usual
    return marks.pop() if len(marks) == 1 else None


def plain(cell: str, mark: str | None) -> str:
    """With a decimal point and no grouping. Raises ValueError for a number that can be read in two ways."""
    if len(parts := split_error_bar(cell)) > 1:
        return " ± ".join(plain(part, mark) for part in parts)
    sign, number = split_bound(cell)
    if sign and not split_bound(number)[0]:
        return sign + plain(number, mark)
    if match := TWO_WAYS.fullmatch(cell):
        if match["mark"] != mark:
            whole = cell.replace(match["mark"], "")
            raise ValueError(
                f"'{cell}' could hold a decimal mark or a thousands separator. Write {whole} or {cell}0, "
                "or format the column without thousands separators."
            )
        return cell.replace(",", ".")
    if match := GROUPED.fullmatch(cell):
        return cell.replace(match["gap"], "").replace(",", ".")
    return cell.replace(",", ".") if FRACTION.fullmatch(cell) else cell


def read_columns(columns: Sequence[Sequence[str]], usual: str) -> list[Sequence[float]]:
    """A sheet's columns, which are not finite where a cell holds no number. Raises Ambiguous."""
    mark = decimal_mark(chain.from_iterable(columns), usual)
    return [_floats(cells, mark or decimal_mark(cells, usual), column) for column, cells in enumerate(columns)]


def _floats(cells: Sequence[str], mark: str | None, column: int) -> Sequence[float]:
    text = "".join(cells)
    if mark and "_" not in text and ("." if mark == "," else ",") not in text:
        with suppress(ValueError):  # A short cut for the columns of a large sheet.
            pointed = [cell.replace(",", ".") for cell in cells] if mark == "," else cells
            return array("d", [float(cell or "nan") for cell in pointed])
    numbers = dict.fromkeys(cells, math.nan)
    for cell in numbers:
        try:
            written = plain(cell, mark)
        except ValueError as error:
            raise Ambiguous(error, column, cells.index(cell)) from None
        with suppress(ValueError):
            numbers[cell] = to_number(written)
    return [numbers[cell] for cell in cells]


def _shown_marks(cell: str) -> list[str]:
    parts = [part for part in split_error_bar(split_bound(cell)[1]) if not TWO_WAYS.fullmatch(part)]
    return [match["mark"] for part in parts if (match := FRACTION.fullmatch(part) or GROUPED.fullmatch(part))]
