"""Relates a config's sections to each other, and reports every fault at once."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bocli.config.document import Document, Location
from bocli.config.parameters import name_fault, read_space
from bocli.config.schema import Acquisition, Budget, ConfigKeys, Objective, Search
from bocli.config.sections import read_section, unknown_key
from bocli.errors import BocliError, hint
from bocli.space import ABSENT, Choice, Parameter, Space
from bocli.values import NUMBER, Metrics, quoted, to_number

if TYPE_CHECKING:
    from bocli.condition import Condition
    from bocli.template import Template

MAX_OBJECTIVES = 20
METHOD_KEYS = {
    "init_points": ("gp", "tpe"),
    "kernel": ("gp",),
    "noise": ("gp",),
    "gamma": ("tpe",),
    "update": ("spsa",),
    "points": ("grid",),
}
ACQUISITION_KEYS = {"xi": ("auto", "ei", "pi"), "kappa": ("ucb",)}

Faults = Iterator[tuple[Location, str]]


@dataclass(frozen=True)
class Config:
    space: Space
    constraints: list["Condition"]
    objective: Objective
    requirements: list["Condition"]
    template: "Template | None"
    search: Search
    acquisition: Acquisition
    budget: Budget
    seed: int | None
    folder: Path
    history: Path | None  # None for a study in memory.

    @cached_property
    def goals(self) -> dict[str, int]:
        """Each objective's metric, and the sign that turns it into something to minimise."""
        return dict.fromkeys(self.objective.minimize, 1) | dict.fromkeys(self.objective.maximize, -1)

    @cached_property
    def needed_metrics(self) -> list[str]:
        """Those without which a result cannot be judged."""
        return list(dict.fromkeys([*self.goals, *(name for rule in self.requirements for name in sorted(rule.names))]))

    @cached_property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys([*self.needed_metrics, *self.objective.record]))

    @cached_property
    def has_conditions(self) -> bool:
        return any(parameter.when for parameter in self.space.values())

    def overridden(self, history: str | Path | None, seed: int | None) -> "Config":
        return replace(
            self, history=Path(history) if history else self.history, seed=self.seed if seed is None else seed
        )

    def command(self) -> "Template":
        if self.template is None:
            raise BocliError(
                "There is no command to run. Set objective.command, or give one after `--`. "
                "To work by hand, use `bocli suggest` and `bocli register`."
            )
        return self.template

    def losses(self, metrics: Metrics) -> tuple[float, ...]:
        """The one place where direction is applied: from here on, less is better."""
        return tuple(sign * metrics[name] for name, sign in self.goals.items())

    def meets_requirements(self, metrics: Metrics) -> bool:
        return all(rule.names <= metrics.keys() and rule.holds(metrics) for rule in self.requirements)


def build_config(document: Document) -> Config:
    data = document.data
    if not isinstance(data, Mapping):
        document.fault((), "this is not a config. It needs `space:` and `objective:`; `bocli init` writes an example.")
        document.raise_faults()
    for name in data.keys() - ConfigKeys.model_fields.keys():
        document.fault((str(name),), unknown_key(str(name), list(ConfigKeys.model_fields)))
    space = read_space(data.get("space"), document)
    objective = read_section(Objective, data.get("objective"), ("objective",), document)
    folder = document.path.parent if document.path else Path()
    config = Config(
        space=space,
        constraints=_constraints(data.get("constraints"), space, document),
        objective=objective,
        requirements=_requirements(objective, document),
        template=_template(objective, space, document),
        search=read_section(Search, data.get("search"), ("search",), document),
        acquisition=read_section(Acquisition, data.get("acquisition"), ("acquisition",), document),
        budget=read_section(Budget, data.get("budget"), ("budget",), document),
        seed=_seed(data.get("seed"), document),
        folder=folder,
        history=_history(data.get("history"), folder, document),
    )
    for check in (_metric_faults, _output_faults, _method_faults, _single_goal_faults, _default_faults):
        for location, message in check(config):
            document.fault(location, message)
    document.raise_faults()
    return config


def requirement(text: str) -> "Condition":
    """A condition in which every name is a metric."""
    from bocli.condition import Condition

    words = re.findall(rf"{NUMBER}(?![\w.])|(\w[\w.]*+(?:-[^\W\d][\w.]*+)*+)(?!\s*\()", text)
    return Condition(text, sorted(set(words) - {"", "and", "or", "not", "in"}) or ["a metric"])


def _constraints(data: Any, space: Space, document: Document) -> list["Condition"]:
    if data is None:
        return []
    from bocli.condition import Condition

    choices = {name: p.choices for name, p in space.items() if isinstance(p, Choice) and not p.ordered}
    numbers = [name for name in space if name not in choices]
    unsound = [name for name, parameter in space.items() if type(parameter) is Parameter]
    conditions = []
    for index, text in enumerate(data if isinstance(data, list | tuple) else [data]):
        try:
            if not isinstance(text, str):
                raise ValueError(f"{quoted(text)} is not a condition. Write one such as `a + b <= 10`.")
            conditions.append(Condition(text, numbers, choices))
        except ValueError as error:
            if not any(name in re.findall(r"[\w.-]+", str(text)) for name in unsound):
                document.fault(("constraints", index), str(error))
    return conditions


def _requirements(objective: Objective, document: Document) -> list["Condition"]:
    conditions = []
    for index, text in enumerate(objective.require):
        try:
            conditions += requirement(text).parts()
        except ValueError as error:
            document.fault(("objective", "require", index), str(error))
    return conditions


