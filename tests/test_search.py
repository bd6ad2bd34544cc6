"""The methods, through `Study`."""

import itertools
import math

import numpy as np
import pytest
from conftest import bowl, box, optimise, study_of
from hypothesis import given
from hypothesis import strategies as st

from bocli import BocliError, Exhausted
from bocli.search.encoding.domain import Domain

METHODS = ["gp", "tpe", "cmaes", "spsa", "sobol", "random", "grid"]


def best(study):
    return study.best().metrics["y"]


def points(study):
    return np.array([list(trial.params.values()) for trial in study.trials])


@pytest.mark.parametrize(
    ("sections", "dimension", "trials", "factor"),
    [
        ({}, 4, 25, 100),
        *[({"acquisition": {"kind": kind}}, 4, 30, 10) for kind in ("ei", "poi", "ucb", "kg")],
        *[({"search": {"kernel": kernel}}, 4, 25, 10) for kernel in ("matern32", "rbf")],
        ({"search": {"noise": 0.001}}, 4, 25, 10),
        ({"search": {"method": "tpe"}}, 4, 80, 5),
        ({"search": {"method": "cmaes"}}, 4, 250, 20),
        *[({"search": {"method": "spsa", "update": update}}, 30, 400, 10) for update in ("sgd", "momentum", "adam")],
    ],
    ids=str,
)
def test_each_method_is_far_better_than_random(sections, dimension, trials, factor):
    baseline = np.median(
        [
            best(optimise(study_of(box(dimension), seed=seed, search={"method": "random"}), bowl, trials))
            for seed in range(5)
        ]
    )
    assert best(optimise(study_of(box(dimension), **sections), bowl, trials)) < baseline / factor


@pytest.mark.parametrize(
    "sections",
    [
        {"acquisition": {"kind": "ucb", "kappa": 9}},
        {"acquisition": {"kind": "ei", "xi": 2}},
        {"acquisition": {"kind": "pi", "xi": 2}},
    ],
    ids=str,
)
def test_kappa_and_xi_widen_the_search(sections):
    narrow = {"acquisition": {key: 0 if key != "kind" else value for key, value in sections["acquisition"].items()}}
    spreads = [points(optimise(study_of(box(2), **s), bowl, 16))[8:].std(axis=0).sum() for s in (narrow, sections)]
    assert spreads[1] > 3 * spreads[0]


def test_init_points_are_chosen_without_looking_at_results():
    runs = [
        points(optimise(study_of(box(2), search={"init_points": 7}), function, 8))
        for function in (bowl, lambda p: -bowl(p))
    ]
    assert (runs[0][:7] == runs[1][:7]).all() and (runs[0][7] != runs[1][7]).any()


@pytest.mark.parametrize("method", METHODS)
def test_six_settings_are_each_tried_once_and_then_the_space_is_exhausted(method):
    study = study_of({"a": {"choices": [1, 2]}, "b": {"low": 0.1, "high": 0.3, "step": 0.1}}, search={"method": method})
    optimise(study, bowl, 4).suggest_batch(5)
    assert sorted(map(tuple, points(study))) == list(itertools.product([1, 2], [0.1, 0.2, 0.3]))
    with pytest.raises(Exhausted):
        study.suggest()


@pytest.mark.parametrize("method", METHODS)
def test_nested_conditions_and_constraints_hold(method):
    space = {
        "c": {"low": 0, "high": 1, "when": {"b": [2]}},
        "a": {"choices": [0, 1]},
        "b": {"type": "int", "low": 1, "high": 3, "when": {"a": [1]}},
        "x": {"low": 0, "high": 1},
    }
    study = study_of(space, constraints=["a == 0 or x <= 0.6", "c + x <= 0.9"], search={"method": method})
    for trial in optimise(study, lambda p: bowl(p) - 9 * ("c" in p), 18).trials:
        p = trial.params
        assert ("b" in p) == (p["a"] == 1) and ("c" in p) == (p.get("b") == 2)
        assert (p["a"] == 0 or p["x"] <= 0.6) and p.get("c", -1) + p["x"] <= 0.9 + 1e-12


