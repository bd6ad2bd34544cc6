"""Budgets of time, of cost and of steps, on the tables: `python spending.py bocli bocli-blind optuna-gp`.

time/: the objective is the run time. cost/: training has a cost. Both buy half the usual number of typical trials.
curves/: real learning curves, and the steps of 15 whole trainings.
"""

from __future__ import annotations

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import json
import math
import re
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from evaluations import RESULTS, print_table
from measure import Run, load
from optimizers import OPTIMIZERS
from problems import Params
from table_problems import ABOUT, WORST, regret, table_problem, tables

from bocli import Exhausted, Study

TICKS, TRAININGS = 200, 15  # A budget is scored in so many equal parts.
GLANCE = 1.08  # A timed run can be ended each time that it has grown by this factor.
MOST = 250  # Trials. A run that has not spent its budget by then gains nothing more.

Watch = Callable[[float, Any], bool]  # Given a value and its step, or the seconds so far and None: is it to end?

NAMES = [
    *(f"time/{name}" for name, about in ABOUT.items() if about.get("timed")),
    *(f"cost/{name}" for name, about in ABOUT.items() if about["has_cost"]),
    *(
        f"curves/{n}-{task}"
        for n, about in ABOUT.items()
        if about["lookup"] == "leaf"
        for task in range(about["tasks"])
    ),
]


class Over(Exception):
    """The budget is used, or the problem is solved."""


class Game:
    """One problem under one seed, and what has been spent on it."""

    def __init__(self, name: str, seed: int):
        self.kind, table = name.split("/")
        if self.kind == "curves":
            table, task = table.rsplit("-", 1)
            self.table, self.problem = tables(table)[int(task)], table_problem(table, seed)
            self.problem = replace(self.problem, space=_trimmed(self.table.space, np.random.default_rng([seed, 5])))
            self.budget = TRAININGS * len(self.table.rows[0]["curve"].split())
        else:
            self.table, self.problem = tables(table)[seed % ABOUT[table]["tasks"]], table_problem(table, seed)
            y, is_timed = self.table.y, self.kind == "time"
            self.costs = (
                np.nan_to_num(y, nan=np.nanmedian(y)) if is_timed else [float(r["cost"]) for r in self.table.rows]
            )
            self.budget = self.problem.budget / 2 * float((np.median if is_timed else np.mean)(self.costs))
        self.spent, self.trials, self.steps = 0.0, 0, [[1, WORST]]

    def evaluate(self, params: Params, watch: Watch = lambda value, step: False) -> tuple[float | None, float]:
        """The result, which is NaN for a crash and None if it was ended, and its cost."""
        table, looks = self.table, []
        place = table.place(table.encode(params))
        if self.kind == "curves":
            curve = [float(value) for value in table.rows[place]["curve"].split()]
            cost = next((step for step, value in enumerate(curve, 1) if not math.isfinite(value)), len(curve))
            looks = [(value, step, step) for step, value in enumerate(curve[: cost - 1], 1)]
        else:
            cost = float(self.costs[place])
            times = np.exp(np.arange(math.log(min(self.costs) / 2), math.log(cost), math.log(GLANCE))).tolist()
            looks = [(seconds, None, seconds) for seconds in times if self.kind == "time"]
        ended_at = next((paid for value, step, paid in looks if watch(value, step)), None)
        self.spent, self.trials = self.spent + (ended_at or cost), self.trials + 1
        if self.spent > self.budget or self.trials > MOST or self.steps[-1][1] <= regret(table.scale[0], *table.scale):
            raise Over
        if not ended_at and (score := regret(table.y[place], *table.scale)) < self.steps[-1][1]:
            self.steps.append([max(math.ceil(self.spent / self.budget * TICKS - 1e-9), 1), score])
        return None if ended_at else float(table.y[place]), cost


def _trimmed(space: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    """Up to a third is cut off one end of each log range, or the centre alone would solve some tasks."""
    trimmed = {}
    for name, spec in space.items():
        end, other = rng.permutation(["low", "high"]).tolist()
        trimmed[name] = spec | {end: spec[end] * (spec[other] / spec[end]) ** rng.uniform(0, 1 / 3)}
    return trimmed


def bocli(game: Game, seed: int) -> None:
    metric = "seconds" if game.kind == "time" else "y"
    budget = {} if game.kind == "curves" else {"cost": game.budget}
    study = Study({"space": game.problem.space, "objective": {"minimize": metric}, "budget": budget, "seed": seed})
    with suppress(Exhausted):
        while True:
            trial = study.suggest()
            y, cost = game.evaluate(trial.params, partial(study.progress, trial.id))
            if y is not None and math.isnan(y):
                study.fail(trial.id)
            elif y is not None:
                study.register(trial.id, ({"seconds": cost} if budget else {}) | {metric: y})


def blind(optimizer: str, game: Game, seed: int) -> None:
    """Told only the space."""
    OPTIMIZERS[optimizer](replace(game.problem, budget=MOST), seed, lambda params: game.evaluate(params)[0])


def hyperband(game: Game, seed: int) -> None:
    """Optuna's TPE with its Hyperband pruner, for the curves."""
    import optuna

    def objective(trial: Any) -> float:
        def watch(value: float, step: int) -> bool:
            trial.report(value, step)
            return trial.should_prune()

        params = {name: trial.suggest_float(name, **spec) for name, spec in game.problem.space.items()}
        if (y := game.evaluate(params, watch)[0]) is None:
            raise optuna.TrialPruned
        results.append(y if math.isfinite(y) else max(filter(math.isfinite, results), default=math.nan))
        return results[-1]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    results: list[float] = []
    pruner, sampler = (
        optuna.pruners.HyperbandPruner(max_resource=game.budget // TRAININGS),
        optuna.samplers.TPESampler(seed=seed),
    )
    optuna.create_study(study_name=str(seed), sampler=sampler, pruner=pruner).optimize(objective, n_trials=MOST)


PLAYERS: dict[str, Callable[[Game, int], None]] = {
    "bocli": bocli,
    "bocli-blind": partial(blind, "bocli"),
    "optuna-gp": partial(blind, "optuna-gp-helped"),
    "optuna-hyperband": hyperband,
}


def run_once(job: tuple[str, str, int]) -> Run:
    player, name, seed = job
    warnings.simplefilter("ignore")
    game, start = Game(name, seed), time.process_time()
    with suppress(Over):
        PLAYERS[player](game, seed)
    return {"problem": name, "seed": seed, "budget": TICKS, "steps": game.steps, "cpu_s": time.process_time() - start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("players", nargs="+", choices=PLAYERS, help="the first is set beside the others")
    parser.add_argument("--only", default="", help="the problems that match this regular expression")
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--results", type=Path, default=RESULTS, help="runs already in this folder are kept")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    args = parser.parse_args()
    if not (names := [name for name in NAMES if re.search(args.only, name)]):
        parser.error("no problem matches. The tables come from $FIELD_TABLES: see docs/benchmarks.md.")
    paths = [args.results / "spending" / f"{player}.jsonl" for player in args.players]
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for path in paths:
        done, playable = load(path), [n for n in names if path.stem != "optuna-hyperband" or n.startswith("curves")]
        jobs = [(path.stem, name, seed) for seed in range(args.seeds) for name in playable if seed not in done[name]]
        with ProcessPoolExecutor(args.workers) as pool, path.open("a") as file:
            for run in pool.map(run_once, jobs):
                print(json.dumps(run), file=file, flush=True)
    print_table(paths, names, detail=True)


if __name__ == "__main__":
    main()
