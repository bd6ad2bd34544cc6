"""The winner in the forms that other programs take."""

import re
from typing import Any

import yaml

from bocli.core.errors import BocliError
from bocli.core.trial import Trial
from bocli.core.values import NUMBER, Params
from bocli.run.command.rerun import ready_line
from bocli.run.command.template import Template
from bocli.store.secrets import HIDDEN
from bocli.study import Study


class _Dumper(yaml.SafeDumper):
    """It also quotes text such as `1e-3`, which only YAML 1.1 leaves as text."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(f"{NUMBER}$"), list("-+.0123456789"))


def as_commands(points: list[Trial], study: Study) -> str:
    """A line for each, on the first instance if there are any."""
    config, today = study.config, study.ledger.today
    # One that `run` was given is known from the history alone, where a list of arguments has become a line.
    given = today["command"].replace("'{args}'", "{args}") if "instead_of" in today else ""
    template = Template.of(config, given)
    if HIDDEN in given:
        study.remark(f"The history does not keep secrets. Put yours in place of {HIDDEN}.")
    if instance := next(iter(config.instances), ""):
        study.remark(f"This runs the first instance, {instance}.")
    lines = []
    for point in points:
        if lacking := config.space.missing(point.params):
            raise BocliError(
                f"Trial {point.id} has no value for {lacking[0]}. Give that parameter `previously: VALUE`."
            )
        seed = next((each.seed for each in point.evaluations if each.instance == instance and each.seed), 0)
        lines.append(ready_line(template, point, config.space, seed, instance, config.folder) + "\n")
    return "".join(lines)


def as_yaml(points: list[Trial]) -> str:
    """A document for each."""
    return yaml.dump_all(
        [_nested(point.params) for point in points], Dumper=_Dumper, sort_keys=False, allow_unicode=True
    )


def _nested(params: Params) -> dict[str, Any]:
    root: dict[str, Any] = {}
    for name, value in params.items():
        *parents, last = name.split(".")
        branch = root
        for depth, key in enumerate(parents, 1):
            if (parent := ".".join(parents[:depth])) in params:
                raise BocliError(f"{name} cannot be nested under {parent}, which has a value. Use --format json.")
            branch = branch.setdefault(key, {})
        branch[last] = value
    return root
