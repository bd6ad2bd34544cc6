"""Whether the winner can be trusted where results vary: `python noise.py [claims] [regret]`."""

from __future__ import annotations

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from optimizers import OPTIMIZERS
from problems import PROBLEMS, Params, Problem, Space
from studies import run_parts

from bocli import Study

SEEDS, TRIALS = range(40), 40
PEERS = ("optuna-gp", "optuna-tpe")

FLAGS = {f"f{i}": {"choices": [False, True], "default": False} for i in range(12)}
RANGES = {f"x{i}": {"low": 0.0, "high": 1.0, "default": 0.5} for i in range(3)}
# Each has a standard deviation of 1, but for the drift: a random walk that adds three over the run.
NOISES: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    "normal": lambda rng: rng.standard_normal(TRIALS),
    "skewed": lambda rng: (rng.lognormal(size=TRIALS) - math.exp(0.5)) / math.sqrt(math.e * (math.e - 1)),
    "drifting": lambda rng: rng.normal(-3 / TRIALS, 0.3, TRIALS).cumsum() + rng.standard_normal(TRIALS),
}
EFFECTS: dict[str, tuple[Space, Callable[[Params], float]]] = {
    "12 idle flags": (FLAGS, lambda p: 0),
    "3 idle ranges": (RANGES, lambda p: 0),
    "one of 12 flags gains 3": (FLAGS, lambda p: -3 * p["f4"]),
    "a bowl in 3 ranges gains 3": (
        RANGES,
        lambda p: 3 * ((p["x0"] - 0.2) ** 2 + (p["x1"] - 0.75) ** 2 + (p["x2"] - 0.6) ** 2) / 0.1625 - 3,
    ),
}


def confirmed(space: Space, measure: Callable[[Params], float], seed: int, trials: int = TRIALS) -> Study:
    """`remaining` leads to the code by which `bocli run` confirms its winner."""
    study = Study({"space": space, "objective": {"minimize": "y"}, "seed": seed})
    for remaining in range(trials, 0, -1):
        trial = study.suggest(remaining=remaining)
        study.register(trial.id, measure(trial.params))
    return study


def claim(effect: str, noise: str, seed: int) -> tuple[bool, bool]:
    """Whether a gain is claimed, and whether the interval holds the true gain of the best."""
    (space, truth), draws = EFFECTS[effect], iter(NOISES[noise](np.random.default_rng([seed, 13])))
    study = confirmed(space, lambda params: 20 + truth(params) + next(draws), seed)
    gain = study.versus_defaults()
    (low, high), true_gain = gain.ends, -truth(study.best().params)
    return bool(gain.is_real), low is not None and low - 1e-9 <= true_gain <= high + 1e-9


def claims() -> None:
    """the runs in which a gain over the defaults is claimed, and those in which the interval holds the truth"""
    for effect, noise in itertools.product(EFFECTS, NOISES):
        claimed, held = np.mean([claim(effect, noise, seed) for seed in SEEDS], axis=0)
        print(f"  {effect:<28} {noise:<10} claimed {claimed:<5.0%} held {held:.0%}", flush=True)


def named_and_least(optimizer: str, problem: Problem, seed: int) -> tuple[float, float]:
    """The true value of the point that is named as the best, and the least of any that was tried."""
    tried: list[tuple[Any, float]] = []

    def evaluate(params: Params) -> float:
        truth = problem.truth(params)
        tried.append((problem.observe(params), truth))
        return tried[-1][0]

    if optimizer == "bocli":
        named = problem.truth(confirmed(problem.space, evaluate, seed, problem.budget).best().params)
    else:
        OPTIMIZERS[optimizer](problem, seed, evaluate)
        _, named = min(tried)
    return named, min(truth for _, truth in tried)


def regret() -> None:
    """the mean true value of the best, less the least that any run found; then bocli's over each peer's"""
    for name in ("messy/noisy-hartmann6", "lab/crossed-barrel", "lab/hplc"):
        runs = np.array(
            [
                [named_and_least(optimizer, replace(PROBLEMS[name](seed), budget=TRIALS), seed) for seed in SEEDS]
                for optimizer in ("bocli", *PEERS)
            ]
        )
        ours, *theirs = runs[:, :, 0].mean(axis=1) - runs.min()
        shown = (f"{peer} {value:.3g} ({ours / value:.2f})" for peer, value in zip(PEERS, theirs))
        print(f"  {name:<24} bocli {ours:.3g}", *shown, sep="  ", flush=True)


if __name__ == "__main__":
    run_parts(claims, regret)
