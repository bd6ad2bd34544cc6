"""A prediction for each row of a sheet."""

from bocli.config import entry
from bocli.config.sheets import Sheet
from bocli.core.errors import BocliError, counted
from bocli.core.trial import Estimate
from bocli.core.values import Params
from bocli.study import MAX_BATCH, Study


def predict_sheet(study: Study, sheet: Sheet) -> list[tuple[Params, dict[str, Estimate]]]:
    """In the sheet's order, for all rows or none."""
    if not 0 < len(sheet.rows) + len(sheet.faults) <= MAX_BATCH:
        raise BocliError(f"{sheet.name} has {len(sheet.rows):,} rows under its header. Give 1 to {MAX_BATCH:,}.")
    beliefs, rows, faults, strays = study.beliefs(), [], list(sheet.faults), []
    for line, cells in sheet.rows:
        try:
            params = entry.read_point(study.config, cells)
            rows.append((params, beliefs.predict(params)))
        except BocliError as error:
            if not beliefs.has_model:
                raise
            faults.append((line, error.for_sheet if isinstance(error, entry.BadEntry) else str(error)))
        else:
            if stray := next(entry.strays(study.config, params), None):
                strays.append(f"On line {line}, {stray}")
    sheet.refuse(faults)
    if strays:
        study.remark(f"Beyond the space, and so a guess: {counted(len(strays), 'row')}. {strays[0]}.")
    return rows
