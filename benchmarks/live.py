"""Tunes a real solver's run time for two minutes, beside Optuna: `python live.py`.

It needs minisat, and a quiet machine.
"""

from __future__ import annotations

import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
from instances import MINISAT, filled, write_formula
from studies import configure, run_parts, scratch, timed

from bocli import Study

SEEDS, SECONDS = range(3), 120
OPTIONS = " ".join(f"-{name}={{{name}}}" for name in MINISAT)
COMMAND = f"for formula in *.cnf; do minisat -verb=0 {OPTIONS} $formula; done; true"


def seconds_of(folder: Path, params: dict[str, Any]) -> float:
    return timed(folder, "bash", "-c", filled(COMMAND, params)).seconds


def bocli(folder: Path, seed: int) -> tuple[dict[str, Any], int]:
    objective = {"minimize": "seconds", "command": COMMAND}
    configure(folder, space=MINISAT, objective=objective, seed=seed, history=f"{seed}.jsonl")
    subprocess.run(["bocli", "run", "--time", str(SECONDS)], cwd=folder, check=True, capture_output=True)
    study = Study.load(folder / "bocli.yaml")
    return study.best().params, study.ledger.finished


def optuna(folder: Path, seed: int) -> tuple[dict[str, Any], int]:
    import optuna as peer

    def objective(trial: Any) -> float:
        for name, spec in MINISAT.items():
            if "choices" in spec:
                trial.suggest_int(name, min(spec["choices"]), max(spec["choices"]))
            else:
                suggest = trial.suggest_int if "type" in spec else trial.suggest_float
                suggest(name, spec["low"], spec["high"], log=spec.get("log", False))
        return seconds_of(folder, trial.params)

    peer.logging.set_verbosity(peer.logging.ERROR)
    study = peer.create_study(sampler=peer.samplers.GPSampler(seed=seed))
    study.optimize(objective, timeout=SECONDS)
    return study.best_params, len(study.trials)


def minisat() -> None:
    """the winner's time on four random formulas, measured again; the trials; and how long the search really took"""
    with scratch() as folder:
        for number in range(4):
            write_formula(folder / f"{number}.cnf", 190, np.random.default_rng([number, 7]))
        for seed in SEEDS:
            for player in (bocli, optuna):
                started = time.monotonic()
                params, trials = player(folder, seed)
                took, best = time.monotonic() - started, statistics.median(seconds_of(folder, params) for _ in range(5))
                print(f"  {player.__name__:<7} {best:.2f} s, after {trials} trials in {took:.0f} s", flush=True)


if __name__ == "__main__":
    run_parts(minisat)
