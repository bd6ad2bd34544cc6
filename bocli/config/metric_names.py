"""A metric goes by the name that its program prints, such as `val/loss`, `P@1` or `val loss`."""

import re
from collections.abc import Collection, Iterable, Iterator

from bocli.config.parameters import reserved_fault
from bocli.core.space import variable_name
from bocli.core.values import NUMBER, quoted

MAX_LENGTH = 200
KEYWORD = r"(?:and|or|not|in)\b(?![-/@.])"
WORD = r"\w[\w.]*+(?:(?:[-@:']|/(?=[^\W\d]))[\w.]++)*+"
NAME = rf"(?!{KEYWORD}){WORD}(?: (?!{KEYWORD})(?=[^\W\d]){WORD})*+"


def metric_name_fault(name: str) -> str | None:
    if not name.isprintable() or name != name.strip() or len(name) > MAX_LENGTH or re.fullmatch(r"[\d.-]*", name):
        return f"{quoted(name)} cannot be a name. Write the metric's name as it is printed, such as val/loss."
    if re.match(r"[^(\[]*,", name):
        return f"{quoted(name)} has a comma. Write several metrics as a list: [a, b]."
    if re.match(r"[\w.-]*=", name):
        return f"{quoted(name)} reads as NAME=VALUE. Write only the name."
    return reserved_fault(name)


def twin_faults(names: Iterable[str]) -> Iterator[str]:
    """Names that `--format env` could not tell apart."""
    variables: dict[str, str] = {}
    for name in names:
        variable = variable_name("METRIC", name)
        if (twin := variables.setdefault(variable, name)).lower() != name.lower():
            yield f"the metrics '{twin}' and '{name}' both become {variable}. Keep one, or rename it."


def metrics_in(condition: str, known: Collection[str]) -> list[str]:
    """`a/b` and `a-1` are names too, unless they are made of known names and numbers."""
    longest_first = sorted(known, key=len, reverse=True)
    any_known = "|".join(map(re.escape, longest_first)) or "(?!)"
    odd = "|".join(re.escape(name) for name in longest_first if not re.fullmatch(NAME, name)) or "(?!)"
    names: set[str] = set()
    token = rf"({odd})(?![\w.])|{NUMBER}(?![\w.])|{KEYWORD}|\w++\s*\(|({NAME})"
    for name in (match[1] or match[2] for match in re.finditer(token, condition) if match.lastindex):
        operand = rf"(?:{any_known}|{NUMBER})"
        is_arithmetic = re.fullmatch(rf"{operand}(?:(?:/|(?<!\d)-|-(?!\d)){operand})+", name)  # Not mAP50-95.
        names |= set(re.findall(any_known, name)) if is_arithmetic and name not in known else {name}
    return sorted(names)
