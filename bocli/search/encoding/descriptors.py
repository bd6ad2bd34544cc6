"""The numbers in a sheet of features, as they come, for each of a parameter's choices."""

from collections.abc import Sequence

import numpy as np

from bocli.config.features import FeatureSheet
from bocli.core.errors import BocliError, listing, near_miss
from bocli.core.space import ABSENT, Choice, Space
from bocli.core.values import quoted, to_text
from bocli.model.arrays import Array, one_thread
from bocli.model.embedding import Embedding, Embeddings, Reliance
from bocli.table import numbers


@one_thread()
def embed_choices(space: Space, reliance: Reliance) -> Embeddings:
    """By column, for each parameter that has a feature in which its choices differ."""
    described = {column: p for column, p in enumerate(space.values()) if isinstance(p, Choice) and p.features}
    embeddings = {column: Embedding(read_descriptors(p), reliance) for column, p in described.items()}
    return {column: embedding for column, embedding in embeddings.items() if embedding.width}


def read_descriptors(parameter: Choice) -> Array:
    """(choice, column), with NaN for a gap and for a column of text."""
    assert parameter.features
    sheet = FeatureSheet(parameter.features, parameter.name)
    lines, rows = zip(*_rows_of(parameter, sheet))
    columns = list(map(_without_percent, zip(*rows)))

    def fault(row: int, column: int, cause: object) -> BocliError:
        return BocliError(f"{sheet.table.name}:{lines[row]}: {sheet.titles[sheet.key + 1 + column]}: {cause}")

    try:
        values = np.array(numbers.read_columns(columns, sheet.table.usual_mark)).reshape(len(columns), len(rows)).T
    except numbers.Ambiguous as error:
        raise fault(error.row, error.column, error) from None
    is_number = np.isfinite(values)
    for column in np.flatnonzero(is_number.any(axis=0) & ~is_number.all(axis=0)).tolist():
        cells = columns[column]
        texts = [row for row in np.flatnonzero(~is_number[:, column]).tolist() if not numbers.GAP.fullmatch(cells[row])]
        if len(texts) > is_number[:, column].sum():
            values[:, column] = np.nan  # Text, some of which happens to be digits.
        elif texts:
            cause = f"{quoted(cells[texts[0]])} is not a number. Correct it, or leave the cell empty."
            raise fault(texts[0], column, cause)
    return values


def _without_percent(cells: Sequence[str]) -> Sequence[str]:
    """The scale of a column is of no account, as long as it has only one."""
    if "%" in "".join(cells) and all(cell.endswith("%") or numbers.GAP.fullmatch(cell) for cell in cells):
        return [cell.rstrip("% ") for cell in cells]
    return cells


def _rows_of(parameter: Choice, sheet: FeatureSheet) -> list[tuple[int, list[str]]]:
    """In the order of its choices."""
    found: dict[str, tuple[int, list[str]]] = {}
    twins: dict[str, int] = {}
    for line, name, cells in sheet.rows():
        if found.setdefault(name, (line, cells))[1] != cells:
            twins.setdefault(name, line)
    names = Choice(name=parameter.name, choices=list(found))
    matches = [names.find(to_text(choice)) for choice in parameter.levels]
    if missing := [to_text(choice) for choice, name in zip(parameter.levels, matches) if name is ABSENT]:
        meant = near_miss(missing[0], found.keys() - set(matches))
        raise BocliError(
            f"{sheet.table.name} has no row for {listing(map(quoted, missing))}, of {parameter.name}. "
            f"Add one for each choice, or take it out of `choices`.{f' Did you mean {quoted(meant)}?' if meant else ''}"
        )
    if twin := next((str(name) for name in matches if name in twins), None):
        raise BocliError(
            f"{sheet.table.name}:{twins[twin]}: {quoted(twin)} differs from line {found[twin][0]}. Keep one row."
        )
    return [found[str(name)] for name in matches]
