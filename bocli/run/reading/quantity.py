"""A printed number and its unit, read whole or not at all."""

import re
from decimal import Decimal
from typing import NamedTuple

from bocli.core.units import is_unit, seconds_in
from bocli.core.values import LARGEST, NUMBER, quoted

REACH = 2000  # How much of a line is looked at. No number is longer.
NO_NUMBER = r"[-+]?(?:(?i:nan|inf(?:inity)?|null|none|nil|n/?a|missing|undefined|diverged)\b|∞|1\.\#[A-Z]+|\*{4})"
VALUE = rf"(?:{NO_NUMBER}|[-+$€£]?\.?[0-9])"  # How one starts.
# Fortran writes 1.5D-3, and Julia 1.5f-3.
AMOUNT = re.compile(
    rf"([-+]?)([$€£]?)({NUMBER})(?:[dDf]([-+]?[0-9]+))?"
    r"(k\b| (?:k(?! [0-9])|thousand|million|billion|bn|trillion)\b(?! ?[=:]))?"  # In `0.3 k 10`, k is a name.
)
SCALES = {"": 0, "k": 3, "thousand": 3, "million": 6, "billion": 9, "bn": 9, "trillion": 12}
CLOCK = re.compile(
    r"(?:([0-9]+) days?, )?(?:((?(1)[0-9]+|(?:[0-9]|00))):|(?=[0-9]+:..\.[0-9]))"
    r"([0-9]+):([0-5][0-9](?:\.[0-9]+)?)(?![:,]?\d)"
)
TIME_PART = re.compile(r"(?:,? (?:and )?)?([0-9]+(?:\.[0-9]+)?) ?([^\W\d_]+)(?![^\W\d]|[/=])")
WORD = r"(?:[^\W\d_]|[%‰°×$€£¥])+"
UNIT = re.compile(rf"([ \t\u00a0\u202f]*)((?:(?!per ){WORD})?(?:(?:/| ?per ){WORD})*)")
SPREAD = re.compile(rf" *(?:±|\+/?-) *{NUMBER}\)?")
NEXT_KEY = re.compile(r"\w|[-.]\w|=| ?[=:] ?[-+.0-9]")  # After a word that only looked like a unit.
# What shows that the digits so far are not the whole number.
CONTINUATION = re.compile(
    r"""
      [-+.,:/_'’^*·٫٬\u00a0\u2009\u202f][0-9] | [^\W\d]+(?:[-+]?[0-9]|=|:\ ?[-+.0-9])  # 1,234  1:30  0.1-100  0x1F
    | (?:[eE][-+]?|[KMGTij]|x[a-fA-F]+)(?!\w) | \ [eE][-+]?[0-9] | \.?\#[A-Z] | \.\.+[0-9] | (?![0-9])[\d⁰-⁻¹²³¼-¾]
    | \ ?[x×*·]\ ?10(?:\^|\*\*|[⁰-⁻¹²³]) | (?:\^|\*\*)[-+(]*[0-9] | //[0-9] | \ [-+]\ [0-9.]+(?:[ij]|im)\b
    """,
    re.VERBOSE,
)
SMALLER_PART = re.compile(r" [0-9]{1,2}(?: *$| ?(?:s|sec|second|min|minute)s?\b(?!/))")  # 1 min 30, or -1 min 30 s.
DIGIT_GROUPS = re.compile(r"[-+$€£]*[0-9]{1,3}(?: [0-9]{3}(?![0-9%/])|\.[0-9]{3}(?: [0-9]{3})+ *$)")


class Unreadable(Exception):
    """The metric is missing, or is not printed as a plain number."""


class NotFinite(Unreadable):
    """The metric is nan or the like, as after a run that diverged."""


class Quantity(NamedTuple):
    value: float
    unit: str = ""


def read_quantity(text: str, name: str) -> tuple[Quantity, str]:
    """The one that the text starts with, and the text after it."""
    if found := re.match(NO_NUMBER, text):
        raise NotFinite(f"{name} is {quoted(found[0])}, which is not a finite number")
    quantity, rest = _duration(text) or _number(text, name)
    if not abs(quantity.value) < LARGEST:
        raise NotFinite(f"{name} is {quoted(text.removesuffix(rest))}, which is not a finite number")
    return quantity, rest


def not_plain(name: str, text: str) -> Unreadable:
    shown = f"as {quoted(text.strip())}, which is not one plain number" if text.strip() else "with no value"
    return Unreadable(f"{name} is last printed {shown}. Print it with a decimal point, or set objective.pattern")


def _duration(text: str) -> tuple[Quantity, str] | None:
    """One of several parts, such as 1m30s, 1 min 30 s or 0:01:30. But 1:30 may be hours, and 12:01:30 is noon."""
    if clock := CLOCK.match(text):
        seconds = sum(Decimal(part) * size for part, size in zip(clock.groups("0"), (86400, 3600, 60, 1)))
        return Quantity(float(seconds), "s"), text[clock.end() :]
    parts: list[tuple[Decimal, Decimal]] = []
    end, is_whole = 0, True
    while (part := TIME_PART.match(text, end)) and (size := seconds_in(part[2])):
        if parts and not (size < parts[-1][1] and Decimal(part[1]) * size <= parts[-1][1] and is_whole):
            break
        parts.append((Decimal(part[1]), size))
        end, is_whole = part.end(), "." not in part[1]
    if len(parts) < 2 or text[end : end + 1].isdigit():
        return None
    return Quantity(float(sum(amount * size for amount, size in parts)), "s"), text[end:]


def _number(text: str, name: str) -> tuple[Quantity, str]:
    match = AMOUNT.match(text)
    if not match or CONTINUATION.match(text, match.end()) or DIGIT_GROUPS.match(text):
        raise not_plain(name, text)
    sign, currency, digits, exponent, scale = match.groups("")
    try:
        value = float(sign + digits + (exponent and f"e{exponent}"))
    except ValueError:  # It has two exponents.
        raise not_plain(name, text) from None
    value, rest = float(Decimal(repr(value)).scaleb(SCALES[scale.strip()])), text[match.end() :]
    unit, rest = _unit(rest[spread.end() :] if (spread := SPREAD.match(rest)) else rest)
    if (seconds_in(unit) or 0) >= 60 and SMALLER_PART.match(rest):
        raise not_plain(name, text)
    return Quantity(value, currency + unit), rest


def _unit(text: str) -> tuple[str, str]:
    """Any word that touches the number, or a known unit after a space."""
    match = UNIT.match(text)
    assert match
    unit = re.sub(" ?per ", "/", match[2])
    if match[1] and (not is_unit(unit) or NEXT_KEY.match(text, match.end())):
        return "", text
    return unit, text[match.end() :]
