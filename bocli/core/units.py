"""Times, sizes and other units. A metric keeps the unit in which it was first printed."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any

from bocli.core.trial import Curve, Evaluation
from bocli.core.values import LARGEST, NUMBER, quoted

TIMES = {
    name: Decimal(seconds)
    for seconds, names in {
        "1e-12": "ps picosecond",
        "1e-9": "ns nsec nanosecond",
        "1e-6": "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec microsecond",
        "1e-3": "ms msec milli millisecond",
        "1": "s sec second",
        "60": "m min minute",
        "3600": "h hr hour",
        "86400": "d day",
        "604800": "week",
    }.items()
    for name in names.split()
}
PREFIXES = {"kilo": 1, "mega": 2, "giga": 3, "tera": 4, "k": 1, "m": 2, "g": 3, "t": 4, "p": 5}
SIZE = rf"(?i:(?:({'|'.join(PREFIXES)})(i)?)?(b|bytes?|bits?|bps))"
# These are known for units, so that a change is noticed. They are not converted.
OTHERS = (
    r"(?![AN]$)[pnuµμmcdkKMGT]?(?:m|g|l|L|Hz|W|Wh|J|V|A|N|Pa|eV|mol|M|cal|bar|(?i:flops?))|[%‰×xKGT$€£¥]|°[CF]?|dBm?|pp[mb]"
    r"|(?i:per ?cent|pct|[fqrt]ps|iops|rpm|deg|degrees?|rad|usd|eur|gbp|cents?|dollars?|ft|lbs?|oz|mph|miles?"
    r"|(?:kilo|centi|milli)?(?:met(?:er|re)|gram|watt|joule|lit(?:er|re))s?|months?|years?)"
)
COUNTED = r"(?:op|it|iter|iteration|step|epoch|batch|sample|item|call|loop|req|request|tok|token)s?"


def seconds_in(unit: str) -> Decimal | None:
    word = unit.lower() if len(unit) > 2 else unit  # M is no minute.
    return TIMES.get(word) or (TIMES.get(word.removesuffix("s")) if len(word) > 2 else None)


def to_seconds(given: Any) -> float:
    """A duration such as 90, `10m` or `1h30m`."""
    amount = r"[0-9]+(?:\.[0-9]*)?|\.[0-9]+"
    text = str(given).lower().strip()
    if re.fullmatch(NUMBER, text):
        seconds = float(text)
    elif re.fullmatch(rf"(?:(?:{amount}) *[a-z]+ *)+", text):
        parts = re.findall(rf"({amount}) *([a-z]+)", text)
        seconds = sum(float(n) * float(seconds_in(unit) or math.nan) for n, unit in parts)
    else:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise ValueError(f"{quoted(given)} is not a duration above zero. Write one such as 90s, 10m or 1h30m.")
    return seconds


def is_unit(word: str) -> bool:
    """As against the next word of a sentence."""
    top, _, bottom = word.rpartition("/")
    is_known = seconds_in(bottom) or re.fullmatch(SIZE, bottom) or re.fullmatch(OTHERS, bottom)
    return bool(is_known or (top and re.fullmatch(COUNTED, bottom)))


def is_timing(unit: str) -> bool:
    """A time, or a rate."""
    return "s" in _measure(unit)[0].split("/") or unit.lower() in ("fps", "qps", "rps", "tps", "iops")


def converted(value: float, unit: str, to: str) -> float:
    """Raises ValueError unless both are times, sizes, or the same kind of rate."""
    if unit == to:
        return value
    (kind, size), (other_kind, other_size) = _measure(unit), _measure(to)
    result = float(Decimal(repr(value)) * size / other_size)  # In decimal, where 1.1 s is exactly 1100 ms.
    if kind != other_kind or not abs(result) < LARGEST:
        raise ValueError(f"{_phrase(unit)}, and was first printed {_phrase(to)}")
    return result


def converted_curve(curve: Curve, unit: str, to: str) -> Curve:
    return [[step, converted(value, unit, to)] for step, value in curve]


def in_units(evaluation: Evaluation, units: Mapping[str, str]) -> Evaluation:
    """Raises ValueError, with the cause and the fix, for a unit that cannot be converted."""
    metrics, curves = dict(evaluation.metrics), dict(evaluation.curves)
    for name, unit in evaluation.units.items():
        try:
            if name in metrics:
                metrics[name] = converted(metrics[name], unit, units[name])
            if name in curves:
                curves[name] = converted_curve(curves[name], unit, units[name])
        except ValueError as error:
            raise ValueError(f"{name} is now {error}. Print it as at first, or start a new history") from None
    return evaluation._replace(metrics=metrics, curves=curves, units=units)


def _phrase(unit: str) -> str:
    return f"in '{unit}'" if unit else "without a unit"


@lru_cache(256)
def _measure(unit: str) -> tuple[str, Decimal]:
    """What it measures, and its size: MB/min is B/s, times 1e6 / 60."""
    top, slash, bottom = unit.rpartition("/")
    if slash:
        (kind, size), (per_kind, per_size) = _measure(top), _measure(bottom)
        return f"{kind}/{per_kind}", size / per_size
    if seconds := seconds_in(unit):
        return "s", seconds
    if match := re.fullmatch(SIZE, unit):
        prefix, binary, base = match.groups("")
        kind = "B" if base.lower().startswith("byte") else base.lower().removesuffix("s") if len(base) > 1 else base
        return kind, Decimal(1024 if binary else 1000) ** PREFIXES.get(prefix.lower(), 0)
    return unit.removesuffix("s") if len(unit) > 2 else unit, Decimal(1)
