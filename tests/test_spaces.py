"""Odd spaces and constraints, under every method."""

import random
from decimal import Decimal

import numpy as np
import pytest
from conftest import bowl, box, optimise, study_of

from bocli import BocliError, Exhausted, Study

pytestmark = pytest.mark.filterwarnings("error")

METHODS = ["gp", "tpe", "cmaes", "spsa", "grid", "random", "sobol"]
RANGES = [
    {"low": 0, "high": 1},
    {"low": -5, "high": 10, "default": 2.5},
    {"low": 1e-5, "high": 0.1, "log": True},
    {"low": 1e-200, "high": 1e200, "log": True},
    {"low": 0, "high": 1e-12},
    {"low": -1e300, "high": 1e300},
    {"low": 1e6, "high": 1e6 + 1},
    {"low": 3, "high": 3},
    {"low": 0.1, "high": 0.75, "step": 0.1},
    {"low": 0, "high": 1e9, "step": 0.001},
    {"type": "int", "low": 1, "high": 3},
    {"type": "int", "low": 2, "high": 2},
    {"type": "int", "low": 1, "high": 10**6, "log": True},
    {"type": "int", "low": -(10**15), "high": 10**15},
    {"choices": [64, 16, 32]},
    {"choices": [0.5]},
]
CHOICES = [{"choices": ["p", "q", "r"]}, {"choices": [True, False]}, {"choices": [1, "1", True, None]}]
SHARES = [{"low": 0, "high": 100}, {"low": 0, "high": 100, "step": 5}, {"low": 1, "high": 100, "log": True}]
RULES = [
    ["a + b + c == 100"],
    ["a + b + c == 100", "a == 2 * b"],
    ["0.5 * a + 2 * b + c == 120"],
    ["a + b <= 60", "c > a"],
    ["a + b + c <= 16"],
    ["a < 20 or b > 80", "not c == 50"],
    ["(a - 70) ** 2 + (b - 20) ** 2 + (c - 35) ** 2 <= 0.4"],
    ["a * b == 500"],
    ["a in [10, 20] or b / c >= 9"],
]


def random_config(rng):
    method = rng.choice(METHODS)
    kinds = RANGES if method in ("cmaes", "spsa") else RANGES + 2 * CHOICES
    space = {f"x{index}": dict(rng.choice(kinds)) for index in range(rng.randint(1, 3))}
    rules = []
    if rng.random() < 0.6:
        space |= {name: dict(rng.choice(SHARES[:2] if method == "grid" else SHARES)) for name in "abc"}
        rules = list(rng.choice(RULES))
    if rng.random() < 0.4:
        space |= {
            "top": {"choices": [1, 2]},
            "middle": {"type": "int", "low": 0, "high": 2, "when": {"top": [2]}},
            "leaf": rng.choice(RANGES) | {"when": {"middle": [1, 2]}},
        }
        rules += rng.choice([[], ["middle != 2"], ["top == 2 or x0 == x0"], ["top + middle >= 3"]])
    objective = {"minimize": rng.choice(["y", "y", ["y", "z"]])} | rng.choice([{}, {"require": ["z < 0.5"]}])
    if method in ("cmaes", "spsa"):
        objective = {"minimize": "y"}
    config = {"space": space, "constraints": rules, "objective": objective, "seed": rng.randrange(100)}
    config["search"] = {"method": method} | ({"init_points": 3} if method in ("gp", "tpe") else {})
    if method == "gp" and objective == {"minimize": "y"}:
        config["acquisition"] = {"kind": rng.choice(["auto", "ei", "pi", "ucb", "kg", "explore"])}
    return config


def check_suggestion(study, trial):
    space, params = study.config.space, trial.params
    assert params == space.active(params) and not space.missing(params)
    assert all(space[name].allows(value) for name, value in params.items()), params
    assert all(rule.holds(params) for rule in study.config.constraints), params
    assert [repr(t.params) for t in study.trials if t.state != "discarded"].count(repr(params)) == 1
    rules = list(map(str, study.config.constraints))
    if "a + b + c == 100" in rules and "a == 2 * b" not in rules:  # Thirds have no exact decimals.
        assert sum(Decimal(repr(params[name])) for name in "abc") == 100, params


