"""Validates one section's keys, and words pydantic's findings as a cause and a fix."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from bocli.config import schema
from bocli.config.document import Document, Location
from bocli.core.errors import hint, near_miss
from bocli.core.values import quoted

S = TypeVar("S", bound=schema.Section)

HOMES: dict[str, type[schema.Section]] = {
    "objective": schema.ObjectiveKeys,
    "search": schema.Search,
    "acquisition": schema.Acquisition,
    "budget": schema.Budget,
}
SYNONYMS = {
    "min": "low",
    "max": "high",
    "lower": "low",
    "upper": "high",
    "values": "choices",
    "options": "choices",
    "parameters": "space",
    "params": "space",
    "n_trials": "trials",
    "cmd": "command",
    "q": "step",
}
EXPECTED = {
    "string": "text",
    "int": "a whole number",
    "bool": "true or false",
    "list": "a list such as [a, b]",
    "dict": "keys with values, such as {key: value}",
    "model": "keys with values, such as {key: value}",
}
LIMITS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def read_section(model: type[S], data: Any, location: Location, document: Document) -> S:
    """The section without its faulty keys, so that the remaining checks can go on."""
    if data is None:
        return model.model_construct()
    if not isinstance(data, Mapping):
        example = next(iter(model.model_fields))
        fix = f"Write keys under it, such as `{example}: …`, with a plain space after the colon."
        document.fault(location, f"{quoted(data)} is not a section. {fix}")
        return model.model_construct()
    try:
        return model.model_validate(data)
    except ValidationError as error:
        findings = error.errors()
    for finding in findings:
        where = finding["loc"]
        if finding["type"] == "extra_forbidden":
            owner = schema.Prune if len(where) > 1 else model
            document.fault((*location, *where), unknown_key(str(where[-1]), list(owner.model_fields)))
        else:
            document.fault((*location, *where), _explain(finding))
    faulty = {finding["loc"][0] for finding in findings}
    return model.model_validate({name: value for name, value in data.items() if name not in faulty})


def unknown_key(name: str, known: list[str]) -> str:
    if "\N{NO-BREAK SPACE}" in name:
        return "this key holds a no-break space, as text copied from a web page does. Type a plain space."
    if ":" in name:
        return f"unknown key. Put a space after the colon: `{name.replace(':', ': ', 1)}`."
    if SYNONYMS.get(name) in known:
        return f"unknown key. Did you mean '{SYNONYMS[name]}'?"
    home = next((section for section, model in HOMES.items() if name in model.model_fields), None)
    if home and not near_miss(name, known):
        return f"this key belongs under `{home}:`. Move it there."
    return f"unknown key. {hint(name, known)}"


def _explain(finding: Any) -> str:
    kind, given, context = finding["type"], quoted(finding["input"]), finding.get("ctx", {})
    if finding["input"] is None:
        return "this key has no value. Give it one, or remove it."
    if kind == "value_error":
        return str(context["error"])
    if kind == "missing":
        return "this key is missing. Add it."
    if kind == "literal_error":
        words = re.findall(r"'(\w+)'", context["expected"])
        return f"{given} is not known. {hint(str(finding['input']), words)}"
    if limit := next((name for name in LIMITS if name in context), None):
        return f"{given} is out of range. Make it {LIMITS[limit]} {context[limit]:g}."
    return f"{given} does not fit here. Write {EXPECTED.get(kind.partition('_')[0], 'another value')}."
