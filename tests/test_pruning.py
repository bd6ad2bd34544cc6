"""A trial that cannot win is ended, and one that can is not."""

import math

import numpy as np
import pytest
from conftest import box, study_of
from hypothesis import given, settings
from hypothesis import strategies as st

from bocli import BocliError, Study

TIMED = {"minimize": "seconds"}
PRUNED = {"minimize": "y", "prune": {"step": "epoch"}}


def train(study, params, curve, metric="y"):
    """Gives the step at which it was pruned, if it was."""
    study.probe(params)
    trial = study.suggest()
    for step, value in curve:
        if study.progress(trial.id, value, step=step):
            return step
    study.register(trial.id, {metric: curve[-1][1]})
    return None


def decay(final, steps_to_settle, steps=40):
    return [(step, final + (1 - final) * math.exp(-step / steps_to_settle)) for step in range(1, steps + 1)]


def timed(study, trial, seconds):
    if not any(study.progress(trial.id, so_far) for so_far in np.linspace(0, seconds, 50)[1:-1]):
        study.register(trial.id, seconds)


# By the run time


def test_a_slow_run_is_ended_by_default_but_never_the_defaults(bocli):
    space = {"t": {"choices": [0.01, 0.5, 60], "default": 0.5}}
    bocli.configure(space=space, objective=TIMED | {"command": "sleep {t}"}, search={"noise": 0})
    bocli("register", "t=0.01", "seconds=0.02")
    assert "pruned (too slow)  seconds>0." in bocli("run", "--trials", 3).stderr
    _, defaults, slow = bocli.json("trials")
    assert defaults["state"] == "done" and defaults["metrics"]["seconds"] >= 0.5
    assert slow["state"] == "pruned" and slow["bounds"] == {"seconds": ">"} and "error" not in slow


@pytest.mark.parametrize("objective", [{"prune": False}, {"pattern": r"seconds=(\S+)"}])
def test_a_slow_run_goes_on_if_that_is_asked_or_its_time_is_not_the_objective(bocli, objective):
    objective = TIMED | objective | {"command": "sleep {t}; echo seconds=0.01"}
    bocli.configure(space={"t": {"choices": [0, 0.3]}}, objective=objective)
    bocli("register", "t=0", "seconds=0.02")
    bocli("run", "--trials", 2)
    assert bocli.states() == ["done", "done"]


def test_an_instance_that_takes_far_longer_than_the_leaders_is_ended(bocli):
    objective = TIMED | {"command": "sleep {t} # {instance}", "instances": ["a", "b"]}
    bocli.configure(space={"t": {"choices": [0.01, 60], "default": 0.01}}, objective=objective)
    bocli("run", "--trials", 2)
    assert bocli.states() == ["done", "pruned"]


def test_an_ended_run_counts_as_at_least_that_slow():
    study = study_of(box(1), TIMED)
    for x in (0, 0.1, 0.2, 0.3):
        study.register(None, 10 + 50 * x, params={"x0": x})
    for x in (0.5, 0.7, 0.9):
        study.probe({"x0": x})
        timed(study, study.suggest(), 10 + 50 * x)
    assert [trial.state for trial in study.trials[4:]] == ["pruned"] * 3 and study.trials[-1].metrics["seconds"] < 15
    assert study.predict({"x0": 0.5})["seconds"].mean > 25


def test_the_margin_follows_the_noise():
    def is_ended(times):
        study = study_of(box(1), TIMED)
        for seconds in times:
            study.register(None, seconds, params={"x0": 0})
        return study.progress(study.suggest().id, 15)

    assert is_ended([9.9, 10, 10.1]) and not is_ended([8, 10, 12])


def test_an_unlucky_first_run_does_not_cost_the_winner():
    study, rng = (
        study_of({"mode": {"choices": ["a", "b", "slow"]}}, TIMED, search={"noise": 0.1}),
        np.random.default_rng(0),
    )
    for mode, seconds in (("a", 1.0), ("b", 1.6), ("slow", 50)):
        study.probe({"mode": mode})
        timed(study, study.suggest(), seconds)
    assert [trial.state for trial in study.trials] == ["done", "pruned", "pruned"]
    for _ in range(15):
        trial = study.suggest()
        timed(study, trial, {"a": 1, "b": 0.8, "slow": 50}[trial.params["mode"]] + 0.1 * rng.standard_normal())
    assert study.best().params == {"mode": "b"} and max(trial.metrics["seconds"] for trial in study.trials) < 3


