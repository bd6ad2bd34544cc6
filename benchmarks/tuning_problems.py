"""The problems on which the optimiser's priors and schedules were chosen. None is in the published suite."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from problems import PRECISION, Params, Problem, Space, bbob, box, crashing, hpo_table, mixed, unit_cube, vector

Surface = Callable[[np.ndarray], np.ndarray]


def hartmann3(x: np.ndarray) -> float:
    width = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centre = 1e-4 * np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]])
    return float(3.86278 - np.array([1, 1.2, 3, 3.2]) @ np.exp(-(width * (x[:3] - centre) ** 2).sum(1)))


def camel(x: np.ndarray) -> float:
    a, b = 6 * x[0] - 3, 4 * x[1] - 2
    return float((4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2 + 1.031628)


def styblinski_tang(x: np.ndarray) -> float:
    z = 10 * x - 5
    return float((z**4 - 16 * z**2 + 5 * z).sum() / 2 + 39.16617 * len(z))


def ackley(z: np.ndarray) -> float:
    z = 30 * z
    return float(20 + math.e - 20 * np.exp(-0.2 * np.sqrt((z**2).mean())) - np.exp(np.cos(2 * np.pi * z).mean()))


def levy(z: np.ndarray) -> float:
    w = 1 + 5 * z
    inner = ((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2)).sum()
    return float(np.sin(np.pi * w[0]) ** 2 + inner + (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2))


def bowl(z: np.ndarray) -> float:
    return float(30 * (np.linspace(0.3, 3, len(z)) * (np.abs(z) ** 1.7 + 0.3 * z * np.roll(z, 1) ** 2)).sum())


def moved(f: Callable[[np.ndarray], float], dimension: int, budget: int, seed: int, edge: float = 0) -> Problem:
    """`f` has its minimum at 0. It moves into the cube, and near a face on a share `edge` of the axes."""
    rng = np.random.default_rng(seed)
    near_face = np.abs(rng.integers(2, size=dimension) - np.clip(rng.uniform(-0.04, 0.06, dimension), 0, 1))
    optimum = np.where(rng.random(dimension) < edge, near_face, rng.uniform(0.12, 0.88, dimension))
    return Problem(box([(0, 1)] * dimension), budget, lambda p: max(f(vector(p) - optimum), PRECISION))


def random_surface(rng: np.random.Generator, scales: np.ndarray, smoothness: int = 5) -> Surface:
    """A draw from a Matérn prior of unit variance, by random Fourier features."""
    count = 300
    rates = rng.standard_normal((len(scales), count)) / np.sqrt(rng.chisquare(smoothness, count) / smoothness)
    phases, weights = rng.uniform(0, 2 * np.pi, count), rng.standard_normal(count) * math.sqrt(2 / count)
    return lambda x: np.cos(x / scales @ rates + phases) @ weights


def prior_draw(dimension: int, active: int, scale: float, budget: int, noise: float, seed: int) -> Problem:
    rng = np.random.default_rng([dimension, active, budget])
    surface = random_surface(rng, scale * np.exp(0.5 * rng.standard_normal(active)))
    return unit_cube(lambda x: float(surface(x[:active])) + 10, dimension, budget, seed, noise)


@lru_cache(16)
def screen_yields(task: int) -> tuple[list[int], list[int], np.ndarray]:
    """A made-up reaction screen: main effects and pairwise interactions, squashed into 0 to 100."""
    rng = np.random.default_rng([task, 1])
    named = rng.integers(3, 13, rng.integers(2, 5)).tolist()
    ladders = rng.integers(3, 6, 5 - len(named) - rng.integers(2)).tolist()
    shape = named + ladders

    def effect(axis: int) -> np.ndarray:
        levels = np.linspace(-1, 1, shape[axis])
        values = rng.standard_normal(shape[axis]) if axis < len(named) else rng.normal() * levels - 0.6 * levels**2
        return values.reshape([-1 if other == axis else 1 for other in range(len(shape))])

    weight = np.exp(0.6 * rng.standard_normal(len(shape)))
    logit = 0.15 * rng.standard_normal(shape) + sum(weight[i] * effect(i) for i in range(len(shape)))
    for i, j in itertools.combinations(range(len(shape)), 2):
        logit = logit + 0.25 * math.sqrt(weight[i] * weight[j]) * (effect(i) * effect(j) + effect(i) * effect(j))
    logit = (logit - logit.mean()) / logit.std()
    return named, ladders, np.clip(115 / (1 + np.exp(1.4 - 1.3 * logit)) - 8 + 2 * rng.standard_normal(shape), 0, 100)


def reaction_screen(task: int, seed: int) -> Problem:
    named, ladders, yields = screen_yields(task)
    rng = np.random.default_rng(seed)
    levels = [rng.permutation(count).astype(str).tolist() for count in named] + [list(range(n)) for n in ladders]
    space: Space = {f"x{i}": {"choices": choices} for i, choices in enumerate(levels)}
    return Problem(space, 50, lambda p: -float(yields[tuple(int(p[name]) for name in space)]))


@cache
def _process(task: int) -> tuple[int, Any, float]:
    """A forest fitted to made-up noisy measurements of a process that is poor over most of its range."""
    from sklearn.ensemble import ExtraTreesRegressor

    rng = np.random.default_rng([task, 2])
    dimension = 3 + task % 5
    x = rng.random((900, dimension))
    x = np.round(x * 5) / 5 if task % 2 else x
    signal = random_surface(rng, np.exp(0.7 * rng.standard_normal(dimension) - 0.2), smoothness=3)(x)
    signal = np.logaddexp(0, (1 + task % 3) * ((signal - signal.mean()) / signal.std() - 0.3))
    y = -signal * (1 + 0.3 * rng.standard_normal(len(x)))
    forest = ExtraTreesRegressor(20, min_samples_leaf=3, random_state=0).fit(x, y)
    return dimension, [tree.tree_ for tree in forest], float(np.std(y - forest.predict(x)))


def noisy_process(task: int, seed: int) -> Problem:
    dimension, trees, noise = _process(task)

    def regret(x: np.ndarray) -> float:
        return 100 + sum(tree.predict(x[None].astype(np.float32)).item() for tree in trees) / len(trees)

    problem = unit_cube(regret, dimension, 50, seed, noise)
    return replace(problem, truth=lambda p: problem.truth(p) - 100)


def kinetics(task: int, seed: int) -> Problem:
    """The noisy yield of B in A → B → C. Each parameter speeds the two steps by its own amounts."""
    rng = np.random.default_rng([task, 3])
    dimension = 3 + task % 4
    forming = rng.normal(1.2, 1.2, dimension)
    decaying = forming * rng.uniform(0, 1.6, dimension) + rng.normal(0, 0.8, dimension)
    ripple = random_surface(rng, np.full(dimension, 0.3), smoothness=3)

    def shortfall(x: np.ndarray) -> float:
        first, second = math.exp(2 * forming @ (x - 0.6) - 0.5), math.exp(2 * decaying @ (x - 0.6) - 0.6)
        made = first / (second - first) * (math.exp(-first) - math.exp(-second))
        return 150 - 100 * made * (1 + 0.15 * float(ripple(x)))

    problem = unit_cube(shortfall, dimension, 50, seed, noise=3)
    return replace(problem, truth=lambda p: problem.truth(p) - 150)


def log_range(low: float, high: float, **when: list[str]) -> dict[str, Any]:
    return {"low": low, "high": high, "log": True} | ({"when": when} if when else {})


@cache
def _split(dataset: str) -> list[np.ndarray]:
    from sklearn import datasets
    from sklearn.model_selection import train_test_split

    if dataset == "friedman":
        x, y = datasets.make_friedman1(500, noise=0.5, random_state=0)
    elif dataset == "clusters":
        x, y = datasets.make_classification(900, 12, n_informative=6, n_classes=3, random_state=0)
    else:
        x, y = getattr(datasets, f"load_{dataset}")(return_X_y=True)
    return list(train_test_split((x - x.mean(0)) / (x.std(0) + 1e-9), y, train_size=150, random_state=0))


def held_out(space: Space, dataset: str, module: str, model: str, fixed: Params, budget: int, seed: int) -> Problem:
    """A scikit-learn model, trained for real and scored on the rows that it did not see."""
    from importlib import import_module

    build = getattr(import_module(f"sklearn.{module}"), model)
    x, x_test, y, y_test = _split(dataset)

    def truth(params: Params) -> float:
        try:
            return 1 - float(build(**fixed, **params).fit(x, y).score(x_test[:500], y_test[:500]))
        except ValueError:  # The training diverged.
            return math.nan

    return Problem(space, budget, truth)


KERNEL_MACHINE: Space = {
    "kernel": {"choices": ["poly", "sigmoid", "rbf"]},
    "gamma": log_range(1e-6, 100),
    "degree": {"type": "int", "low": 1, "high": 5, "when": {"kernel": ["poly"]}},
    "coef0": {"low": -1.0, "high": 3.0, "when": {"kernel": ["poly", "sigmoid"]}},
}
TREE: Space = {
    "splitter": {"choices": ["random", "best"]},
    "max_depth": {"type": "int", "low": 1, "high": 15},
    "min_samples_leaf": {"type": "int", "low": 1, "high": 40},
    "max_features": {"low": 0.05, "high": 1.0},
    "ccp_alpha": log_range(1e-5, 1),
}
DESCENT: Space = {
    "loss": {"choices": ["squared_error", "huber", "epsilon_insensitive"]},
    "epsilon": log_range(1e-2, 100, loss=["huber", "epsilon_insensitive"]),
    "penalty": {"choices": ["l1", "l2"]},
    "alpha": log_range(1e-6, 100),
    "eta0": log_range(1e-4, 10),
    "power_t": {"low": 0.0, "high": 1.0},
}
NETWORK: Space = {
    "activation": {"choices": ["logistic", "tanh", "relu"]},
    "solver": {"choices": ["sgd", "adam"]},
    "momentum": {"low": 0.0, "high": 0.99, "when": {"solver": ["sgd"]}},
    "learning_rate_init": log_range(1e-5, 1),
    "alpha": log_range(1e-6, 10),
    "hidden_layer_sizes": {"choices": [4, 8, 16, 32, 64]},
}
LIVE = {
    "svc-clusters": (KERNEL_MACHINE | {"C": log_range(1e-2, 1e4)}, "clusters", "svm", "SVC", {"max_iter": 2000}, 50),
    "svc-digits": ({"C": log_range(1e-3, 1e4), "gamma": log_range(1e-7, 1)}, "digits", "svm", "SVC", {}, 30),
    "svr-friedman": (KERNEL_MACHINE | {"C": log_range(1e-2, 1e4)}, "friedman", "svm", "SVR", {"max_iter": 2000}, 50),
    "ridge-friedman": (
        KERNEL_MACHINE | {"alpha": log_range(1e-6, 100)},
        "friedman",
        "kernel_ridge",
        "KernelRidge",
        {},
        40,
    ),
    "tree-friedman": (TREE, "friedman", "tree", "DecisionTreeRegressor", {"random_state": 0}, 50),
    "sgd-diabetes": (DESCENT, "diabetes", "linear_model", "SGDRegressor", {"max_iter": 5, "random_state": 0}, 50),
    "mlp-clusters": (NETWORK, "clusters", "neural_network", "MLPClassifier", {"max_iter": 15, "random_state": 0}, 50),
}
TABLES = {
    "HPOLib": ("parkinsons_telemonitoring", "slice_localization"),
    "HPOBench": ("phoneme", "australian", "segment", "blood_transfusion"),
    "NASBench201": ("cifar100", "imagenet"),
}
SMOOTH = [
    (1, 8, 80),
    (2, 4, 60),
    (5, 6, 40),
    (6, 3, 50),
    (7, 5, 80),
    (9, 4, 80),
    (10, 3, 50),
    (11, 5, 80),
    (13, 5, 80),
    (14, 8, 100),
]  # BBOB function, dimension, budget.
RUGGED = [(4, 5, 80), (15, 3, 50), (16, 4, 60), (17, 8, 100), (19, 5, 80), (21, 5, 80), (24, 4, 60)]

TUNING_PROBLEMS: dict[str, Callable[[int], Problem]] = {
    **{f"smooth/bbob{f}-{d}d": partial(bbob, f, d, budget) for f, d, budget in SMOOTH},
    "smooth/camel": partial(unit_cube, camel, 2, 40),
    "smooth/hartmann3-in-12d": partial(unit_cube, hartmann3, 12, 70),
    "smooth/draw-4d": partial(prior_draw, 4, 4, 0.5, 60, 0),
    "smooth/draw-7d": partial(prior_draw, 7, 7, 0.8, 80, 0),
    "smooth/draw-5-in-16d": partial(prior_draw, 16, 5, 0.6, 90, 0),
    "smooth/bowl-at-edge": partial(moved, bowl, 6, 60, edge=0.5),
    "smooth/bowl-at-corner": partial(moved, bowl, 4, 40, edge=1),
    **{f"rugged/bbob{f}-{d}d": partial(bbob, f, d, budget) for f, d, budget in RUGGED},
    "rugged/ackley": partial(moved, ackley, 6, 80),
    "rugged/levy": partial(moved, levy, 5, 80, edge=0.2),
    "rugged/styblinski-tang": partial(unit_cube, styblinski_tang, 4, 60),
    **{f"hpo/{name}": partial(hpo_table, family, name) for family, names in TABLES.items() for name in names},
    **{f"lab/screen-{task}": partial(reaction_screen, task) for task in range(5)},
    **{f"lab/process-{task}": partial(noisy_process, task) for task in range(8)},
    **{f"lab/kinetics-{task}": partial(kinetics, task) for task in range(4)},
    **{f"messy/{name}": partial(held_out, *task) for name, task in LIVE.items()},
    "messy/noisy-hartmann3": partial(unit_cube, hartmann3, 3, 50, noise=0.2),
    "messy/noisy-draw-5d": partial(prior_draw, 5, 5, 0.6, 70, 0.2),
    "messy/crashing-bbob9": partial(crashing, partial(bbob, 9, 3, 50)),
    "messy/crashing-bowl": partial(crashing, partial(moved, bowl, 5, 60)),
    "messy/mixed-bbob14": partial(mixed, partial(bbob, 14, 5, 70)),
    "messy/mixed-bbob17": partial(mixed, partial(bbob, 17, 5, 70)),
}
