"""Formulas, specifications and limits."""

import math
import pickle

import pytest
from conftest import box, optimise, study_of
from hypothesis import given
from hypothesis import strategies as st

from bocli import BocliError
from bocli.core.formula import Formula

TARGET = {"derive": {"miss": "abs(pH-7)"}, "minimize": "miss"}


def ph(params):
    return 3 + 9 * params["x0"] ** 2 + 2 * params["x1"] * params["x2"]


def test_a_target_is_hit_through_its_formula():
    for seed in range(3):
        study = optimise(study_of(box(3), TARGET, seed), ph, 9)
        assert study.best().metrics["miss"] < 0.03
        predicted = study.predict(study.best().params)
        assert predicted["miss"].low >= 0 and predicted["pH"].mean == pytest.approx(7, abs=0.1)


def test_a_formula_can_change_without_new_measurements(bocli):
    bocli.configure(objective=TARGET)
    for x, value in ((0.1, 5.2), (0.9, 7.1)):
        bocli("register", f"x={x}", "--value", value)
    assert bocli.json("best")[0]["metrics"] == {"pH": 7.1, "miss": 0.1} and '"miss": 0.1' not in bocli.read(
        "bocli.jsonl"
    )
    assert "computed as" in bocli.refuses("amend", 1, "miss=0")
    bocli.configure(objective={"derive": {"miss": "abs(pH - 5)", "score": "-miss - x"}, "maximize": "score"})
    assert bocli.json("best")[0]["metrics"] == {"pH": 5.2, "miss": 0.2, "score": -0.3}
    bocli("best", "--require", "miss < 0.1", status=1)
    bocli.write("all.csv", bocli("trials", "--format", "csv").stdout)
    assert "2 rows skipped" in bocli("register", "--csv", "all.csv").stderr


def test_a_miss_that_was_typed_still_counts_once_it_has_a_formula(tmp_path):
    study_of(box(1), {"minimize": "miss"}, history=tmp_path / "h.jsonl").register(None, 0.3, params={"x0": 0})
    study = study_of(box(1), TARGET, history=tmp_path / "h.jsonl")
    study.amend(1, note="typed")
    optimise(study, lambda params: 9 + params["x0"], 4)
    assert study.best().metrics == {"miss": 0.3}
    assert study.amend(1, {"pH": 8}).metrics["miss"] == 1
    assert study_of(box(1), {"minimize": "miss"}, history=tmp_path / "h.jsonl").best().metrics["miss"] == 0.3


def test_a_price_is_known_from_the_settings():
    space = box(1) | {"metal": {"choices": ["Ni", "Pd"]}}
    objective = {"derive": {"price": "3 * x0 + 10 * count(metal == 'Pd')"}, "maximize": "y", "minimize": "price"}
    study = optimise(study_of(space, objective), lambda params: params["x0"] + (params["metal"] == "Pd"), 7)
    assert study.predict({"x0": 0.123, "metal": "Pd"})["price"] == pytest.approx([10.369] * 3)


def test_a_formula_without_a_value_is_never_the_best(bocli):
    bocli.configure(objective={"derive": {"each": "1 / made"}, "minimize": "each"})
    assert "gives no number" in bocli("register", "x=0.2", "made=0").stderr
    for x in (0.5, 0.6, 0.9):
        bocli("register", f"x={x}", f"made={x * x}")
    assert bocli.json("best")[0]["id"] == 4 and bocli.json("suggest")[0]["params"]["x"] > 0.5
    bocli("report", "-o", "r.html")


def test_a_run_races_by_a_derived_goal(bocli):
    objective = {"derive": {"y": "size / 2 + x"}, "instances": [1, 2, 3, 4]}
    bocli.sweep("echo size={instance}", objective, space={"x": {"choices": [0, 5], "default": 0}})
    bocli("run", "--trials", 2)
    assert bocli.states() == ["done", "pruned"] and bocli.json("best")[0]["metrics"]["y"] == 1.25


def test_a_study_with_only_requirements_ends_within_specification(bocli):
    command = 'awk -v a={x0} -v b={x1} \'BEGIN { print "pH=" 3 + 9 * a * a, "thick=" 100 * b + 20 * a }\''
    bocli.configure(space=box(2), objective={"require": ["6.9 <= pH <= 7.1", "thick >= 95"], "command": command})
    result = bocli("run")
    [best] = bocli.json("best")
    assert "meets every requirement" in result.stderr and "looks for 6.9" in result.stdout
    assert best["id"] <= 10 and abs(best["metrics"]["pH"] - 7) <= 0.1 and best["metrics"]["thick"] >= 95


def test_nothing_is_predicted_beyond_the_limits():
    def predictions(**limits):
        study = study_of(box(1), {"maximize": "y", "limits": limits})
        for x, y in ((0.3, 1), (0.4, 30), (0.5, 70), (0.6, 99)):
            study.register(None, y, params={"x0": x})
        return [number for x in (0, 0.6, 1) for number in study.predict({"x0": x})["y"]]

    assert max(predictions()) > 100 and min(predictions()) < 0
    assert all(0 <= number <= 100 for number in predictions(y=[0, 100]))


@pytest.mark.parametrize(
    ("objective", "fault"),
    [
        ({"derive": {"y": "y + 1"}}, "a name of its own"),
        ({"derive": {"y": "z", "z": "a"}}, "Move that one"),
        ({"derive": {"y": "a * amuont"}}, "Write 'amount'"),
        ({"derive": {"y": "open(a)"}}, "not arithmetic"),
        ({"derive": {"y": "a +"}}, "Write a formula"),
        ({"derive": {"y": "amount * 2"}}, "parameters alone"),
        ({"derive": {"amount": "y"}}, "is a parameter"),
        ({"derive": {"y": "a"}, "prune": {"step": "i"}}, "is derived"),
        ({"limits": {"y": [100, 0]}}, "the least and the most"),
        ({"limits": {"z": [0, None]}}, "not a metric"),
    ],
)
def test_faulty_goals_are_refused(objective, fault):
    with pytest.raises(BocliError, match=fault):
        study_of({"amount": {"low": 0, "high": 1}}, {"minimize": "y", **objective})


@given(st.floats(-1e300, 1e300), st.floats(-1e300, 1e300))
def test_a_formula_gives_a_finite_number_or_none_also_on_another_machine(a, b):
    formula = pickle.loads(pickle.dumps(Formula("log(a) / b + a ** b", ["a", "b"], [], {})))
    assert (value := formula({"a": a, "b": b})) is None or math.isfinite(value)
