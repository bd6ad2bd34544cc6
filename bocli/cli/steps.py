"""Commands that step through a study by hand."""

import re
import shlex
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from bocli.cli.options import (
    DEFAULT_CONFIG,
    ConfigFile,
    Format,
    HistoryFile,
    Note,
    Pairs,
    Seed,
    is_option,
    load,
    read_pairs,
    say,
    study_options,
)
from bocli.cli.sheets import Ignore, Output, Worksheet, check_output, content_of
from bocli.config import entry
from bocli.config.results import read_result
from bocli.core.errors import BocliError, counted
from bocli.core.trial import Trial
from bocli.core.values import NUMBER, PLUS_MINUS, rounded, split_error_bar
from bocli.report import formats, wording
from bocli.store.costs import cost_allowance
from bocli.store.definition import outdated_remark
from bocli.study import Study

TrialId = Annotated[int, typer.Argument(metavar="ID", show_default=False)]
Failed = Annotated[bool, typer.Option("--failed", help="The trial gave no result.")]
Result = Annotated[str | None, typer.Option("--value", metavar="Y", help="The objective's value.")]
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
    output: Output = None,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Propose trials, and record them as pending.

    \b
    Examples:
      bocli suggest
      bocli suggest -n 8 --share temp -o plate.xlsx
    """
    study = load(config, history, seed)
    if format == "env":
        formats.check_single(count)
    propose = partial(study.suggest_batch, count, fix=read_pairs(fix), share=share or (), dry_run=dry_run)
    if output:
        from bocli.sheet.saving import save

        check_output(output, format, study)
        with nullcontext() if dry_run else study.transaction():  # No sheet, no trials.
            save(output, formats.grid(batch := propose(), study.config, with_state=False), study)
        say(f"Wrote {counted(len(batch), 'trial')} to {output}.")
        format = "csv"
    else:
        print(formats.render(batch := propose(), study.config, format, with_state=False), end="", flush=True)
    if fix:
        for stray in entry.strays(study.config, batch[0].params):
            say(f"Accepted, though {stray}.")
    _remark_on_budget(study, batch)
    if format == "table":
        for trial in batch[:EXPLAINED]:
            say(wording.reason(study, trial))
    options = study_options(config, history)
    if dry_run:
        say("This was a dry run: nothing was recorded.")
    elif format == "table":
        names = study.config.objective.needed
        result = "--value VALUE" if len(names) == 1 else " ".join(f"{shlex.quote(name)}=VALUE" for name in names)
        say(f"When you have {'the' if len(batch) == 1 else 'a'} result:")
        for trial in batch[:EXPLAINED]:
            say(f"  bocli register {trial.id} {result}{options}")
    elif format == "csv":
        say(f"Fill in the sheet, then: bocli register --csv {shlex.quote(str(output or 'FILE'))}{options}")


def _remark_on_budget(study: Study, batch: list[Trial]) -> None:
    ledger, limit = study.ledger, study.config.budget.trials
    if remark := outdated_remark(ledger):
        say(remark)
    spent = ledger.spent + sum(trial.id not in ledger.trials for trial in batch)
    if limit and spent > limit:
        say(f"This is past the budget: {spent} trials of {limit}.")
    elif (cost := cost_allowance(ledger, study.config)) and cost.left < 0:
        say(f"This is past the budget: {rounded(cost.used, 4)} {study.config.objective.cost} of {rounded(cost.total)}.")


def register(
    words: Annotated[list[str] | None, typer.Argument(metavar="[ID] NAME=VALUE", show_default=False)] = None,
    value: Result = None,
    failed: Failed = False,
    note: Note = None,
    csv: Annotated[
        Path | None, typer.Option("--csv", metavar="FILE", help="A sheet of results, CSV or a workbook; - for stdin.")
    ] = None,
    worksheet: Worksheet = None,
    ignore: Ignore = None,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Record a result.

    \b
    Examples:
      bocli register 7 --value 0.3
      bocli register 7 loss=0.3 temp=62    with the value that was really used
      bocli register 7 loss=0.3±0.02       with an error bar; also 0.3+-0.02
      bocli register 7 'loss<0.1'          below the limit of detection
      bocli register 7 --failed --note 'flask cracked'
      bocli register x=1 y=2 loss=0.3      a point of your own
      bocli register --csv plate.xlsx
    """
    study, words = load(config, history, seed), words or []
    if csv:
        if words or value or failed or note:
            raise BocliError("--csv takes everything from the sheet. Leave out the other arguments.")
        _register_sheet(study, csv, worksheet, ignore or [])
        return
    if worksheet or ignore:
        raise BocliError("--worksheet and --ignore are about a sheet. Name it with --csv FILE.")
    id = int(words.pop(0)) if words and re.fullmatch("[0-9]{1,18}", words[0]) else None
    if id is None:
        read_pairs(_as_pairs(words))  # Without an id, a bare word is more likely a mistyped id than the result.
    params, metrics = entry.split_pairs(study.config, _read_result(study, words, value))
    if id is None and not params:
        raise BocliError("Say which trial this is: `bocli register ID --value Y`, or give every NAME=VALUE of a point.")
    if failed and metrics:
        raise BocliError("A failed trial has no result. Give either --failed or the metrics.")
    if failed:
        trial = study.fail(id, params=params, note=note)
    else:
        trial = study.register(id, metrics, params=params, note=note)
    say(wording.recorded(study, trial))
    _remark_on_confirmation(study, bool(trial.origin.round))


