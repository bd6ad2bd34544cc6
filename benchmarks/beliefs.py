"""How far the model's answers can be trusted: `python beliefs.py [coverage] [exploring]`."""

from __future__ import annotations

import math

import numpy as np
from problems import PROBLEMS, Params, Problem
from studies import run_parts
from tuning_problems import TUNING_PROBLEMS

from bocli import Study

EVERY = PROBLEMS | TUNING_PROBLEMS


def observe(problem: Problem, params: Params) -> float:
    truth = problem.truth(params)
    return problem.observe(params) if problem.observe else truth


def searched(problem: Problem, count: int, seed: int, **sections: dict) -> Study:
    study = Study({"space": problem.space, "objective": {"minimize": "y"}, "seed": seed, **sections})
    for _ in range(count):
        trial = study.suggest()
        value = observe(problem, trial.params)
        study.fail(trial.id) if math.isnan(value) else study.register(trial.id, value)
    return study


def held_back(problem: Problem, count: int) -> list[dict]:
    study = Study({"space": problem.space, "objective": {"minimize": "y"}, "seed": 999, "search": {"method": "random"}})
    return [trial.params for trial in study.suggest_batch(count)]


def coverage() -> None:
    """the share of 60 held-back random points inside the 90% interval, over 5 seeds"""
    cases = [("random", 15), ("random", 50), ("gp", 15), ("gp", 50)]
    print(f"  {'after':<32}", *(f"{count} {method:<7}" for method, count in cases))
    for name in (
        "smooth/branin",
        "smooth/hartmann6",
        "smooth/bbob8-5d",
        "rugged/bbob15-5d",
        "rugged/bbob17-5d",
        "hpo/hpolib-protein_structure",
        "hpo/mlp-car",
        "hpo/nas-cifar10",
        "lab/arylation",
        "lab/crossed-barrel",
        "lab/hplc",
        "messy/noisy-hartmann6",
    ):
        shares = []
        for method, count in cases:
            inside = []
            for seed in range(5):
                problem = PROBLEMS[name](seed)
                study = searched(problem, count, seed, search={"method": method})
                for params in held_back(problem, 60):
                    _, low, high = study.predict(params)["y"]
                    inside.append(low <= observe(problem, params) <= high)
            shares.append(np.mean(inside))
        print(f"  {name:<32}", *(f"{share:<10.0%}" for share in shares), flush=True)


def interval_score(problem: Problem, seed: int) -> float:
    """Winkler's score of the 90% intervals at random points after 20 trials: their width, and 20 times any miss."""
    study, scores = searched(problem, min(20, problem.budget), seed), []
    for params in held_back(problem, 20) if study.beliefs().has_model else ():
        (_, low, high), value = study.predict(params)["y"], observe(problem, params)
        scores.append(high - low + 20 * np.maximum(max(low - value, value - high), 0))
    return float(np.nanmean(scores or [1.0]))


def exploring() -> None:
    """the prediction error after 40 trials of `explore`, over that after `random`; root mean square, 8 seeds"""
    for name in (
        "smooth/branin",
        "smooth/camel",
        "smooth/draw-4d",
        "smooth/hartmann6",
        "smooth/bbob8-5d",
        "messy/noisy-hartmann3",
        "lab/arylation",
        "lab/crossed-barrel",
    ):
        logs = []
        for seed in range(8):
            problem = EVERY[name](seed)
            points = held_back(problem, 150)
            errors = [
                np.mean([(study.predict(p)["y"].mean - problem.truth(p)) ** 2 for p in points])
                for study in (
                    searched(problem, 40, seed, acquisition={"kind": "explore"}),
                    searched(problem, 40, seed, search={"method": "random"}),
                )
            ]
            logs.append(math.log(errors[0] / errors[1]) / 2)
        print(f"  {name:<32} {math.exp(np.mean(logs)):.2f}", flush=True)


if __name__ == "__main__":
    run_parts(coverage, exploring)
