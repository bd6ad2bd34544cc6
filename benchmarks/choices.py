"""Features and candidates: `python choices.py [features] [shuffled] [campaign] [library]`.

All but `library` need the tables of table_problems.py.
"""

from __future__ import annotations

import csv
import math
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from measure import Run, log_saving, typical_curve
from problems import Problem, Space
from studies import configure, cube, fill, random_points, run_parts, scratch, timed
from table_problems import ABOUT, TABLES, table_problem

from bocli import Exhausted, Study

SEEDS = range(16)


def described(name: str, problem: Problem, folder: Path = TABLES) -> Space:
    sheets = {parameter: {"features": folder / f"{name}.{parameter}.csv"} for parameter in ABOUT[name]["features"]}
    return {parameter: spec | sheets.get(parameter, {}) for parameter, spec in problem.space.items()}


@contextmanager
def shuffled_sheets(name: str, seed: int) -> Iterator[Path]:
    """A folder with the table's features, each row under the name of another choice."""
    with tempfile.TemporaryDirectory() as folder:
        for path in sorted(TABLES.glob(f"{name}.*.csv")):
            with path.open(newline="", encoding="utf-8") as file:
                header, *rows = csv.reader(file)
            names = np.random.default_rng([seed, 8]).permutation([row[0] for row in rows])
            with Path(folder, path.name).open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([header, *([choice, *row[1:]] for choice, row in zip(names, rows))])
        yield Path(folder)


def results(problem: Problem, space: Space, seed: int, batch: int = 1) -> Iterator[tuple[float, float]]:
    """Each trial's regret, and the value that was measured."""
    study = Study({"space": space, "objective": {"minimize": "y"}, "seed": seed})
    with suppress(Exhausted):
        while True:
            for trial in study.suggest_batch(batch):
                regret, seen = problem.truth(trial.params), problem.observe(trial.params)
                study.fail(trial.id) if math.isnan(seen) else study.register(trial.id, seen)
                yield regret, seen


def run(problem: Problem, space: Space, seed: int) -> Run:
    steps = [(1, math.inf)]
    for count, (regret, _) in zip(range(1, problem.budget + 1), results(problem, space, seed)):
        if regret < steps[-1][1]:
            steps.append((count, regret))
    return {"budget": problem.budget, "steps": steps}


def savings(is_shuffled: bool) -> None:
    logs = {}
    for name in (name for name, about in ABOUT.items() if about["features"]):
        told, plain = [], []
        for seed in SEEDS:
            problem = table_problem(name, seed)
            with shuffled_sheets(name, seed) as folder:
                told.append(run(problem, described(name, problem, folder if is_shuffled else TABLES), seed))
            plain.append(run(problem, problem.space, seed))
        logs[name] = log_saving(typical_curve(told), typical_curve(plain))
    for name, log in (logs | {"all": statistics.mean(logs.values())}).items():
        print(f"  {name}: {math.exp(log):.2f}")


def features() -> None:
    """evaluations without features over evaluations with them"""
    savings(is_shuffled=False)


def shuffled() -> None:
    """the same, with features that are of no use"""
    savings(is_shuffled=True)


def campaign() -> None:
    """experiments to a yield of 99 in the arylation table, in whole batches of 5"""
    for has_features in (True, False):
        counts = []
        for seed in range(100):
            problem = table_problem("arylation", seed)
            trials = results(problem, described("arylation", problem) if has_features else problem.space, seed, 5)
            first = next((count for count, (_, seen) in zip(range(1, 101), trials) if seen <= -99), math.inf)
            counts.append(5 * np.ceil(first / 5))
        print(
            f"  {'with' if has_features else 'without'} features: median {np.median(counts[:20]):g} over 20 seeds, and "
            f"{np.median(counts):g} over 100, of which {sum(count <= 20 for count in counts)} need 20 or fewer"
        )


def library() -> None:
    """one suggestion after 50 results, with 100,000 candidates of 8 parameters and with none"""
    space = cube(7) | {"c": {"choices": [f"c{i}" for i in range(20)]}}
    points = random_points(space, 100_000)
    with scratch(space=space) as folder:
        fill(folder, points[:50])
        with (folder / "library.csv").open("w", newline="") as file:
            csv.writer(file).writerows([space, *(point.values() for point in points)])
        for keys in ({"candidates": "library.csv"}, {}):
            configure(folder, space=space, **keys)
            best = min(timed(folder, "bocli", "suggest", "--dry-run") for _ in range(5))
            print(f"  {'with' if keys else 'without'}: {best.seconds:.2f} s, {best.megabytes:.0f} MB")


if __name__ == "__main__":
    run_parts(features, shuffled, campaign, library)
