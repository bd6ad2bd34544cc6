"""Records a sheet's rows: all of them or none, and none twice."""

import hashlib
import math
import re
import shlex
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from bocli.config import entry
from bocli.core.errors import BocliError, counted, listing
from bocli.core.trial import CRASHED, FINISHED, Origin, Trial
from bocli.core.values import Metrics, Params, Value, to_number, to_text
from bocli.sheet.reading import Sheet
from bocli.store.ledger import Ledger
from bocli.study import Study

MAX_FAULTS = 20
RECORDED, KNOWN, EMPTY = "recorded", "skipped as already recorded", "left without a result"


class _Row(NamedTuple):
    id: str | None
    params: dict[str, str]
    result: dict[str, str]
    note: str | None
    state: str  # Only a sheet from `bocli trials` has one.
    failed: bool


def import_sheet(study: Study, sheet: Sheet) -> Counter[str]:
    """How many rows met each fate."""
    fates: Counter[str] = Counter()
    faults = list(sheet.faults)
    with study.transaction() as ledger:
        importer = _Importer(study, ledger)
        for line, cells in sheet.rows:
            try:
                fates[importer.take(line, cells)] += 1
            except entry.BadEntry as error:
                faults.append((line, error.for_sheet))
            except BocliError as error:
                faults.append((line, str(error)))
            if len(faults) > MAX_FAULTS:
                break
        if faults:
            raise _refusal(sheet.name, faults)
    if sheet.ignored:
        study.remark(f"Ignored columns: {listing(sheet.ignored)}.")
    if changes := importer.changes:
        study.remark(f"Took the values really used from {counted(len(changes), 'row')}. In the first, {changes[0]}.")
    if strays := importer.strays:
        study.remark(f"Accepted {counted(len(strays), 'row')} outside the space. In the first, {strays[0]}.")
    return fates


def _refusal(name: str, faults: list[tuple[int, str]]) -> BocliError:
    lines = [f"{name}:{line}: {fault}" for line, fault in sorted(faults)[:MAX_FAULTS]]
    if len(faults) > MAX_FAULTS:
        lines.append("There are more.")
    return BocliError("\n".join([*lines, "Nothing was recorded."]))


