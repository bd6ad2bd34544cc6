"""Guesses which of a notebook's columns were set, which were measured, and which only keep the books."""

import itertools
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

from bocli.core.values import composed
from bocli.sheet.notebook.columns import Column
from bocli.table.titles import folded, spread_of

NUMBERING = (
    r"(?:(?:run|entry|exp|expt|experiment|trial|sample|row|test|rxn|reaction|formulation|formula|recipe|vial|well|plate"
    r"|lot|notebook|eln|page|rep|replicate)\.?_?)?(?:id|no\.?|nr\.?|num|number|n°|#|code|name|ref|index)?|unnamed.*|batch_.*"
)
BOOKKEEPING = (
    r"(?:.*_)?(?:date|datum|timestamp|comments?|remarks?|observations?|total|sum)(?:_.*)?"
    r"|operator|chemist|analyst|technician|user|author|initials|who|by|\w+_by|state|status"
)
OUTCOMES = r"(?:.*_)?(?:yield|purity|impurity|conversion|selectivity|ee|viscosity|gloss|hardness|accuracy|loss)"
SETTINGS = r"(?:.*_)?(?:temp|temperature|pressure|solvent|catalyst|ligand|base|additive|loading|equiv)"
DATE = r"\d{1,4}([-/.])\d\d?\1\d{2,4}(?:[ T].*)?|.*\d.*\b(?:19|20)\d\d|\d\d?[-. ]+[^\W\d]{3,9}(?:[-. ]+\d\d)?"
CLOCK = r"(\d+):(\d\d)(?::00)?"
MOST_CHOICES = 200


class Roles(NamedTuple):
    settings: list[Column]
    outcomes: list[Column]  # Besides the goals.
    companions: dict[Column, str]  # Notes and error bars, which the import knows without a config.
    left_out: dict[Column, str]  # And why.


def assign_roles(
    columns: Sequence[Column], goals: Collection[Column], recorded: Collection[Column], ignored: Collection[Column]
) -> Roles:
    """People write what they set before what they measured, so the first goal parts the two."""
    divide = min(map(columns.index, goals))
    companions = {c: what for place, c in enumerate(columns) if (what := _as_companion(c, place > divide))}
    companions = {c: what for c, what in companions.items() if c not in (*goals, *recorded, *ignored)}
    others = [column for column in columns if column not in goals and column not in companions]
    reasons = {c: "as asked" if c in ignored else _why_not(c, c is columns[0]) for c in others if c not in recorded}
    roles = Roles([], [], companions, {column: why for column, why in reasons.items() if why})
    useful = [column for column in others if column not in roles.left_out]
    has_order = any(columns.index(column) < divide and column not in recorded for column in useful)
    for column in useful:
        is_late = has_order and columns.index(column) > divide and not _is_titled(column, SETTINGS)
        if column in recorded or (column.is_numeric and (is_late or _is_titled(column, OUTCOMES))):
            roles.outcomes.append(column)
        elif is_late:
            roles.left_out[column] = "text after the results"
        elif 2 * len(column.words) < len(column.cells):
            roles.left_out[column] = "mostly empty"
        else:
            roles.settings.append(column)
    return roles


def choices_of(column: Column) -> list[str]:
    """Each as it is first spelt. A spreadsheet has made 1:01 of a ratio that was typed as 1:1."""
    words = column.words
    if all(re.fullmatch(r"\d+:\d+(?::00)?", word) for word in words):
        words = [re.sub(CLOCK, lambda match: f"{int(match[1])}:{int(match[2])}", word) for word in words]
    choices: dict[str, str] = {}
    for word in words:
        choices.setdefault(unicodedata.normalize("NFKC", word).casefold(), composed(word))
    return list(choices.values())


def _as_companion(column: Column, is_late: bool) -> str:
    """Among the settings, `Se` is likelier an element."""
    if folded(column.title) in ("note", "notes"):
        return "notes"
    spread = spread_of(column.title)
    return "error bars" if spread and (is_late or re.fullmatch(OUTCOMES, folded(spread[0]))) else ""


def _is_titled(column: Column, words: str) -> bool:
    return bool(re.fullmatch(words, folded(column.stem)))


def _why_not(column: Column, is_first: bool) -> str:
    words, values = column.words, column.numbers
    if not words or not column.title:
        return "no title" if words else "empty"
    if _is_titled(column, BOOKKEEPING) or (_is_titled(column, NUMBERING) and not column.unit):
        return "bookkeeping"
    if not column.is_numeric and 2 * sum(bool(re.fullmatch(DATE, word)) for word in words) > len(words):
        return "dates"
    if column.is_numeric:
        is_counting = len(values) > 3 and all(b - a == 1 for a, b in itertools.pairwise(values))
        if is_counting and is_first and not column.unit:
            return "row numbers"
        return "always the same" if len(set(values)) == 1 else ""
    if re.search("time|start|end|when", folded(column.stem)) and all(re.match(CLOCK, word) for word in words):
        return "times"
    choices = choices_of(column)
    is_serial = len({re.sub(r"\d+", "", choice) for choice in choices}) == 1 and not re.match(r"\d+:", choices[0])
    is_free = is_serial or 2 * sum(choice.count(" ") > 2 for choice in choices) > len(choices)
    if len(choices) > MOST_CHOICES or (len(choices) == len(words) > 3 and is_free and not _is_titled(column, SETTINGS)):
        return "differs in every row"
    return "always the same" if len(choices) == 1 else ""
