"""Says which way each constant of `learn_from` should move, on the tables that choose them.

Each problem is run twice, with every constant a step up or down at random and then the other way. So all the runs
tell of all the constants.
"""

from __future__ import annotations

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from learning_problems import misled, related
from optimizers import bocli_learning
from problems import Params, Problem
from tune import mean_ranks

from bocli.search.bayes import constants

TABLES = ["amidation", "convolution", "fcnet", "lrzip", "polygons", "reizman", "rnn", "xgboost"]
TRUST_STEPS = {
    "weight": 0.35, "weight_sd": 0.2, "inherited": 0.3, "smoothness": 0.9, "offset": 1.2, "log_odds": 1.2,
    "exploration": 0.4, "penalty": 0.6,
}  # fmt: skip
STEPS = TRUST_STEPS | {"ROUGHNESS": 0.3, "ROUGH_LOG_ODDS": 2.0, "EARLIER_NOISE": 1.5}
HOLDING, DOUBTING = constants.TRUSTS
START = {name: getattr(HOLDING if name in TRUST_STEPS else constants, name) for name in STEPS}
MISLED = 9  # One problem in so many.


def curve(problem: Problem, seed: int, signs: np.ndarray) -> np.ndarray:
    numbers = {name: START[name] + sign * step for (name, step), sign in zip(STEPS.items(), signs)}
    constants.TRUSTS = HOLDING._replace(**{name: numbers.pop(name) for name in TRUST_STEPS}), DOUBTING
    vars(constants).update(numbers)
    regrets = []

    def evaluate(params: Params) -> float:
        regrets.append(problem.truth(params))
        return problem.observe(params)

    bocli_learning(problem, seed, evaluate)
    return np.minimum.accumulate(np.nan_to_num(regrets, nan=np.inf))


def gains(seed: int) -> np.ndarray:
    """Of a step up in each constant, in mean rank, by one pair of runs."""
    rng = np.random.default_rng(seed)
    make, table = related if seed % MISLED else misled, str(rng.choice(TABLES))
    signs = rng.choice([-1.0, 1.0], len(STEPS))
    return mean_ranks(np.array([curve(make(table, seed), seed, side) for side in (signs, -signs)]))[0] * signs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=2000)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    args = parser.parse_args()
    with ProcessPoolExecutor(args.workers) as pool:
        found = np.array(list(pool.map(gains, range(100, 100 + args.pairs))))
    for name, gain, error in zip(STEPS, found.mean(axis=0), found.std(axis=0) / np.sqrt(args.pairs)):
        print(f"{name:<16}{START[name]:6g} + {STEPS[name]:<5g} gains {gain:+.3f} ± {error:.3f}")


if __name__ == "__main__":
    main()
