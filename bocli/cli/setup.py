"""Commands that check and describe a config."""

import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from typing import Annotated

import typer

from bocli.cli.options import DEFAULT_CONFIG, ConfigFile, HistoryFile, Seed, say
from bocli.config import build_config, read_document
from bocli.config.checks import idle_settings
from bocli.config.instances import INSTANCE, INSTANCE_VARIABLE
from bocli.config.schema import ConfigKeys
from bocli.core.errors import BocliError, WorkFailed, counted, listing
from bocli.core.trial import Trial
from bocli.core.values import printable
from bocli.report import formats, wording
from bocli.report.learning import contents
from bocli.run.command.template import Template, command_faults
from bocli.store.definition import LONGEST, describe, outdated_remark
from bocli.store.journal import torn_file
from bocli.study import Study


def check(
    run: Annotated[bool, typer.Option("--run", help="Also evaluate once, and record nothing.")] = False,
    config: ConfigFile = DEFAULT_CONFIG,
    history: HistoryFile = None,
    seed: Seed = None,
) -> None:
    """Validate the config and the history.

    \b
    Example:
      bocli check --run
    """
    study = Study(build_config(read_document(config), command_faults).overridden(history, seed), say)
    ledger = study.ledger
    remark_on_config(study)
    _remark_on_history(study)
    # From a study without results, since this one's space may be used up.
    fresh = Study(replace(study.config, history=None, seed=study.seed, learn_from=[]), say)
    sample = fresh.suggest()
    rows = [
        [name, shorten(describe(p), LONGEST, placeholder=" …"), p.unit or ""] for name, p in study.config.space.items()
    ]
    rows += [["constraint", rule.text, ""] for rule in study.config.constraints]
    rows += [[key, use, ""] for key, use in fresh.sheets()]
    if instances := study.config.instances:
        rows.append(["instances", f"{len(instances)}: {instances[0]} to {instances[-1]}", ""])
    rows += [["learns from", f"{each.name}, {contents(each, study.config)}", ""] for each in study.agreements()]
    rows += [
        ["objective", wording.goal(study.config), ""],
        ["history", f"{study.config.history}, {counted(len(ledger.trials), 'trial')}", ""],
    ]
    print(f"{config} is valid.\n{formats.aligned(rows)}", end="")
    if study.config.command_text:
        first = {INSTANCE: instances[0]} if instances else {}
        print("The command, for a first point:")
        for line in Template.of(study.config).shown(first | sample.params).splitlines():
            print(f"  {printable(line)}")
    if run:
        _evaluate_once(study, sample)


def _remark_on_history(study: Study) -> None:
    from bocli.store.sources import set_aside

    if (path := study.config.history) and (count := set_aside(path)):
        say(f"{torn_file(path)} holds {counted(count, 'whole result')}. `bocli merge` gets them back.")


def remark_on_config(study: Study) -> None:
    config = study.config
    if remark := outdated_remark(study.ledger):
        say(remark)
    if idle := idle_settings(config):
        say(f"With this method and acquisition, these have no effect: {listing(idle)}.")
    unmentioned = Template.of(config).unmentioned() if config.command_text else []
    if config.instances and INSTANCE in unmentioned:
        say(f"The command never mentions {{instance}}. Add it, unless the program reads ${INSTANCE_VARIABLE}.")
    if names := [name for name in unmentioned if name in config.space]:
        say(
            f"The command never mentions {listing(names)}. Add {{{names[0]}}} or {{args}}, "
            f"unless the program reads ${config.space[names[0]].variable} or $BOCLI_PARAMS."
        )


def _evaluate_once(study: Study, trial: Trial) -> None:
    require_posix("bocli check --run")
    from bocli.run.evaluation import evaluate
    from bocli.run.job import Job
    from bocli.run.signals import Cancellation
    from bocli.run.steps import no_steps_remark

    config = study.config
    sys.stdout.flush()  # The command may take hours.
    with Cancellation() as cancellation, tempfile.TemporaryDirectory() as folder:
        job = Job.of(trial, Study(replace(config, history=None)), Path(folder) / "check", slot=0)  # Without a leader.
        call = job.calls[0]._replace(seed=0)
        outcome = evaluate(job, call, cancellation.is_set).in_units(study.ledger.units)
    if cancellation.is_set():
        say("Interrupted. Nothing was recorded.")
        raise typer.Exit(128 + cancellation.signal)
    if outcome.state != "done":
        tail = "".join(f"\n    | {line[:300].expandtabs()}" for line in outcome.tail.splitlines())
        raise WorkFailed(f"The evaluation failed: {outcome.error}.{tail}")
    [evaluation] = outcome.evaluations
    result = wording.result(study.config.objective.with_derived(outcome.of(trial)), evaluation.units, exact=True)
    result += f" on {printable(call.instance)}" if call.instance else ""
    print(f"It gave {result} in {evaluation.seconds:.3g} s. Nothing was recorded.")
    if job.pruner and not evaluation.curves:
        say(no_steps_remark(config))


def require_posix(command: str) -> None:
    if os.name != "posix":
        raise BocliError(f"`{command}` needs Linux, macOS or WSL. Here, use `bocli suggest` and `bocli register`.")


def schema() -> None:
    """Print the config's JSON Schema, for editors.

    \b
    Example:
      bocli schema > bocli.schema.json
    """
    print(json.dumps(ConfigKeys.model_json_schema() | {"title": "bocli config"}, indent=2))
