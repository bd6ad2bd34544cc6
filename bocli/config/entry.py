"""Checks the points and results that a user types, before anything is recorded."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from bocli.config import Config
from bocli.core.errors import BocliError, hint, listing
from bocli.core.space import Choice, Parameter, Range
from bocli.core.values import Metrics, Params, is_number, quoted, split_error_bar, to_number, to_text

Result = float | str | Mapping[str, Any]


class BadEntry(BocliError):
    """A fault whose fix in a sheet is not the one on the command line."""

    def __init__(self, cause: str, fix: str = "", fix_in_sheet: str = ""):
        super().__init__(f"{cause} {fix}".strip())
        self.for_sheet = f"{cause} {fix_in_sheet}"


def split_pairs(config: Config, pairs: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters and the metrics among NAME=VALUE pairs."""
    for name in pairs:
        if name not in config.space and name not in config.objective.metrics:
            raise BocliError(
                f"'{name}' is neither a parameter nor a metric. "
                f"{hint(name, [*config.space, *config.objective.metrics])} A new metric goes under objective.record."
            )
    return (
        {name: value for name, value in pairs.items() if name in config.space},
        {name: value for name, value in pairs.items() if name not in config.space},
    )


def read_values(config: Config, given: Mapping[str, Any]) -> Params:
    values: Params = {}
    for name, value in given.items():
        if not (parameter := config.space.get(name)):
            raise BocliError(f"'{name}' is not a parameter. {hint(str(name), config.space)}")
        try:
            values[name] = parameter.read(_without_unit(value, parameter) if parameter.unit else value)
        except ValueError as error:
            raise BocliError(f"{name}: {error}") from None
    return values


def _without_unit(value: Any, parameter: Parameter) -> Any:
    """So that `70 °C` can be given as `suggest` shows it."""
    is_numeric = not isinstance(parameter, Choice) or parameter.ordered
    if is_numeric and isinstance(value, str) and parameter.unit and not parameter.unit[0].isdigit():
        return value.removesuffix(parameter.unit) or value
    return value


def read_point(config: Config, given: Mapping[str, Any], base: Params | None = None) -> Params:
    """A whole point: `given`, over the values of an existing trial if there is one."""
    space = config.space
    if base is not None:
        # A value that comes back as it was printed stays what it was, even if the config has since changed.
        printed = {name: to_text(value) for name, value in base.items() if name in given}
        given = {name: value for name, value in given.items() if type(value) is not str or value != printed.get(name)}
        if not given:
            return base
    values = read_values(config, given)
    if base is None and len(values) == len(space) and not config.has_conditions:
        return {name: values[name] for name in space}  # A short cut for the rows of a large sheet.
    params = space.active((base or {}) | values)
    excused = space.missing(base) if base is not None else []
    if missing := [name for name in space.missing(params) if name not in excused]:
        raise BadEntry(f"There is no value for {listing(missing)}.", f"Add {_wanted(missing)}.", "Fill it in.")
    if idle := [name for name in values if name not in params]:
        raise BocliError(f"{idle[0]} does not exist with this {listing(space[idle[0]].when)}. Leave it out.")
    return params | {name: value for name, value in (base or {}).items() if name not in space}


def by_metric(config: Config, result: Result) -> Mapping[str, Any]:
    if isinstance(result, Mapping):
        return result
    if len(config.objective.goals) > 1:
        raise BocliError(f"There are several objectives, so name each one: {_wanted(config.objective.needed)}.")
    return {next(iter(config.objective.goals)): result}


def read_error_bars(config: Config, result: Result) -> Metrics:
    """The 3 of `45 ± 3`, for each metric that has one."""
    bars = {}
    for name, value in by_metric(config, result).items():
        for text in split_error_bar(value)[1:]:
            try:
                if (bar := float(to_number(text))) < 0:
                    raise ValueError
            except ValueError:
                fix = "Write a standard error in the metric's own units, as in 45 ± 3."
                raise BocliError(f"{name}: {quoted(text)} is not an error bar. {fix}") from None
            bars[name] = bar
    return bars


def read_metrics(config: Config, result: Result, base: Metrics | None = None, whole: bool = True) -> Metrics:
    metrics = dict(base or {})
    for name, value in by_metric(config, result).items():
        if name not in config.objective.metrics:
            raise BocliError(
                f"'{name}' is not a metric. {hint(str(name), config.objective.metrics)} "
                "A new metric goes under objective.record."
            )
        try:
            metrics[name] = float(to_number(split_error_bar(value)[0]))
        except ValueError as error:
            raise BadEntry(
                f"{name}: {error}",
                "If the trial gave no result, register it with --failed.",
                "If the trial gave no result, write `failed`; if it has none yet, leave the cell empty.",
            ) from None
    if whole and (missing := [name for name in config.objective.needed if name not in metrics]):
        raise BadEntry(
            f"The result lacks {listing(missing)}.",
            f"Add {_wanted(missing)}, or use --failed.",
            "Fill it in, write `failed`, or leave all of the row's results empty for now.",
        )
    return metrics


def strays(config: Config, params: Params) -> Iterator[str]:
    """The ways in which a point lies outside what bocli would suggest."""
    for name, value in params.items():
        if (parameter := config.space.get(name)) and not parameter.allows(value):
            yield _stray(parameter, value)
    for constraint in config.constraints:
        if not constraint.holds(params):
            yield f"the constraint `{constraint}` is broken"


def _stray(parameter: Parameter, value: Any) -> str:
    pair = f"{parameter.name}={value:.12g}" if is_number(value) else f"{parameter.name}={to_text(value)}"
    if isinstance(parameter, Range) and is_number(value) and parameter.low <= value <= parameter.high:
        return f"{pair} is outside the steps of {parameter.step:g} from {parameter.low:g}"
    return f"{pair} is outside its values ({parameter})"


def _wanted(names: list[str]) -> str:
    return " ".join(f"{shlex.quote(name)}=VALUE" for name in names)
