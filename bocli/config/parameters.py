"""Checks the `space` section, and builds the space."""

import graphlib
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from bocli.config.document import Document
from bocli.config.schema import ParameterKeys
from bocli.config.sections import read_section
from bocli.core.errors import BocliError, hint
from bocli.core.files import NamedFile
from bocli.core.space import ABSENT, Choice, Parameter, Range, Space, tagged
from bocli.core.values import LARGEST, Value, quoted

MAX_PARAMETERS = 1000
MAX_CHOICES = 20_000
MAX_NESTING = 50
RESERVED = ("id", "note", "state")  # The other columns of a sheet.
EXAMPLE = "`x: {low: 0, high: 1}` or `x: {choices: [a, b]}`"


def name_fault(name: Any) -> str | None:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]{0,199}", name) or re.fullmatch(r"[\d.-]+", name):
        return (
            f"{quoted(name)} cannot be a name. Use letters, digits, _, . and -, and start with a letter; "
            "any other text can be its label."
        )
    return reserved_fault(name)


def reserved_fault(name: str) -> str | None:
    if name.lower() in RESERVED:
        return f"'{name}' is a column that every sheet has. Choose another name."
    return None


def read_space(data: Any, document: Document) -> Space:
    """A faulty parameter is reported and given a stand-in, so that references to it raise no further faults."""
    if not isinstance(data, Mapping) or not data:
        document.fault(("space",), f"there are no parameters. Declare them under `space:`, as in {EXAMPLE}.")
        return Space()
    if len(data) > MAX_PARAMETERS:
        document.fault(("space",), f"there are more than {MAX_PARAMETERS:,} parameters. Declare fewer.")
        document.raise_faults()
    space = Space({str(name): _read_parameter(name, keys, document) for name, keys in data.items()})
    variables: dict[str, str] = {}
    for name, parameter in space.items():
        space[name] = replace(parameter, when=dict(_conditions(parameter, space, document)))
        if (twin := variables.setdefault(parameter.variable, name)) != name:
            document.fault(("space", name), f"this name and '{twin}' both become {parameter.variable}. Rename one.")
    _check_nesting(space, document)
    return space


def _read_parameter(name: Any, data: Any, document: Document) -> Parameter:
    location, before = ("space", str(name)), len(document.faults)
    if not isinstance(data, Mapping):
        document.fault(location, f"{quoted(data)} is not a parameter. Write it as in {EXAMPLE}.")
        return Parameter(name=str(name))
    keys = read_section(ParameterKeys, data, location, document)
    keys_are_sound = len(document.faults) == before
    if fault := name_fault(name):
        document.fault(location, fault)
    common: dict[str, Any] = {"name": str(name), "label": keys.label, "unit": keys.unit, "when": keys.when}
    features = document.file(keys.features, (*location, "features")) if keys.features is not None else None
    if keys.features is not None and keys.choices is None:
        if (choices := features and _listed_choices(features, str(name), document)) is None:
            return Parameter(**common)
        keys = keys.model_copy(update={"choices": choices})
    if keys.choices is not None:
        faults = list(_choice_faults(keys))
        parameter: Parameter = Choice(choices=keys.choices, features=features, flag=keys.flag, **common)
    elif keys.low is not None and keys.high is not None:
        faults, integer = list(_range_faults(keys, keys.low, keys.high)), keys.type == "int"
        step = keys.step or (1 if integer else None)
        parameter = Range(low=keys.low, high=keys.high, log=keys.log, step=step, integer=integer, **common)
    else:
        if keys_are_sound:
            document.fault(location, f"it needs both low and high, or choices. Write it as in {EXAMPLE}.")
        return Parameter(**common)
    for key, message in faults:
        document.fault((*location, key), message)
    if faults:
        return Parameter(**common)
    for key in sorted({"default", "previously"} & keys.model_fields_set):
        try:
            value = parameter.read(getattr(keys, key))
            if key == "default" and not parameter.allows(value):
                raise ValueError(f"{quoted(value)} is not among its values ({parameter}). Choose one that is.")
            parameter = replace(parameter, **{key: value})  # type: ignore[arg-type]
        except ValueError as error:
            document.fault((*location, key), str(error))
    return parameter