@pytest.mark.parametrize("method", ["gp", "tpe", "random"])
@pytest.mark.parametrize(
    ("space", "rule", "holds"),
    [
        (box(5, 0, 100), "x0 + x1 + x2 + x3 + x4 == 100", lambda x: abs(sum(x) - 100) < 1e-11),
        (
            {f"x{i}": {"low": 0, "high": 100, "step": 5} for i in range(6)},
            "x0+x1+x2+x3+x4+x5 == 100",
            lambda x: sum(x) == 100,
        ),
        (box(10), " + ".join(box(10)) + " <= 1", lambda x: sum(x) <= 1 + 1e-12),
        (
            box(3),
            "(x0 - 0.8)**2 + (x1 - 0.1)**2 + (x2 - 0.6)**2 < 0.005**2",
            lambda x: math.dist(x, (0.8, 0.1, 0.6)) < 0.005,
        ),
        (box(2, 1, 9), "x0 * x1 == 7", lambda x: abs(x[0] * x[1] - 7) < 1e-8),
    ],
    ids=["mixture", "stepped mixture", "simplex", "tiny ball", "curve"],
)
def test_constraints_hold_on_the_rounded_values_in_tiny_regions(method, space, rule, holds):
    study = optimise(study_of(space, constraints=[rule], search={"method": method}), bowl, 12)
    assert all(holds(point) for point in points(study))
    assert len(np.unique(points(study), axis=0)) == 12


@pytest.mark.parametrize("space", [box(2), {name: {"choices": [0, 1]} for name in box(2)}])
def test_impossible_is_not_exhausted(space):
    with pytest.raises(BocliError, match="impossible") as caught:
        study_of(space, constraints=["x0 + x1 > 3"]).suggest()
    assert not isinstance(caught.value, Exhausted)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["gp", "tpe", "cmaes", "spsa"])
@pytest.mark.parametrize(
    "function",
    [
        lambda p: 1.0,
        lambda p: None,
        lambda p: 1e307 * (p["x0"] - 0.5),
        lambda p: p["x0"],
        lambda p: 1e-300 * bowl(p),
        lambda p: 10 ** (600 * p["x0"] - 300),
    ],
    ids=["flat", "crashing", "huge", "on a bound", "tiny", "both"],
)
def test_odd_results_neither_stop_the_search_nor_repeat_a_point(method, function):
    study = optimise(study_of(box(2), search={"method": method}), function, 20)
    assert len(np.unique(points(study), axis=0)) == 20


def test_maximising_mirrors_minimising():
    up = optimise(study_of(box(2), {"maximize": "y"}), lambda p: -bowl(p), 12)
    assert (points(up) == points(optimise(study_of(box(2)), bowl, 12))).all()


def test_crashes_steer_the_search_away():
    study = optimise(study_of(box(2)), lambda p: None if p["x0"] < 0.4 else bowl(p), 40)
    assert sum(trial.state == "failed" for trial in study.trials) < 16
    assert best(study) < 0.02


def test_requirements_are_learned():
    study = study_of(box(2), {"minimize": "y", "require": ["total >= 1.4"]})
    assert best(optimise(study, lambda p: {"y": bowl(p), "total": sum(p.values())}, 25)) == pytest.approx(
        0.32, abs=0.01
    )


@pytest.mark.parametrize("objectives", [2, 3, 5])
def test_several_objectives_fill_the_front(objectives):
    centres = dict(zip("abcde", np.linspace(0.2, 0.8, objectives)))
    study = study_of(box(2), {"minimize": list(centres)})
    optimise(study, lambda p: {name: (p["x0"] - c) ** 2 + (p["x1"] - 0.7) ** 2 for name, c in centres.items()}, 30)
    close = [trial.params["x0"] for trial in study.front() if abs(trial.params["x1"] - 0.7) < 0.05]
    assert len(close) >= 10 and np.ptp(close) > 0.3


