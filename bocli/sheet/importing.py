"""Records a sheet's rows: all of them or none, and none twice."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from bocli import entry
from bocli.errors import BocliError, counted, listing
from bocli.sheet.reading import Sheet
from bocli.store.ledger import Ledger
from bocli.study import Study
from bocli.trial import CRASHED, FINISHED, Trial
from bocli.values import Metrics, Params, Value, is_number, to_number, to_text

MAX_FAULTS = 20
RECORDED, KNOWN, EMPTY = "recorded", "skipped as already recorded", "left without a result"


def import_sheet(study: Study, sheet: Sheet) -> Counter[str]:
    """How many rows met each fate."""
    fates: Counter[str] = Counter()
    faults = list(sheet.faults)
    with study.history.transaction() as ledger:
        importer = _Importer(study, ledger)
        for line, row in sheet.rows:
            try:
                fates[importer.take(row)] += 1
            except BocliError as error:
                faults.append((line, str(error)))
            if len(faults) > MAX_FAULTS:
                break
        if faults:
            lines = [f"{sheet.name}:{line}: {fault}" for line, fault in sorted(faults)[:MAX_FAULTS]]
            raise BocliError(
                "\n".join([*lines, *["There are more."] * (len(faults) > MAX_FAULTS), "Nothing was recorded."])
            )
    if sheet.ignored:
        study.remark(f"Ignored columns: {listing(sheet.ignored)}.")
    if importer.strays:
        study.remark(
            f"Accepted {counted(len(importer.strays), 'row')} outside the space. In the first, {importer.strays[0]}."
        )
    return fates


class _Importer:
    def __init__(self, study: Study, ledger: Ledger):
        self._study, self._ledger, self._config = study, ledger, study.config
        self.strays: list[str] = []
        # Under the mark it came with, which outlasts an amendment, and its present one, which outlasts a new column.
        self._brought = Counter(
            mark
            for trial in ledger.trials.values()
            if "sheet" in trial.details
            for mark in {trial.details["sheet"], self._mark(trial.params, trial.metrics)}
        )

    def take(self, row: Mapping[str, str]) -> str:
        config = self._config
        given = {name: row[name] for name in config.space if name in row}
        result = {name: row[name] for name in config.metrics if name in row}
        state = row.get("state", "").lower()
        failed = any(cell.lower() == "failed" for cell in result.values()) or (state in CRASHED and not result)
        old = self._trial(row["id"]) if "id" in row else None
        if not old and (state in ("discarded", "pruned") or not (result or failed)):
            return EMPTY
        if old:
            given = {name: cell for name, cell in given.items() if not _shows(cell, old.params.get(name, ""))}
        params = entry.read_point(config, given, old.params if old else None)
        settled = old is not None and old.state in (*FINISHED, "discarded")
        metrics = {} if failed else entry.read_metrics(config, result, whole=bool(result) and not settled)
        if old and settled:
            self._compare(old, params, result, failed)
        noted = {"note": row["note"]} if "note" in row and (not old or row["note"] != old.note.strip()) else {}
        if old and (settled or not (result or failed)):
            if noted or params != old.params:
                self._study.history.record(
                    "amended", id=old.id, state=old.state, params=params, metrics=old.metrics, **noted
                )
            return KNOWN if settled else EMPTY
        marked = {} if old else {"sheet": self._mark(params, metrics)}
        if marked and self._brought.get(marked["sheet"]):
            self._brought[marked["sheet"]] -= 1
            return KNOWN
        if given and (stray := next(entry.strays(config, params), None)):
            self.strays.append(stray)
        self._study.history.record(
            "result",
            id=old.id if old else self._ledger.next_id,
            state="failed" if failed else "done",
            params=params,
            metrics=metrics,
            **noted,
            **marked,
        )
        return RECORDED

    def _trial(self, cell: str) -> Trial:
        with suppress(ValueError, KeyError):
            return self._ledger.trials[to_number(cell)]  # type: ignore[index]
        raise BocliError(f"There is no trial {cell}. Correct the id, or leave it empty to add a point of your own.")

    def _compare(self, old: Trial, params: Params, result: Mapping[str, str], failed: bool) -> None:
        differing = [name for name in params if params[name] != old.params.get(name)]
        if not failed:
            differing += [name for name, cell in result.items() if not _shows(cell, old.metrics.get(name, ""))]
        if failed and old.state not in (*CRASHED, "discarded"):
            fix = "--failed"
        elif differing:
            fix = " ".join(f"{name}={result.get(name) or to_text(params[name])}" for name in differing)
        else:
            return
        raise BocliError(
            f"Trial {old.id} is already {old.state}, and this row disagrees with it. "
            f"If the row is right, run `bocli amend {old.id} {fix}`."
        )

    def _mark(self, params: Params, metrics: Metrics) -> str:
        """Numbers count to 10 digits, which a spreadsheet keeps when it saves a file again."""
        values = [
            (name, params.get(name, metrics.get(name))) for name in sorted([*self._config.space, *self._config.goals])
        ]
        text = repr([(name, f"{value:.10g}" if is_number(value) else value) for name, value in values])
        return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def _shows(cell: str, value: Value) -> bool:
    """Whether a cell is this value as a spreadsheet writes it, such as 1.23E-05 for 0.00001234."""
    if cell == to_text(value):
        return True
    if not isinstance(value, int | float) or isinstance(value, bool):
        return False
    try:
        number = to_number(cell)
    except ValueError:
        return False
    if scientific := re.fullmatch(r"-?\d\.(\d\d+)E[-+]\d\d+", cell):
        return number == float(f"{value:.{len(scientific[1])}e}")
    if long := re.fullmatch(r"-?\d+\.(\d{8,})", cell):
        return math.isclose(number, value, rel_tol=1e-14, abs_tol=0.51 * 10.0 ** -len(long[1]))
    return math.isclose(number, value, rel_tol=1e-10)
