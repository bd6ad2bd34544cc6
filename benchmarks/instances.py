"""Racing over instances, on real programs and through the real command: `python instances.py [minisat] [zstd]`.

Each is set beside a study whose command loops over all the instances itself. The programs come from Debian.
"""

from __future__ import annotations

import itertools
import math
import shutil
import sysconfig
from pathlib import Path
from typing import Any

import numpy as np
from measure import interquartile_mean
from studies import configure, events, run_parts, scratch, timed

SEEDS, INSTANCES = range(40), 24
TRIALS, RACED_TRIALS = 40, 60  # A raced trial is cheaper, so the same runs buy more of them.
MINISAT = {
    "var-decay": {"low": 0.7, "high": 0.999, "default": 0.95},
    "cla-decay": {"low": 0.5, "high": 0.9999, "default": 0.999},
    "rnd-freq": {"low": 0, "high": 0.2, "default": 0},
    "rfirst": {"type": "int", "low": 20, "high": 5000, "log": True, "default": 100},
    "rinc": {"low": 1.5, "high": 4, "default": 2},
    "phase-saving": {"choices": [0, 1, 2], "default": 2},
    "ccmin-mode": {"choices": [0, 1, 2], "default": 2},
}
ZSTD = {
    "strat": {"type": "int", "low": 1, "high": 9, "default": 2},
    "wlog": {"type": "int", "low": 10, "high": 18, "default": 17},
    "hlog": {"type": "int", "low": 6, "high": 17, "default": 16},
    "clog": {"type": "int", "low": 6, "high": 17, "default": 15},
    "slog": {"type": "int", "low": 1, "high": 7, "default": 1},
    "mml": {"type": "int", "low": 3, "high": 7, "default": 5},
    "tlen": {"type": "int", "low": 1, "high": 256, "log": True, "default": 1},
}


def write_formulas(folder: Path) -> None:
    """Random 3-SAT at the ratio where it is hardest, in sizes that differ tenfold in effort."""
    rng = np.random.default_rng(0)
    for index in range(INSTANCES):
        count = 100 + 2 * index
        clauses = [(rng.choice(count, 3, replace=False) + 1) * rng.choice([-1, 1], 3) for _ in range(int(4.3 * count))]
        lines = [f"p cnf {count} {len(clauses)}", *(f"{a} {b} {c} 0" for a, b, c in clauses)]
        (folder / f"{index}.cnf").write_text("\n".join(lines) + "\n")


def copy_modules(folder: Path) -> None:
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    for path in itertools.islice((path for path in modules[::4] if path.stat().st_size > 2000), INSTANCES):
        shutil.copy(path, folder)


def best_by_runs(folder: Path, seed: int, space: dict[str, Any], objective: dict[str, Any]) -> np.ndarray:
    """The geometric mean of the best complete trial, after each run of the program."""
    trials = RACED_TRIALS if "instances" in objective else TRIALS
    configure(folder, space=space, objective={"minimize": "y"} | objective, seed=seed, budget={"trials": trials})
    timed(folder, "bocli", "run")
    best, curve = math.inf, []
    for event in (event for event in events(folder) if event["event"] == "result"):
        values = [evaluation["metrics"]["y"] for evaluation in event["evaluations"]]
        curve += [best] * (len(values) if "instances" in objective else INSTANCES)
        if event["state"] == "done":
            curve[-1] = best = min(best, math.exp(np.log(values).mean()))
    (folder / "bocli.jsonl").unlink()
    shutil.rmtree(folder / "bocli.trials")
    return np.array(curve)


def compare(space: dict[str, Any], command: str, fill: Any) -> None:
    mean = "awk '{ sum += log($1) } END { printf \"%.10g\\n\", exp(sum / NR) }'"
    objectives = (
        {"command": command, "instances": "inputs/*"},
        {"command": f"for input in inputs/*; do {command.replace('{instance}', '$input')}; done | {mean}"},
    )
    with scratch() as folder:
        (folder / "inputs").mkdir()
        fill(folder / "inputs")
        raced, whole = ([best_by_runs(folder, seed, space, objective) for seed in SEEDS] for objective in objectives)
    runs, most = np.mean([len(curve) for curve in raced]), TRIALS * INSTANCES
    ours, theirs = (
        interquartile_mean(np.array([np.pad(curve, (0, most), "edge")[:most] for curve in curves]))
        for curves in (raced, whole)
    )
    first, last = theirs[INSTANCES - 1], theirs[-1]
    print(f"  from {first:.6g}, all end at {last:.6g} in {most} runs, and racing at {ours[-1]:.6g} in {runs:.0f}")
    for share in (0.5, 0.75, 0.9, 0.99):
        reached = [curve <= first + share * (last - first) for curve in (ours, theirs)]
        raced_runs, all_runs = (np.argmax(each) + 1 if each.any() else math.inf for each in reached)
        print(f"  {share:.0%} of that gain: {raced_runs} runs against {all_runs}")


def minisat() -> None:
    """its conflicts on random formulas"""
    options = " ".join(f"-{name}={{{name}}}" for name in MINISAT)
    compare(MINISAT, f"(minisat {options} {{instance}} || true) | awk '/^conflicts/ {{ print $3 }}'", write_formulas)


def zstd() -> None:
    """the size to which it compresses modules of Python's library"""
    options = ",".join(f"{name}={{{name}}}" for name in ZSTD)
    compare(ZSTD, f"zstd -c --zstd={options} {{instance}} | wc -c", copy_modules)


if __name__ == "__main__":
    run_parts(minisat, zstd)
