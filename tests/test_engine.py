"""Each part of the default method, on a problem where the search does much worse without it."""

import math

import numpy as np
import pytest
from conftest import bowl, box, optimise, study_of

from bocli.core.trial import Evaluation
from bocli.report.summary import summarise


def vector(params):
    return np.array(list(params.values()))


def points(study):
    return np.array([vector(trial.params) for trial in study.trials])


def best(study):
    return study.best().metrics["y"]


def searches(dimension, function, trials, seeds, **sections):
    return [optimise(study_of(box(dimension), seed=seed, **sections), function, trials) for seed in range(seeds)]


def waves(params):
    return np.sin(7 * vector(params)).sum()


def two_basins(params):
    x, z = params.values()
    return min(0.3 + 2 * ((x - 0.55) ** 2 + (z - 0.5) ** 2), 0.1 + 45 * ((x - 0.1) ** 2 + (z - 0.85) ** 2))


def test_an_optimum_in_a_corner_is_reached_at_once():
    slopes = np.array([3, -2, 1, -1, 2, -3])
    runs = searches(6, lambda p: math.exp(0.3 * slopes @ vector(p)), 9, seeds=8)
    assert sum(best(study) == pytest.approx(math.exp(-1.8)) for study in runs) >= 5


def test_in_a_bowl_no_trial_is_spent_on_the_bounds():
    runs = searches(8, lambda p: (p["x0"] - 0.45) ** 2 + (p["x1"] - 0.6) ** 2, 20, seeds=6, search={"init_points": 6})
    assert np.mean([np.abs(points(study)[6:] - 0.5) > 0.49 for study in runs]) < 0.015


def test_the_local_model_closes_in_on_a_sharp_minimum():
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((3, 3)))[0]
    runs = searches(3, lambda p: np.abs(turn @ (vector(p) - 0.4)).sum() ** 0.5, 70, seeds=3)
    assert np.median([best(study) for study in runs]) < 0.04


def test_early_trials_range_wider_than_with_plain_expected_improvement():
    def stride(kind, seed):
        # A parameter with one choice keeps the local model out of it.
        study = study_of(box(4) | {"c": {"choices": ["a"]}}, seed=seed, acquisition={"kind": kind})
        tried = np.random.default_rng(seed).random((6, 4))
        for x in tried:
            study.register(None, waves(params := dict(zip(box(4), x))), params=params | {"c": "a"})
        return np.linalg.norm(tried - list(study.suggest().params.values())[:4], axis=1).min()

    assert np.mean([stride("auto", seed) / stride("ei", seed) for seed in range(12)]) > 1.05


def test_every_third_trial_changes_few_parameters():
    space, weights = {f"x{i}": {"choices": list(range(5))} for i in range(8)}, np.arange(8) % 3 + 1
    changes = []
    for seed in range(3):
        study = optimise(study_of(space, seed=seed), lambda p: np.sin(weights * vector(p)).sum(), 12)
        for _ in range(15):
            before = vector(study.best().params)
            optimise(study, lambda p: np.sin(weights * vector(p)).sum(), 1)
            changes.append((points(study)[-1] != before).sum())
    assert np.mean(changes[0::3]) < 0.6 * np.mean(changes[1::3] + changes[2::3])


def test_a_finished_basin_is_left_for_a_better_one():
    [study] = searches(2, two_basins, 200, seeds=1)
    x = points(study)
    near_copies = [np.abs(x[:index] - x[index]).max(axis=1).min() < 1e-4 for index in range(20, 200)]
    assert best(study) < 0.11 and np.mean(near_copies) < 0.08


def test_a_finished_basin_is_left_also_where_no_point_can_be_a_near_copy():
    study = study_of({name: {"type": "int", "low": 0, "high": 60} for name in "abc"})
    optimise(study, lambda p: bowl({name: value / 60 for name, value in p.items()}), 80)
    assert np.median(np.linalg.norm(points(study)[60:] / 60 - 0.3, axis=1)) > 0.12


