"""The keys of a config, and their types. The descriptions reach editors through `bocli schema`."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, WrapValidator

from bocli.core.units import to_seconds
from bocli.core.values import NUMBER, quoted, to_number, to_text, unboxed


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _text(value: Any) -> Any:
    return to_text(value) if isinstance(value, int | float) else value


def _names(value: Any) -> Any:
    return list(map(_text, _listed(value)))


def _limits(ends: list[float | None]) -> list[float | None]:
    if len(ends) != 2 or not (ends[0] is None or ends[1] is None or ends[0] < ends[1]):
        raise ValueError("these are no limits. Write the least and the most, as in [0, 100] or [0, null].")
    return ends


def _args(form: str) -> str:
    if "{value}" not in form or re.search(r"\{(?!name\}|value\})\w+\}|\0", form):
        raise ValueError("this is no form of an argument. Write one with {name} and {value}, such as '{name}={value}'.")
    return form


def _keyword(synonyms: dict[str, str]) -> BeforeValidator:
    return BeforeValidator(lambda word: synonyms.get(word.lower(), word.lower()) if isinstance(word, str) else word)


def _command(value: Any) -> Any:
    if isinstance(value, list | tuple):
        value = list(map(_text, value))
    words = _listed(value)
    if not all(isinstance(word, str) and "\0" not in word for word in words) or not "".join(words).strip():
        raise ValueError("this is not a command. Write one line of shell in quotes, or a list of arguments.")
    return value


class Amount(NamedTuple):
    value: float
    is_duration: bool  # It was written with a unit of time, and is in seconds.


def _amount(given: Any) -> Amount:
    try:
        return Amount(to_seconds(given), not re.fullmatch(NUMBER, str(given).strip()))
    except ValueError:
        raise ValueError(
            f"{quoted(given)} is not a cost above zero. Write a plain number, or a time such as 2h."
        ) from None


Scalar = str | float | bool | None
Number = Annotated[float, BeforeValidator(to_number)]
Whole = Annotated[int, BeforeValidator(to_number)]
Duration = Annotated[float, BeforeValidator(to_seconds, json_schema_input_type=str | float)]
FileName = Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, Path) else name)]
Texts = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
Names = Annotated[list[str], BeforeValidator(_names, json_schema_input_type=str | list[str | float])]
Values = Annotated[list[Any], BeforeValidator(_listed, json_schema_input_type=Scalar | list[Scalar])]


def key(description: str, default: Any = None, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Section(BaseModel):
    # Deferred, so that a command builds validators only for the sections that the config has.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class ParameterKeys(Section):
    type: Annotated[Literal["real", "int"], _keyword({"float": "real", "integer": "int"})] = key(
        "Real numbers or whole numbers.", "real"
    )
    low: Number | None = key("The smallest value.")
    high: Number | None = key("The largest value.")
    log: bool = key("Search on a log scale.", False)
    step: Number | None = key("Only low, low + step, low + 2 step, …", gt=0)
    choices: list[Annotated[Any, BeforeValidator(unboxed)]] | None = key(
        "The values. Numbers are ordered; names are not."
    )
    features: FileName | None = key("A sheet: choices in its first column, then numbers about each.")
    default: Any = key("Tried first.")
    previously: Any = key("The value that it had in the trials from before it was declared.")
    when: dict[str, Values] = key("Present only while each of these parameters has one of these values.", {})
    unit: str | None = key("Shown beside values.")
    label: str | None = key("Its name in your own sheets.")
    flag: str | None = key("For true and false: the argument that the command gets for true, such as --fast.")


class Prune(Section):
    step: str = key("The name of the step that the command prints beside its metric, such as epoch.", ...)
    warmup: Number = key("No trial is pruned before this step.", 0, ge=0)


def _or_false(value: Any, validate: Any) -> Any:
    return None if value is False else validate(value)


class ObjectiveKeys(Section):
    minimize: Texts = key("The metric, or metrics, to make small.", [])
    maximize: Texts = key("The metric, or metrics, to make large.", [])
    require: Texts = key("Conditions on measured metrics, such as latency_ms <= 20.", [])
    record: Texts = key("Other metrics to keep.", [])
    derive: dict[str, Annotated[str, BeforeValidator(_text)]] = key(
        "Metrics that are computed from others and from parameters, such as miss: abs(pH - 7).", {}
    )
    limits: dict[str, Annotated[list[Number | None], AfterValidator(_limits)]] = key(
        "What a metric cannot pass, such as yield: [0, 100]. An open end is null.", {}
    )
    cost: str | None = key("The metric, measured or derived, that says what a trial costs. Cheap trials come first.")
    labels: dict[str, str] = key("The names of metrics in your own sheets.", {})
    command: Annotated[str | list[str], BeforeValidator(_command)] | None = key(
        "What `bocli run` evaluates: a line of bash, or a list of arguments, with {name} placeholders."
    )
    args: Annotated[str, AfterValidator(_args)] = key("How {args} writes each parameter.", "--{name}={value}")
    success: Annotated[
        list[Annotated[Whole, Field(ge=0, le=255)]], BeforeValidator(_listed, json_schema_input_type=int | list[int])
    ] = key("The exit statuses that are no failure.", [0], min_length=1)
    pattern: str | None = key("A regular expression that finds the metric in the command's output.")
    result_file: str | None = key("A file to which the command writes its metrics.")
    timeout: Duration | None = key("The time limit of one evaluation, such as 10m.")
    retries: Whole = key("How often a failed evaluation is tried again.", 0, ge=0)
    repeats: Whole = key("How often each trial is evaluated. Its result is the mean.", 1, ge=1)
    instances: Names = key(
        "Inputs, as a glob or a list. The command runs on each {instance}; a result is the mean.", []
    )
    prune: Annotated[Prune | None, WrapValidator(_or_false, json_schema_input_type=Prune | Literal[False])] = key(
        "End hopeless trials by their steps. With false, no trial is ever ended early."
    )
    version: Annotated[str, BeforeValidator(to_text, json_schema_input_type=str | float)] = key(
        "Change it when old results stop being comparable.", "1"
    )

    @property
    def step(self) -> str | None:
        return self.prune.step if self.prune else None

    @property
    def may_prune(self) -> bool:
        return bool(self.prune) or "prune" not in self.model_fields_set


class Search(Section):
    method: Annotated[
        Literal["gp", "tpe", "cmaes", "spsa", "grid", "random", "sobol"], _keyword({"cma-es": "cmaes"})
    ] = key("How points are chosen.", "gp")
    init_points: Whole | None = key("gp, tpe: how many trials come before the model takes over.", ge=0)
    kernel: Annotated[Literal["matern52", "matern32", "rbf"], _keyword({})] = key("gp: how smooth it is.", "matern52")
    noise: Number | None = key("gp: the standard deviation of a result, in the metric's units, if known.", ge=0)
    gamma: Number = key("tpe: the share of results that count as good.", 0.15, gt=0, lt=1)
    update: Annotated[Literal["sgd", "momentum", "adam"], _keyword({})] = key("spsa: the update rule.", "adam")
    points: Whole = key("grid: the number of values of a real parameter that has no step.", 5, ge=2, le=100_000)


class Acquisition(Section):
    kind: Annotated[Literal["auto", "ei", "pi", "ucb", "kg", "explore"], _keyword({"poi": "pi"})] = key(
        "What the gp method looks for in its next point.", "auto"
    )
    xi: Number | None = key("ei, pi: the least improvement that counts, in standard deviations of the results.", ge=0)
    kappa: Number = key("ucb: the weight of uncertainty.", 2.576, ge=0)


class Budget(Section):
    trials: Whole | None = key("The total number of trials in the history.", ge=1)
    time: Duration | None = key("The time limit of one `bocli run`, such as 2h.")
    cost: Annotated[Amount, PlainValidator(_amount, json_schema_input_type=str | float)] | None = key(
        "The total of objective.cost over the history, such as 2h or 500."
    )
    target: Number | None = key("Stop once the best result is this good.")
    min_gain: Number | None = key("Stop once one more trial is expected to gain less, in the metric's units.", gt=0)


class ConfigKeys(Section):
    space: dict[str, ParameterKeys] = key("The parameters, by name.", ...)
    constraints: Texts = key("Conditions on parameters that no suggestion breaks, such as a + b <= 100.", [])
    candidates: FileName | None = key("A sheet with a column for each parameter. Only its rows are suggested.")
    learn_from: Texts = key("Histories or sheets of related studies, which guide the search. `*` matches any text.", [])
    objective: ObjectiveKeys = key("What is measured, and how.", ...)
    search: Search | None = key("The search method and its settings.")
    acquisition: Acquisition | None = key("The gp method's acquisition.")
    budget: Budget | None = key("When to stop.")
    seed: Whole | None = key("If absent, one is drawn and kept in the history.", ge=0)
    history: str | None = key("The history file. By default the config's name with .jsonl.", min_length=1)