def play(rng, config):
    """A few rounds of what a user might do."""
    study, batch = Study(config), []
    metrics = ["y", "z"] if config["objective"] != {"minimize": "y"} else ["y"]
    for _ in range(6):
        options = rng.choice([{}, {}, {}, {"share": ["x0"]}])
        if batch and rng.random() < 0.2:
            options = {"fix": {"x0": batch[0].params["x0"]}}
        count = rng.choice([1, 1, 3])
        try:
            batch = study.suggest_batch(count, **options)
        except BocliError as error:
            # Every rule above can be met, though not on every grid.
            assert isinstance(error, Exhausted) or "on the grid" in str(error)
            return
        for trial in batch:
            check_suggestion(study, trial)
        for trial in batch:
            lot, result = rng.random(), {name: rng.random() for name in metrics}
            if lot < 0.1:
                study.fail(trial.id)
            elif lot < 0.2:
                study.discard(trial.id)
            elif lot < 0.9:
                study.register(trial.id, result)
                if lot < 0.3:
                    study.amend(trial.id, {"y": 2.0})
    try:
        expected = Study(config).suggest(dry_run=True)
    except Exhausted:
        return
    assert study.suggest().params == expected.params


@pytest.mark.parametrize("seed", range(30))
def test_random_studies_keep_every_promise(tmp_path, seed):
    rng = random.Random(seed)
    play(rng, random_config(rng) | {"history": str(tmp_path / "h.jsonl")})


