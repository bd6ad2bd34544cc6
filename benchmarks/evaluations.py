"""Counts the evaluations that the first optimiser needs, beside each of the others."""

from __future__ import annotations

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import json
import math
import re
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import moocore
import numpy as np
from generated_problems import GENERATED_PROBLEMS
from goal_problems import GOAL_PROBLEMS, LONG_PROBLEMS
from learning_problems import LEARNING_PROBLEMS
from measure import Run, compare, load
from optimizers import OPTIMIZERS, is_valid
from problems import PROBLEMS, Params, Problem
from table_problems import TABLE_PROBLEMS
from tuning_problems import TUNING_PROBLEMS

SUITES = {
    "tables": TABLE_PROBLEMS,
    "learning": LEARNING_PROBLEMS,
    "main": PROBLEMS,
    "tuning": TUNING_PROBLEMS | GENERATED_PROBLEMS,
    "goals": GOAL_PROBLEMS,
    "long": LONG_PROBLEMS,
}
RESULTS = Path(__file__).parent / "results"


def run_once(job: tuple[str, str, str, int]) -> Run | None:
    optimizer, suite, name, seed = job
    warnings.simplefilter("ignore")
    try:
        problem = SUITES[suite][name](seed)
    except FileNotFoundError:  # One of the lab tables, which the user has not fetched.
        return None
    values, evaluating = [], 0.0

    def evaluate(params: Params) -> float:
        nonlocal evaluating
        if not is_valid(problem.space, params):
            raise ValueError(f"{params} is outside the space of {name}")
        start = time.process_time()
        values.append(problem.truth(params))
        seen = problem.observe(params) if problem.observe else values[-1]
        evaluating += time.process_time() - start
        return seen

    start = time.process_time()
    try:
        OPTIMIZERS[optimizer](problem, seed, evaluate)
    except Exception as error:
        if optimizer.startswith("bocli") and "cannot search" not in str(error):
            raise
        print(f"{optimizer} gave up on {name}, seed {seed}: {error!r}"[:200], file=sys.stderr)
        return None
    cpu = time.process_time() - start - evaluating
    best = best_so_far(np.array(values[: problem.budget], dtype=float).reshape(problem.budget, -1), problem)
    steps = [[n + 1, float(f"{y:.7g}")] for n, y in enumerate(best) if y < (best[n - 1] if n else np.inf)]
    return {"problem": name, "seed": seed, "budget": problem.budget, "steps": steps, "cpu_s": round(cpu, 3)}


def best_so_far(values: np.ndarray, problem: Problem) -> np.ndarray:
    """Of the results that meet the requirements; with several objectives, minus their hypervolume."""
    counts = np.isfinite(values).all(axis=1) & (values[:, problem.objectives :] <= 0).all(axis=1)
    if problem.objectives == 1:
        return np.minimum.accumulate(np.where(counts, values[:, 0], np.inf))
    ideal, reference = problem.span
    y = np.where(counts[:, None], (values[:, : problem.objectives] - ideal) / (reference - ideal), 2)
    return np.array([-moocore.hypervolume(y[: n + 1], ref=np.ones(y.shape[1])) for n in range(len(y))])


def record(optimizer: str, suite: str, names: list[str], seeds: int, path: Path, workers: int) -> None:
    done = load(path)
    jobs = [(optimizer, suite, name, seed) for seed in range(seeds) for name in names if seed not in done[name]]
    with ProcessPoolExecutor(workers) as pool, path.open("a") as file:
        for run in filter(None, pool.map(run_once, jobs)):
            print(json.dumps(run, separators=(",", ":")), file=file, flush=True)


def print_table(paths: list[Path], names: list[str], detail: bool) -> None:
    peers = {path.stem: compare(load(paths[0]), load(path), names) for path in paths[1:]}

    def row(label: str, cells: list[str]) -> None:
        print(f"{label:<36}" + "".join(f" {cell:>15}" for cell in cells))

    row(f"evaluations / {paths[0].stem}'s", list(peers))
    groups = list(dict.fromkeys(name.split("/")[0] + "/" for name in names))
    for prefix in [*(names if detail else ()), *groups, ""]:
        logs = [[s for name, s in savings.items() if name.startswith(prefix)] for savings, _ in peers.values()]
        row(prefix or "all", [f"{math.exp(np.mean(s)):.2f}" if s else "-" for s in logs])
    row("problems", [str(len(savings)) for savings, _ in peers.values()])
    row("CPU time, likewise", [f"{cpu:.2f}" for _, cpu in peers.values()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("optimizers", nargs="+", choices=OPTIMIZERS, metavar="OPTIMIZER", help=", ".join(OPTIMIZERS))
    parser.add_argument("--suite", choices=SUITES, default="main")
    parser.add_argument("--only", default="", help="the problems that match this regular expression")
    parser.add_argument("--seeds", type=int, default=15, help="0 runs nothing, and only prints the table")
    parser.add_argument("--results", type=Path, default=RESULTS, help="runs already in this folder are kept")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--detail", action="store_true", help="print a row for each problem")
    args = parser.parse_args()
    names = [name for name in SUITES[args.suite] if re.search(args.only, name)]
    if not names:
        parser.error(
            "no problem matches. The suites `tables` and `learning` need $FIELD_TABLES: see docs/benchmarks.md."
        )
    paths = [args.results / args.suite / f"{optimizer}.jsonl" for optimizer in args.optimizers]
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for path in paths:
        record(path.stem, args.suite, names, args.seeds, path, args.workers)
    print_table(paths, names, args.detail)


if __name__ == "__main__":
    main()
