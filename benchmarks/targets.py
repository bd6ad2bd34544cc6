"""Hitting a target through `objective.derive`, beside minimising a miss that is computed by hand: `python targets.py`.

The responses are made up, in the shapes that a bench meets. The seed draws their coefficients and the targets.
"""

from __future__ import annotations

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import math
from collections.abc import Callable

import numpy as np
from measure import interquartile_mean
from studies import cube, run_parts

from bocli import Study

SEEDS, MOST = range(100, 120), 60
TOLERANCE, NOISE = 0.02, 0.005  # For each metric, in its standard deviations over the space.

Response = Callable[[np.ndarray], np.ndarray]  # From (point, parameter) to (point, metric).


def titration(rng: np.random.Generator) -> tuple[int, Response]:
    acid, base, salt = rng.uniform(0.5, 1.5, 3)
    return 3, lambda x: 7 + np.arcsinh(8 * (base * x[:, [0]] - acid * x[:, [1]]) / (1 + salt * x[:, [2]]))


def viscosity(rng: np.random.Generator) -> tuple[int, Response]:
    weights, synergy = rng.normal(0, 1, (5, 1)), rng.uniform(0.5, 1.5)
    return 5, lambda x: np.exp(x @ weights + synergy * x[:, [0]] * x[:, [1]])


def particle_size(rng: np.random.Generator) -> tuple[int, Response]:
    centres = rng.random((3, 1, 4))
    return 4, lambda x: np.exp(-3 * ((x - centres) ** 2).sum(axis=2)).sum(axis=0)[:, None]


def gel(rng: np.random.Generator) -> tuple[int, Response]:
    weights, bends = rng.normal(0, 1, (2, 4, 2))
    return 4, lambda x: x @ weights + (x - 0.5) ** 2 @ bends


def colour(rng: np.random.Generator) -> tuple[int, Response]:
    absorbances = rng.uniform(0, 1.5, (3, 3)) ** 2
    return 3, lambda x: np.exp(-x @ absorbances)


def experiments(make: Callable[[np.random.Generator], tuple[int, Response]], seed: int, is_derived: bool) -> int:
    """Until every metric is truly within the tolerance."""
    rng = np.random.default_rng(seed)
    dimension, respond = make(rng)
    targets, sds = respond(rng.uniform(0.1, 0.9, (1, dimension)))[0], respond(rng.random((500, dimension))).std(axis=0)
    formula = " + ".join(f"abs(m{i} - {target:f}) / {sd:f}" for i, (target, sd) in enumerate(zip(targets, sds)))
    objective = {"minimize": "miss"} | ({"derive": {"miss": formula}} if is_derived else {})
    study = Study({"space": cube(dimension), "objective": objective, "seed": seed})
    for count in range(1, MOST):
        trial = study.suggest()
        [truth] = respond(np.array([list(trial.params.values())]))
        if (np.abs(truth - targets) < TOLERANCE * sds).all():
            return count
        seen = truth + NOISE * sds * rng.standard_normal(len(sds))
        by_hand = {"miss": (np.abs(seen - targets) / sds).sum()}
        study.register(trial.id, {f"m{i}": value for i, value in enumerate(seen)} if is_derived else by_hand)
    return MOST


def targets() -> None:
    """the experiments with a formula, and with a miss computed by hand"""
    logs = []
    for make in (titration, viscosity, particle_size, gel, colour):
        counts = np.array([[experiments(make, seed, is_derived) for is_derived in (True, False)] for seed in SEEDS])
        derived, by_hand = interquartile_mean(counts)
        logs.append(math.log(derived / by_hand))
        print(f"  {make.__name__:<14} {derived:5.1f} {by_hand:5.1f} {derived / by_hand:.2f}", flush=True)
    print(f"  {'all':<26} {math.exp(np.mean(logs)):.2f}")


if __name__ == "__main__":
    run_parts(targets)
