"""Racing over instances, on real programs and through the real command: `python instances.py [minisat] [zstd]`.

Each is set beside a study of as many trials whose command loops over all the instances itself. The winners are also
measured on inputs that neither study saw. The programs come from Debian.
"""

from __future__ import annotations

import itertools
import re
import shutil
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from studies import configure, run_parts, scratch, timed

from bocli import Study

SEEDS, TRIALS, INSTANCES = range(40), 40, 24
MINISAT = {  # Without its defaults, which no study beats on new formulas.
    "var-decay": {"low": 0.7, "high": 0.999},
    "cla-decay": {"low": 0.5, "high": 0.9999},
    "rnd-freq": {"low": 0, "high": 0.2},
    "rfirst": {"type": "int", "low": 20, "high": 5000, "log": True},
    "rinc": {"low": 1.5, "high": 4},
    "phase-saving": {"choices": [0, 1, 2]},
    "ccmin-mode": {"choices": [0, 1, 2]},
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


def write_formula(path: Path, count: int, rng: np.random.Generator) -> None:
    """Random 3-SAT over so many variables, at the ratio where it is hardest."""
    clauses = [(rng.choice(count, 3, replace=False) + 1) * rng.choice([-1, 1], 3) for _ in range(int(4.3 * count))]
    path.write_text("\n".join([f"p cnf {count} {len(clauses)}", *(f"{a} {b} {c} 0" for a, b, c in clauses)]) + "\n")


def write_formulas(folder: Path, draw: int) -> None:
    """In sizes that differ tenfold in effort."""
    rng = np.random.default_rng(draw)
    for index in range(INSTANCES):
        write_formula(folder / f"{index}.cnf", 100 + 2 * index, rng)


def copy_modules(folder: Path, draw: int) -> None:
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    for path in itertools.islice((path for path in modules[draw::4] if path.stat().st_size > 2000), INSTANCES):
        shutil.copy(path, folder)


def tuned(folder: Path, seed: int, space: dict[str, Any], objective: dict[str, Any], command: str) -> list[float]:
    """The runs of the program; then the first trial and the winner, each on the inputs and on the unseen ones."""
    configure(folder, space=space, objective={"minimize": "y"} | objective, seed=seed, budget={"trials": TRIALS})
    timed(folder, "bocli", "run")
    study = Study.load(folder / "bocli.yaml")
    runs = sum(len(trial.evaluations) if trial.has_instances else INSTANCES for trial in study.trials)
    lines = [
        over(inputs, filled(command, trial.params))
        for trial in (study.trial(1), study.best())
        for inputs in ("inputs", "unseen")
    ]
    (folder / "bocli.jsonl").unlink()
    shutil.rmtree(folder / "bocli.trials")
    return [runs, *map(float, timed(folder, "bash", "-c", "\n".join(lines)).stdout.split())]


def filled(command: str, params: dict[str, Any]) -> str:
    return re.sub(r"\{([\w-]+)\}", lambda name: str(params.get(name[1], name[0])), command)


def over(inputs: str, command: str) -> str:
    """The command that prints the geometric mean over a folder."""
    mean = "awk '{ sum += log($1) } END { printf \"%.10g\\n\", exp(sum / NR) }'"
    return f"for input in {inputs}/*; do {command.replace('{instance}', '$input')}; done | {mean}"


def compare(space: dict[str, Any], command: str, fill: Callable[[Path, int], None]) -> None:
    objectives = {"racing": {"command": command, "instances": "inputs/*"}, "all": {"command": over("inputs", command)}}
    with scratch() as folder:
        for draw, inputs in enumerate(("inputs", "unseen")):
            (folder / inputs).mkdir()
            fill(folder / inputs, draw)
        for name, objective in objectives.items():
            rows = np.array([tuned(folder, seed, space, objective, command) for seed in SEEDS])
            for average, values in (("median", np.median(rows, axis=0)), ("mean", rows.mean(axis=0))):
                print(
                    "  {} ({}): {:.0f} runs; from {:.1f} and {:.1f} unseen, to {:.1f} and {:.1f}".format(
                        name, average, *values
                    ),
                    flush=True,
                )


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
