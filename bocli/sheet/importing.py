"""Records a sheet's rows: all of them or none, and none twice."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress

from bocli.config import Config, entry
from bocli.config.columns import declared_unit, is_numeric, refuse_conflict
from bocli.config.results import Reading, beyond_limits, read_result
from bocli.config.sheets import MAX_FAULTS, Sheet
from bocli.core.errors import BocliError, counted, listing
from bocli.core.trial import CRASHED, FINISHED, Origin, Trial
from bocli.core.values import Params, to_number, to_text
from bocli.sheet import ids
from bocli.sheet.marks import Mark, Marker, Point, digest
from bocli.sheet.rows import NEW, Row, correction
from bocli.sheet.versions import Comparison
from bocli.sheet.writing import read_back
from bocli.store.ledger import Ledger
from bocli.study import Study

RECORDED, KNOWN, EMPTY = "recorded", "skipped as already recorded", "left without a result"
COMPLETED = "given more metrics"
NOTHING = "Nothing was recorded."
OWN_IDS = "If the ids are your own numbering, add `--ignore id`, or rename their column."


def import_sheet(study: Study, sheet: Sheet) -> Counter[str]:
    """How many rows met each fate."""
    with study.transaction() as ledger:
        importer = _Importer(study, ledger, sheet)
        importer.run()
        remarks = list(_remarks_on_columns(sheet, study.config, ledger.units))
    for remark in remarks:
        study.remark(remark)
    for what, cases in importer.remarks.items():
        study.remark(f"{what.format(counted(len(cases), 'row'))}. In the first, {cases[0]}.")
    return importer.fates


def _remarks_on_columns(sheet: Sheet, config: Config, printed_units: Mapping[str, str]) -> Iterator[str]:
    """Refuses a column in another unit than the command printed."""
    found = [(title, column) for title, column in zip(sheet.columns.titles, sheet.columns.columns) if column]
    unchecked = []
    for title, (name, unit, is_bar, _) in found:
        if unit and not is_bar and is_numeric(config, name) and not declared_unit(config, name):
            refuse_conflict(f"{sheet.columns.where}: '{title}'", unit, printed_units.get(name, ""))
            unchecked += [f"{name} in {unit}"] * (not printed_units.get(name))
    if unchecked:
        yield f"Took {listing(unchecked)}. The config has no unit to check that against."
    if bars := [title for title, column in found if column.is_bar]:
        yield f"Took as error bars: {listing(bars)}."
    if sheet.ignored:
        yield f"Ignored columns: {listing(sheet.ignored)}."
    if sheet.summaries:
        yield f"Lines left out, as they sum up others: {listing(sheet.summaries)}."


class _Importer:
    def __init__(self, study: Study, ledger: Ledger, sheet: Sheet):
        self._study, self._ledger, self._config, self._sheet = study, ledger, study.config, sheet
        self.fates: Counter[str] = Counter()
        self.remarks: dict[str, list[str]] = {}  # Each kind, and its cases.
        self._faults = list(sheet.faults)
        self._marker = Marker(self._config)
        self._points: list[Point] = []
        self._claims: list[ids.Claim] = []
        self._named: set[int] = set()
        self._finished_at: dict[int, int] = {}  # The line that gave each id its result.

    def run(self) -> None:
        rows = [Row.of(self._config, line, cells) for line, cells in self._sheet.rows]
        if ids.are_foreign(rows, bool(self._ledger.trials)):
            self._sheet.ignored += ["id"]
            rows = [row._replace(id=None) for row in rows]
        for row in rows:
            try:
                if row.id is None or row.id.lower() == NEW:
                    self._read_own_point(row)
                else:
                    self.fates[self._take(row, self._trial(row.id))] += 1
            except entry.BadEntry as error:
                self._faults.append((row.line, error.for_sheet))
            except BocliError as error:
                self._faults.append((row.line, str(error)))
            if len(self._faults) > MAX_FAULTS:
                break
        strangers = list(ids.false_claims(self._config.space, self._claims))
        self._refuse(self._faults + strangers, *([OWN_IDS, ids.FIX] if strangers else []))
        if self._points:
            self._take_own_points()

    def _refuse(self, faults: list[tuple[int, str]], *fixes: str) -> None:
        self._sheet.refuse(faults, *fixes, NOTHING)

    # Rows with an id

    def _trial(self, cell: str) -> Trial:
        with suppress(ValueError, KeyError):
            return self._ledger.trials[to_number(cell)]  # type: ignore[index]
        raise BocliError(
            f"There is no trial {cell[:60]}. Correct the id, or leave it empty to add a point of your own. {OWN_IDS}"
        )

    def _take(self, row: Row, trial: Trial) -> str:
        """Records a row, and gives its fate."""
        self._named.add(trial.id)
        params = row.point(self._config, trial)
        note = row.note if row.note and row.note != read_back(trial.note) else trial.note
        if trial.state in (*FINISHED, "discarded"):
            reading = read_result(self._config, row.result)
            self._compare(row, trial, params)
            if {*row.failed} & {*self._config.objective.awaited(trial)} & {*self._config.objective.essential}:
                self._study.record(reading.onto(trial._replace(state="failed", note=note)))
                return RECORDED
            if self._complete(trial._replace(note=note), "done", reading) == COMPLETED:
                return COMPLETED
            fate = KNOWN
        else:
            self._claims.append(ids.Claim(row, trial, params))
            self._notice_changes(trial, params)
            fate = RECORDED if row.has_ended else EMPTY
        if fate == RECORDED:
            state, reading = row.outcome(self._config)
            self._record(reading.onto(trial._replace(state=state, params=params, note=note)))
            self._finished_at[trial.id] = row.line
        elif (params, note) != (trial.params, trial.note):
            self._study.record(trial._replace(params=params, note=note))
        return fate

    def _compare(self, row: Row, trial: Trial, params: Params) -> None:
        """Refuses a row that disagrees with a finished trial."""
        if trial.state == "done" and trial.id not in self._finished_at:  # It may gain metrics.
            row = row._replace(result={name: cell for name, cell in row.result.items() if name in trial.metrics})
        is_failed_anew = row.state in CRASHED and not row.result and trial.state not in (*CRASHED, "discarded")
        if not row.changes(trial, params) and not is_failed_anew:
            return
        if trial.id in self._finished_at:
            raise BocliError(
                f"Line {self._finished_at[trial.id]} has the id {trial.id} too. "
                "Correct one of them, or leave this id empty to add a replicate."
            )
        command = correction(trial, row, params)
        raise BocliError(
            f"Trial {trial.id} is already {trial.state}, and this row disagrees with it. If it is a correction, run "
            f"`{command}`{' and empty the id' if command.startswith('bocli discard') else ''}. "
            "If it is another experiment, leave the id empty."
        )

    def _notice_changes(self, trial: Trial, params: Params) -> None:
        for name, value in params.items():
            if value != trial.params.get(name):
                before = f", not {to_text(trial.params[name])}" if name in trial.params else ""
                self._notice(
                    "Took the values really used from {}", f"trial {trial.id} has {name}={to_text(value)}{before}"
                )
                self._notice_strays(params)
                return

    # Rows without one

    def _read_own_point(self, row: Row) -> None:
        if row.state in ("discarded", "pruned") or not row.has_ended:
            self.fates[EMPTY] += 1
            return
        if not row.params:
            raise BocliError("This row has a result, but no id and no parameters. Add them, or remove the row.")
        params = row.own_point(self._config)
        state, reading = row.outcome(self._config)
        self._points.append(Point(row, params, state, reading, self._marker(params, reading.metrics)))

    def _take_own_points(self) -> None:
        earlier = [t for t in self._ledger.trials.values() if t.origin.sheet and t.id not in self._named]
        known = self._marker.recognise(self._points, earlier)
        name = self._sheet.name
        file = "" if name == "-" or name.startswith("/dev/") else digest(os.path.normpath(name), 4)
        family = self._family(earlier, known, file) if len(known) < len(self._points) else ""
        key = self._config.space.key
        measured = {key(trial.params): trial.id for trial in earlier if trial.state == "done"}
        fresh: list[Trial] = []
        first_id, today = self._ledger.next_id, self._ledger.today["config"]
        for row, params, state, reading, mark in self._points:
            if trial := known.get(row.line):
                self.fates[self._complete(trial, state, reading)] += 1
                continue
            self._notice_strays(params)
            if measured and (twin := measured.get(key(params))):
                self._notice(
                    "Added {} to points of an earlier import", f"line {row.line} is a replicate of trial {twin}"
                )
            origin = Origin(sheet=":".join((*mark, family, file)))
            id, note = first_id + len(fresh), row.note or ""
            metrics, bars, bounds = reading
            fresh.append(Trial(id, state, params, metrics, note, origin, config=today, error_bars=bars, bounds=bounds))
            self._notice_result(fresh[-1])
        self._study.record_all(fresh)
        self.fates.update(RECORDED for _ in fresh)

    def _family(self, earlier: list[Trial], known: dict[int, Trial], file: str) -> str:
        """That of the sheet's earlier version, or a new one. Refuses the rows that may be corrections."""

        def is_same_file(mark: Mark) -> bool:
            return not file or mark.file in ("", file) or self.fates[KNOWN] > 0

        versions = list(Comparison(self._config, self._points, known).versions(earlier, is_same_file))
        doubts = {point.row.line: (point, trial) for version in versions for point, trial in version.corrections}
        self._refuse(
            [(line, self._question(*doubts[line])) for line in sorted(doubts)[: MAX_FAULTS + 1]],
            f"For a row that is another experiment, write `{NEW}` in a column `id`, or keep the earlier row beside it.",
            "Then import the sheet again.",
        )
        return versions[0].family if versions else digest(f"{self._ledger.next_id}{self._points[0].mark}", 4)

    def _question(self, point: Point, trial: Trial) -> str:
        params = point.row.point(self._config, trial)
        values, names = trial.params | trial.metrics, point.row.changes(trial, params)
        before = " ".join(f"{name}={to_text(values[name])}" for name in names if name in values) or "no such result"
        return (
            f"Does this row correct trial {trial.id}, which an earlier import brought with {before}? "
            f"If so, run `{correction(trial, point.row, params)}`."
        )

    def _complete(self, trial: Trial, state: str, reading: Reading) -> str:
        """A known row may have gained a metric, or have another error bar or sign of a bound."""
        same = {name for name, value in reading.metrics.items() if trial.metrics.get(name, value) == value}
        metrics, bars, bounds = reading.only(same)
        completed = trial._replace(
            metrics=trial.metrics | metrics, error_bars={**trial.error_bars, **bars}, bounds={**trial.bounds, **bounds}
        )
        if trial.state != state or completed == trial:
            return KNOWN
        self._record(completed)
        return COMPLETED

    def _record(self, trial: Trial) -> None:
        self._notice_result(self._study.record(trial))

    def _notice_result(self, trial: Trial) -> None:
        if awaited := self._config.objective.awaited(trial):
            self._notice("Not every metric is in yet for {}", f"trial {trial.id} awaits {listing(awaited)}")
        for stray in beyond_limits(self._config, trial.metrics):
            self._notice("Accepted {} beyond the limits", stray)

    def _notice_strays(self, params: Params) -> None:
        if stray := next(entry.strays(self._config, params), None):
            self._notice("Accepted {} outside the space", stray)

    def _notice(self, what: str, case: str) -> None:
        self.remarks.setdefault(what, []).append(case)
