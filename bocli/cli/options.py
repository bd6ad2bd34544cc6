"""What the commands share: options, NAME=VALUE pairs, and the way to speak to the user."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from bocli.core.errors import BocliError
from bocli.core.values import printable, quoted
from bocli.study import Study

DEFAULT_CONFIG = Path("bocli.yaml")

ConfigFile = Annotated[Path, typer.Option("--config", "-c", envvar="BOCLI_CONFIG", metavar="FILE", help="The config.")]
HistoryFile = Annotated[Path | None, typer.Option("--history", metavar="FILE", help="Overrides the config's history.")]
Seed = Annotated[int | None, typer.Option("--seed", min=0, metavar="N", help="Overrides the config's seed.")]
Format = Annotated[Literal["table", "json", "csv", "env"], typer.Option("--format", help="json is one object a line.")]
Note = Annotated[str | None, typer.Option("--note", metavar="TEXT", help="Kept with the trial.")]
Pairs = Annotated[list[str] | None, typer.Argument(metavar="NAME=VALUE", show_default=False)]


def say(text: str) -> None:
    """Remarks go to stderr, so that stdout holds only data. A closed terminal must not cost a result."""
    with suppress(OSError):
        print(printable(text), file=sys.stderr)


def load(config: Path, history: Path | None, seed: int | None) -> Study:
    return Study.load(config, history=history, seed=seed, remark=say)


def is_option(word: str) -> bool:
    return word.startswith("--") or (len(word) == 2 and word[0] == "-" and word[1].isalpha())


def read_pairs(words: Iterable[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words or ():
        name, equals, value = word.partition("=")
        if equals and not re.fullmatch(r"[\w.-]*", name):  # No parameter's name. A metric's may hold `=`: AP[IoU=0.5].
            name, _, value = word.rpartition("=")
        if is_option(word):
            raise BocliError(f"There is no option {name}. A value is given as NAME=VALUE; --help lists the options.")
        if not equals or not name:
            raise BocliError(f"{quoted(word)} is not NAME=VALUE. Write it like x=0.3, with no spaces around the =.")
        if name in pairs:
            raise BocliError(f"{name} is given twice. Keep one.")
        pairs[name] = value
    return pairs


def study_options(config: Path, history: Path | None) -> str:
    """The options that a follow-up command needs to reach the same study."""
    words = []
    if config != DEFAULT_CONFIG or "BOCLI_CONFIG" in os.environ:
        words += ["-c", str(config)]
    if history:
        words += ["--history", str(history)]
    return f" {shlex.join(words)}" if words else ""
