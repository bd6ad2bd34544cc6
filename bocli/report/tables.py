"""The tables that the HTML and the Markdown report share."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from bocli.config.columns import is_numeric
from bocli.core.errors import listing
from bocli.core.trial import CRASHED, Trial, id_ranges
from bocli.core.values import Value, to_text
from bocli.report import wording
from bocli.report.captions import Captions
from bocli.study import Study


class Column(NamedTuple):
    title: str
    kind: Literal["number", "choice", "state", "text"]
    cells: list[str]
    exact: Sequence[float | None] = ()  # Where the cells are rounded.
    is_key: bool = False  # The id and the goals.


def columns(trials: Sequence[Trial], captions: Captions) -> list[Column]:
    """Those that are not empty. Parameters and metrics that the config has dropped keep theirs."""
    return [column for column in _columns(trials, captions) if any(column.cells)]


def _columns(trials: Sequence[Trial], captions: Captions) -> Iterator[Column]:
    config, goals = captions.config, captions.config.objective.goals

    def results(name: str) -> Column:
        cells, exact = [cell(trial, name) for trial in trials], [trial.metrics.get(name) for trial in trials]
        return Column(captions.title(name), "number", cells, exact, is_key=name in goals)

    yield Column("id", "number", [str(trial.id) for trial in trials], is_key=True)
    yield from map(results, goals)
    yield Column("state", "state", list(map(captions.state, trials)))
    metrics = dict.fromkeys([*config.objective.names, *(name for trial in trials for name in trial.metrics)])
    yield from (results(name) for name in metrics if name not in goals)
    for name in dict.fromkeys([*config.space, *(name for trial in trials for name in trial.params)]):
        values: list[Value] = [trial.params.get(name, "") for trial in trials]
        is_range = name in config.space and is_numeric(config, name)
        yield Column(captions.title(name), "number" if is_range else "choice", list(map(to_text, values)))
    yield Column("reason", "text", [_one_line(trial.error) for trial in trials])
    yield Column("note", "text", [trial.note for trial in trials])


def cell(trial: Trial, metric: str) -> str:
    if metric not in trial.metrics:
        return ""
    return trial.bounds.get(metric, "") + wording.short(trial.metrics[metric]) + wording.error_bar(trial, metric)


def failures(study: Study) -> list[list[str]]:
    """The trials that share each reason, and that reason; the commonest first."""
    ids: dict[str, list[int]] = {}
    for trial in study.ledger.having(*CRASHED):
        ids.setdefault(_one_line(trial.error or trial.note) or f"{trial.state}, with no reason given", []).append(
            trial.id
        )
    return [[listing(id_ranges(ids[reason])), reason] for reason in sorted(ids, key=lambda reason: -len(ids[reason]))]


def _one_line(text: str) -> str:
    return " ".join(text.split())