class _Importer:
    def __init__(self, study: Study, ledger: Ledger):
        self._record, self._ledger, self._config = study.record, ledger, study.config
        self.changes: list[str] = []
        self.strays: list[str] = []
        self._finished_at: dict[int, int] = {}  # The line that gave each id its result.
        self._marked = sorted([*self._config.space, *self._config.objective.goals])
        # Under the mark it came with, which outlasts an amendment, and its present one, which outlasts a new column.
        self._brought = Counter(
            mark
            for trial in ledger.trials.values()
            if trial.origin.sheet
            for mark in {trial.origin.sheet, self._mark(trial.params, trial.metrics)}
        )

    def take(self, line: int, cells: Mapping[str, str]) -> str:
        """Records a row, and gives its fate."""
        row = self._split(cells)
        if row.id is None:
            return self._take_own_point(row)
        trial = self._trial(row.id)
        changed = {name: cell for name, cell in row.params.items() if not self._is_unchanged(trial, name, cell)}
        params = entry.read_point(self._config, changed, trial.params)
        if trial.state in (*FINISHED, "discarded"):
            self._compare(trial, params, row)
            self._amend(trial, params, row)
            return KNOWN
        self._notice_changes(trial, params)
        if not row.result and not row.failed:
            self._amend(trial, params, row)
            return EMPTY
        self._finish(trial._replace(params=params, metrics=self._metrics(row)), row)
        self._finished_at[trial.id] = line
        return RECORDED

    def _split(self, cells: Mapping[str, str]) -> _Row:
        params = {name: cells[name] for name in self._config.space if name in cells}
        result = {name: cells[name] for name in self._config.objective.metrics if name in cells}
        state = cells.get("state", "").lower()
        failed = "failed" in map(str.lower, result.values()) if result else state in CRASHED
        return _Row(cells.get("id"), params, result, cells.get("note"), state, failed)

    def _is_unchanged(self, trial: Trial, name: str, cell: str) -> bool:
        value = trial.params.get(name, "")
        if _shows(cell, value):
            return True
        # A spreadsheet takes the choices "3.10" and "010" for numbers, and saves them as 3.1 and 10.
        if isinstance(value, str) and not self._config.space[name].allows(cell):
            with suppress(ValueError):
                return to_number(cell) == to_number(value)
        return False

    def _take_own_point(self, row: _Row) -> str:
        if row.state in ("discarded", "pruned") or not (row.result or row.failed):
            return EMPTY
        if not row.params:
            raise BocliError("This row has a result, but no id and no parameters. Add them, or remove the row.")
        params, metrics = entry.read_point(self._config, row.params), self._metrics(row)
        mark = self._mark(params, metrics)
        if self._brought.get(mark):
            self._brought[mark] -= 1
            return KNOWN
        self._notice_strays(params)
        self._finish(Trial(self._ledger.next_id, "", params, metrics, origin=Origin(sheet=mark)), row)
        return RECORDED

    def _metrics(self, row: _Row) -> Metrics:
        return {} if row.failed else entry.read_metrics(self._config, row.result)

    def _finish(self, trial: Trial, row: _Row) -> None:
        self._record(trial._replace(state="failed" if row.failed else "done", note=row.note or trial.note))

    def _amend(self, trial: Trial, params: Params, row: _Row) -> None:
        note = row.note if row.note and row.note != trial.note.strip() else trial.note
        if (params, note) != (trial.params, trial.note):
            self._record(trial._replace(params=params, note=note))

    def _notice_changes(self, trial: Trial, params: Params) -> None:
        """A change may also be a cell that the spreadsheet rounded, or an id that was sorted away from its row."""
        for name, value in params.items():
            if value != trial.params.get(name):
                before = f", not {to_text(trial.params[name])}" if name in trial.params else ""
                self.changes.append(f"trial {trial.id} has {name}={to_text(value)}{before}")
                self._notice_strays(params)
                return

    def _notice_strays(self, params: Params) -> None:
        if stray := next(entry.strays(self._config, params), None):
            self.strays.append(stray)

    def _trial(self, cell: str) -> Trial:
        with suppress(ValueError, KeyError):
            return self._ledger.trials[to_number(cell)]  # type: ignore[index]
        raise BocliError(
            f"There is no trial {cell[:60]}. Correct the id, or leave it empty to add a point of your own."
        )

    def _compare(self, trial: Trial, params: Params, row: _Row) -> None:
        """Refuses a row that disagrees with a finished trial."""
        fixes = [f"{name}={to_text(value)}" for name, value in params.items() if value != trial.params.get(name)]
        if not row.failed:
            entry.read_metrics(self._config, row.result, whole=False)
            fixes += [f"{n}={cell}" for n, cell in row.result.items() if not _shows(cell, trial.metrics.get(n, ""))]
        elif trial.state not in (*CRASHED, "discarded"):
            fixes.append("--failed")
        if not fixes:
            return
        if trial.id in self._finished_at:
            raise BocliError(
                f"Line {self._finished_at[trial.id]} has the id {trial.id} too. "
                "Correct one of them, or leave this id empty to add a replicate."
            )
        raise BocliError(
            f"Trial {trial.id} is already {trial.state}, and this row disagrees with it. "
            f"If the row is right, run `bocli amend {trial.id} {shlex.join(fixes)}`."
        )

    def _mark(self, params: Params, metrics: Metrics) -> str:
        """Numbers count to 10 digits, which a spreadsheet keeps when it saves a file again."""
        values = map((metrics | params).get, self._marked)
        texts = [f"{value:.10g}" if type(value) in (int, float) else repr(value) for value in values]
        return hashlib.blake2b(",".join(texts).encode(), digest_size=8).hexdigest()


def _shows(cell: str, value: Value) -> bool:
    """Whether a cell is this value as a spreadsheet writes it, such as 1.23E-05 for 0.00001234."""
    if cell == to_text(value).strip():
        return True
    if not isinstance(value, int | float) or isinstance(value, bool):
        return False
    try:
        number = to_number(cell)
    except ValueError:
        return False
    if scientific := re.fullmatch(r"-?\d\.(\d\d+)E[-+]\d\d+", cell):
        return number == float(f"{value:.{len(scientific[1])}e}")
    # A narrow column cuts a long fraction short.
    if long := re.fullmatch(r"-?\d+\.(\d{8,})", cell):
        return math.isclose(number, value, rel_tol=1e-14, abs_tol=0.51 * 10.0 ** -len(long[1]))
    return math.isclose(number, value, rel_tol=1e-10)
