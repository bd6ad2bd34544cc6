"""The config for a notebook's table."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bocli.config.parameters import RESERVED
from bocli.core.errors import BocliError, listing
from bocli.core.space import variable_name
from bocli.core.values import to_text, to_value
from bocli.sheet.notebook.columns import Column, place_of, read_columns
from bocli.sheet.notebook.mixtures import mixtures, with_zeros
from bocli.sheet.notebook.roles import assign_roles, choices_of
from bocli.table.records import Table
from bocli.table.titles import folded

KEYWORDS = ("and", "or", "not", "in", "min", "max", "abs", "count", "true", "false", "null")  # Of conditions, and YAML.
WIDE = 100  # The ratio of a range's ends from which it gets a log scale.


class Draft(NamedTuple):
    text: str
    rows: list[list[str]]  # Each column's title, and what has become of it.
    ignore: list[str]  # The titles that the import would take for something else.


def draft_config(
    tables: Sequence[Table], goals: Mapping[str, str], record: Sequence[str], ignore: Sequence[str]
) -> Draft:
    """`goals` gives the direction of each, by the title that the user typed."""
    table, columns = read_columns(tables, list(goals))
    columns, titles = with_zeros(columns), [column.title for column in columns]
    aims, recorded, ignored = (
        {columns[place_of(title, titles, table.name)]: title for title in each} for each in (goals, record, ignore)
    )
    settings, outcomes, companions, left_out = assign_roles(columns, aims, recorded, ignored)
    if not settings:
        why = listing(f"{column.title} ({reason})" for column, reason in left_out.items() if column.title) or "none"
        raise BocliError(f"{table.name} has no column that could be a parameter. Left out: {why}. Add one that varies.")
    names = _names([*aims, *settings, *outcomes], aims | recorded)
    lines = ["# The ranges and choices are those that were tried. Widen them to all that could be.", "space:"]
    stems = Counter([*RESERVED, *(folded(column.stem) for column in names)])
    lines += [f"  {names[c]}: {_mapping(_parameter(c, names[c], stems[folded(c.stem)] > 1))}" for c in settings]
    if sums := [f"  - {' + '.join(map(names.__getitem__, parts))} == {total:g}" for parts, total in mixtures(settings)]:
        lines += ["", "constraints:", *sums]
    lines += ["", "objective:"]
    uses = {column: goals[title] for column, title in aims.items()} | dict.fromkeys(outcomes, "record")
    for key in dict.fromkeys(uses.values()):
        metrics = [names[column] for column, use in uses.items() if use == key]
        lines.append(f"  {key}: {_flow(metrics) if metrics[1:] or key == 'record' else metrics[0]}")
    if labels := {names[column]: label for column in uses if (label := _metric_label(column)) != names[column]}:
        lines.append(f"  labels: {_mapping(labels)}")
    fates = companions | {column: f"{use} {names[column]}" for column, use in uses.items()}
    fates |= {column: f"parameter {names[column]}" for column in settings}
    fates |= {column: f"left out: {why}" for column, why in left_out.items()}
    return Draft(
        "\n".join(lines) + "\n",
        [[column.title, fates[column]] for column in columns if column.title and column in fates],
        [c.title for c in left_out if c in ignored or folded(c.stem) in stems],
    )


def _names(columns: Sequence[Column], typed: Mapping[Column, str]) -> dict[Column, str]:
    """Fit for a shell and for a constraint. Where two titles differ only in their brackets, those are kept."""
    names: dict[Column, str] = {}
    used = {variable_name("", word) for word in (*RESERVED, *KEYWORDS)}
    stems = [folded(column.stem) for column in columns]
    for column, stem in zip(columns, stems):
        title = column.title if stems.count(stem) > 1 else column.stem
        title = typed[column] if folded(typed.get(column, "")) == folded(title) else title
        name = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", title)).strip("_")[:60]
        name = name if name[:1].isalpha() else f"x{name}"
        while variable_name("", name) in used:
            name += "_"
        used.add(variable_name("", name))
        names[column] = name
    return names


def _parameter(column: Column, name: str, has_twin: bool) -> dict[str, object]:
    keys: dict[str, object]
    if column.is_numeric:
        low, high = min(column.numbers), max(column.numbers)
        keys = {"low": low, "high": high}
        if low > 0 and high >= WIDE * low:
            keys["log"] = True
        # Whole numbers of a unit, such as 1 to 4 h, are likelier to be round figures than all that there is.
        if all(value % 1 == 0 for value in column.numbers) and (not column.unit or high - low >= 20):
            keys["step"] = 1
        keys |= {"unit": column.unit} if column.unit else {}
    else:
        choices = choices_of(column)
        are_flags = all(isinstance(to_value(choice), bool) for choice in choices)
        keys = {"choices": list(map(to_value, choices)) if are_flags else choices}
    label = column.stem if column.is_numeric and not has_twin else column.title
    return keys | ({"label": label} if label != name else {})


def _metric_label(column: Column) -> str:
    """It is where a metric's unit is kept."""
    return f"{column.title} ({column.unit})" if column.unit and column.stem == column.title else column.title


def _mapping(keys: Mapping[str, object]) -> str:
    return "{" + ", ".join(f"{key}: {_flow(value)}" for key, value in keys.items()) + "}"


def _flow(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, int | float):
        return to_text(value)
    is_plain = re.fullmatch(r"[^\W\d_](?:[\w./ -]*\w)?|°[CF]", text := str(value)) and to_value(text) == text
    # YAML takes some characters only as escapes.
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())