# By the steps


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_a_slow_starter_wins_and_a_trial_that_has_settled_is_ended(direction, sign):
    study = study_of(box(1), {direction: "y"})
    curves = decay(0.3, 1.5), decay(0.1, 12), decay(0.6, 1.5), decay(0.99, 5)
    ends = [train(study, {"x0": x / 4}, [(t, sign * y) for t, y in curve]) for x, curve in enumerate(curves)]
    assert ends[:2] == [None, None] and ends[2] <= 8 and ends[3] <= 4
    assert study.best().id == 2 and study.progress(3, 0, step=9)


@pytest.mark.parametrize("steps_each", [1, 25])
def test_a_longer_run_is_judged_by_its_own_end(steps_each):
    study = study_of({"epochs": {"type": "int", "low": 5, "high": 200}})

    def schedule(epochs, final):
        return [(steps_each * step, 1 - (1 - final) * step / epochs) for step in range(1, epochs + 1)]

    assert not train(study, {"epochs": 10}, schedule(10, 0.3))
    assert not train(study, {"epochs": 150}, schedule(150, 0.1))
    assert not train(study, {"epochs": 200}, schedule(200, 0.05))
    assert train(study, {"epochs": 100}, schedule(100, 0.9))


@settings(max_examples=30)
@given(st.lists(st.floats(0, 9), min_size=4, max_size=24), st.integers(2, 24), st.integers(0, 1), st.floats(0, 1))
def test_a_trial_that_is_no_worse_at_any_step_is_never_pruned(values, fold, first, lead):
    study, curve = study_of(box(1)), [(first + place % fold, value) for place, value in enumerate(values)]
    train(study, {"x0": 0}, curve)
    assert train(study, {"x0": 1}, [(step, value - lead) for step, value in curve]) is None


def test_a_hopeless_trial_is_ended_in_its_first_fold():
    study = study_of(box(1))
    train(study, {"x0": 0}, decay(0.2, 2, 10) * 3)
    assert train(study, {"x0": 1}, decay(0.9, 2, 10) * 3) and len(study.trial(2).curves["y"]) < 10


def test_curves_of_another_metric_prune_nothing(tmp_path):
    study = study_of(box(1), {"minimize": "y", "record": "z"}, history=tmp_path / "h.jsonl")
    trial = study.suggest()
    for step, value in decay(0.1, 2):
        study.progress(trial.id, value, step=step)
    study.register(trial.id, {"y": 0.1, "z": 70})
    study = study_of(box(1), {"minimize": "z"}, history=tmp_path / "h.jsonl")
    assert train(study, {"x0": 0.1}, [(step, 60) for step in range(1, 41)], "z") is None


@pytest.mark.parametrize("pattern", [r"\[(?P<round>\d+)\]\s+\S+rmse:(\S+)", r"\[(?P<step>\d+)\]\s+\S+:(?P<y>\S+)"])
def test_a_pattern_captures_the_step_and_a_run_decides_as_python_does(bocli, pattern):
    script = 'for i in $(seq 0 9); do echo "[$i] val-rmse:{n}.$((9 - i))"; [ {n}$i = 95 ] && sleep 60; done; true'
    bocli.sweep(
        script, {"prune": {"step": "round"}, "pattern": pattern}, space={"n": {"choices": [1, 9], "default": 1}}
    )
    bocli("run", "--trials", 2)
    done, pruned = Study.load(bocli.folder / "bocli.yaml").trials
    assert done.curves["y"][::9] == [[0, 1.9], [9, 1.0]] and pruned.state == "pruned"
    study = study_of({"n": {"choices": [1, 9]}})
    assert [bool(train(study, trial.params, trial.curves["y"])) for trial in (done, pruned)] == [False, True]


def test_progress_refuses_what_it_cannot_use():
    study = study_of(box(1), PRUNED)
    trial = study.suggest()
    assert not study.progress(trial.id, math.nan, step=1) and not study.progress(trial.id, 1e9)
    for id, value, step, fault in ((9, 1, 1, "no trial 9"), (1, "low", 1, "y: 'low'"), (1, 1, "a", "The step")):
        with pytest.raises(BocliError, match=fault):
            study.progress(id, value, step=step)
    study.register(trial.id, 1)
    with pytest.raises(BocliError, match="already done"):
        study.progress(trial.id, 1, step=2)
