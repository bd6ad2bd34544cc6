"""`objective.derive`: metrics that are computed from other metrics and from parameters."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from bocli.config.document import Document
from bocli.config.schema import ObjectiveKeys
from bocli.core.objective import UNMET
from bocli.core.space import Choice, Space
from bocli.core.values import NUMBER, Value

if TYPE_CHECKING:
    from bocli.core.condition import Condition
    from bocli.core.formula import Formula

MAX_FORMULAS = 100


def operands(space: Space) -> tuple[list[str], dict[str, Collection[Value]]]:
    """The parameters that are numbers, and the values of the others."""
    choices: dict[str, Collection[Value]] = {
        n: p.choices for n, p in space.items() if isinstance(p, Choice) and not p.ordered
    }
    return [name for name in space if name not in choices], choices


def read_formulas(
    keys: ObjectiveKeys, declared: Collection[str], space: Space, document: Document
) -> dict[str, "Formula"]:
    """A name that is no parameter is a metric. One such as `val/loss` must be `declared`, or it is a division."""
    if not keys.derive:
        return {}
    from bocli.core.formula import Formula

    formulas: dict[str, Formula] = {}
    if len(keys.derive) > MAX_FORMULAS:
        document.fault(("objective", "derive"), f"there are more than {MAX_FORMULAS} formulas. Remove some.")
        return formulas
    known = [*declared, *keys.derive]
    for name, text in keys.derive.items():
        try:
            new = _unknown_names(text, [*known, *space])
            for word in new:
                if meant := next((each for each in [*known, *space] if _is_slip(word, each)), None):
                    raise ValueError(f"'{word}' is not declared. Write '{meant}', or list it under `record`.")
            formula = Formula(
                text, [each for each in dict.fromkeys([*known, *new]) if each not in space], *operands(space)
            )
            if later := [each for each in formula.metrics if each in keys.derive and each not in formulas]:
                fix = "Give the formula a name of its own." if later[0] == name else "Move that one above it."
                raise ValueError(f"it uses '{later[0]}', which is not derived yet. {fix}")
            formulas[name] = formula
        except ValueError as error:
            document.fault(("objective", "derive", name), str(error))
    return formulas


def unmet(rules: list["Condition"]) -> "Formula":
    """The goal of a study that has only requirements."""
    from bocli.core.formula import Formula

    names = list(dict.fromkeys(name for rule in rules for name in sorted(rule.names)))
    if UNMET in names:
        raise ValueError(f"without a goal, `{UNMET}` counts the requirements that are missed. Rename your metric.")
    return Formula(f"count({', '.join(f'not ({rule.text})' for rule in rules)})", names, (), {})


def _is_slip(word: str, name: str) -> bool:
    """Of case or order alone, since `conc_b` may well be measured beside `conc_a`."""
    return len(word) > 1 and sorted(word.lower()) == sorted(name.lower())


def _unknown_names(text: str, known: list[str]) -> list[str]:
    names = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    skipped = rf"""(?:{names}|{NUMBER}|and|or|not|in|true|false|null)(?![\w.])|"[^"]*"|'[^']*'|\w++\s*\("""
    return [name for name in re.findall(rf"{skipped}|([^\W\d][\w.]*)", text) if name]
