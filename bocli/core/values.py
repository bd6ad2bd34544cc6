"""Values to and from text, the same way in configs, sheets and command lines."""

import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

Value = int | float | str | bool | None
Params = dict[str, Value]
Metrics = dict[str, float]

NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
WHOLE = re.compile(r"\s*[-+]?\d{1,18}\s*")
LARGEST = 2.0**1023  # So that the difference of two numbers is finite too.
PLUS_MINUS = re.compile(r"\s*(?:±|\+/?[-−])\s*")
BOUND = re.compile(r"\s*([<≤＜>≥＞])=?\s*")
WORDS: dict[str, Value] = {"true": True, "false": False, "null": None}


def is_number(value: object) -> bool:
    return type(value) in (int, float)


def to_number(given: Any) -> int | float:
    """A finite number, from text or from any numeric type."""
    if isinstance(given, str):
        return _parse_number(given)
    number = unboxed(given)
    is_real = isinstance(number, Real) and not isinstance(number, bool)
    if not is_real or not abs(number) < LARGEST:
        raise _not_a_number(given)
    return int(number) if isinstance(number, Integral) else float(number)


def split_error_bar(given: Any) -> list[Any]:
    """`45 ± 3` as its two parts, and anything else alone."""
    return PLUS_MINUS.split(given, 1) if isinstance(given, str) and ("±" in given or "+" in given) else [given]


def split_bound(given: Any) -> tuple[str, Any]:
    """`<0.1` as its sign and its number. Anything else has no sign."""
    match = BOUND.match(given) if isinstance(given, str) else None
    return ("<" if match[1] in "<≤＜" else ">", given[match.end() :]) if match else ("", given)


def unboxed(given: Any) -> Any:
    """A NumPy or PyTorch scalar as Python's own."""
    return given.item() if getattr(given, "ndim", None) == 0 else given


def _parse_number(given: str) -> int | float:
    text = given.replace("\N{MINUS SIGN}", "-")
    try:
        number = float(text)
    except ValueError:
        raise _not_a_number(given) from None
    if "_" in text or not abs(number) < LARGEST:  # Python reads 1_0, nan and inf too.
        raise _not_a_number(given)
    return int(text) if "." not in text and WHOLE.fullmatch(text) else number


def _not_a_number(given: Any) -> ValueError:
    text = given.strip() if isinstance(given, str) else ""
    if "," in text and re.fullmatch(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?", text):
        fault = "has a comma. Write it with a decimal point and no thousands separator."
    elif re.fullmatch(r"[-+]?[\d.,]+\s*%", text):
        fault = "has a per cent sign. Write the bare number, on the scale of your others: 40 or 0.4 for 40%."
    else:
        fault = "is not a finite number. Write one such as 3, 0.25 or 1e-4."
    return ValueError(f"{quoted(given)} {fault}")


def to_value(text: str) -> Value:
    """What unquoted text means. `no`, `1:30` and `010` stay text, unlike in YAML 1.1."""
    if text.lower() in WORDS:
        return WORDS[text.lower()]
    if re.fullmatch(NUMBER, text) and not re.match(r"[-+]?0[0-9]", text) and abs(float(text)) < LARGEST:
        return to_number(text)
    return text


def to_text(value: Value) -> str:
    """Exact text. Numbers have no exponent where that is practical, since argparse refuses `-1e-05`."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and 1e-30 < abs(value) < 1e30:
        text = repr(value)
        return text if "e" not in text else format(Decimal(text), "f" if abs(value) < 1e16 else ".1f")
    return "null" if value is None else repr(value).lower()


def composed(text: str) -> str:
    """For comparing: an accent may be part of its letter, or follow it, as macOS often writes it."""
    return unicodedata.normalize("NFC", text.strip())


def quoted(value: Any) -> str:
    """For messages: text in quotes and cut short, anything else as it is written in YAML."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    if isinstance(value, str):
        return repr(value if len(value) <= 60 else value[:60] + "…")
    return to_text(value)


def rounded(number: float, digits: int = 5) -> str:
    """For people to read."""
    return f"{number:.0f}" if 10**digits <= abs(number) < 1e10 else f"{number:.{digits}g}"


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: repr(match[0])[1:-1], text)


def mean(numbers: Iterable[float]) -> float:
    values = list(numbers)
    # Divided first, so that the sum cannot overflow.
    return values[0] if len(set(values)) == 1 else math.fsum(value / len(values) for value in values)
