"""A trial's command as a line that runs without bocli."""

import json
import os
import re
import shlex
from pathlib import Path

from bocli.config.instances import INSTANCE, INSTANCE_VARIABLE
from bocli.core.space import Space
from bocli.core.trial import Trial, trial_variables
from bocli.run.command.template import Template


def ready_line(template: Template, trial: Trial, space: Space, seed: int, instance: str, folder: Path) -> str:
    """It sets the variables that the command names and, unless it has placeholders for them all, the parameters'."""
    line = template.shown(trial.params | ({INSTANCE: instance} if instance else {})).strip()
    given = {name: text for name, text in trial_variables(trial, space).items() if text is not None}
    given |= {"BOCLI_SLOT": "0", "BOCLI_TRIAL_SEED": str(seed)} | ({INSTANCE_VARIABLE: instance} if instance else {})
    wanted = set(re.findall(r"BOCLI_\w+", template.text))
    if unmentioned := template.unmentioned():
        wanted |= {"BOCLI_PARAMS", *(template.space[name].variable for name in unmentioned)}
    steps = [f"cd {shlex.quote(str(folder))}"] * (os.path.abspath(folder) != os.getcwd())
    steps += [f"export {name}={shlex.quote(text)}" for name, text in given.items() if name in wanted]
    if wanted & {"BOCLI_TRIAL_DIR", "BOCLI_PARAMS"}:
        steps.append("export BOCLI_TRIAL_DIR=$(mktemp -d)")
    if "BOCLI_PARAMS" in wanted:
        params = shlex.quote(json.dumps(trial.params))
        steps += ["export BOCLI_PARAMS=$BOCLI_TRIAL_DIR/params.json", f'printf %s {params} > "$BOCLI_PARAMS"']
    end = "\n" * bool(re.search(r"[#\n]", line))  # A comment or a here-document would take the bracket.
    return f"({'; '.join([*steps, line])}{end})" if steps else line