def _listed_choices(features: NamedFile, name: str, document: Document) -> list[Value] | None:
    """Only the names: the numbers wait until a model needs them."""
    from bocli.config.features import FeatureSheet

    try:
        return FeatureSheet(features, name).choices()
    except BocliError as error:
        document.fault(("space", name, "features"), str(error))
        return None


def _range_faults(keys: ParameterKeys, low: float, high: float) -> Iterator[tuple[str, str]]:
    if low > high:
        yield "low", f"low ({low:g}) is above high ({high:g}). Swap them."
    elif not math.isfinite(high - low) or (keys.step and (high - low) / keys.step > 2**52):
        yield "high", "this range has more values than a number can tell apart. Narrow it, or use a larger step."
    elif keys.step and 0 < high - low < keys.step * (1 - 1e-9):
        yield "step", f"a step of {keys.step:g} is wider than the range. Use a smaller one."
    if keys.log and min(low, high) <= 0:
        yield "log", f"a log scale cannot reach {min(low, high):g}. Make low above 0, or remove `log`."
    for key in ("low", "high", "step"):
        if keys.type == "int" and (getattr(keys, key) or 0) % 1:
            yield key, f"{getattr(keys, key):g} is not a whole number. Round it, or remove `type: int`."
    if keys.flag:
        yield "flag", "a flag is either there or not. Give the parameter `choices: [true, false]`."


def _choice_faults(keys: ParameterKeys) -> Iterator[tuple[str, str]]:
    choices = keys.choices or []
    for key in sorted({"low", "high", "step", "log"} & keys.model_fields_set):
        yield key, f"a parameter with choices has no {key}. Remove one of the two."
    if not 0 < len(choices) <= MAX_CHOICES:
        yield "choices", f"there are {len(choices)} choices. List from 1 to {MAX_CHOICES:,}."
    seen = set()
    for value in choices:
        if not _is_plain(value):
            yield "choices", f"{quoted(value)} cannot be a choice. Use numbers, text in quotes, true, false or null."
            return
        if tagged(value) in seen:
            yield "choices", f"{quoted(value)} is listed twice. Remove one."
        seen.add(tagged(value))
    if keys.flag and not all(isinstance(value, bool) for value in choices):
        yield "flag", "a flag is either there or not. Give the parameter `choices: [true, false]`."


def _is_plain(value: Any) -> bool:
    if type(value) is str:
        return not re.search(r"[\0\ud800-\udfff]", value)
    return value is None or (type(value) in (bool, int, float) and abs(value) < LARGEST)


def _conditions(parameter: Parameter, space: Space, document: Document) -> Iterator[tuple[str, list[Value]]]:
    for name, given in parameter.when.items():
        parent = space.get(name)
        try:
            if parent is None:
                raise ValueError(f"'{name}' is not a parameter. {hint(name, space)}")
            if type(parent) is Parameter:
                continue
            if parent.count == math.inf:
                raise ValueError(f"{name} is a real number, which never hits a value exactly. Give it a step.")
            values = [parent.read(value) for value in given]
            if (stray := next((value for value in values if not parent.allows(value)), ABSENT)) is not ABSENT:
                raise ValueError(f"{name} is never {quoted(stray)}. It is {parent}.")
            if not values:
                raise ValueError(f"the list is empty. Name the values of {name} for which this parameter exists.")
            yield name, values
        except ValueError as error:
            document.fault(("space", parameter.name, "when", name), str(error))


def _check_nesting(space: Space, document: Document) -> None:
    depth: dict[str, int] = {}
    try:
        for name in graphlib.TopologicalSorter({name: p.when for name, p in space.items()}).static_order():
            depth[name] = 1 + max((depth[parent] for parent in space[name].when), default=0)
            if depth[name] == MAX_NESTING + 1:
                document.fault(("space", name, "when"), f"conditions nest more than {MAX_NESTING} deep. Flatten them.")
    except graphlib.CycleError as error:
        cycle = error.args[1]
        document.fault(("space", cycle[0], "when"), f"the conditions form a circle ({' → '.join(cycle)}). Remove one.")
