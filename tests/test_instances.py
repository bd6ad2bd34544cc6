"""A point is run over many inputs, beside the leader, and is dropped once it cannot win."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bocli.core.instances import typical

SIZES = list(range(1, 13))
SPACE = {"x": {"low": 0, "high": 1, "default": 0.8}}


def awk(formula):
    return f"awk -v x={{x}} -v n={{instance}} -v s=$BOCLI_TRIAL_SEED 'BEGIN {{ srand(s); print {formula} }}'"


def results(bocli):
    events = map(json.loads, bocli.history.read_text().splitlines())
    return [event for event in events if event["event"] == "result"]


@pytest.mark.parametrize(("direction", "sign"), [("minimize", ""), ("maximize", "-")])
def test_rivals_meet_the_same_instances_and_seeds_and_the_best_has_run_them_all(bocli, direction, sign):
    objective = {direction: "y", "command": awk(f"{sign}n * (1 + (x - 0.3)^2)"), "instances": SIZES}
    bocli.configure(space=SPACE, objective=objective, search={"method": "random"}, budget={"trials": 9})
    assert "pruned (2 instances)" in bocli("run").stderr
    met = {event["id"]: [(each["instance"], each["seed"]) for each in event["evaluations"]] for event in results(bocli)}
    [best] = bocli.json("best")
    assert all(pairs == met[1][: len(pairs)] for pairs in met.values()) and len(met[best["id"]]) == 12
    assert sum(map(len, met.values())) < 0.7 * 9 * 12
    assert best["params"]["x"] == min((t["params"]["x"] for t in bocli.json("trials")), key=lambda x: abs(x - 0.3))
    assert abs(best["metrics"]["y"]) == pytest.approx(6.5 * (1 + (best["params"]["x"] - 0.3) ** 2), rel=1e-4)


def test_one_hard_instance_does_not_decide(bocli):
    formula = "(n == 1 ? 1000 * (2 - x / 10) : n * (1 + x))"
    bocli.sweep(awk(formula), {"instances": SIZES}, space={"x": {"choices": [0, 1], "default": 1}})
    assert "typical instance" in " ".join(bocli("run").stdout.split())
    assert bocli.json("best")[0]["params"] == {"x": 0}


def test_a_tie_so_far_is_no_loss(bocli):
    space = {"x": {"choices": [1, 0], "default": 1}}
    for hard in (1, 2):  # Whichever comes first.
        bocli.sweep(awk(f"(n == {hard}) * x"), {"instances": SIZES}, space=space, history=f"{hard}.jsonl")
        bocli("run", "--trials", 2)
        assert bocli.json("best")[0]["params"] == {"x": 0}


def test_a_drift_over_the_instances_is_no_gain(bocli):
    command = "echo >> runs; awk -v x={x} -v n={instance} 'END { print 10 + (NR <= 12) + NR / 200 + NR % 7 / 99 }' runs"
    bocli.sweep(command, {"instances": SIZES}, space=SPACE, budget={"trials": 14})
    bocli("run")
    assert bocli.json("status")[0]["versus_defaults"]["is_real"] is False


def test_the_search_learns_from_trials_that_were_dropped(bocli):
    bocli.sweep(awk("n^3 * (1 + (x - 0.3)^2)"), {"instances": SIZES}, space=SPACE, search={}, budget={"trials": 9})
    bocli("run")
    assert "pruned" in bocli.states() and bocli.json("best")[0]["params"]["x"] == pytest.approx(0.3, abs=0.03)


def test_a_winner_over_noisy_instances_is_confirmed_with_new_seeds(bocli):
    formula = "n * (1 + x) * (1 + 0.2 * sin(1000 * x + 100 * rand()))"
    bocli.sweep(awk(formula), {"instances": SIZES}, space=SPACE, budget={"trials": 14})
    bocli("run")
    first, *_, ours, theirs = ([each["seed"] for each in event["evaluations"]] for event in results(bocli))
    assert ours == theirs and len(ours) == 12 and not {*ours} & {*first}
    gain, [best] = bocli.json("status")[0]["versus_defaults"], bocli.json("best")
    assert gain["is_real"] and gain["gain"] == pytest.approx(6.5 * (0.8 - best["params"]["x"]), rel=0.3)


@pytest.mark.parametrize("command", ["cat {instance} # {x}", ["awk", "-v", "x={x}", "1", "{instance}"]])
def test_a_file_name_stays_text_and_a_new_file_makes_another_objective(bocli, command):
    for name, size in (("a b.in", 1), ("$(touch hit).in", 2), ("-n.in", 6)):
        bocli.write(name, f"{size}\n")
    bocli.sweep(command, {"instances": "*.in"}, budget={"trials": 1})
    assert "instances  3" in bocli("check", "--run").stdout
    bocli("run")
    assert bocli.json("best")[0]["metrics"] == {"y": 3} and not (bocli.folder / "hit").exists()
    bocli.shell("mkdir away; mv ./*.in away")
    assert bocli.json("best")[0]["metrics"] == {"y": 3}
    assert "no file matches" in bocli.refuses("run")
    bocli.shell("mv away/* .; echo 11 > new.in")
    assert "another set of instances" in bocli("run").stderr
    assert bocli.json("best")[0]["metrics"] == {"y": 5}


def test_a_failure_names_its_instance(bocli):
    bocli.sweep("[ $BOCLI_INSTANCE != b ] && echo {x}", {"instances": ["a", "b"]}, budget={"trials": 1})
    assert "on b: exit status 1" in bocli("run", status=1).stderr


@pytest.mark.parametrize(
    ("objective", "fault"),
    [
        ({}, "objective.instances"),
        ({"instances": []}, "needs names"),
        ({"instances": "problems/"}, "problems/*"),
        ({"instances": ["a", "a"]}, "named twice"),
        ({"instances": ["a", "b"], "prune": {"step": "epoch"}}, "Remove `prune`"),
        ({"instances": ["a", "b"], "repeats": 6000}, "10,000"),
    ],
)
def test_faulty_instances_are_refused(bocli, objective, fault):
    bocli.sweep("echo {x} {instance}", objective)
    assert fault in bocli.refuses("run")


@given(st.lists(st.floats(-8e307, 8e307), min_size=1, max_size=5), st.floats(0, 0.5))
def test_doing_better_on_every_instance_is_never_worse(values, share):
    reference = {str(place): value for place, value in enumerate(values)}
    better = {name: value - share * abs(value) for name, value in reference.items()}
    assert typical(better, reference) <= typical(reference, reference)
