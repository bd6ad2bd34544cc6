"""Fits the default method's constants, and reports on problems that it did not fit on. Run it again to resume.

It is an evolution strategy. On one problem and seed, a few mirrored pairs of nearby constants are ranked, and the
constants move towards the better ones by steps that shrink as runs accumulate. Every third problem of each group is
left out. It prints `FITTED`, for bocli/search/bayes/constants.py.
"""

from __future__ import annotations

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import itertools
import json
import math
import re
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from beliefs import interval_score
from evaluations import RESULTS, best_so_far
from generated_problems import GENERATED_PROBLEMS
from goal_problems import GOAL_PROBLEMS
from measure import interquartile_mean, log_saving
from noise import named_and_least
from optimizers import bocli
from problems import Params, Problem
from table_problems import TABLE_PROBLEMS
from tuning_problems import TUNING_PROBLEMS

from bocli.search.bayes import constants

Numbers = dict[str, float]  # By dotted name, such as bowl.modes.noise.

# How far each constant is moved to try it, by the end of its name. Those in FACTORS move in logs.
STEPS = {
    "length": 0.3, "joint": 0.5, "main": 0.8, "trend": 0.8, "cross": 1.0, "noise": 1.5, "offset": 1.0,
    "pessimism": 0.3, "curvature": 0.2, "stall_exploration": 0.2, "edge_penalty": 0.2, "change_penalty": 0.25,
    "threshold": 0.4, "hint": 0.6, "coarse_bowl": 0.25, "start_points": 0.8, "start_width": 0.2, "stretch": 0.15,
}  # fmt: skip
FACTORS = {r"widths\.": 0.3, "(first|last|front|requirement)_exploration": 0.2, "(local|crash)_penalty": 0.8}
OTHER_FACTORS = 0.35
PAIRS, GENERATION = 3, 80  # Pairs on each problem, and problems for each step.
CURVATURE, TRUST = 0.012, 1200  # Of the mean rank, for a step squared; and the runs that the start is worth.


class Solved(Exception):
    """No later result can count for more."""


def search_curve(problem: Problem, seed: int) -> np.ndarray:
    """The best so far, after each evaluation."""
    values = []

    def evaluate(params: Params) -> Any:
        values.append(problem.truth(params))
        if np.all(np.less_equal(values[-1], problem.solved)):
            raise Solved
        return problem.observe(params) if problem.observe else values[-1]

    with suppress(Solved):
        bocli(problem, seed, evaluate)
    values += values[-1:] * (problem.budget - len(values))
    return best_so_far(np.array(values, dtype=float).reshape(len(values), -1), problem)


def prediction_curve(problem: Problem, seed: int) -> np.ndarray:
    return np.array([interval_score(problem, seed)])


def winner_curve(problem: Problem, seed: int) -> np.ndarray:
    """The true value of what is named as the best in the end, where results vary."""
    return np.array([named_and_least("bocli", problem, seed)[0]])


SEARCHED = (
    {name: partial(make, thinned=True) for name, make in TABLE_PROBLEMS.items()} | GENERATED_PROBLEMS | TUNING_PROBLEMS
)
GOALS = "front_|requirement_|pending_"
NOISY = {name: make for name, make in TUNING_PROBLEMS.items() if re.search("noisy|process|kinetics", name)}
# Each part's constants, its problems and its measure.
PARTS: dict[str, tuple[str, dict[str, Callable[[int], Problem]], Callable[[Problem, int], np.ndarray]]] = {
    "search": (f"(?!predictive|noisy|loud_|{GOALS})", SEARCHED, search_curve),
    "goals": (GOALS, GOAL_PROBLEMS, search_curve),
    "noise": ("noisy|loud_", NOISY, winner_curve),
    "predictions": ("predictive", SEARCHED, prediction_curve),
}
# How often a group's problems are drawn, beside 1 for any other. Real measurements count most.
SHARES = {"chemistry": 2, "materials": 2, "software": 2, "training": 2, "generated": 2.5, "lab": 0.7, "messy": 0.7}


