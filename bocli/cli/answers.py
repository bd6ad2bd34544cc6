"""Commands that show what a study has found."""

import gc
import json
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bocli.cli.options import DEFAULT_CONFIG, ConfigFile, Format, HistoryFile, Pairs, Seed, load, read_pairs, say
from bocli.cli.sheets import Output, Worksheet, check_output, content_of
from bocli.config import entry
from bocli.config.checks import requirement
from bocli.core.errors import BocliError, WorkFailed, counted, hint
from bocli.core.trial import Trial
from bocli.report import formats, wording
from bocli.store.definition import outdated_remark
from bocli.study import Study

if TYPE_CHECKING:
    from bocli.core.condition import Condition

WATCH_SECONDS = 1
REPORT_FORMATS = {".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown", "": "markdown"}


def status(
    watch: Annotated[bool, typer.Option("--watch", help="Follow a running sweep, until Ctrl-C.")] = False,
    format: Annotated[Literal["table", "json"], typer.Option("--format", help="json is one object.")] = "table",
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Show the incumbent, the progress and advice.

    \b
    Example:
      bocli status --watch
    """
    from bocli.report.summary import summarise
    from bocli.report.terminal import console, status_view

    study, screen, shown = load(config, history, seed), console(), None
    while True:
        ledger = study.ledger
        state = (ledger.revision, dict(ledger.open), dict(ledger.counts), ledger.stop)
        if state != shown:
            summary, shown = summarise(study), state
            if format == "json":
                print(json.dumps(summary.as_json()), flush=True)
            else:
                if watch:
                    screen.clear()
                screen.print(status_view(summary, screen))
        if not watch:
            return
        gc.collect()
        time.sleep(WATCH_SECONDS)


def best(
    model: Annotated[bool, typer.Option("--model", help="The trial that the model believes best.")] = False,
    require: Annotated[
        list[str] | None,
        typer.Option("--require", metavar="CONDITION", help="Exit with status 1 unless the best meets this."),
    ] = None,
    format: Annotated[
        Literal["table", "json", "csv", "env", "command", "yaml"],
        typer.Option("--format", help="command is ready to run; yaml nests the parameters at their dots."),
    ] = "table",
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Show the incumbent, or the Pareto front.

    \b
    Examples:
      bocli best --format json
      bocli best --format command
      bocli best --require 'loss <= 0.2'
    """
    study = load(config, history, seed)
    gates = [_gate(text, study) for text in require or ()]
    pick = study.best(model=True) if model else None
    front = [pick] if pick else study.front()
    if remark := outdated_remark(study.ledger):
        say(remark)
    if not front:
        raise WorkFailed(wording.no_best(study))
    passing = [trial for trial in front if study.config.objective.meets(trial, gates)]
    print(_rendered(passing or front, study, format), end="", flush=True)
    if format == "table" and not pick and study.ledger.dataset.varies is not False:
        from bocli.report import claims

        for claim in claims.sentences(study, study.versus_defaults()):
            say(claim)
    if not passing:
        result = wording.result(front[0], study.ledger.units)
        raise WorkFailed(f"The gate `{' and '.join(require or ())}` is missed: the best has {result}.")


def _rendered(points: list[Trial], study: Study, format: str) -> str:
    if format not in ("command", "yaml"):
        return formats.render(points, study.config, format)
    from bocli.report import winner

    return winner.as_commands(points, study) if format == "command" else winner.as_yaml(points)


def _gate(text: str, study: Study) -> "Condition":
    try:
        gate = requirement(text, study.config.objective.names)
    except ValueError as error:
        raise BocliError(f"--require: {error}") from None
    for name in gate.names - set(study.config.objective.names):
        raise BocliError(f"--require: '{name}' is not a metric. {hint(name, study.config.objective.names)}")
    return gate


def trials(
    format: Format = "table",
    output: Output = None,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """List every trial.

    \b
    Examples:
      bocli trials --format json
      bocli trials -o trials.xlsx
    """
    study = load(config, history, seed)
    every = study.trials
    if output:
        from bocli.sheet.saving import save

        check_output(output, format, study)
        save(output, formats.grid(every, study.config), study)
        say(f"Wrote {counted(len(every), 'trial')} to {output}.")
    else:
        print(formats.render(every, study.config, format, as_list=True), end="")
    if not every:
        say(wording.NO_TRIALS)


def predict(
    pairs: Pairs = None,
    csv: Annotated[
        Path | None, typer.Option("--csv", metavar="FILE", help="A sheet of points, CSV or a workbook; - for stdin.")
    ] = None,
    worksheet: Worksheet = None,
    format: Format = "table",
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Show the model's mean and 90% interval at a point, or at each row of a sheet.

    \b
    Examples:
      bocli predict temp=80 solvent=water
      bocli predict --csv ideas.xlsx --format csv > predicted.csv
    """
    study = load(config, history, seed)
    if csv:
        from bocli.config.sheets import read_points
        from bocli.sheet.predicting import predict_sheet

        if pairs or format == "env":
            raise BocliError("--csv takes several points from the sheet. Leave out NAME=VALUE and --format env.")
        rows = predict_sheet(study, read_points(content_of(csv), str(csv), study.config, worksheet))
        print(formats.render_predictions(rows, study.config, format), end="")
        return
    params = entry.read_point(study.config, read_pairs(pairs))
    for stray in entry.strays(study.config, params):
        say(f"This is a guess beyond the space: {stray}.")
    print(formats.render_prediction(params, study.predict(params), study.config, format), end="")


def report(
    format: Annotated[
        Literal["html", "markdown"] | None,
        typer.Option("--format", help="By default html for an .html file, and otherwise markdown."),
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default stdout.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Write plots and a summary.

    \b
    Examples:
      bocli report -o report.html
      bocli report --format markdown >> "$GITHUB_STEP_SUMMARY"
    """
    from bocli.report.summary import summarise

    study = load(config, history, seed)
    if output and any(path and output.resolve() == path.resolve() for path in (config, study.config.history)):
        raise BocliError(f"{output} is the study's own config or history. Name another file, such as report.html.")
    if _report_format(format, output) == "html":
        from bocli.report.html import html_report

        text = html_report(study, summarise(study))
        output = output or (config.with_suffix(".html") if sys.stdout.isatty() else None)
    else:
        from bocli.report.markdown import markdown_report

        text = markdown_report(study, summarise(study))
    if output:
        output.write_text(text, encoding="utf-8")
        say(f"Wrote {output}.")
    else:
        sys.stdout.buffer.write(text.encode())


def _report_format(format: str | None, output: Path | None) -> str:
    ending = output.suffix.lower() if output else ""
    if ending == ".pdf":
        raise BocliError("bocli writes no PDF. Run `bocli report -o report.html`, and print that to PDF in a browser.")
    if not format and ending not in REPORT_FORMATS:
        raise BocliError(f"A report is HTML or Markdown, not {ending}. End the name in .html or .md, or give --format.")
    return format or REPORT_FORMATS[ending]
