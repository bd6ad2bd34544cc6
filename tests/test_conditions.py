"""Constraints and requirements as text."""

import contextlib
import itertools

import numpy as np
import pytest
from conftest import soup
from hypothesis import given, settings
from hypothesis import strategies as st

from bocli.core.condition import Condition
from bocli.search.encoding.intervals import INTERVALS, Interval


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("a + drop-out == 0.3", True),
        ("a + drop-out < 0.3", False),
        ("0 < a < n.x <= 4", True),
        ("n.x % 2 != 0", False),
        ('c != "water" or a > 1', False),
        ("c in ['oil', 'water'] and not a > 1", True),
        ("c == oil", False),
        ("max(a, n.x, 2) ** 2 == 16", True),
        ("log(a - 1) < 5", False),
        ("1 / (n.x - 4) > 0", False),
        ("9 ** 9 ** 9 ** a < n.x ** 9999", False),
        ("absent > 99", True),
        ("n.x-a>3.8", True),
        ("a + drop-out - 0.3 <= 0", True),
        ("a * 1e-15 == drop-out * 1e-15", False),
        ("log(a * 3 / 0.3) == 0", True),
        ("0.6 % drop-out == 0 and 0.6 // drop-out == 3", True),
        ("0.7 % drop-out == a", True),
    ],
)
def test_conditions(text, holds):
    condition = Condition(text, ["a", "drop-out", "n.x", "absent"], {"c": ["water", "oil"]})
    assert condition.holds({"a": 0.1, "drop-out": 0.2, "n.x": 4, "c": "water"}) == holds


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getcwd() == a",
        "a.real > 0",
        "[a][0] > 0",
        "a = 1",
        "a + 1",
        "1 < 2",
        "-" * 5000 + "a > 0",
        "(" * 5000 + "a > 0" + ")" * 5000,
        "c > 1",
        "c == 'wter'",
    ],
    ids=len,
)
def test_a_condition_is_never_python(text):
    with pytest.raises(ValueError):
        Condition(text, ["a"], {"c": ["water"]})


SUMS = st.recursive(
    st.sampled_from(["a", "b", "2", "3"]),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner),
    max_leaves=5,
)
TESTS = st.recursive(
    st.builds("a * {} {} {}".format, SUMS, st.sampled_from(["<", "<=", "==", "!=", ">", ">="]), SUMS),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or", "and not"]), inner),
    max_leaves=4,
)


@given(TESTS, st.integers(-3, 3), st.integers(-3, 3))
def test_a_condition_means_what_it_does_in_python(text, a, b):
    condition, expected = Condition(text, ["a", "b"]), eval(text)
    assert condition.holds({"a": a, "b": b}) == expected
    assert (condition.excess({"a": np.array([a * 1.0]), "b": np.array([b * 1.0])}, np) <= 0) == expected
    assert all(part.holds({"a": a, "b": b}) for part in condition.parts()) == expected


@settings(max_examples=400)
@given(
    soup(
        "a",
        "c",
        "1",
        "1e999",
        "'x'",
        "(",
        ")",
        "[",
        "]",
        ",",
        "<",
        "==",
        " in ",
        " or ",
        "not ",
        "-",
        "**",
        "/",
        "log",
        "min",
        " ",
        "\0",
        "_0_",
        "_9_",
        "#",
        "\n",
    )
)
def test_any_condition_works_or_is_refused(text):
    with contextlib.suppress(ValueError):
        condition = Condition(text, ["a"], {"c": ["x"]})
        assert condition.holds({"a": 0, "c": "x"}) in (True, False)


@settings(max_examples=300)
@given(
    st.sampled_from(["{}", "abs({})", "({}) ** 2", "({}) ** 3", "4 / ({})", "max({}, b)", "sqrt({})", "b ** ({})"]),
    SUMS,
    st.sampled_from(["<", "==", ">="]),
    st.lists(st.integers(-4, 4), min_size=5, max_size=5),
)
def test_intervals_never_rule_out_a_box_that_holds_a_solution(form, inner, op, numbers):
    condition = Condition(f"{form.format(inner)} {op} a + {numbers[4]}", ["a", "b"])
    ends = {"a": sorted(numbers[:2]), "b": sorted(numbers[2:4])}
    points = itertools.product(*(range(low, high + 1) for low, high in ends.values()))
    with np.errstate(all="ignore"):
        may_hold = condition.may_hold(
            {n: Interval(*np.array(pair, dtype=float)) for n, pair in ends.items()}, INTERVALS
        )
    assert may_hold or not any(condition.holds({"a": a, "b": b}) for a, b in points)
