"""`count(…)` in constraints."""

import itertools

import numpy as np
import pytest
from conftest import optimise, study_of

from bocli import BocliError
from bocli.core.condition import Condition

NAMES = "ABCDEFGH"
SUM = f"{' + '.join(NAMES)} == 100"


def count(names=NAMES, test="{} > 0"):
    return f"count({', '.join(map(test.format, names))})"


def amounts(names=NAMES, **keys):
    return {name: {"low": 0, "high": 100, **keys} for name in names}


def used(trial):
    return "".join(name for name, value in trial.params.items() if value)


def test_it_counts_what_holds_and_is_present():
    rule = Condition('count(a > 0, count >= 1, c != "none") == 1', ["a", "count"], {"c": ["none", "x"]})
    assert rule.holds({"a": 1e-9, "count": 0, "c": "none"}) and rule.holds({"c": "x"})
    assert not rule.holds({"a": 1, "count": 1}) and not rule.holds({"a": 0})


@pytest.mark.parametrize("text", ["count(a, b) <= 1", "count(1 > 0) <= a", "count(count(a > 0) > 0) < 1"])
def test_it_takes_comparisons(text):
    with pytest.raises(ValueError, match="takes comparisons"):
        Condition(text, ["a", "b"])


@pytest.mark.parametrize(
    ("space", "rules", "sizes"),
    [
        (amounts(), [f"{count()} <= 3"], {3}),
        (amounts(), [f"{count()} <= 3", SUM], {1, 2, 3}),
        (amounts(step=5), [f"{count()} < 4", SUM], {1, 2, 3}),
        (amounts(), [f"{count()} == 3", SUM], {3}),
        (amounts(low=-30), [f"{count(test='{} == 0')} >= 6"], {2}),
        (amounts(), [f"{count('ABCD')} <= 1", f"{count('EFGH')} <= 2", "A >= 10", "E + F >= 5", SUM], {2, 3}),
    ],
    ids=["free", "sum", "steps", "exactly", "zeros", "groups"],
)
def test_the_unused_are_exactly_zero_and_the_used_vary(space, rules, sizes):
    batch = study_of(space, constraints=rules, search={"method": "random"}).suggest_batch(12)
    assert {len(used(trial)) for trial in batch} <= sizes and len(set(map(used, batch))) >= 4
    assert all(abs(value) >= 0.01 for trial in batch for value in trial.params.values() if value)
    assert SUM not in rules or all(sum(trial.params.values()) == pytest.approx(100, abs=1e-9) for trial in batch)


def test_the_search_finds_the_ingredients_and_their_amounts():
    best = np.array([0, 50, 0, 0, 20, 0, 0, 30])
    study = study_of(amounts(), constraints=[f"{count()} <= 3", SUM])
    optimise(study, lambda params: float(np.linalg.norm(list(params.values()) - best)), 25)
    assert used(study.best()) == "BEH" and study.best().metrics["y"] < 5


def test_a_vertex_is_not_tried_again_with_more_digits():
    study = study_of(amounts("ABCD"), constraints=[f"{count('ABCD')} <= 2", "A >= 10", "A + B + C + D == 100"])
    points = [list(trial.params.values()) for trial in optimise(study, lambda params: -params["B"], 12).trials]
    assert min(np.abs(np.subtract(*pair)).max() for pair in itertools.combinations(points, 2)) > 1e-5


def test_few_recipes_run_out_and_none_is_impossible():
    assert len(study_of(amounts("ABC", step=50), constraints=[f"{count('ABC')} <= 1"]).suggest_batch(9)) == 7
    with pytest.raises(BocliError, match="impossible"):
        study_of(amounts(high=30, step=10), constraints=[f"{count()} <= 3", SUM]).suggest()
