"""Interval arithmetic, by which a condition can rule out a whole box of points. An end that is not known is NaN."""

from collections.abc import Callable
from functools import reduce
from types import SimpleNamespace
from typing import Any

import numpy as np


class Interval:
    def __init__(self, low: Any, high: Any):
        self.low, self.high = low, high

    def __add__(self, other: Any) -> "Interval":
        other = _interval(other)
        return Interval(self.low + other.low, self.high + other.high)

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __sub__(self, other: Any) -> "Interval":
        return self + -other

    def __rsub__(self, other: Any) -> "Interval":
        return -self + other

    def __mul__(self, other: Any) -> "Interval":
        return _corners(np.multiply, self, _interval(other))

    def __truediv__(self, other: Any) -> "Interval":
        return _corners(np.divide, self, _one_sided(_interval(other)))

    def __rtruediv__(self, other: Any) -> "Interval":
        return _interval(other) / self

    def __abs__(self) -> "Interval":
        return Interval(np.maximum(np.maximum(self.low, -self.high), 0), np.maximum(self.high, -self.low))

    __radd__, __rmul__ = __add__, __mul__


def _interval(value: Any) -> Interval:
    return value if isinstance(value, Interval) else Interval(value, value)


def _one_sided(x: Interval) -> Interval:
    """Not known where it holds zero."""
    return Interval(np.where(np.sign(x.low) * np.sign(x.high) > 0, x.low, np.nan), x.high)


def _corners(operation: Callable[[Any, Any], Any], a: Interval, b: Interval) -> Interval:
    values = [operation(first, second) for first in (a.low, a.high) for second in (b.low, b.high)]
    return Interval(reduce(np.minimum, values), reduce(np.maximum, values))


def _rising(function: Callable[..., Any]) -> Callable[..., Interval]:
    return lambda *xs: Interval(*(function(*(getattr(_interval(x), end) for x in xs)) for end in ("low", "high")))


def _power(base: Any, exponent: Any) -> Interval:
    base = _interval(base)
    if isinstance(exponent, float) and exponent > 0:
        return _rising(lambda x: np.power(x, exponent))(abs(base) if exponent % 2 == 0 else base)
    return _corners(np.power, Interval(np.where(base.low > 0, base.low, np.nan), base.high), _interval(exponent))


# As `Condition` takes its operations. Every value is present.
INTERVALS = SimpleNamespace(
    **{name: _rising(getattr(np, name)) for name in ("maximum", "minimum", "sqrt", "exp", "log", "log2", "log10")},
    interval=Interval,
    abs=abs,
    power=_power,
    isfinite=lambda value: True,
    where=lambda test, yes, no: yes,
)
