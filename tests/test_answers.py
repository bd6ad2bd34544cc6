"""What a person is told: predictions, importances and advice."""

import math
import re

import numpy as np
import pytest
from conftest import bowl, box, optimise, study_of

from bocli import Study
from bocli.report.summary import summarise


def sampled(space, function, count, seed=0, **sections):
    return optimise(study_of(space, seed=seed, search={"method": "random"}, **sections), function, count)


def test_suggest_says_why(bocli):
    bocli.configure()
    study = Study.load(bocli.folder / "bocli.yaml")
    optimise(study, lambda p: 1, 7)
    assert "no signal" in bocli("suggest").stderr + bocli("status").stdout
    optimise(study, bowl, 4)
    assert re.search(r"is (exploring|refining).*: expect y \S+ \(90%: \S+ to \S+\)", bocli("suggest").stderr)


def test_predict_speaks_in_the_metrics_own_units(bocli):
    bocli.configure(objective={"maximize": "y"})
    assert "no signal" in bocli.refuses("predict", "x=0.5")
    bocli.write("s.csv", "x,y\n" + "".join(f"{x / 10},{1000 + 50 * x}\n" for x in range(11)))
    bocli("register", "--csv", "s.csv")
    belief = bocli.json("predict", "x=0.55")[0]["predicted"]["y"]
    assert 1260 < belief["low"] <= 1275 <= belief["high"] < 1290
    assert bocli("predict", "x=0.55", "--format", "csv").stdout.startswith("x,y_mean,y_low,y_high\n0.55,127")
    assert "export BOCLI_PREDICTED_Y_MEAN=127" in bocli("predict", "x=0.55", "--format", "env").stdout


def test_intervals_cover_about_90_percent():
    rng, covered = np.random.default_rng(0), []

    def noisy(p):
        return math.sin(4 * p["x0"]) + p["x1"] * p["x2"] + 0.1 * rng.standard_normal()

    for seed in range(5):
        study = sampled(box(3), noisy, 30, seed)
        for params in (dict(zip(box(3), row)) for row in rng.random((60, 3))):
            belief = study.predict(params)["y"]
            covered.append(belief.low <= noisy(params) <= belief.high)
    assert 0.8 <= np.mean(covered) <= 0.97


def test_importance_ranks_a_known_function():
    study = sampled(box(4), lambda p: p["x0"] + 4 * p["x2"] + 8 * (p["x3"] - 0.5) ** 2, 40)
    shares = summarise(study).importance["y"]
    assert list(shares) == ["x2", "x3", "x0", "x1"]
    assert shares["x2"] == pytest.approx(0.75, abs=0.06)


def test_the_model_sees_through_a_lucky_result():
    rng = np.random.default_rng(0)
    study = sampled(box(1), lambda p: 4 * bowl(p) + 0.2 * rng.standard_normal(), 80)
    lucky = study.register(None, -0.55, params={"x0": 0.55})
    assert study.best().id == lucky.id
    assert study.best(model=True).params["x0"] == pytest.approx(0.3, abs=0.12)
    assert "90%" in summarise(study).noise_remark


def test_explore_maps_a_surface_better_than_random():
    def surface(p):
        return math.sin(7 * p["x0"]) * math.cos(5 * p["x1"])

    grid = [{"x0": a, "x1": b} for a in np.linspace(0, 1, 9) for b in np.linspace(0, 1, 9)]
    errors = [
        np.mean([(study.predict(p)["y"].mean - surface(p)) ** 2 for p in grid])
        for study in (
            optimise(study_of(box(2), acquisition={"kind": "explore"}), surface, 30),
            sampled(box(2), surface, 30),
        )
    ]
    assert errors[0] < errors[1] / 2


def advice(study):
    return " ".join(summarise(study).advice)


def test_advice_on_a_bound():
    assert "x0 presses on its upper bound" in advice(optimise(study_of(box(2)), lambda p: bowl(p) - 3 * p["x0"], 20))


def test_advice_on_a_log_scale():
    study = study_of({"lr": {"low": 1e-5, "high": 1}})
    assert "log scale" in advice(optimise(study, lambda p: (math.log10(p["lr"]) + 2.5) ** 2, 25))


@pytest.mark.parametrize("slip", [10, 0.1, -1])
def test_advice_on_a_typo(slip):
    study = sampled(box(2), lambda p: 60 + 30 * bowl(p), 14)
    study.register(None, slip * 62.4, params={"x0": 0.5, "x1": 0.5})
    assert "bocli amend 15 y=62.4" in advice(study)


def test_advice_that_more_trials_will_not_pay():
    assert "unlikely to pay" in advice(optimise(study_of(box(1)), bowl, 25))


@pytest.mark.parametrize("seed", range(4))
def test_no_advice_for_a_healthy_study(seed):
    rng = np.random.default_rng(seed)
    assert not advice(
        optimise(study_of(box(3, -1, 1), seed=seed), lambda p: 5 + bowl(p) + 0.02 * rng.standard_normal(), 25)
    )
