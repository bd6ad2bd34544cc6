"""Finds the neighbouring columns that have one sum in every row, as the parts of a recipe do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bocli.sheet.notebook.columns import Column
from bocli.table.numbers import BLANK

WEIGHING = 0.005  # Relative. What the sum may be off by.


def mixtures(columns: Sequence[Column]) -> Iterator[tuple[Sequence[Column], float]]:
    """The parts of each, and their sum."""
    columns, start = [column for column in columns if column.is_numeric], 0
    while start < len(columns) and len(columns[0].cells) > 2:
        sums = first = [value or 0 for value in columns[start].values]
        for end, column in enumerate(columns[start + 1 :], start + 2):
            sums = [total + (value or 0) for total, value in zip(sums, column.values)]
            total = float(f"{sorted(sums)[len(sums) // 2]:.3g}")
            is_telling = total in (1, 100) or 2 < end - start < len(sums)
            is_constant = is_telling and all(abs(each - total) <= WEIGHING * total for each in sums)
            # A column that is lost in the error of the sum, such as a trace of catalyst, is no part of it.
            if is_constant and max(first) - min(first) > WEIGHING * total:
                yield columns[start:end], total
                start = end - 1
                break
        start += 1


def with_zeros(columns: Sequence[Column]) -> list[Column]:
    """A part that is left blank was not used, since the others make up the sum."""
    parts = {column for found, _ in mixtures(columns) for column in found}
    return [replace(c, cells=[BLANK.sub("0", cell) for cell in c.cells]) if c in parts else c for c in columns]
