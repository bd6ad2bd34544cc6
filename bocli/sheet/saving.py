"""Writes a sheet to a file, and never over anything that exists only there."""

import os
from collections.abc import Sequence
from pathlib import Path

from bocli.config.columns import is_numeric, titles_of
from bocli.config.results import read_result
from bocli.config.sheets import read_sheet
from bocli.core.errors import BocliError
from bocli.core.trial import BAR
from bocli.core.values import Value
from bocli.sheet.rows import Row
from bocli.sheet.writing import read_back, to_csv, to_workbook
from bocli.study import Study
from bocli.table.records import MAX_BYTES


def check_destination(path: Path, study: Study) -> None:
    config = study.config
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise BocliError(f"{path} cannot be a sheet. Name a file that ends in .xlsx or .csv.")
    own = [config.history, *(file.path for file in (*config.sheets, *config.learn_from))]
    if os.path.realpath(path) in (os.path.realpath(each) for each in own if each):
        raise BocliError(f"{path} is the study's history, or a file that its config names. Name another file.")
    if path.is_file() and path.stat().st_size and not _is_in_history(path, study):
        raise BocliError(
            f"{path} holds something that the history does not, so it is left as it is. "
            "Register its results first, name another file, or delete it."
        )


def save(path: Path, grid: Sequence[Sequence[Value]], study: Study) -> None:
    """The grid's first row has our names, which become labels and units."""
    config, names = study.config, list(map(str, grid[0]))
    titles = titles_of(config)
    titles |= {
        name: f"{name} ({unit})" for name, unit in study.ledger.units.items() if unit and titles.get(name) == name
    }
    titles |= {BAR.format(name): BAR.format(title) for name, title in titles.items()}
    rows = [[titles.get(name, name) for name in names], *grid[1:]]
    if path.suffix.lower() == ".xlsx":
        content = to_workbook(rows, [place for place, name in enumerate(names) if not is_numeric(config, name)])
    else:
        content = to_csv(rows).encode("utf-8-sig", "backslashreplace")  # Without the mark, Excel takes it for cp1252.
    try:
        path.write_bytes(content)
    except PermissionError:
        raise BocliError(f"{path} cannot be written. Close it in the spreadsheet, or name another file.") from None


def _is_in_history(path: Path, study: Study) -> bool:
    """Whether it is a sheet of this study's trials, with nothing added that has not been registered."""
    config, trials = study.config, {str(trial.id): trial for trial in study.trials}
    try:
        with path.open("rb") as file:
            sheet = read_sheet(file.read(MAX_BYTES + 1), str(path), config)
        dropped = {name for trial in trials.values() for name in (*trial.params, *trial.metrics)}
        if sheet.faults or sheet.summaries or not sheet.is_alone or set(sheet.ignored) - dropped:
            return False
        for line, cells in sheet.rows:
            row = Row.of(config, line, cells)
            if not (trial := trials.get(row.id or "")) or row.note not in (None, read_back(trial.note)):
                return False
            read_result(config, row.result)
            if row.changes(trial, row.point(config, trial)) or (row.has_ended and trial.is_waiting):
                return False
    except BocliError:
        return False
    return True
