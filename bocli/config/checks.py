"""Relates a config's sections to each other, and reports every fault at once."""

import math
import os
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bocli.config.document import Document, Location
from bocli.config.formulas import operands, read_formulas, unmet
from bocli.config.instances import expand, instance_faults
from bocli.config.metric_names import metric_name_fault, metrics_in, twin_faults
from bocli.config.parameters import read_space
from bocli.config.pattern import compile_pattern
from bocli.config.schema import Acquisition, Budget, ConfigKeys, ObjectiveKeys, Search
from bocli.config.sections import read_section, unknown_key
from bocli.core.errors import hint
from bocli.core.files import NamedFile
from bocli.core.objective import RUN_TIME, UNMET, Objective
from bocli.core.space import Choice, Parameter, Space
from bocli.core.values import quoted, to_number

if TYPE_CHECKING:
    from bocli.core.condition import Condition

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
PARAMETER_FIXES = {
    "require": "Put the condition under `constraints:`.",
    "cost": "Write `derive: {{price: {name}}}` and `cost: price`.",
}

Faults = Iterator[tuple[Location, str]]


@dataclass(frozen=True)
class Config:
    space: Space
    constraints: list["Condition"]
    candidates: NamedFile | None
    learn_from: list[NamedFile]  # A name with `*` is a pattern.
    objective: Objective
    objective_keys: ObjectiveKeys  # The section as it is written, which also says how to measure.
    search: Search
    acquisition: Acquisition
    budget: Budget
    seed: int | None
    folder: Path
    history: Path | None  # None for a study in memory.

    @cached_property
    def has_conditions(self) -> bool:
        return any(parameter.when for parameter in self.space.values())

    @property
    def sheets(self) -> list[NamedFile]:
        """Of features and of candidates."""
        features = [parameter.features for parameter in self.space.values() if isinstance(parameter, Choice)]
        return list(filter(None, [*features, self.candidates]))

    @property
    def can_learn(self) -> bool:
        """Whether earlier studies have any effect on this method."""
        return self.search.method == "gp" and self.acquisition.kind != "explore"

    @cached_property
    def instances(self) -> list[str]:
        """With globs expanded. Only a command that runs them needs their files."""
        return expand(self.objective_keys.instances, self.folder)

    @property
    def evaluations(self) -> int:
        """Of a whole trial."""
        return self.objective_keys.repeats * (len(self.instances) or 1)

    def overridden(self, history: str | Path | None, seed: int | None) -> "Config":
        return replace(
            self, history=Path(history) if history else self.history, seed=self.seed if seed is None else seed
        )

    @property
    def command_text(self) -> str | None:
        command = self.objective_keys.command
        return shlex.join(command) if isinstance(command, list) else command


def build_config(document: Document, *more_checks: Callable[[Config], Faults]) -> Config:
    data = document.data
    if not isinstance(data, Mapping):
        document.fault((), "this is not a config. It needs `space:` and `objective:`; `bocli init` writes an example.")
        document.raise_faults()
    for name in data.keys() - ConfigKeys.model_fields.keys():
        document.fault((str(name),), unknown_key(str(name), list(ConfigKeys.model_fields)))
    space = read_space(data.get("space"), document)
    objective = read_section(ObjectiveKeys, data.get("objective"), ("objective",), document)
    budget = read_section(Budget, data.get("budget"), ("budget",), document)
    folder = document.path.parent if document.path else Path()
    config = Config(
        space=space,
        constraints=_constraints(data.get("constraints"), space, document),
        candidates=document.file(data["candidates"], ("candidates",)) if "candidates" in data else None,
        learn_from=_learn_from(data.get("learn_from"), document),
        objective=_objective(objective, budget, space, document),
        objective_keys=objective,
        search=read_section(Search, data.get("search"), ("search",), document),
        acquisition=read_section(Acquisition, data.get("acquisition"), ("acquisition",), document),
        budget=budget,
        seed=_seed(data.get("seed"), document),
        folder=folder,
        history=_history(data.get("history"), folder, document),
    )
    for check in (_metric_faults, _output_faults, _method_faults, _single_goal_faults, _default_faults, *more_checks):
        for location, message in check(config):
            document.fault(location, message)
    document.raise_faults()
    return config


def requirement(text: str, known: Collection[str] = ()) -> "Condition":
    """A condition in which every name is a metric, though perhaps none of the `known` ones."""
    from bocli.core.condition import Condition

    return Condition(text, metrics_in(text, known) or ["a metric"])


def _constraints(data: Any, space: Space, document: Document) -> list["Condition"]:
    if data is None:
        return []
    from bocli.core.condition import Condition

    numbers, choices = operands(space)
    unsound = [name for name, parameter in space.items() if type(parameter) is Parameter]
    conditions = []
    for index, text in enumerate(data if isinstance(data, list | tuple) else [data]):
        try:
            if not isinstance(text, str):
                raise ValueError(f"{quoted(text)} is not a condition. Write one such as `a + b <= 10`.")
            conditions.append(Condition(text, numbers, choices, {name: p.when for name, p in space.items()}))
        except ValueError as error:
            if not any(name in re.findall(r"[\w.-]+", str(text)) for name in unsound):
                document.fault(("constraints", index), str(error))
    return conditions


