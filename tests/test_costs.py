"""The search spends time and money, and not only trials."""

import math
import statistics

import pytest
from conftest import box, study_of

from bocli import Study


def spend(study, budget, price):
    """Gives the cost of each trial. Only x1 matters to the result, and x0 a little."""
    costs = []
    while sum(costs) < budget:
        trial = study.suggest()
        costs.append(price(trial.params))
        result = {"y": (trial.params["x1"] - 0.3) ** 2 - 0.05 * trial.params["x0"], "usd": costs[-1]}
        study.register(trial.id, {name: result[name] for name in study.config.objective.metrics})
    return costs


@pytest.mark.parametrize("objective", [{}, {"derive": {"usd": "30 ** x0"}}], ids=["measured", "known"])
def test_cheap_trials_come_first_and_the_end_goes_to_the_best(objective):
    def price(params):
        return 30 ** params["x0"]

    study = study_of(box(2), {"minimize": "y", "cost": "usd", **objective}, budget={"cost": 200})
    costs, blind = spend(study, 200, price), spend(study_of(box(2)), 200, price)
    assert len(costs) > 1.3 * len(blind) and statistics.median(costs[3:8]) < statistics.median(blind[3:8])
    assert study.best().params == pytest.approx({"x0": 1, "x1": 0.3}, abs=0.1)


@pytest.mark.parametrize("method", ["gp", "random"])
def test_a_run_never_passes_a_known_cost(bocli, method):
    objective = {"derive": {"price": "1 + 9 * x"}, "cost": "price"}
    bocli.sweep("echo -{x}", objective, budget={"cost": 30}, search={"method": method})
    assert "Raise budget.cost" in bocli("run").stderr
    spent = math.fsum(trial["metrics"].get("price", 0) for trial in bocli.json("trials"))
    assert 20 < spent <= 30
    assert bocli.json("status")[0]["cost"] == {"metric": "price", "used": pytest.approx(spent), "limit": 30}


@pytest.mark.parametrize(("metric", "printed"), [("t", "t=20min"), ("minutes", "minutes=20"), ("t", "t=1200")])
def test_a_budget_of_time_is_a_total_over_the_history_in_the_costs_unit(bocli, metric, printed):
    for limit, count in (("1h", 3), ("110m", 5)):
        bocli.sweep(f"echo y={{x}} {printed}", {"cost": metric}, budget={"cost": limit})
        bocli("run")
        assert bocli.states() == ["done"] * count


def test_failures_and_repeats_cost_too(bocli):
    bocli.sweep("[ $BOCLI_TRIAL != 2 ] && echo y={x} usd=1", {"cost": "usd", "repeats": 2}, budget={"cost": 8})
    bocli("run")
    assert bocli.states() == ["done", "failed", "done", "done"]
    bocli("suggest")
    assert "past the budget: 12 usd of 8" in bocli("suggest").stderr


def test_a_run_that_is_never_told_a_cost_ends(bocli):
    bocli.sweep("echo y={x}", {"cost": "usd"}, budget={"cost": 8})
    assert "have no usd" in bocli("run").stderr


def test_no_trial_or_repeat_starts_that_would_not_end_in_time(bocli):
    bocli.sweep("sleep 0.6; echo {x}", {"repeats": 50})
    bocli("run", "--time", "1s")
    [trial] = Study.load(bocli.folder / "bocli.yaml").trials
    assert trial.state == "done" and len(trial.evaluations) == 1
    assert "expected to take" in bocli("run", "--time", "0.5s").stderr
    assert bocli.states() == ["done"]


@pytest.mark.parametrize(
    ("objective", "budget", "fault"),
    [
        ({}, {"cost": "$5"}, "plain number"),
        ({}, {"cost": 0}, "above zero"),
        ({"cost": "x"}, {}, "derive: {price: x}"),
    ],
)
def test_faulty_costs_are_refused(objective, budget, fault):
    with pytest.raises(Exception, match=fault):
        study_of({"x": {"low": 0, "high": 1}}, {"minimize": "y", **objective}, budget=budget)
