"""Problems with requirements, several objectives or batches, and long ones.

A result is a list: the objectives, then each requirement's excess, which must be at most 0.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import moocore
import numpy as np
from problems import PROBLEMS, Params, Problem, bbob, box, branin, hartmann6, hpo_records, unit_cube, vector

Measure = Callable[[np.ndarray], Sequence[float]]


def gardner(x: np.ndarray) -> list[float]:
    a, b = 6 * x
    return [math.cos(2 * a) * math.cos(b) + math.sin(a), math.cos(a + b) - 0.5]


def gramacy(x: np.ndarray) -> list[float]:
    a, b = x
    return [a + b, 1.5 - a - 2 * b - 0.5 * math.sin(2 * math.pi * (a**2 - 2 * b)), a**2 + b**2 - 1.5]


def hartmann_in_ball(x: np.ndarray) -> list[float]:
    return [hartmann6(x), float(np.linalg.norm(x)) - 1]


def pressure_vessel(x: np.ndarray) -> list[float]:
    shell, head, radius, length = np.array([0.06, 0.06, 10, 10]) + x * [6, 6, 190, 190]
    cost = (
        0.6224 * shell * radius * length
        + 1.7781 * head * radius**2
        + 3.1661 * shell**2 * length
        + 19.84 * shell**2 * radius
    )
    volume = math.pi * radius**2 * (length + 4 / 3 * radius)
    return [cost, 0.0193 * radius - shell, 0.00954 * radius - head, 1 - volume / 1296000]


def branin_currin(x: np.ndarray) -> list[float]:
    a, b = x
    rise = (2300 * a**3 + 1900 * a**2 + 2092 * a + 60) / (100 * a**3 + 500 * a**2 + 4 * a + 20)
    return [branin(x), (1 - math.exp(-1 / (2 * b + 1e-12))) * rise]


def zdt1(x: np.ndarray) -> list[float]:
    g = 1 + 9 * x[1:].mean()
    return [x[0], g * (1 - math.sqrt(x[0] / g))]


def dtlz2(objectives: int, x: np.ndarray) -> list[float]:
    """With the optimum of the distance variables moved off the centre, which would reward guessing it."""
    angles, g = x[: objectives - 1] * math.pi / 2, 1 + ((x[objectives - 1 :] - 0.27) ** 2).sum()
    return [
        g * np.cos(angles[: objectives - 1 - i]).prod() * (math.sin(angles[-i]) if i else 1) for i in range(objectives)
    ]


def truss(x: np.ndarray) -> list[float]:
    root = math.sqrt(2)
    a, b, c, d = np.array([1, root, root, 1]) * (1 - x) + 3 * x
    return [200 * (2 * a + root * b + math.sqrt(c) + d), 0.01 * (2 / a + 2 * root / b - 2 * root / c + 2 / d)]


def viennet(x: np.ndarray) -> list[float]:
    a, b = 6 * x - 3
    r = a**2 + b**2
    return [
        r / 2 + math.sin(r),
        (3 * a - 2 * b + 4) ** 2 / 8 + (a - b + 1) ** 2 / 27 + 15,
        1 / (r + 1) - 1.1 * math.exp(-r),
    ]


def on_cube(f: Measure, dimension: int, budget: int, objectives: int, seed: int) -> Problem:
    """The seed mirrors the axes."""
    mirror = np.random.default_rng(seed).random(dimension) < 0.5
    sample = np.array([f(x) for x in np.random.default_rng(0).random((5000, dimension))])
    return _with_goals(box([(0, 1)] * dimension), budget, lambda p: f(np.abs(mirror - vector(p))), objectives, sample)


def bbob_set(functions: Sequence[int], dimension: int, budget: int, objectives: int, seed: int) -> Problem:
    """Each objective is a BBOB function with an optimum of its own. Any further one must be among its lowest fifth."""
    parts = [bbob(f, dimension, budget, 20 * position + seed) for position, f in enumerate(functions)]
    points = [dict(zip(parts[0].space, x)) for x in np.random.default_rng(0).uniform(-5, 5, (3000, dimension))]
    sample = np.array([[part.truth(p) for part in parts] for p in points])
    limits = np.where(np.arange(len(parts)) < objectives, 0, np.quantile(sample, 0.2, axis=0))
    return _with_goals(
        parts[0].space, budget, lambda p: np.array([part.truth(p) for part in parts]) - limits, objectives, sample
    )


def recorded(family: str, dataset: str, metrics: Sequence[str], objectives: int, seed: int) -> Problem:
    """Recorded trainings. A metric that is no objective must be among its lowest quarter."""
    space, repeats = hpo_records(family, dataset)
    signs = np.array([-1 if "acc" in metric else 1 for metric in metrics])
    rng = np.random.default_rng(0)
    points = [
        {name: spec["choices"][rng.integers(len(spec["choices"]))] for name, spec in space.items()} for _ in range(3000)
    ]

    def measure(params: Params) -> np.ndarray:
        return signs * [np.mean(repeats(params)[metric]) for metric in metrics]

    sample = np.array([measure(p) for p in points])
    limits = np.where(np.arange(len(metrics)) < objectives, 0, np.quantile(sample, 0.25, axis=0))
    return _with_goals(space, 60, lambda p: measure(p) - limits, objectives, sample)


def _with_goals(space: dict, budget: int, truth: Callable, objectives: int, sample: np.ndarray) -> Problem:
    """The hypervolume's reference point is a tenth beyond the worst of the front of a random sample."""
    span = None
    if objectives > 1:
        front = moocore.filter_dominated(sample[:, :objectives])
        span = front.min(axis=0), front.max(axis=0) + 0.1 * np.ptp(front, axis=0)
    return Problem(space, budget, truth, objectives=objectives, requirements=sample.shape[1] - objectives, span=span)


