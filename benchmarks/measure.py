"""How many evaluations one optimiser needs beside another. docs/benchmarks.md defines the figure."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

CHECKPOINTS = (0.5, 0.75, 1.0)  # Shares of the budget at which two optimisers are compared.
MAX_RATIO = 8.0  # So that no single problem carries the mean.
TIE = 3e-4  # Results that differ by less than this share are equal.

Run = dict[str, Any]
Runs = dict[str, dict[int, Run]]  # By problem, then seed.


def load(path: Path) -> Runs:
    runs: Runs = defaultdict(dict)
    for run in map(json.loads, path.read_text().splitlines() if path.exists() else []):
        runs[run["problem"]][run["seed"]] = run
    return runs


def typical_curve(runs: list[Run]) -> np.ndarray:
    """Best value so far after each evaluation: the interquartile mean over the runs."""
    curves = np.full((len(runs), runs[0]["budget"]), np.inf)
    for curve, run in zip(curves, runs):
        for n, value in run["steps"]:
            curve[n - 1 :] = value
    return interquartile_mean(curves)


def interquartile_mean(runs: np.ndarray) -> np.ndarray:
    trim = len(runs) // 4
    return np.sort(runs, axis=0)[trim : len(runs) - trim].mean(axis=0)


def log_saving(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Log of their evaluations over ours, for the result that the one behind has at each checkpoint.

    The one behind is charged all that it spent. Otherwise a good first guess and no progress would win.
    """
    ratios = []
    for share in CHECKPOINTS:
        spent = round(share * len(ours))
        target = max(ours[spent - 1], theirs[spent - 1])
        tied = math.isclose(ours[spent - 1], theirs[spent - 1], rel_tol=TIE)
        we_need, they_need = (
            np.argmax(curve <= target) + 1 if tied or curve[spent - 1] < target else spent for curve in (ours, theirs)
        )
        ratios.append(they_need / we_need)
    return float(np.log(np.clip(ratios, 1 / MAX_RATIO, MAX_RATIO)).mean())


def compare(ours: Runs, theirs: Runs, names: list[str]) -> tuple[dict[str, float], float]:
    """The log saving on each problem, and their CPU time over ours, on the seeds that both ran."""
    savings, cpu = {}, np.zeros(2)
    for name in names:
        if seeds := sorted(ours[name].keys() & theirs[name].keys()):
            pair = [[runs[name][seed] for seed in seeds] for runs in (ours, theirs)]
            savings[name] = log_saving(*map(typical_curve, pair))
            cpu += [sum(run["cpu_s"] for run in runs) for runs in pair]
    return savings, cpu[1] / max(cpu[0], 1e-9)
