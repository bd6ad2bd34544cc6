"""The commands that run the objective: `run` and `confirm`."""

import gc
import os
import shlex
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bocli.cli.following import ConfigFollower
from bocli.cli.options import DEFAULT_CONFIG, ConfigFile, HistoryFile, Seed, load, say, study_options
from bocli.cli.repairs import read_ids
from bocli.cli.setup import remark_on_config, require_posix
from bocli.config import Config, build_config, read_document
from bocli.core.errors import BocliError, WorkFailed, counted
from bocli.core.units import to_seconds
from bocli.report import formats, wording
from bocli.run.command.template import Template, command_faults
from bocli.study import Study

if TYPE_CHECKING:
    from bocli.run.workers import Workers

Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, max=1000, metavar="N", help="Trials at a time: 1, or all a cluster has."),
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Evaluate on a dask.distributed cluster.")
]

NEXT_STEPS = {
    "trials": "Raise --trials or budget.trials to go on.",
    "time": "Run again, or for longer, to go on.",
    "cost": "Raise budget.cost to go on.",
    "uncosted": "Check that the command prints it, or remove budget.cost.",
    "target": "Change budget.target to go on.",
    "specification": "Add a goal, or tighten the requirements, to go on.",
    "min_gain": "Lower budget.min_gain to go on.",
    "confirmed": "`bocli confirm` again adds to the evidence.",
    "exhausted": "Widen the space to go on.",
    "signal": "Run again to resume.",
    "outage": "Those trials cost nothing. Once the command works, run again to retry them.",
    "failing": "Try the command with `bocli check --run`, mend it, and run again.",
}