@pytest.mark.parametrize("seed", range(15))
def test_a_history_serves_whatever_the_config_becomes(tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(2):
        config = random_config(rng) | {"history": str(tmp_path / "h.jsonl"), "objective": {"minimize": "y"}}
        play(rng, config)


def suggested(space, *rules, method="random", count=12):
    study = study_of(space, constraints=list(rules), search={"method": method})
    return [trial.params for trial in study.suggest_batch(count)]


@pytest.mark.parametrize(
    ("keys", "divisor", "expected"),
    [
        ({"type": "int", "low": 16, "high": 512, "log": True}, 64, set(range(64, 513, 64))),
        ({"low": 0, "high": 1, "step": 0.1}, 0.2, {0, 0.2, 0.4, 0.6, 0.8, 1}),
    ],
)
def test_every_multiple_can_be_suggested(keys, divisor, expected):
    assert {p["n"] for p in suggested({"n": keys, **box(1)}, f"n % {divisor} == 0", count=80)} == expected


@pytest.mark.parametrize("total", ["1e-15", "1e-12", "100", "1e300"])
@pytest.mark.parametrize("form", ["x0 + x1 == {}", "x0 + x1 - {} == 0"])
def test_a_mixture_sums_exactly_at_any_scale(total, form):
    for params in suggested(box(2, 0, float(total)), form.format(total)):
        assert sum(Decimal(repr(value)) for value in params.values()) == Decimal(total)


def test_a_weighted_sum_has_short_numbers():
    for params in suggested(box(3, 0, 100), "3 * x0 + 7 * x1 + x2 == 300"):
        assert all(len(repr(value)) <= 6 for value in params.values())


@pytest.mark.parametrize("other", ["n == 2", "2 * x0 + 2 * x1 == 200"])
def test_another_equality_does_not_make_a_mixture_long(other):
    space = {"x0": {"low": 0, "high": 100}, "x1": {"low": 1, "high": 100, "log": True}, "n": {"choices": [1, 2]}}
    for params in suggested(space, "x0 + x1 == 100", other):
        assert all(len(repr(value)) <= 8 for value in params.values())


def test_alternatives_are_each_reached():
    assert {p["x0"] for p in suggested(box(2, 0, 100), "x0 in [10, 70.5]")} == {10, 70.5}
    points = suggested({"k": {"choices": ["p", "q"]}, **box(2, 0, 100)}, "k == p or x0 + x1 == 100", method="tpe")
    assert {round(p["x0"] + p["x1"], 9) for p in points if p["k"] == "q"} == {100}


@pytest.mark.parametrize(
    ("rule", "expected"), [("k == 1", "[1]"), ("k == true", "[True]"), ("k == '1'", "['1']"), ("k == -1.0", "[-1]")]
)
def test_a_constraint_keeps_choices_that_look_alike_apart(rule, expected):
    assert repr([p["k"] for p in suggested({"k": {"choices": [1, "1", True, -1]}}, rule)]) == expected


def test_a_fixed_choice_does_not_take_a_probe_that_looks_alike():
    study = study_of({"k": {"choices": [1, True]}})
    study.probe({"k": 1})
    assert study.suggest(fix={"k": True}).params["k"] is True


@pytest.mark.parametrize("extra", [{"choices": [1, 2]}, {"low": 0, "high": 1}])
def test_one_mix_of_choices_in_a_million_is_found(extra):
    space = {name: {"choices": list("abcdefghij")} for name in box(6)}
    assert len(suggested(space | {"z": extra}, *[f"{name} == j" for name in space], count=2)) == 2


@pytest.mark.parametrize("rule", ["0 < 1 <= x0 * 2", "1 <= " + " + ".join(["x0"] * 900) + " <= 800"], ids=len)
def test_a_chain_that_cannot_be_taken_apart_still_binds(rule):
    assert suggested(box(1), rule, count=1)


def test_a_measurement_outside_the_space_does_not_make_impossible_into_exhausted():
    study = study_of(box(1), constraints=["x0 > 2"])
    study.register(None, 1, params={"x0": 3})
    with pytest.raises(BocliError, match="impossible"):
        study.suggest()


def test_a_used_up_grid_says_how_to_make_it_finer():
    study = optimise(study_of(box(1), search={"method": "grid"}), bowl, 5)
    with pytest.raises(Exhausted, match=r"search\.points"):
        study.suggest()


@pytest.mark.parametrize("method", METHODS)
def test_a_value_can_be_fixed_far_outside_its_range(method):
    study = optimise(study_of(box(2), search={"method": method}), bowl, 9)
    assert study.suggest(fix={"x0": 1000}).params["x0"] == 1000


@pytest.mark.filterwarnings("error")
def test_numpy_scalars_are_plain_numbers_and_arrays_are_refused():
    study = study_of({"n": {"choices": list(np.arange(3))}})
    first, second = study.suggest_batch(2)
    assert type(first.params["n"]) is int
    assert study.register(first.id, np.float32(0.5)).metrics == {"y": 0.5}
    with pytest.raises(BocliError, match="not a finite number"):
        study.register(second.id, np.array(1.0), params={"n": np.array([1, 2])})


OPTIONAL = {
    "use": {"choices": [False, True]},
    "c": {"low": 5, "high": 60, "when": {"use": [True]}},
    "d": {"low": 5, "high": 60, "when": {"use": [True]}},
}


@pytest.mark.parametrize("method", ["gp", "tpe", "grid"])
@pytest.mark.parametrize("rule", ["a + b + 2 * c == 100", "a + b == 100 - 2 * c", "(a + b + 2 * c) / 2 == 50"])
def test_an_absent_term_of_a_sum_counts_as_nothing(method, rule):
    space = {name: {"low": 0, "high": 100, "step": 10} for name in "ab"} | OPTIONAL
    study = study_of(space, constraints=[rule], search={"method": method})
    recipes = [trial.params for trial in optimise(study, lambda p: p["a"], 14).trials]
    assert any("c" not in p for p in recipes)
    assert [p["a"] + p["b"] + 2 * p.get("c", 0) for p in recipes] == pytest.approx([100] * 14)


def test_a_sum_within_one_branch_leaves_the_other_branches_open():
    batch = study_of(OPTIONAL, constraints=["c + d == 100"]).suggest_batch(6)
    assert {round(t.params.get("c", 0) + t.params.get("d", 0)) for t in batch} == {0, 100}


def test_a_recipe_of_optional_parts_is_never_empty():
    space = {f"use_{name}": {"choices": [False, True]} for name in "ab"}
    space |= {name: {"choices": [50, 100], "when": {f"use_{name}": [True]}} for name in "ab"}
    assert len(study_of(space, constraints=["a + b == 100"]).suggest_batch(9)) == 3


@pytest.mark.parametrize("method", ["gp", "random", "grid"])
@pytest.mark.parametrize(
    ("high", "rule", "count"),
    [(400, "a * b * c == 385", 27), (60, "a**2 + b**2 == c**2", 52), (50, "(a * 2500 + b * 50 + c) % 30011 == 7", 4)],
)
def test_rare_whole_number_solutions_are_all_found(method, high, rule, count):
    space = {name: {"type": "int", "low": 1, "high": high} for name in "abc"}
    study = optimise(study_of(space, constraints=[rule], search={"method": method}), lambda p: p["a"], count)
    assert all(eval(rule, dict(trial.params)) for trial in study.trials)
    with pytest.raises(Exhausted, match="is exhausted"):
        study.suggest()


def test_rare_solutions_are_searched_beside_a_real_number():
    space = {name: {"type": "int", "low": 1, "high": 900} for name in "abc"} | {"x": {"low": 0, "high": 1}}
    study = study_of(space, constraints=["a * b * c == 1309"])
    optimise(study, lambda p: p["a"] + p["b"] + p["c"] + p["x"], 30)
    assert study.best().metrics["y"] < 7 + 11 + 17 + 1


def test_what_is_not_proved_is_not_called_impossible():
    with pytest.raises(BocliError, match="found no point") as caught:
        study_of({"x": {"low": 0, "high": 1}}, constraints=["x * x < x - 1 / 3"]).suggest()
    assert "impossible" not in str(caught.value)
