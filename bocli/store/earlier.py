"""Earlier studies, which guide the search and count for nothing else: the files of `learn_from`, and outdated results.

Their metrics go by today's names and today's directions. The files are only read, and never locked.
"""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from bocli.config import Config, entry
from bocli.config.columns import is_numeric
from bocli.config.results import read_result
from bocli.config.sheets import read_sheet
from bocli.core.errors import BocliError, listing
from bocli.core.files import MAX_BYTES, NamedFile
from bocli.core.trial import CRASHED, FINISHED, Trial, id_ranges
from bocli.core.values import Metrics, Params, Value, to_value
from bocli.store.comparison import differences
from bocli.store.definition import fingerprint
from bocli.store.events import Event
from bocli.store.history import ledger_of
from bocli.store.journal import Damaged
from bocli.store.ledger import Ledger

MAX_FILES = 30
MAX_OBJECTIVES_PAST = 5  # Of a history's own earlier objectives, the latest so many are learned from.

Remark = Callable[[str], None]


class Earlier(NamedTuple):
    name: str
    points: list[Params]
    results: list[Metrics]  # Empty for a trial that failed or was pruned.
    stand_in: str = ""  # The metric that is taken for today's objective, if it has another name.
    digest: str = ""  # Of its file.


def read_earlier(config: Config, remark: Remark) -> list[Earlier]:
    """A file that is named must serve. One that a pattern matches is left out if it does not."""
    if config.learn_from and not config.can_learn:
        remark("`learn_from` has no effect here. It needs the method gp, with another acquisition than explore.")
        return []
    files = _files(config, remark)
    if len(files) > MAX_FILES:
        raise BocliError(f"`learn_from` comes to {len(files)} files, and takes {MAX_FILES}. Keep the most alike.")
    if sum(file.path.stat().st_size for file in files if file.path.is_file()) > MAX_BYTES:
        raise BocliError(f"The files of `learn_from` hold more than {MAX_BYTES:,} bytes. Keep fewer, or fewer rows.")
    studies = []
    for file, is_named in files.items():
        try:
            studies.append(_read(file, config, remark))
        except BocliError as error:
            if is_named:
                raise
            remark(f"Nothing is learned from {file.name}. {str(error).splitlines()[0]}")
    return studies


def outdated_studies(ledger: Ledger, config: Config) -> list[Earlier]:
    """One for each earlier objective, since their scales may differ."""
    studies = []
    for definition, trials in _by_objective(ledger.outdated, ledger.definitions)[:MAX_OBJECTIVES_PAST]:
        name = f"outdated trials {listing(id_ranges(trial.id for trial in trials))}"
        studies.append(_of_trials(name, trials, definition, config))
    return [study for study in studies if not _fault(study, config)]


def _files(config: Config, remark: Remark) -> dict[NamedFile, bool]:
    """Each once, and whether it was named or only matched."""
    found: dict[str, tuple[NamedFile, bool]] = {}
    for file in config.learn_from:
        if "*" not in file.name:
            found[os.path.realpath(file.path)] = file, True
            continue
        pattern = os.path.expanduser("*".join(map(glob.escape, file.name.split("*"))))
        names = [name for name in glob.glob(pattern, root_dir=config.folder) if (config.folder / name).is_file()]
        if not names:
            remark(f"No file matches {file.name}, so nothing is learned from it.")
        for name in sorted(names):
            match = replace(file, name=name, path=config.folder / name)
            found.setdefault(os.path.realpath(match.path), (match, False))
    own = found.pop(os.path.realpath(config.history), None) if config.history else None
    if own and own[1]:
        remark(f"{own[0].name} is this study's own history, whose results count anyway. Take it out of `learn_from`.")
    return dict(found.values())


