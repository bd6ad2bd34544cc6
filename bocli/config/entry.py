"""Checks the points that a user types, before anything is recorded."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from bocli.config import Config
from bocli.core.errors import BocliError, hint, listing
from bocli.core.space import Choice, Parameter, Range
from bocli.core.values import Params, is_number, to_text


class BadEntry(BocliError):
    """A fault whose fix in a sheet is not the one on the command line."""

    def __init__(self, cause: str, fix: str = "", fix_in_sheet: str = ""):
        super().__init__(f"{cause} {fix}".strip())
        self.for_sheet = f"{cause} {fix_in_sheet}"


def split_pairs(config: Config, pairs: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters and the metrics among NAME=VALUE pairs."""
    for name in pairs:
        if name not in config.space and name not in config.objective.names:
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
        raise BadEntry(f"There is no value for {listing(missing)}.", f"Add {wanted(missing)}.", "Fill it in.")
    if idle := [name for name in values if name not in params]:
        raise BocliError(f"{idle[0]} does not exist with this {listing(space[idle[0]].when)}. Leave it out.")
    return params | {name: value for name, value in (base or {}).items() if name not in space}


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


def wanted(names: list[str]) -> str:
    return " ".join(f"{shlex.quote(name)}=VALUE" for name in names)
