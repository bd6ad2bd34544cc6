"""Finds the values that YAML cuts in two: between brackets, every comma outside quotes ends a value."""

import itertools
import re
from collections.abc import Iterator, Sequence

from yaml import Node, ScalarNode

from bocli.core.values import quoted

# Places in a molecule, as in 1,4-dioxane, N,N'-dimethylurea and cis,cis-muconic acid.
BY_NUMBER = r"\d+[a-dRSEZ]?['′’]*"
BY_LETTER = r"(?:[NOSPRDLEZnompα-ω]|N\d|cis|trans|endo|exo|alpha|beta|omega)['′’]*"
WHOLE = r"(?<![\w.])(?<!\d[eE][-+])\d+"
# These are one value however the rest of the list is spaced.
ONE_VALUE = (
    rf"(?:^|[-(, ])(?:{BY_NUMBER},{BY_NUMBER}|{BY_LETTER},{BY_LETTER})-(?:\d+-)?[^\d,]"
    r"|(?<![\w.])(?:0|[1-9]\d{0,2}),0\d"  # 1,000 and 0,05
    r"|[ <>=]\d+,\d+$"  # x <= 0,5
)
# These are one value where the list's other commas have a space: 0,5 and 1,250,000 and 1.200,5 and `N,N dimethyl`.
MAYBE_ONE_VALUE = (
    rf"[^,]{{0,50}}?{WHOLE}(?:(?:,\d{{3}})+(?:\.\d+)?|(?:\.\d{{3}})*,\d+)(?![\d.])[^,]*"
    rf"|{BY_LETTER},{BY_LETTER} [^,]+"
)


def cut_items(items: Sequence[Node], is_command: bool) -> Iterator[tuple[Node, str]]:
    """The first item, and the fault, of each value in `[…]` that may have been meant to hold its comma."""
    runs = [run for run in _runs(items) if len(run) > 1]
    texts = [",".join(item.value for item in run) for run in runs]
    has_spaces = any(map(_has_space, items, items[1:]))
    # One run that is plainly a list, such as 1,2,4, shows that this writer leaves the spaces out.
    all_are_values = has_spaces and (is_command or all(re.fullmatch(MAYBE_ONE_VALUE, text) for text in texts))
    for run, text in zip(runs, texts):
        has_twins = not is_command and re.fullmatch(r"[\d,]+", text) and len({item.value for item in run}) < len(run)
        if all_are_values or has_twins or re.search(ONE_VALUE, text):
            yield run[0], _fault(text, "If these are several values, put a space after each comma.")
    for item, following in itertools.pairwise(filter(_is_plain, items)):
        if item.value != "(" and item.value.count("(") > item.value.count(")"):
            yield item, _fault(_joined(item, following), "If these are several values, put each in quotes.")


def cut_value(before: Node, key: Node, value: Node) -> str | None:
    """The fault, if a key in `{…}` has no colon, and so may be the end of the value before it."""
    has_colon = value.end_mark.index > key.end_mark.index or value.value != ""
    if has_colon or not (_is_plain(before) and _is_plain(key)) or ":" in key.value:
        return None
    return _fault(_joined(before, key), f"If {quoted(key.value)} is a key, give it a value.")


def _fault(text: str, otherwise: str) -> str:
    return (
        f"YAML cuts {quoted(text)} at the comma. Put text that holds a comma in quotes, and write a number with "
        f"a decimal point and no thousands separator. {otherwise}"
    )


def _runs(items: Sequence[Node]) -> list[list[Node]]:
    """The items, grouped where a bare comma is all that parts them."""
    runs: list[list[Node]] = []
    for item in items:
        if runs and _is_plain(item) and _is_plain(runs[-1][-1]) and not _has_space(runs[-1][-1], item):
            runs[-1].append(item)
        else:
            runs.append([item])
    return runs


def _joined(first: Node, second: Node) -> str:
    return f"{first.value}{', ' if _has_space(first, second) else ','}{second.value}"


def _has_space(first: Node, second: Node) -> bool:
    return bool(second.start_mark.index != first.end_mark.index + 1)


def _is_plain(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style
