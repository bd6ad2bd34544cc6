"""Trials and predictions as data on stdout: whole, exact and uncoloured."""

import json
import shlex
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence

from bocli.config import Config
from bocli.core.errors import BocliError
from bocli.core.space import variable_name
from bocli.core.trial import BAR, Estimate, Trial, trial_variables
from bocli.core.values import Params, Value, printable, rounded, to_text
from bocli.report import wording


def render(trials: list[Trial], config: Config, format: str, with_state: bool = True, as_list: bool = False) -> str:
    """`with_state` is off for suggestions. `as_list` keeps the columns even for a single trial."""
    if format == "json":
        return "".join(json.dumps(trial.as_json()) + "\n" for trial in trials)
    if format == "env":
        return "\n".join(
            _exports(trial_variables(trial, config.space) | _metric_variables(trial.metrics, config))
            for trial in trials
        )
    if format == "csv":
        from bocli.sheet.writing import to_csv

        return to_csv(grid(trials, config, with_state))
    return _one(trials[0], config) if len(trials) == 1 and not as_list else _many(trials, config, with_state)


def check_single(count: int) -> None:
    if count > 1:
        raise BocliError("One set of variables holds one trial. Leave out -n, or use --format json or csv.")


def render_prediction(params: Params, estimates: Mapping[str, Estimate], config: Config, format: str) -> str:
    if format == "env":
        return _exports({variable_name("PREDICTED", name): to_text(n) for name, n in _flat(estimates).items()})
    if format != "table":
        return render_predictions([(params, estimates)], config, format)
    return aligned(
        [
            ["metric", "mean", "90% interval"],
            *([name, rounded(e.mean, e.digits), wording.interval(e)] for name, e in estimates.items()),
        ]
    )


def render_predictions(rows: Sequence[tuple[Params, Mapping[str, Estimate]]], config: Config, format: str) -> str:
    """A line for each point."""
    if format == "json":
        return "".join(
            json.dumps({"params": params, "predicted": {name: e._asdict() for name, e in estimates.items()}}) + "\n"
            for params, estimates in rows
        )
    names, first = [name for name in config.space if any(name in params for params, _ in rows)], rows[0][1]
    points = [[params.get(name, "") for name in names] for params, _ in rows]
    if format == "csv":
        from bocli.sheet.writing import to_csv

        return to_csv([[*names, *_flat(first)], *([*point, *_flat(e).values()] for point, (_, e) in zip(points, rows))])
    return aligned(
        [
            [*(wording.heading(config, name) for name in names), *first],
            *([*map(to_text, point), *map(wording.estimate, e.values())] for point, (_, e) in zip(points, rows)),
        ]
    )


def _flat(estimates: Mapping[str, Estimate]) -> dict[str, float]:
    return {f"{name}_{part}": number for name, each in estimates.items() for part, number in each._asdict().items()}


def grid(trials: Sequence[Trial], config: Config, with_state: bool = True) -> list[list[Value]]:
    """A header and a row for each trial. Parameters and metrics that the config has dropped keep their columns."""
    params = list(dict.fromkeys([*config.space, *(name for trial in trials for name in trial.params)]))
    metrics = list(dict.fromkeys([*config.objective.metrics, *(name for trial in trials for name in trial.metrics)]))
    barred = {name for trial in trials for name in trial.error_bars}
    # A column of their own, so that the results stay numbers.
    results = [(name, is_bar) for name in metrics for is_bar in (False, True) if name in barred or not is_bar]
    titles = [BAR.format(name) if is_bar else name for name, is_bar in results]
    rows: list[list[Value]] = [["id", "state", *params, *titles, "note"]]
    for trial in trials:
        bounded = {
            name: sign + to_text(trial.metrics[name]) for name, sign in trial.bounds.items() if name in trial.metrics
        }
        values = [(trial.error_bars if is_bar else trial.metrics | bounded).get(name, "") for name, is_bar in results]
        rows.append([trial.id, trial.state, *(trial.params.get(name, "") for name in params), *values, trial.note])
    return rows if with_state else [[id, *rest] for id, _, *rest in rows]


def _readable_grid(trials: Sequence[Trial], config: Config, with_state: bool) -> list[list[str]]:
    """For people: with units, and without empty columns."""
    columns = []
    for name, *values in zip(*grid(trials, config, with_state)):
        if any(cells := list(map(wording.state, trials) if name == "state" else map(to_text, values))):
            columns.append([wording.heading(config, name), *cells])
    return list(map(list, zip(*columns)))


def aligned(rows: Sequence[Sequence[str]]) -> str:
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*map(_padded, zip(*rows))))


def _padded(column: Sequence[str]) -> list[str]:
    cells = [cell if cell.isprintable() else printable(cell) for cell in column]
    widths = list(map(len if "".join(cells).isascii() else _width, cells))
    widest = max(widths)
    return [cell + " " * (widest - width) for cell, width in zip(cells, widths)]


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text if not unicodedata.combining(c))


def _one(trial: Trial, config: Config) -> str:
    rows = [
        [
            f"  {name}",
            trial.bounds.get(name, "") + wording.with_unit(config, name, value),
            (name in config.space and config.space[name].label) or "",
        ]
        for name, value in (trial.metrics | trial.params).items()
    ]
    lines = [wording.title(trial), aligned(rows).rstrip()]
    lines += [f"The model expects {name} {wording.estimate(belief)}." for name, belief in trial.predicted.items()]
    if trial.note:
        lines.append(printable(f"Note: {trial.note}"))
    return "\n".join(lines) + "\n"


def _many(trials: list[Trial], config: Config, with_state: bool) -> str:
    if not trials:
        return ""
    table = aligned(_readable_grid(trials, config, with_state))
    width = shutil.get_terminal_size().columns
    if not sys.stdout.isatty() or max(map(len, table.splitlines())) <= width:
        return table
    # Columns that wrap cannot be read, so each trial becomes a paragraph.
    lines = (
        f"{t.id:<4} {wording.state(t) + '  ' if with_state else ''}"
        f"{f'{wording.result(t, {}, exact=True)} {wording.pairs(t.params, exact=True)}'.strip()} {t.note}"
        for t in trials
    )
    return "".join(
        textwrap.fill(printable(line), width, subsequent_indent=" " * 5, break_long_words=False, break_on_hyphens=False)
        + "\n"
        for line in lines
    )


def _metric_variables(metrics: Mapping[str, float], config: Config) -> dict[str, str | None]:
    return {variable_name("METRIC", name): to_text(metrics[name]) for name in config.objective.names if name in metrics}


def _exports(variables: Mapping[str, str | None]) -> str:
    return "".join(
        f"unset {name}\n" if text is None else f"export {name}={shlex.quote(text)}\n"
        for name, text in variables.items()
    )
