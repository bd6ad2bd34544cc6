"""The list of commands."""

from importlib import import_module
from typing import Annotated

import typer

import bocli

# Each command, and the module that defines it.
COMMANDS = {
    "init": "starting",
    "check": "setup",
    "run": "sweep",
    "confirm": "sweep",
    "suggest": "steps",
    "register": "steps",
    "probe": "steps",
    "amend": "steps",
    "discard": "repairs",
    "keep": "repairs",
    "merge": "repairs",
    "status": "answers",
    "best": "answers",
    "trials": "answers",
    "predict": "answers",
    "report": "answers",
    "schema": "setup",
}


def build_app(arguments: list[str]) -> typer.Typer:
    """With only the command that is called, if one is: building all of them takes longer than most take to run."""
    app = typer.Typer(
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(overview)
    called = arguments[0] if arguments else ""
    for name in [called] if called in COMMANDS else COMMANDS:
        command = getattr(import_module(f"bocli.cli.{COMMANDS[name]}"), name)
        # So that the -1.5 in `register 3 -1.5` is not taken for an option.
        app.command(context_settings={"ignore_unknown_options": name in ("register", "amend")})(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"bocli {bocli.__version__}")
        raise typer.Exit


def overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find the best settings in few evaluations.

    \b
    Examples:
      bocli init && bocli run         optimise a command
      bocli suggest                   or ask for an experiment,
      bocli register 1 --value 0.3    and give its result
    """