def run(
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND...]", show_default=False)] = None,
    trials: Annotated[
        int | None,
        typer.Option("--trials", min=1, metavar="N", help="The total over the history; overrides budget.trials."),
    ] = None,
    time: Annotated[str | None, typer.Option("--time", metavar="2h", help="Overrides budget.time.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    param: Annotated[
        list[str] | None,
        typer.Option(
            "--param", "-p", metavar="NAME=RANGE", help="With no config: x=0:1, n=1:8:int, lr=1e-5:1:log, o=a,b."
        ),
    ] = None,
    minimize: Annotated[list[str] | None, typer.Option("--minimize", metavar="METRIC", help="With -p.")] = None,
    maximize: Annotated[list[str] | None, typer.Option("--maximize", metavar="METRIC", help="With -p.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Optimise a command. Run it again to resume.

    \b
    Examples:
      bocli run --trials 60 -j 4
      bocli run -p lr=1e-5:1:log -p opt=adam,sgd --minimize loss -- python train.py {args}
    """
    require_posix("bocli run")
    line = _command_line(command)
    if time is not None:
        try:
            to_seconds(time)
        except ValueError as error:
            raise BocliError(f"--time: {error}") from None
    if param:
        from bocli.cli.quick import quick_config

        if config != DEFAULT_CONFIG and "BOCLI_CONFIG" not in os.environ:
            raise BocliError("-p takes the place of a config. Give either -p or -c.")
        config = quick_config(param, minimize, maximize, line)
        say(f"Saved as {config}. To see it later: bocli status{study_options(config, history)}")
    elif minimize or maximize:
        raise BocliError("--minimize and --maximize go with -p. With a config, the direction is under `objective:`.")
    overrides: dict[str, dict[str, Any]] = {"objective": {"command": line}, "budget": {"trials": trials, "time": time}}
    _sweep(_follower(config, history, seed, overrides, jobs, scheduler), jobs, scheduler, searches=True)


def confirm(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", show_default=False)] = None,
    trials: Annotated[
        int | None, typer.Option("--trials", metavar="N", help="How many in all: 12, or 4 for each point with ids.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Measure the leaders and the defaults again, in turn, and say which differences are real.

    Without a command in the config, the trials are queued for you to measure.

    \b
    Examples:
      bocli confirm
      bocli confirm 12 31 --trials 18
    """
    study = Study.load(config, history=history, seed=seed)
    if (today := study.ledger.today).get("instead_of"):
        raise BocliError(
            f"These results are of `{today['command']}`, which `run` was given in place of the config's command. "
            "Write it under objective.command, and try again."
        )
    follower = _follower(config, history, seed, {}, jobs, scheduler) if study.config.command_text else None
    study = follower.study if follower else load(config, history, seed)
    with study.transaction() as ledger:
        unfinished = [t for t in ledger.open.values() if t.origin.round and t.state == "pending" and t.is_waiting]
        batch = [] if ids or trials else [*([] if follower else unfinished), *study.waiting_repeats]
        if batch:
            say(f"An earlier confirmation has {counted(len(batch), 'trial')} left.")
        batch = batch or study.confirm(read_ids(ids, study) if ids else (), trials=trials)
    if follower:
        _sweep(follower, jobs, scheduler, searches=False)
        return
    print(formats.render(batch, study.config, "table", with_state=False, as_list=True), end="", flush=True)
    options = study_options(config, history)
    say("These are queued. Measure them in this order, so that drift does not count.")
    say(f"Register each by its id, or get a sheet: bocli suggest -n {len(batch)} --format csv{options}")


def _follower(
    config: Path,
    history: Path | None,
    seed: int | None,
    overrides: dict[str, dict[str, Any]],
    jobs: int | None,
    scheduler: str | None,
) -> ConfigFollower:
    def load() -> tuple[Config, str]:
        loaded, written = _load(config, overrides)
        Template.of(loaded)  # Refuses a config that has no command.
        _check_result_file(loaded, is_parallel=bool(scheduler or (jobs or 1) > 1))
        return loaded.overridden(history, seed), written

    require_posix("bocli run")
    follower = ConfigFollower(config, load, say)
    remark_on_config(follower.study)
    return follower


def _sweep(follower: ConfigFollower, jobs: int | None, scheduler: str | None, searches: bool) -> None:
    from bocli.report.progress import ProgressDisplay
    from bocli.report.summary import summarise
    from bocli.report.terminal import console, status_view
    from bocli.run.lease import logs_folder
    from bocli.run.loop import Loop

    study = follower.study
    assert study.config.history
    logs = logs_folder(study.config.history)
    gc.enable()  # It is off for the short commands.
    with closing(_workers(jobs, scheduler)) as workers, ProgressDisplay(study, logs, say) as display:
        loop = Loop(study, workers, display.show, follower.follow, searches)
        ending, crowding = loop.run(), loop.finished and loop.confirmer.crowding()
    if ending.rule == "config":
        raise BocliError(f"Stopped: {ending.reason}")
    reason = f"{ending.reason}{ending.output}. {NEXT_STEPS[ending.rule]}"
    if ending.rule in ("failing", "outage"):
        raise WorkFailed(f"Stopped: {reason}")
    if ending.signal:
        say(f"Stopped: {reason}")
        raise typer.Exit(128 + ending.signal)
    screen = console()
    screen.print(status_view(replace(summarise(study), stop=None), screen))
    ledger = study.ledger
    if crowding:
        say(crowding)
    if ledger.stop and ledger.stop.retry:
        raise WorkFailed(f"Stopped: {ending.reason}, and no trial has succeeded. {NEXT_STEPS['failing']}")
    say(f"{'Stopped' if loop.finished else 'Nothing to do'}: {reason}")
    if not ledger.dataset.best and not ledger.counts["pending"]:
        raise WorkFailed(wording.no_best(study))


def _command_line(words: list[str] | None) -> str | list[str] | None:
    """A single argument is a line of shell, unless it names a file."""
    if not words:
        return None
    if not words[0].strip():
        raise BocliError("The command after `--` is empty. Give one, or leave it out to use the config's.")
    return words[0] if len(words) == 1 and not os.path.isfile(words[0]) else words


def _load(path: Path, overrides: dict[str, dict[str, Any]]) -> tuple[Config, str]:
    """Also gives the command that the file has."""
    document = read_document(path)
    objective = document.data.get("objective") if isinstance(document.data, dict) else None
    written = objective.get("command") if isinstance(objective, dict) else None
    for section, keys in overrides.items():
        given = {key: value for key, value in keys.items() if value}
        if given and isinstance(document.data, dict) and isinstance(old := document.data.get(section) or {}, dict):
            document.data[section] = old | given
    text = shlex.join(map(str, written)) if isinstance(written, list) else str(written or "")
    return build_config(document, command_faults), text


def _check_result_file(config: Config, is_parallel: bool) -> None:
    from bocli.run.reading.result_file import is_shared

    name = config.objective_keys.result_file
    if name and is_parallel and is_shared(name, Template.of(config).text):
        raise BocliError(
            f"Trials that run side by side would overwrite each other's {name}. Have the command write "
            f"to $BOCLI_TRIAL_DIR/{name}, or put $BOCLI_TRIAL in the file's name."
        )


def _workers(jobs: int | None, scheduler: str | None) -> "Workers":
    from bocli.run.workers import LocalWorkers

    if scheduler:
        from bocli.run.cluster import ClusterWorkers

        return ClusterWorkers(scheduler, jobs, say)
    return LocalWorkers(jobs or 1)