def flatten(fields: Any, prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in fields._asdict().items():
        yield from flatten(value, f"{prefix}{name}.") if isinstance(value, tuple) else [(prefix + name, value)]


def rebuilt(fields: Any, numbers: Numbers, prefix: str = "") -> Any:
    return type(fields)(
        *(
            rebuilt(value, numbers, f"{prefix}{name}.") if isinstance(value, tuple) else numbers[prefix + name]
            for name, value in fields._asdict().items()
        )
    )


def moved(numbers: Numbers, steps: Numbers) -> Numbers:
    def move(name: str, value: float, count: float) -> float:
        factor = next((size for pattern, size in FACTORS.items() if re.search(pattern, name)), None)
        step = next((size for ending, size in STEPS.items() if name.endswith(ending)), None)
        return value + step * count if step and not factor else value * math.exp((factor or OTHER_FACTORS) * count)

    return {name: move(name, value, steps.get(name, 0)) for name, value in numbers.items()}


def curves_of(job: tuple[str, str, int, list[Numbers]]) -> np.ndarray:
    part, name, seed, variants = job
    warnings.simplefilter("ignore")
    _, problems, measure = PARTS[part]
    curves = []
    for numbers in variants:
        constants.FITTED = rebuilt(constants.FITTED, numbers)
        curves.append(measure(problems[name](seed), seed))
    return np.array(curves)


def mean_ranks(curves: np.ndarray) -> np.ndarray:
    """From -0.5 for the worst run to 0.5 for the best, over the last three quarters of the budget."""
    late = curves[:, curves.shape[1] // 4 :]
    return ((late[:, None] < late[None]) * 1.0 - (late[:, None] > late[None])).mean(axis=(1, 2)) / 2


def split(names: list[str]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """By group, the problems to fit on and those left out. A generator's every draw is new, so it is among both."""
    groups = {group: list(members) for group, members in itertools.groupby(sorted(names), lambda n: n.split("/")[0])}
    left_out = {group: members if group == "generated" else members[1::3] for group, members in groups.items()}
    return {
        g: [n for n in members if g == "generated" or n not in left_out[g]] for g, members in groups.items()
    }, left_out


def step(state: dict[str, Any], part: str, groups: dict[str, list[str]], pool: Executor) -> None:
    rng, names = np.random.default_rng(state["runs"]), [n for n in state["start"] if re.match(PARTS[part][0], n)]
    shares = np.array([SHARES.get(group, 1) for group in groups])
    signs = rng.choice([-1.0, 1.0], (GENERATION, PAIRS, len(names)))
    signs = np.concatenate([signs, -signs], axis=1)
    jobs = [
        (
            part,
            str(rng.choice(groups[group])),
            int(rng.integers(100, 10**4)),
            [moved(state["now"], dict(zip(names, row))) for row in rows],
        )
        for group, rows in zip(rng.choice(list(groups), GENERATION, p=shares / shares.sum()), signs)
    ]
    gradient = sum(mean_ranks(curves) @ rows for curves, rows in zip(pool.map(curves_of, jobs), signs))
    state["runs"] += 2 * PAIRS * GENERATION
    state["now"] = moved(state["now"], dict(zip(names, gradient / (CURVATURE * (TRUST + state["runs"])))))


def report(state: dict[str, Any], part: str, groups: dict[str, list[str]], seeds: int, pool: Executor) -> None:
    print("On the problems left out, the start's evaluations (or interval scores, or regrets) over the fit's:")
    savings = {}
    for group, names in groups.items():
        for name in names:
            runs = np.array(
                list(pool.map(curves_of, [(part, name, seed, [state["now"], state["start"]]) for seed in range(seeds)]))
            )
            ours, theirs = interquartile_mean(runs)
            if part == "noise":  # As regrets.
                ours, theirs = np.array([ours, theirs]) - runs.min() + 1e-12
            savings[name] = math.log(theirs[0] / ours[0]) if len(ours) == 1 else log_saving(ours, theirs)
        if names:
            figure = math.exp(np.mean([savings[name] for name in names]))
            print(f"  {group:<12} {figure:.2f} ", *(name.partition("/")[2] for name in names), flush=True)
    print(f"  {'all':<12} {math.exp(np.mean(list(savings.values()))):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=PARTS, default="search", help="which constants")
    parser.add_argument("--runs", type=int, default=20_000, help="in all, with those of earlier calls")
    parser.add_argument("--only", default="", help="the problems that match this regular expression")
    parser.add_argument("--seeds", type=int, default=16, help="for the report; 0 leaves it out")
    parser.add_argument("--results", type=Path, default=RESULTS, help="the state is kept in this folder")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    args = parser.parse_args()
    path, start = args.results / f"tune-{args.part}.json", dict(flatten(constants.FITTED))
    state = json.loads(path.read_text()) if path.exists() else {"runs": 0, "start": start, "now": start}
    if state["start"].keys() != start.keys():
        parser.error(f"{path} is of other constants. Delete it to start afresh.")
    fitted, left_out = split([name for name in PARTS[args.part][1] if re.search(args.only, name)])
    path.parent.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(args.workers) as pool:
        while state["runs"] < args.runs:
            step(state, args.part, fitted, pool)
            path.with_suffix(".new").write_text(json.dumps(state, indent=1))
            path.with_suffix(".new").replace(path)
            print(f"{time.strftime('%X')} {state['runs']} runs", flush=True)
        print(
            "FITTED =", rebuilt(constants.FITTED, {name: float(f"{value:.3g}") for name, value in state["now"].items()})
        )
        if args.seeds:
            report(state, args.part, left_out, args.seeds, pool)


if __name__ == "__main__":
    main()
