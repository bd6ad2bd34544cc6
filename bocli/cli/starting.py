"""The command that writes a first config: an example, or one for a table of earlier experiments."""

import json
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bocli.cli.options import DEFAULT_CONFIG, ConfigFile, HistoryFile, Seed, say, study_options
from bocli.cli.sheets import Ignore, Worksheet, content_of
from bocli.core.errors import BocliError
from bocli.report import formats
from bocli.study import Study

EXAMPLE = """\
# What may vary. Also: `log: true`, `step: 5`, `default: 1`, `unit: mm`, `when: {shape: [round]}`.
space:
  x: {low: -5, high: 5}
  n: {type: int, low: 1, high: 8}
  # shape: {choices: [round, square]}

objective:
  minimize: loss   # or maximize
  # Any program that prints `loss=0.3`. To work by hand, delete this and use `bocli suggest`.
  command: awk -v x={x} -v n={n} 'BEGIN { print "loss=" (x - 1.5)^2 + (n - 3)^2 }'

budget:
  trials: 20
"""


def init(
    sheet: Annotated[
        Path | None, typer.Option("--from", metavar="SHEET", help="A table of earlier experiments, to write it for.")
    ] = None,
    maximize: Annotated[list[str] | None, typer.Option("--maximize", metavar="COLUMN", help="To make large.")] = None,
    minimize: Annotated[list[str] | None, typer.Option("--minimize", metavar="COLUMN", help="To make small.")] = None,
    record: Annotated[list[str] | None, typer.Option("--record", metavar="COLUMN", help="Another result.")] = None,
    ignore: Ignore = None,
    worksheet: Worksheet = None,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Write a short commented config.

    \b
    Examples:
      bocli init -c sweep.yaml
      bocli init --from notebook.xlsx --maximize yield
    """
    extras = {"history": history and str(history.resolve()), "seed": seed}
    ending = "".join(f"{key}: {json.dumps(v, ensure_ascii=False)}\n" for key, v in extras.items() if v is not None)
    goals = dict.fromkeys(maximize or (), "maximize") | dict.fromkeys(minimize or (), "minimize")
    if not sheet:
        if goals or record or ignore or worksheet:
            raise BocliError("These options are about a table of earlier experiments. Name it with --from SHEET.")
        _create(config, EXAMPLE + ending)
        say(f"Wrote {config}. Edit it, or try it as it is: bocli run{study_options(config, None)}")
        return
    if not goals or len(goals) < len([*(maximize or ()), *(minimize or ())]):
        raise BocliError("Say once of each goal which way is better: --maximize COLUMN or --minimize COLUMN.")
    from bocli.sheet.notebook.draft import draft_config
    from bocli.table.files import read_tables

    content = content_of(sheet)
    draft = draft_config(read_tables(content, str(sheet), worksheet), goals, record or (), ignore or ())
    _create(config, draft.text + ending)
    print(formats.aligned(draft.rows), end="", flush=True)
    say(
        f"Wrote {config}. Look it over, since these roles are guesses, and widen its ranges to all that could be tried."
    )
    words = [str(sheet), *(["--worksheet", worksheet] if worksheet else [])]
    words += [word for title in draft.ignore for word in ("--ignore", title)]
    if faults := _rehearse_import(config, content, str(sheet), worksheet, draft.ignore):
        say("Before the table can be imported, this needs mending:")
        for fault in faults:
            say(f"  {fault}")
    say(f"Then: bocli register --csv {shlex.join(words)}{study_options(config, None)}")


def _create(config: Path, text: str) -> None:
    try:
        with config.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise BocliError(f"{config} already exists, and is unchanged. Edit it, or name another with -c.") from None


def _rehearse_import(config: Path, content: bytes, name: str, worksheet: str | None, ignore: list[str]) -> list[str]:
    """The faults that it would meet."""
    from bocli.config.sheets import read_sheet
    from bocli.sheet.importing import NOTHING, import_sheet

    try:
        study = Study(replace(Study.load(config).config, history=None))
        import_sheet(study, read_sheet(content, name, study.config, worksheet, ignore))
    except BocliError as error:
        return [line for line in str(error).splitlines() if line != NOTHING]
    return []
