"""Commands that step through a study by hand."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from bocli import entry
from bocli.cli.options import (
    DEFAULT_CONFIG,
    ConfigFile,
    Format,
    HistoryFile,
    Note,
    Pairs,
    Seed,
    load,
    read_pairs,
    say,
    study_options,
)
from bocli.errors import BocliError, counted
from bocli.report import formats, wording
from bocli.study import Study
from bocli.trial import Trial
from bocli.values import NUMBER

TrialId = Annotated[int, typer.Argument(metavar="ID", show_default=False)]
Failed = Annotated[bool, typer.Option("--failed", help="The trial gave no result.")]
EXPLAINED = 12  # Of a batch.


def suggest(
    count: Annotated[int, typer.Option("--count", "-n", metavar="N", help="How many trials.")] = 1,
    fix: Annotated[
        list[str] | None, typer.Option("--fix", metavar="NAME=V", help="A value that is given today.")
    ] = None,
    share: Annotated[
        list[str] | None,
        typer.Option("--share", metavar="NAME", help="A parameter that has one value in the whole batch."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Record nothing.")] = False,
    format: Format = "table",
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Propose trials, and record them as pending.

    \b
    Examples:
      bocli suggest
      bocli suggest -n 8 --share temp --format csv > plate.csv
    """
    study = load(config, history, seed)
    if format == "env":
        formats.check_single(count)
    batch = study.suggest_batch(count, fix=read_pairs(fix), share=share or (), dry_run=dry_run)
    print(formats.render(batch, study.config, format, with_state=False), end="", flush=True)
    _remark_on_budget(study, batch)
    if format == "table":
        for trial in batch[:EXPLAINED]:
            say(wording.reason(study, trial))
    options = study_options(config, history)
    if dry_run:
        say("This was a dry run: nothing was recorded.")
    elif format == "table":
        names = study.config.needed_metrics
        result = "--value VALUE" if len(names) == 1 else " ".join(f"{name}=VALUE" for name in names)
        say(f"When you have {'the' if len(batch) == 1 else 'a'} result:")
        for trial in batch[:EXPLAINED]:
            say(f"  bocli register {trial.id} {result}{options}")
    elif format == "csv":
        say(f"Fill in the sheet, then: bocli register --csv FILE{options}")


def _remark_on_budget(study: Study, batch: list[Trial]) -> None:
    ledger, limit = study.history.current(), study.config.budget.trials
    spent = ledger.spent + sum(trial.id not in ledger.trials for trial in batch)
    if limit and spent > limit:
        say(f"This is past the budget: {spent} trials of {limit}.")


def register(
    words: Annotated[list[str] | None, typer.Argument(metavar="[ID] [NAME=VALUE...]", show_default=False)] = None,
    value: Annotated[str | None, typer.Option("--value", metavar="Y", help="The objective's value.")] = None,
    failed: Failed = False,
    note: Note = None,
    csv: Annotated[Path | None, typer.Option("--csv", metavar="FILE", help="A sheet of results; - for stdin.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Record a result.

    \b
    Examples:
      bocli register 7 --value 0.3
      bocli register 7 loss=0.3 temp=62    with the value that was really used
      bocli register 7 --failed --note 'flask cracked'
      bocli register x=1 y=2 loss=0.3      a point of your own
      bocli register --csv plate.csv
    """
    study, words = load(config, history, seed), words or []
    if csv:
        if words or value or failed or note:
            raise BocliError("--csv takes everything from the sheet. Leave out the other arguments.")
        return _register_sheet(study, csv)
    id = int(words.pop(0)) if words and re.fullmatch("[0-9]{1,18}", words[0]) else None
    if id is not None and value is None and words and re.fullmatch(NUMBER, words[0]):
        value = words.pop(0)
    params, metrics = entry.split_pairs(study.config, read_pairs(words))
    if value is not None:
        [(goal, number)] = entry.read_metrics(study.config, value, whole=False).items()
        if goal in metrics:
            raise BocliError(f"{goal} is given twice, by name and as --value. Keep one.")
        metrics[goal] = number
    if id is None and not params:
        raise BocliError("Say which trial this is: `bocli register ID --value Y`, or give every NAME=VALUE of a point.")
    if failed and metrics:
        raise BocliError("A failed trial has no result. Give either --failed or the metrics.")
    trial = (
        study.fail(id, params=params, note=note) if failed else study.register(id, metrics, params=params, note=note)
    )
    return say(wording.recorded(study, trial))


def _register_sheet(study: Study, path: Path) -> None:
    from bocli.sheet.importing import import_sheet
    from bocli.sheet.reading import MAX_BYTES, read_sheet

    with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
        sheet = read_sheet(file.read(MAX_BYTES + 1), str(path), study.config)
    fates = import_sheet(study, sheet)
    counts = ", ".join(f"{counted(count, 'row')} {fate}" for fate, count in fates.items())
    say(f"{path}: {counts or 'no rows'}.")


def probe(
    pairs: Pairs = None,
    note: Note = None,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Queue a point, to be tried next.

    \b
    Example:
      bocli probe x=1 y=2
    """
    trial = load(config, history, seed).probe(read_pairs(pairs), note=note)
    say(f"Trial {trial.id} is queued. The next `bocli suggest` or `bocli run` takes it first.")


def amend(
    id: TrialId,
    pairs: Pairs = None,
    failed: Failed = False,
    note: Note = None,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Correct a trial's parameters, metrics or note.

    \b
    Example:
      bocli amend 7 loss=0.31 --note 'misread the scale'
    """
    study = load(config, history, seed)
    say(wording.recorded(study, study.amend(id, read_pairs(pairs), failed=failed, note=note)))


def discard(
    id: TrialId, note: Note = None, config: ConfigFile = DEFAULT_CONFIG, history: HistoryFile = None, seed: Seed = None
) -> None:
    """Withdraw a trial from the search and the budget.

    \b
    Example:
      bocli discard 7 --note 'wrong reagent'
    """
    load(config, history, seed).discard(id, note=note)
    say(f"Trial {id} is discarded.")