def _objective(keys: ObjectiveKeys, budget: Budget, space: Space, document: Document) -> Objective:
    goals = dict.fromkeys(keys.minimize, "minimize") | dict.fromkeys(keys.maximize, "maximize")
    cost = RUN_TIME if keys.cost is None and budget.cost else keys.cost
    declared = [*goals, *keys.record, *filter(None, [cost])]
    derive, rules = read_formulas(keys, declared, space, document), []
    declared += [*keys.derive, *(name for formula in derive.values() for name in formula.metrics)]
    for index, text in enumerate(keys.require):
        try:
            rules += requirement(text, declared).parts()
        except ValueError as error:
            document.fault(("objective", "require", index), str(error))
    limits = {
        name: (-math.inf if low is None else low, math.inf if high is None else high)
        for name, (low, high) in keys.limits.items()
    }
    if goals or not rules:
        return Objective(goals, rules, keys.record, cost, derive, limits)
    try:
        derive[UNMET] = unmet(rules)
    except ValueError as error:
        document.fault(("objective", "require"), str(error))
    return Objective({UNMET: "minimize"}, rules, keys.record, cost, derive, limits, has_goal=False)


def _learn_from(data: Any, document: Document) -> list[NamedFile]:
    names = data if isinstance(data, list | tuple) else [] if data is None else [data]
    return list(filter(None, (document.file(name, ("learn_from",)) for name in names)))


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
    objective = config.objective_keys
    goals = [*objective.minimize, *objective.maximize]
    if not goals and not objective.require:
        yield ("objective",), "there is no direction. Add `minimize: NAME` or `maximize: NAME` under `objective:`."
    if len(goals) > len(config.objective.goals):
        yield ("objective",), "a metric is named twice under minimize and maximize. Name each once."
    if len(goals) > MAX_OBJECTIVES:
        yield ("objective",), f"there are more than {MAX_OBJECTIVES} objectives. Move some to `require` or `record`."
    required = [name for rule in config.objective.requirements for name in sorted(rule.names)]
    for key, names in (
        ("minimize", objective.minimize),
        ("maximize", objective.maximize),
        ("require", required),
        ("record", objective.record),
        ("derive", objective.derive),
        ("cost", [] if objective.cost is None else [objective.cost]),
    ):
        for name in names:
            if fault := metric_name_fault(name):
                yield ("objective", key), fault
            elif name in config.space:
                fix = PARAMETER_FIXES.get(key, "Rename one of the two.").format(name=name)
                yield ("objective", key), f"'{name}' is a parameter, not a measured metric. {fix}"
    if config.objective.goals and not config.objective.needed:
        yield ("objective",), "this is computed from the parameters alone. Add a measured metric, or a requirement."
    yield from ((("objective",), fault) for fault in twin_faults(config.objective.names))
    for key, named in (("labels", objective.labels), ("limits", objective.limits)):
        for name in named.keys() - set(config.objective.names):
            yield ("objective", key, name), f"'{name}' is not a metric. {hint(name, config.objective.names)}"


def _output_faults(config: Config) -> Faults:
    objective = config.objective_keys
    groups: dict[str, int] = {}
    if objective.pattern is not None:
        try:
            _, groups = compile_pattern(objective.pattern, config.objective.metrics, objective.step)
        except ValueError as error:
            yield ("objective", "pattern"), str(error)
    is_timed = RUN_TIME in config.objective.goals and RUN_TIME not in groups
    if objective.prune and (objective.repeats > 1 or objective.result_file or is_timed):
        fix = "Remove it, or else repeats, result_file and the objective `seconds`."
        yield ("objective", "prune"), f"pruning follows a metric that one evaluation prints as it goes. {fix}"
    elif objective.prune and (derived := config.objective.derived_goals):
        yield (
            ("objective", "prune"),
            f"pruning follows a printed metric, and {min(derived)} is derived. Remove one of the two.",
        )
    if "instances" in objective.model_fields_set:
        yield from ((("objective", "instances"), fault) for fault in instance_faults(objective, config.space))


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
    if len(config.objective.goals) > 1:
        yield ("search", "method"), f"{method} follows one objective only. Use gp or tpe for several."
    if method == "spsa" and config.objective.requirements:
        yield ("search", "method"), "spsa cannot learn requirements. Use gp, tpe or cmaes."


def _single_goal_faults(config: Config) -> Faults:
    if len(config.objective.goals) < 2 and config.objective.has_goal:
        return
    fix = "move the others to `require`" if config.objective.has_goal else "add `minimize` or `maximize`"
    for section, key, value in (
        ("budget", "target", config.budget.target),
        ("budget", "min_gain", config.budget.min_gain),
        ("objective", "prune", config.objective_keys.prune),
        ("search", "noise", config.search.noise),
    ):
        if value is not None:
            yield (section, key), f"this needs a single objective. Remove it, or {fix}."
    if config.acquisition.kind in ("pi", "ucb", "kg"):
        yield ("acquisition", "kind"), f"{config.acquisition.kind} needs a single objective. Use auto."


def _default_faults(config: Config) -> Faults:
    defaults = {name: value for name, value in config.space.defaults.items() if not config.space[name].when}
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
