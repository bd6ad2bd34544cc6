"""Finds the rows such as Total and Mean, which sum up other rows and are none themselves."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal

from bocli.core.errors import BocliError
from bocli.core.values import quoted, to_number
from bocli.table import numbers
from bocli.table.records import Record

LABEL = re.compile(
    r"(?i)(?:(?P<sum>(?:sub|grand )?total|sum|summe|gesamt|somme|Σ)|(?P<mean>mean|average|avg|mittelwert|moyenne)"
    r"|(?P<median>median)|(?P<min>min|minimum)|(?P<max>max|maximum)|(?P<count>count)"
    r"|(?P<sd>sd|std|st(?:d|andard)?\.? ?dev(?:iation)?))s?[.:]?(?: \(.*\))?"
)
CHECKED = 50  # Columns.

Rows = Sequence[Sequence[str]]


def without_summaries(
    records: Iterable[Record],
    name: str,
    is_value: Callable[[int, str], bool] = lambda column, cell: False,
    skip: Callable[[int], None] = lambda line: None,
) -> Iterator[Record]:
    """`max` may be a choice and `SD` a colleague, so a row's numbers must bear its label out, unless that is Total."""
    rows: list[Sequence[str]] = []
    start = end = 0  # Of the rows that the latest summary was of.
    wordy: set[int] = set()  # The columns in which such words have proved to be values.
    doubt = None
    for line, cells in records:
        first = cells[0] or next(filter(None, cells), "")
        if not (label := LABEL.fullmatch(first)) or is_value(column := cells.index(first), first):
            doubt = None
        elif column not in wordy:
            group = rows[start if end == len(rows) else end :]
            if "total" in first.lower() or any(_sums_up(cells, str(label.lastgroup), each) for each in (group, rows)):
                start, end = len(rows) - len(group), len(rows)
                skip(line)
                continue
            wordy.add(column)
            doubt = f"{name}:{line}: {quoted(first)}" if rows else None
        rows.append(tuple(cells))
        yield line, cells
    if doubt:
        raise BocliError(
            f"{doubt} reads as a summary, but its numbers do not follow from the rows above. "
            "Remove the row or, if it is one like the others, move it further up."
        )


def _sums_up(cells: Sequence[str], kind: str, rows: Rows) -> bool:
    """Whether most of its numbers are that statistic of their columns, to the digits that they show."""
    import statistics

    functions: dict[str, list[Callable[[list[float]], float]]] = {
        "sum": [sum],
        "mean": [statistics.fmean],
        "median": [statistics.median],
        "min": [min],
        "max": [max],
        "count": [len],
        "sd": [statistics.stdev, statistics.pstdev],
    }
    votes = []
    for column, cell in enumerate(cells[:CHECKED]):
        for shown in _numbers([cell]):
            above = _numbers(row[column] for row in rows if column < len(row))
            slack = 0.51 * 10.0 ** int(Decimal(repr(shown)).as_tuple().exponent) + 1e-9 * abs(shown)
            votes.append(len(above) > 1 and any(abs(each(above) - shown) <= slack for each in functions[kind]))
    return 3 * sum(votes) >= 2 * len(votes)


def _numbers(cells: Iterable[str]) -> list[float]:
    found = []
    for cell in cells:
        with suppress(ValueError):
            found.append(to_number(numbers.plain(cell.removesuffix("%"), "," if "," in cell else ".")))
    return found
