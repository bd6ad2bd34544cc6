"""Numbers as spreadsheets write them: with a decimal comma, or with their thousands grouped."""

import re
from collections.abc import Iterable

# Either 1200 or 1.2, depending on the country.
TWO_WAYS = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")
# 1.200,5 and 1,200,000 and 1 200.
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<gap>[.,\s'’])\d{3}(?:(?P=gap)\d{3})*(?:(?!(?P=gap))(?P<mark>[.,])\d+)?")
# 0,5 and 1,5E-03.
FRACTION = re.compile(r"[-+]?\d*(?P<mark>[.,])\d+(?:[eE][-+]?\d+)?")


def are_plain(cells: Iterable[str], separator: str) -> bool:
    """Whether there is nothing to rewrite. With semicolons, even 1.200 needs a second look."""
    return separator != ";" and not re.search(r"[,\s'’]", "".join(cells))


def decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The mark that the sheet's other numbers show; None if they show both."""
    marks = set()
    for cell in cells:
        if not TWO_WAYS.fullmatch(cell) and (match := _parse(cell)) and match["mark"]:
            marks.add(match["mark"])
    if not marks:
        # Spreadsheets separate cells with semicolons where the comma is taken.
        return "," if separator == ";" else "."
    return marks.pop() if len(marks) == 1 else None


def plain(cell: str, mark: str | None) -> str:
    """With a decimal point and no grouping. Raises ValueError for a number that can be read in two ways."""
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


def _parse(cell: str) -> re.Match[str] | None:
    return FRACTION.fullmatch(cell) or GROUPED.fullmatch(cell)