def _is_confirming(study: Study) -> bool:
    return any(trial.origin.round for trial in study.ledger.open.values())


def _remark_on_confirmation(study: Study, was_confirming: bool) -> None:
    if was_confirming and not _is_confirming(study):
        from bocli.report import claims

        say("The confirmation is complete.")
        for claim in claims.sentences(study, study.versus_defaults()):
            say(claim)


def _read_result(study: Study, words: list[str], value: str | None) -> dict[str, Any]:
    """The pairs, with the objective's value among them. That may come as --value, or alone after the id."""
    words = _as_pairs(words)
    if value and words and PLUS_MINUS.match(words[0]):
        value, *words = _with_error_bars([value, *words])
    first = words[0] if words else ""
    stands_alone = len(words) == 1 and "=" not in first and not is_option(first)
    if value is None and (stands_alone or re.fullmatch(f"[<>]?{NUMBER}", split_error_bar(first)[0])):
        value, *words = words
    pairs: dict[str, Any] = read_pairs(words)
    if value is not None:
        [goal] = read_result(study.config, value).metrics
        if goal in pairs:
            raise BocliError(f"{goal} is given twice, by name and as --value. Keep one.")
        pairs[goal] = value
    return pairs


def _as_pairs(words: list[str]) -> list[str]:
    """`y<0.1` is `y=<0.1`."""
    return [re.sub(r"^([^=<>]+)([<>])=?", r"\1=\2", word) for word in _with_error_bars(words)]


def _with_error_bars(words: list[str]) -> list[str]:
    """Joins `y=45 ± 3` again, which a shell splits into three words."""
    return (
        re.sub(rf"(?<=\d)\0?({PLUS_MINUS.pattern})\0?(?=[\d.])", r"\1", "\0".join(words)).split("\0") if words else []
    )


def _register_sheet(study: Study, path: Path, worksheet: str | None, ignore: list[str]) -> None:
    from bocli.config.sheets import read_sheet
    from bocli.sheet.importing import import_sheet

    sheet = read_sheet(content_of(path), str(path), study.config, worksheet, ignore)
    was_confirming, fates = _is_confirming(study), import_sheet(study, sheet)
    counts = ", ".join(f"{counted(count, 'row')} {fate}" for fate, count in fates.items())
    say(f"{sheet.name}: {counts or 'no rows'}.")
    _remark_on_confirmation(study, was_confirming)


def probe(
    pairs: Pairs = None,
    like: Annotated[
        int | None, typer.Option("--like", metavar="ID", help="Take the other values from this trial.")
    ] = None,
    note: Note = None,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Queue a point, to be tried next.

    \b
    Examples:
      bocli probe x=1 y=2
      bocli probe --like 7 x=1
    """
    trial = load(config, history, seed).probe(read_pairs(pairs), like=like, note=note)
    say(f"Trial {trial.id} is queued. The next `bocli suggest` or `bocli run` takes it first.")


def amend(
    id: TrialId,
    pairs: Pairs = None,
    value: Result = None,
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
    changes = _read_result(study, pairs or [], value)
    trial = study.amend(id, changes, failed=failed, note=note)
    if params := {name: trial.params[name] for name in changes if name in trial.params}:
        say(f"Trial {id} now has {wording.pairs(params, exact=True)}.")
    say(wording.recorded(study, trial))
