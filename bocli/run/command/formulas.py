"""Finds a placeholder in another program's code, where a minus sign would change the formula: -3**2 is -9."""

import re

from bocli.core.space import Choice, Parameter, Range
from bocli.core.values import is_number
from bocli.run.command.words import PLACEHOLDER, Place

LANGUAGE = re.compile(
    r"(?<![\w.$={-])(?:[gmn]?(awk)|(python|pypy)[\d.]*|(bc|perl|node|deno|ruby|php|julia|lua|sqlite3|psql|duckdb|Rscript))"
    r"(?![\w.=/-])"
)
POWER = re.compile(r"[ \t]*(?P<operator>\*\*|\.?\^)\s*(?:(?P<odd>\d*[13579])(?![\w.]|\s*(?:\*\*|\.?\^))|[-+.\w({$])")
XOR = ("python", "pypy", "perl", "node", "deno", "ruby", "php")  # What ^ is in these.
NO_DOUBLE_MINUS = ("awk", "bc", "perl", "node", "deno", "php", "julia", "lua", "sqlite3", "psql", "duckdb")


def sign_fault(place: Place, parameter: Parameter) -> str | None:
    if not _can_be_negative(parameter) or not (around := _misread(place, parameter)):
        return None
    slot = f"{{{parameter.name}}}"
    return (
        f"{parameter.name} can be negative, and `{slot.join(around)}` then reads as `{'-3'.join(around)}`, "
        f"which is another formula. Write ({slot}) there."
    )


def _can_be_negative(parameter: Parameter) -> bool:
    if isinstance(parameter, Choice):
        return any(is_number(value) and value < 0 for value in parameter.levels)
    return isinstance(parameter, Range) and parameter.low < 0


def _misread(place: Place, parameter: Parameter) -> tuple[str, str] | None:
    """The code before and after the placeholder, if a negative number would be misread there."""
    minus = re.search(r"[\w.)\]{}]*-\Z", place.before)
    if _is_shell_arithmetic(place.earlier):  # A sign binds tightest there, but after a variable -- counts down.
        return (minus[0], "") if minus and re.match(r"[^\W\d]\w*-", minus[0]) else None
    language = _language(place)
    if (power := POWER.match(place.after)) and _binds_first(power, language, parameter):
        return "", re.findall(r"\s*\W+\s*[\w.]*", place.after)[0]
    if minus and language in NO_DOUBLE_MINUS and _is_code(place):
        return minus[0], ""
    if language == "awk" and re.search(r'"\s*\Z', place.before) and re.match(r'[^;}\n,"]*"[^"]*[=:]', place.after):
        return ('"…" ', ' "…"') if place.before.count('"') % 2 == 0 else None  # It would be subtracted from the text.
    return None


def _binds_first(power: re.Match[str], language: str | None, parameter: Parameter) -> bool:
    """Whether the power is taken before the sign, and that makes a difference."""
    if language == "bc":
        return False
    if power["operator"] == "^" and language in XOR and isinstance(parameter, Range) and parameter.is_whole:
        return False
    return not power["odd"] or language in ("node", "deno")  # JavaScript refuses even -3**3.


def _is_shell_arithmetic(earlier: str) -> bool:
    starts = list(re.finditer(r"(?:\$|(?:^|;|&|\bif|\bwhile|\bfor)\s*)\(\(", earlier, re.MULTILINE))
    inside = earlier[starts[-1].start() :] if starts else ""
    return inside.count("(") - inside.count(")") > 1 or bool(re.search(r"(?:^|[;&\n])\s*let\s[^;&\n]*\Z", earlier))


def _language(place: Place) -> str | None:
    """Of the program that is given the text, or else of one that it is piped to."""
    found = LANGUAGE.findall(" ".join(place.command)) or LANGUAGE.findall(place.before)
    found = found[-1:] or LANGUAGE.findall(place.later)
    return "".join(found[0]) if found else None


def _is_code(place: Place) -> bool:
    """As against an argument such as out-{x}.txt, or a string within the code."""
    before = PLACEHOLDER.sub("0", place.before)
    if place.command[:1] in (["echo"], ["printf"]):
        return bool(re.match(rf"[^|]*\|\s*{LANGUAGE.pattern}", place.later))
    if not (program := LANGUAGE.search(" ".join([*place.command, before]))):
        return False
    is_in_string = re.search(r'"[\w./=-]*\Z', before) and before.count('"') % 2
    return bool(program[0] == "bc" or re.search(r"[\s({]", before)) and not is_in_string