def test_a_batch_is_diverse():
    study = optimise(study_of(box(3)), lambda p: math.sin(9 * p["x0"]) + bowl(p), 8)
    batch = [list(trial.params.values()) for trial in study.suggest_batch(8)]
    assert min(itertools.starmap(math.dist, itertools.combinations(batch, 2))) > 0.02


def test_cmaes_takes_results_in_any_order():
    study, rng = study_of(box(3), search={"method": "cmaes"}), np.random.default_rng(0)
    pending = study.suggest_batch(5)
    for _ in range(300):
        trial = pending.pop(rng.integers(5))
        study.register(trial.id, bowl(trial.params))
        pending.append(study.suggest())
    assert best(study) < 1e-3


def test_the_method_can_change_in_mid_study(bocli):
    from bocli import Study

    for method in METHODS[::-1]:
        bocli.configure(space=box(2), search={"method": method})
        study = optimise(Study.load(bocli.folder / "bocli.yaml"), bowl, 4)
    assert best(study) < 1e-3


def test_a_huge_grid_is_never_built():
    study = study_of({f"x{i}": {"type": "int", "low": 0, "high": 10**9} for i in range(20)}, search={"method": "grid"})
    assert [trial.params["x19"] for trial in study.suggest_batch(3)] == [0, 1, 2]


def test_sobol_leaves_no_gap():
    study = study_of(box(1), search={"method": "sobol"})
    assert sorted(int(16 * trial.params["x0"]) for trial in study.suggest_batch(16)) == list(range(16))


def test_a_long_history_still_informs_the_search():
    study, rng = study_of(box(4)), np.random.default_rng(0)
    for row in rng.random((1500, 4)):
        study.register(None, bowl(params := dict(zip(box(4), row))), params=params)
    assert best(study) > 20 * best(optimise(study, bowl, 4))


RANGES = st.builds(
    lambda low, width, kind: {"low": low, "high": low + width, **kind},
    st.integers(1, 10**6),
    st.integers(1, 10**4),
    st.sampled_from(
        [{}, {"log": True}, {"type": "int"}, {"type": "int", "log": True}, {"step": 0.1}, {"step": 0.3, "log": True}]
    ),
)
CHOICES = st.lists(st.integers(-9, 9) | st.sampled_from(["a", "1", 0.5]), min_size=1, unique=True).map(
    lambda c: {"choices": c}
)


@given(st.lists(RANGES | CHOICES, min_size=1, max_size=4), st.integers(0, 99), st.integers(2, 14))
def test_any_row_decodes_to_allowed_values_that_encode_back(specs, seed, digits):
    space = study_of({f"p{i}": spec for i, spec in enumerate(specs)}).config.space
    domain = Domain(space, {})
    for row in [*domain.sample(np.random.default_rng(seed), 3), *domain.snap(np.outer([0, 99], np.ones(len(space))))]:
        params = domain.decode(row, digits)
        assert all(space[name].allows(value) for name, value in params.items())
        np.testing.assert_allclose(domain.encode([params])[0], row, atol=2 * 10.0**-digits + 1e-7)


def test_the_search_centres_on_the_point_that_best_names():
    study = study_of(box(1), search={"init_points": 0})
    for x, y in [(0.1, 0), (0.1, 10), (0.1, 11), (0.9, 1), (0.9, 1.1), (0.5, 5)]:
        study.register(None, y, params={"x0": x})
    assert study.best().params == {"x0": 0.9}
    assert study.suggest().params["x0"] > 0.6


def test_a_removed_choice_is_never_taken_for_another(tmp_path):
    def study(choices):
        return study_of({"c": {"choices": choices}, **box(1)}, history=str(tmp_path / "h.jsonl"))

    for choice, level in {"r": 9, "s": 0, "p": 4, "q": 6}.items():
        for x in (0.2, 0.5, 0.8):
            study(list("pqrs")).register(None, level + x, params={"c": choice, "x0": x})
    expected = study(list("pq")).predict({"c": "p", "x0": 0.5})["y"]
    assert expected.low < 4.5 < expected.high
    assert study(list("pq")).best(model=True).params["c"] == "p"
