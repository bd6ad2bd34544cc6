"""Commands that bring results together, or say which of them count."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bocli.cli.options import DEFAULT_CONFIG, ConfigFile, HistoryFile, Note, Seed, load, say
from bocli.core.errors import BocliError, counted, listing
from bocli.core.trial import id_ranges
from bocli.core.values import quoted
from bocli.report import wording
from bocli.store.definition import outdated_remark
from bocli.study import Study

if TYPE_CHECKING:
    from bocli.store.merging import Merged


def merge(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", show_default=False)] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Add other histories' trials, or mend this one.

    \b
    Examples:
      bocli merge jobs/*.jsonl
      bocli merge                 after cat or a git merge has joined two
    """
    study = load(config, history, seed)
    _tell(study, study.merge(*files or ()))


def _tell(study: Study, merged: "Merged") -> None:
    ledger = study.ledger
    news = [
        f"{verb} {counted(len(ids), 'trial')} ({listing(id_ranges(ids))})."
        for verb, ids in (("Added", merged.added), ("Updated", merged.updated))
        if ids
    ]
    say(" ".join(news) or "There was nothing to add.")
    if moved := [
        f"{was} is now {id}" for id, was in merged.added.items() if id != was and ledger.trials[id].is_waiting
    ]:
        say(f"Register these under their new ids: trial {', '.join(moved)}.")
    for id, twin in merged.remeasured.items():
        say(f"Trial {twin} had two results. The second is now trial {id}; if one is wrong, discard it.")
    for id, other in merged.overruled.items():
        values = wording.pairs(other.params | other.metrics, exact=True)
        say(f"Trial {id} was corrected on both sides, and the later correction stands. The other had {values}.")
    if remark := outdated_remark(ledger):
        say(remark)


def discard(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", show_default=False)],
    note: Note = None,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Withdraw trials from the search and the budget.

    \b
    Examples:
      bocli discard 7 --note 'wrong reagent'
      bocli discard 3 7-60
    """
    study = load(config, history, seed)
    with study.transaction() as ledger:
        named = read_ids(ids, study)
        # A range may well hold some that went before. If all did, the first is refused.
        fresh = [id for id in named if ledger.trials[id].state != "discarded"] or named
        for id in fresh:
            study.discard(id, note=note)
    say(f"{_subject(fresh)} discarded.")


def keep(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", show_default=False)] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Say that results from before a change of the objective still compare.

    \b
    Examples:
      bocli keep          all of them
      bocli keep 21-40
    """
    study = Study.load(config, history=history, seed=seed)  # Its remarks would only ask for what is being done.
    with study.transaction():
        kept = [trial.id for trial in study.keep(read_ids(ids, study) if ids else None)]
    say(f"{_subject(kept)} counted again." if kept else "There is nothing to keep: these results count already.")


def read_ids(words: list[str], study: Study) -> list[int]:
    ids: set[int] = set()
    for word in re.findall(r"[^,\s]+", " ".join(words)) or [""]:
        if not (match := re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", word)):
            raise BocliError(f"{quoted(word)} is not an id. Give whole numbers, or ranges such as 7-60.")
        first, last = (study.trial(int(end)).id for end in (match[1], match[2] or match[1]))
        if first > last:
            raise BocliError(f"The range {word} runs backwards. Write {last}-{first}.")
        ids |= {id for id in study.ledger.trials if first <= id <= last}
    return sorted(ids)


def _subject(ids: list[int]) -> str:
    return f"Trial {ids[0]} is" if len(ids) == 1 else f"Trials {listing(id_ranges(ids))} are"
