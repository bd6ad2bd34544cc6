"""What one row says, and how that differs from a trial."""

import math
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from bocli.config import Config, entry
from bocli.config.results import Reading, read_result
from bocli.core.errors import BocliError, near_miss
from bocli.core.space import ABSENT, Choice, Space
from bocli.core.trial import CRASHED, Trial
from bocli.core.values import Params, Value, split_bound, split_error_bar, to_number, to_text
from bocli.sheet.writing import read_back
from bocli.table.numbers import BLANK

NEW = "new"  # In place of an id: the row corrects no earlier one.
TRACE = 1e-4
CONTROL = re.compile(r"(?i)(?:none|no|without|blank|control|reference)\b")
MANGLED = re.compile(
    r"^[\W\d]*$|^[-+]?[\d.,]+E[-+]\d+$|^\d+[-. ]+\w{3}\b|^\w{3}-\d\d$|^\d+[-/:]\d+|^#|[?\ufffd]|formula"
)


class Row(NamedTuple):
    line: int
    id: str | None
    params: dict[str, str]
    result: dict[str, str]
    failed: list[str]  # The metrics whose cell says so.
    note: str | None
    state: str  # Only a sheet from `bocli trials` has one.

    @classmethod
    def of(cls, config: Config, line: int, cells: Mapping[str, str]) -> "Row":
        params = {name: cells[name] for name in config.space if name in cells}
        result = {name: cells[name] for name in config.objective.metrics if name in cells}
        failed = [name for name, cell in result.items() if cell.lower() == "failed"]
        if failed and {*config.objective.essential} & {*failed}:  # Beside a failure, `n/a` or a dash says the same.
            failed = [name for name, cell in result.items() if not re.match(r"\W*\d", cell)]
        for name in failed:
            del result[name]
        return cls(line, cells.get("id"), params, result, failed, cells.get("note"), cells.get("state", "").lower())

    @property
    def has_ended(self) -> bool:
        return bool(self.result or self.failed or self.state in CRASHED)

    def outcome(self, config: Config) -> tuple[str, Reading]:
        """With the state. A trial is done if it has its objectives, whatever else failed, or while they are awaited."""
        objective, reading = config.objective, read_result(config, self.result)
        is_measured = reading.metrics.keys() >= {*objective.essential}
        if is_measured and self.state in CRASHED:
            raise BocliError(f"This row has a result, but its state is {self.state}. Empty one of the two.")
        has_failed = self.state in CRASHED or any(name in objective.needed for name in self.failed)
        return "failed" if not self.result or (has_failed and not is_measured) else "done", reading

    def own_point(self, config: Config) -> Params:
        """Of a row without an id, which may be a control, or a recipe with its unused parts left blank."""
        try:
            return entry.read_point(config, self.params)
        except BocliError:
            space = Space(config.space)
            for name, cell in self.params.items():
                if isinstance(parameter := space[name], Choice) and _is_control(cell, parameter):
                    space[name] = replace(parameter, choices=[*parameter.choices, cell])
            config = replace(config, space=space)
            return _with_unused_parts(config, self.params) or entry.read_point(config, self.params)

    def point(self, config: Config, trial: Trial) -> Params:
        """The trial's parameters, with the cells that were really changed."""
        changed = {name: cell for name, cell in self.params.items() if not _is_unchanged(config, trial, name, cell)}
        return entry.read_point(config, changed, trial.params)

    def changes(self, trial: Trial, params: Params) -> dict[str, str]:
        """The cells that disagree with a finished trial."""
        return (
            {name: to_text(value) for name, value in params.items() if value != trial.params.get(name)}
            | {name: cell for name, cell in self.result.items() if not _shows_result(cell, trial, name)}
            | {name: "failed" for name in self.failed if name in trial.metrics}
        )


def correction(trial: Trial, row: Row, params: Params) -> str:
    """The command that makes way for the row."""
    changes = row.changes(trial, params)
    words = [f"{name}={text}" for name, text in changes.items() if name not in row.failed]
    if row.has_ended and not row.result:
        words += ["--failed"] * (trial.state not in CRASHED or bool(trial.metrics))
    elif changes.keys() & row.failed or (changes.keys() & row.result and row.failed and trial.state in CRASHED):
        words = []
    return f"bocli amend {trial.id} {shlex.join(words)}" if words else f"bocli discard {trial.id}"


def _with_unused_parts(config: Config, cells: Mapping[str, str]) -> Params | None:
    """With 0 for the blank cells, if a constraint such as `A + B + C == 100` leaves no room for even a trace."""
    blank = [name for name, p in config.space.items() if not p.when and BLANK.match(cells.get(name, ""))]
    with suppress(BocliError):
        params = entry.read_point(config, {**cells, **dict.fromkeys(blank, 0)})
        kept = [rule for rule in config.constraints if rule.holds(params)]
        if all(any(not rule.holds(params | {name: TRACE}) for rule in kept) for name in blank):
            return params
    return None


def _is_control(cell: str, parameter: Choice) -> bool:
    """Whether it is none of the choices, and no slip for one either, nor what a spreadsheet has made of one."""
    if parameter.ordered or parameter.find(cell) is not ABSENT or MANGLED.search(cell):
        return False
    if not any(isinstance(choice, str) for choice in parameter.choices):
        return False
    return bool(CONTROL.match(cell)) or not near_miss(cell, map(to_text, parameter.choices), cutoff=0.6)


def _is_unchanged(config: Config, trial: Trial, name: str, cell: str) -> bool:
    value = trial.params.get(name, "")
    if _shows(cell, value):
        return True
    # A spreadsheet takes the choices "3.10" and "010" for numbers, and saves them as 3.1 and 10.
    if isinstance(value, str) and not config.space[name].allows(cell):
        with suppress(ValueError):
            return to_number(cell) == to_number(value)
    return False


def _shows_result(cell: str, trial: Trial, metric: str) -> bool:
    """A cell without an error bar says nothing of it."""
    (sign, rest), values = split_bound(cell), (trial.metrics.get(metric, ""), trial.error_bars.get(metric, ""))
    return sign == trial.bounds.get(metric, "") and all(map(_shows, split_error_bar(rest), values))


def _shows(cell: str, value: Value) -> bool:
    """Whether a cell is this value as a spreadsheet writes it, such as 1.23E-05 for 0.00001234."""
    if cell == read_back(value):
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