@pytest.mark.parametrize(("when", "wild"), [(3, -100), (8, 1e300), (12, 2)])
def test_one_wild_result_does_not_stall_the_search(when, wild):
    study = optimise(study_of(box(4)), bowl, when)
    optimise(optimise(study, lambda p: wild, 1), bowl, 34 - when)
    assert min(bowl(trial.params) for trial in study.trials[when + 1 :]) < 1e-5


@pytest.mark.parametrize("with_id", [True, False])
def test_a_user_who_rounds_is_not_sent_back_to_the_same_experiment(with_id):
    study, run = study_of(box(2)), set()
    for _ in range(30):
        trial = study.suggest()
        used = {name: round(value, 1) for name, value in trial.params.items()}
        if not with_id:
            study.discard(trial.id)
        study.register(trial.id if with_id else None, bowl(used), params=used)
        run.add(tuple(used.values()))
    assert len(run) >= 28 and best(study) == pytest.approx(0)


def test_the_ridge_that_requirements_make_is_followed():
    def measure(params):
        x = vector(params)
        return {"y": -x.sum() - x[0]} | {f"c{i}": x[i : i + 3] @ [1, 0.6, 0.3] for i in range(4)}

    objective = {"minimize": "y", "require": [f"c{i} <= 0.8" for i in range(4)]}
    assert np.mean([best(study) for study in searches(6, measure, 20, seeds=5, objective=objective)]) < -3.645


def test_a_pruned_trial_counts_for_where_it_would_have_ended():
    def record(x, state, steps):
        curve = [[step, 1 + x + 2 / step] for step in steps]
        trial = study.probe({"x0": x})
        metrics = {"y": curve[-1][1]}
        study.record(
            trial._replace(state=state, metrics=metrics, evaluations=(Evaluation(metrics, curves={"y": curve}),))
        )

    study = study_of(box(1))
    for x in (0, 0.1, 0.2, 0.3):
        record(x, "done", range(1, 41))
    for x in (0.6, 0.9):
        record(x, "pruned", range(1, 5))
    assert study.predict({"x0": 0.9})["y"].mean == pytest.approx(1.95, abs=0.05)


def test_replicates_teach_the_noise_and_weigh_by_their_number():
    study, rng = study_of(box(1)), np.random.default_rng(0)
    for x in [0.2] * 30 + [0.5, 0.8]:
        study.register(None, x + 0.3 * rng.standard_normal(), params={"x0": x})
    result = study.predict({"x0": 0.2})["y"]
    [often], [once] = (study.beliefs().estimates("y", np.array([[x]]), with_noise=False) for x in (0.2, 0.8))
    assert result.high - result.low == pytest.approx(2 * 1.645 * 0.3, rel=0.35)
    assert often.high - often.low < (once.high - once.low) / 2


def test_a_parameter_that_was_never_varied_has_no_importance():
    study, rng = study_of(box(3) | {"c": {"choices": ["a", "b"]}}), np.random.default_rng(0)
    for a, b in rng.random((25, 2)):
        study.register(None, 3 * a + b, params={"x0": a, "x1": b, "x2": 0.9, "c": "b"})
    assert summarise(study).importance["y"] == pytest.approx({"x0": 0.9, "x1": 0.1, "x2": 0, "c": 0}, abs=0.03)
    assert summarise(study).importance["y"]["x2"] == 0


def test_importances_wait_for_results_that_support_them():
    summary = summarise(optimise(study_of(box(4), search={"method": "random"}), bowl, 9))
    assert summary.has_model and not summary.importance


def test_results_without_a_pattern_are_called_noise():
    study = optimise(study_of(box(4), search={"method": "random"}), lambda p: hash(tuple(p.values())) % 100, 40)
    assert not (summary := summarise(study)).importance and "no signal" in summary.advice[0]