def in_batches(name: str, budget: int, seed: int) -> Problem:
    return replace(PROBLEMS[name](seed), budget=budget, batch=8)


BATCHED = {
    "smooth/bbob8-5d": 96,
    "smooth/bbob10-5d": 96,
    "smooth/hartmann6": 96,
    "rugged/bbob15-5d": 96,
    "rugged/bbob17-5d": 96,
    "hpo/hpolib-naval_propulsion": 64,
    "hpo/nas-cifar10": 64,
    "lab/arylation": 64,
}

GOAL_PROBLEMS: dict[str, Callable[[int], Problem]] = {
    "require/gardner": partial(on_cube, gardner, 2, 40, 1),
    "require/gramacy": partial(on_cube, gramacy, 2, 40, 1),
    "require/hartmann6": partial(on_cube, hartmann_in_ball, 6, 60, 1),
    "require/pressure-vessel": partial(on_cube, pressure_vessel, 4, 60, 1),
    "require/bbob8-1": partial(bbob_set, (8, 1), 5, 60, 1),
    "require/hpolib-size": partial(recorded, "HPOLib", "protein_structure", ("val_loss", "model_size"), 1),
    "require/nas-latency": partial(recorded, "NASBench201", "cifar100", ("val_acc", "latency"), 1),
    "two/branin-currin": partial(on_cube, branin_currin, 2, 40, 2),
    "two/zdt1": partial(on_cube, zdt1, 5, 50, 2),
    "two/dtlz2": partial(on_cube, partial(dtlz2, 2), 5, 50, 2),
    "two/truss": partial(on_cube, truss, 4, 50, 2),
    "two/bbob1-8": partial(bbob_set, (1, 8), 4, 50, 2),
    "two/hpolib": partial(recorded, "HPOLib", "slice_localization", ("val_loss", "train_time"), 2),
    "three/viennet": partial(on_cube, viennet, 2, 40, 3),
    "three/dtlz2": partial(on_cube, partial(dtlz2, 3), 5, 50, 3),
    "three/bbob1-2-14": partial(bbob_set, (1, 2, 14), 4, 50, 3),
    "three/bbob1-8-17": partial(bbob_set, (1, 8, 17), 3, 50, 3),
    "three/hpolib": partial(recorded, "HPOLib", "protein_structure", ("val_loss", "train_time", "model_size"), 3),
    "three/nas": partial(recorded, "NASBench201", "cifar10", ("val_acc", "latency", "model_size"), 3),
    **{f"batch/{name.split('/')[1]}": partial(in_batches, name, budget) for name, budget in BATCHED.items()},
}

LONG_PROBLEMS: dict[str, Callable[[int], Problem]] = {
    **{f"10d/bbob{f}": partial(bbob, f, 10, 1000) for f in (6, 8, 10, 15, 17, 21)},
    "100d/noisy-bowl": partial(
        unit_cube, lambda x: float(((x - np.linspace(0.15, 0.85, 100)) ** 2).sum()), 100, 1000, noise=0.1
    ),
}