def _template(objective: Objective, space: Space, document: Document) -> "Template | None":
    if objective.command is None:
        return None
    from bocli.template import Template

    template = Template(objective.command, space)
    for message in template.faults():
        document.fault(("objective", "command"), message)
    return template


def _seed(data: Any, document: Document) -> int | None:
    if data is None:
        return None
    with suppress(ValueError):
        if isinstance(seed := to_number(data), int) and seed >= 0:
            return seed
    document.fault(("seed",), f"{quoted(data)} cannot be a seed. Write a whole number from 0 up.")
    return None


def _history(data: Any, folder: Path, document: Document) -> Path | None:
    if data is None:
        return document.path.with_suffix(".jsonl") if document.path else None
    if not isinstance(data, str | Path) or not Path(data).name or "\0" in str(data):
        document.fault(("history",), f"{quoted(data)} is not a file name. Write one such as sweep.jsonl.")
        return None
    return folder / os.path.expanduser(data)


def _metric_faults(config: Config) -> Faults:
    objective = config.objective
    goals = [*objective.minimize, *objective.maximize]
    if not goals:
        yield ("objective",), "there is no direction. Add `minimize: NAME` or `maximize: NAME` under `objective:`."
    if len(goals) > len(config.goals):
        yield ("objective",), "a metric is named twice under minimize and maximize. Name each once."
    if len(goals) > MAX_OBJECTIVES:
        yield ("objective",), f"there are more than {MAX_OBJECTIVES} objectives. Move some to `require` or `record`."
    required = [name for rule in config.requirements for name in sorted(rule.names)]
    for key, names in (
        ("minimize", objective.minimize),
        ("maximize", objective.maximize),
        ("require", required),
        ("record", objective.record),
    ):
        for name in names:
            if fault := name_fault(name):
                yield ("objective", key), fault
            elif name in config.space:
                fix = "Put the condition under `constraints:`." if key == "require" else "Rename one of the two."
                yield ("objective", key), f"'{name}' is a parameter, not a measured metric. {fix}"
    for name in objective.labels.keys() - set(config.metrics):
        yield ("objective", "labels", name), f"'{name}' is not a metric. {hint(name, config.metrics)}"


def _output_faults(config: Config) -> Faults:
    objective = config.objective
    if objective.pattern is not None:
        try:
            groups = re.compile(objective.pattern).groupindex
        except (re.error, RecursionError, OverflowError) as error:
            yield ("objective", "pattern"), f"not a regular expression ({error}). Write one such as 'took (\\S+) ms'."
        else:
            for name in groups.keys() - set(config.metrics):
                yield ("objective", "pattern"), f"the group '{name}' is not a metric. {hint(name, config.metrics)}"
    if objective.prune and (objective.repeats > 1 or objective.result_file or "seconds" in config.goals):
        fix = "Remove it, or else repeats, result_file and the objective `seconds`."
        yield ("objective", "prune"), f"pruning follows a metric that one evaluation prints as it goes. {fix}"


def _method_faults(config: Config) -> Faults:
    method, kind = config.search.method, config.acquisition.kind
    for key in config.acquisition.model_fields_set & ACQUISITION_KEYS.keys():
        if kind == "auto" and kind not in ACQUISITION_KEYS[key]:
            yield ("acquisition", key), f"it has no effect without `kind: {ACQUISITION_KEYS[key][0]}`. Add that."
    if method not in ("cmaes", "spsa"):
        return
    for name, parameter in config.space.items():
        if isinstance(parameter, Choice) and not parameter.ordered and parameter.count > 1:
            yield ("search", "method"), f"{method} cannot search the unordered choices of {name}. Use gp or tpe."
    if len(config.goals) > 1:
        yield ("search", "method"), f"{method} follows one objective only. Use gp or tpe for several."
    if method == "spsa" and config.requirements:
        yield ("search", "method"), "spsa cannot learn requirements. Use gp, tpe or cmaes."


def _single_goal_faults(config: Config) -> Faults:
    if len(config.goals) < 2:
        return
    for section, key in (("budget", "target"), ("budget", "min_gain"), ("objective", "prune"), ("search", "noise")):
        if getattr(getattr(config, section), key) is not None:
            yield (section, key), "this needs a single objective. Remove it, or move the others to `require`."
    if config.acquisition.kind in ("pi", "ucb", "kg"):
        yield ("acquisition", "kind"), f"{config.acquisition.kind} needs a single objective. Use auto."


def _default_faults(config: Config) -> Faults:
    defaults = {name: p.default for name, p in config.space.items() if p.default is not ABSENT and not p.when}
    for index, constraint in enumerate(config.constraints):
        if constraint.names <= defaults.keys() and not constraint.holds(defaults):
            yield ("constraints", index), "the defaults break this constraint. Change one of them, or remove it."


def idle_settings(config: Config) -> list[str]:
    """Keys that the chosen method does not read. They are no fault, since the method may change in mid-study."""
    method, kind = config.search.method, config.acquisition.kind
    idle = [
        f"search.{key}"
        for key, methods in METHOD_KEYS.items()
        if key in config.search.model_fields_set and method not in methods
    ]
    return idle + [
        f"acquisition.{key}"
        for key in sorted(config.acquisition.model_fields_set)
        if method != "gp" or kind not in ACQUISITION_KEYS.get(key, (kind,))
    ]