def _read(file: NamedFile, config: Config, remark: Remark) -> Earlier:
    content = file.content
    if file.path.suffix == ".jsonl" or content.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{") or not content:
        study = _of_history(file, config, remark)
    else:
        study = _of_sheet(file, config)
    if fault := _fault(study, config):
        raise BocliError(f"{file} {fault}, or take it out of `learn_from`.")
    if not any(study.results):
        remark(f"{file.name} has no results, so nothing is learned from it.")
    return study._replace(digest=fingerprint(content))


def _fault(study: Earlier, config: Config) -> str | None:
    if not any(study.results):
        return None  # It may be yet to come.
    if not any(config.space.keys() & point.keys() for point in study.points):
        return f"has none of this study's parameters ({listing(config.space)}). Give them the same names in both"
    if not any(config.objective.goals.keys() & metrics.keys() for metrics in study.results):
        return f"has no result for {listing(config.objective.goals)}. Give the metric the same name in both"
    return None


# Histories


def _of_history(file: NamedFile, config: Config, remark: Remark) -> Earlier:
    """The results of its latest objective."""
    try:
        ledger = ledger_of(file.content, config)
        trials, definitions = list(ledger.trials.values()), ledger.definitions
    except Damaged:
        from bocli.store.sources import Source

        source = Source.of(file.content, file.path)
        if not source.versions.definition:
            fix = "Name the file that bocli keeps, or a sheet such as `bocli trials --format csv` writes."
            raise BocliError(f"{file} is not a history. {fix}") from None
        if text := source.remark():
            remark(text)
        trials = [v.trial._replace(params=config.space.backfilled(v.trial.params)) for v in source.versions.latest]
        definitions = source.versions.definitions
    definition, trials = next(iter(_by_objective(trials, definitions)), ({}, []))
    return _of_trials(file.name, trials, definition, config)


def _by_objective(trials: Iterable[Trial], definitions: Mapping[str, Event]) -> list[tuple[Event, list[Trial]]]:
    """The finished trials that compare with each other, latest first. Each group has a result."""
    by_mark: dict[str, list[Trial]] = {}
    for trial in reversed([trial for trial in trials if trial.state in FINISHED]):
        by_mark.setdefault(trial.kept_for or trial.config, []).append(trial)
    groups: list[tuple[Event, list[Trial]]] = []
    for mark, members in by_mark.items():
        old = definitions.get(mark, {})
        if group := next((group for new, group in groups if old and new and not differences(old, new)), None):
            group += members
        else:
            groups.append((old, members))
    return [
        (definition, sorted(group, key=lambda trial: trial.id))
        for definition, group in groups
        if any(trial.state == "done" for trial in group)
    ]


def _of_trials(name: str, trials: list[Trial], definition: Event, config: Config) -> Earlier:
    """Where a single objective has another name than today's, better there is taken for better here."""
    results = [trial.metrics if trial.state == "done" else {} for trial in trials]
    ours, theirs, stand_in = config.objective.goals, definition.get("goals", {}), ""
    if len(ours) == len(theirs) == 1 and not any(ours.keys() & metrics.keys() for metrics in results):
        [(goal, direction)], [(stand_in, their_direction)] = ours.items(), theirs.items()
        sign = 1 if direction == their_direction else -1
        results = [metrics | {goal: sign * metrics[stand_in]} if stand_in in metrics else {} for metrics in results]
    return Earlier(name, _points([trial.params for trial in trials], config), results, stand_in)


# Sheets


def _of_sheet(file: NamedFile, config: Config) -> Earlier:
    sheet = read_sheet(file.content, str(file), config)
    rows, faults = [], sheet.faults
    for line, cells in sheet.rows:
        try:
            rows += [(cells, metrics) for metrics in _result(cells, config)]
        except entry.BadEntry as error:
            faults.append((line, error.for_sheet))
        faults += [(line, fault) for fault in _mistyped(cells, config)]
    if faults:
        raise BocliError("{}:{}: {}".format(sheet.name, *min(faults)))
    points = _points([cells for cells, _ in rows], config)
    results = [metrics and config.objective.derived(point, metrics) for point, (_, metrics) in zip(points, rows)]
    return Earlier(file.name, points, results)


def _result(cells: Mapping[str, str], config: Config) -> Iterator[Metrics]:
    """None for a row that has none yet, or was withdrawn."""
    given = {name: cells[name] for name in config.objective.metrics if name in cells}
    failed, state = {name for name, cell in given.items() if cell.lower() == "failed"}, cells.get("state", "").lower()
    if state in (*CRASHED, "pruned") or failed & {*config.objective.essential}:
        yield {}
    elif given and state != "discarded":
        yield read_result(config, {name: given[name] for name in given.keys() - failed}).metrics


def _mistyped(cells: Mapping[str, str], config: Config) -> Iterator[str]:
    """A word, such as `auto`, may have been a value in that study. `1.2.3` and `O.5` were not."""
    for name in config.space:
        if (
            is_numeric(config, name)
            and re.search(r"\d", cell := cells.get(name, ""))
            and isinstance(to_value(cell), str)
        ):
            try:
                entry.read_values(config, {name: cell})
            except BocliError as error:
                yield str(error)


def _points(rows: Iterable[Mapping[str, Value]], config: Config) -> list[Params]:
    """By today's parameters. A value that they do not know stays as it is, and so tells of the other parameters."""
    space = config.space

    @cache
    def read(name: str, text: str) -> Value:
        try:
            return entry.read_values(config, {name: text})[name]
        except BocliError:
            return to_value(text)

    return [
        space.backfilled({n: read(n, v) if isinstance(v := row[n], str) else v for n in space if n in row})
        for row in rows
    ]
