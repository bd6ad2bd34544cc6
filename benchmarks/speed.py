"""How soon commands answer: `python speed.py [beside_optuna] [commands] [methods] [learning]`."""

from __future__ import annotations

import json
import statistics
import time
from pathlib import Path
from typing import Any

from studies import Timed, configure, cube, fill, random_points, ripples, run_parts, scratch, timed

from bocli import Study

REPEATS = 5
STORAGE = ["--storage", "optuna.log", "--storage-class", "JournalFileBackend", "--study-name", "s"]


def median_of(folder: Path, commands: list[list[Any]], repeats: int = REPEATS) -> list[Timed]:
    """The commands take turns, and each starts from the same history."""
    saved = {path: path.read_bytes() for path in (folder / "bocli.jsonl", folder / "optuna.log") if path.exists()}
    runs: list[list[Timed]] = [[] for _ in commands]
    for _ in range(repeats):
        for words, times in zip(commands, runs):
            times.append(timed(folder, *words))
            for path, content in saved.items():
                path.write_bytes(content)
    return [sorted(times)[len(times) // 2] for times in runs]


def fill_optuna(folder: Path, points: list[dict[str, float]]) -> str:
    """Gives the search space as `optuna ask` takes it."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    axes = {name: optuna.distributions.FloatDistribution(0, 1) for name in points[0]}
    backend = optuna.storages.journal.JournalFileBackend(str(folder / "optuna.log"))
    study = optuna.create_study(storage=optuna.storages.JournalStorage(backend), study_name="s")
    # One line a trial, where `ask` and `tell` would write eight. That is Optuna's best case.
    study.add_trials([optuna.trial.create_trial(params=p, distributions=axes, value=ripples(p)) for p in points])
    study.ask(axes)
    return json.dumps(
        {name: json.loads(optuna.distributions.distribution_to_json(axis)) for name, axis in axes.items()}
    )


def beside_optuna() -> None:
    """whole commands, in seconds"""

    def compare(label: str, folder: Path, ours: list[Any], theirs: list[Any], repeats: int = REPEATS) -> None:
        we, they = median_of(folder, [["bocli", *ours], ["optuna", *theirs, *STORAGE]], repeats)
        print(
            f"  {label:<44} bocli {we.seconds:.3f} ({we.megabytes:.0f} MB)  optuna {they.seconds:.3f} "
            f"({they.megabytes:.0f} MB)  ratio {they.seconds / we.seconds:.1f}",
            flush=True,
        )

    for dimension, count, peers_count, sampler in [
        (6, 100, 100, "GP"),
        (6, 1000, 1000, "GP"),
        (6, 10_000, 10_000, "TPE"),
        (100, 300, 100, "GP"),
    ]:
        with scratch(space=cube(dimension)) as folder:
            fill(folder, random_points(cube(dimension), count))
            space = fill_optuna(folder, random_points(cube(6), peers_count))
            compare(
                f"suggest, {dimension} parameters, {count} trials; {sampler}",
                folder,
                ["suggest"],
                ["ask", "--sampler", f"{sampler}Sampler", "--search-space", space],
                3 if count == 1000 else REPEATS,
            )
            if dimension == 6:
                timed(folder, "bocli", "suggest")
                compare(
                    f"register, {count} trials",
                    folder,
                    ["register", count + 1, "--value", 1],
                    ["tell", "--trial-number", count, "--values", 1],
                )
                compare(f"best, {count} trials", folder, ["best"], ["best-trial"])


def commands() -> None:
    """seconds (peak MB) on small and large studies"""
    choices = cube(3) | {"c": {"choices": [f"c{i}" for i in range(1000)]}}
    studies = {
        "4 x 30": (cube(4), 30),
        "12 x 2,000": (cube(12), 2000),
        "6 x 100,000": (cube(6), 100_000),
        "200 x 300": (cube(200), 300),
        "1,000 choices x 300": (choices, 300),
    }
    table: dict[str, list[str]] = {"parameters x trials": list(studies)}
    for space, count in studies.values():
        with scratch(space=space) as folder:
            fill(folder, points := random_points(space, count))
            point = [f"{name}={value}" for name, value in points[0].items()]
            lines = {
                "check": [],
                "suggest": [],
                "register": [*point, "y=1"],
                "probe": point,
                "amend": [1, "y=1"],
                "discard": [1],
                "best": [],
                "best --model": [],
                "trials": [],
                "predict": point,
                "status": [],
                "report": [],
                "report --format html": [],
            }
            results = median_of(folder, [["bocli", *name.split(), *more] for name, more in lines.items()], 1)
            for name, result in zip(lines, results):
                table.setdefault(f"`{name}`", []).append(f"{result.seconds:.2f} ({result.megabytes:.0f})")
    print("\n".join(f"| {name} | {' | '.join(cells)} |" for name, cells in table.items()))


def methods() -> None:
    """seconds for `bocli suggest` / for a further `Study.suggest`, 8 parameters with 40 and 2,000 trials; -n 96"""
    variants = {
        f"`{name}`": {"search": {"method": name}} for name in ("gp", "tpe", "cmaes", "spsa", "sobol", "random", "grid")
    }
    variants |= {f"`gp`, `{kind}`": {"acquisition": {"kind": kind}} for kind in ("ei", "pi", "ucb", "kg", "explore")}
    variants["`gp`, a mixture"] = {"constraints": [" + ".join(cube(8)) + " == 1"]}
    for name, sections in variants.items():
        cells = []
        for count in (40, 2000):
            with scratch(space=cube(8)) as folder:
                fill(folder, random_points(cube(8), count))
                configure(folder, space=cube(8), **sections)
                [command] = median_of(folder, [["bocli", "suggest"]], 1)
                if count == 40:
                    [plate] = median_of(folder, [["bocli", "suggest", "-n", 96]], 1)
                study, seconds = Study.load(folder / "bocli.yaml"), []
                for _ in range(4):
                    started = time.perf_counter()
                    trial = study.suggest()
                    seconds.append(time.perf_counter() - started)
                    study.register(trial.id, ripples(trial.params))
                cells.append(f"{command.seconds:.2f} / {statistics.median(seconds[1:]):.3f}")
        print(f"| {name} | {' | '.join(cells)} | {plate.seconds:.1f} |", flush=True)


def learning() -> None:
    """seconds for `suggest` after 20 results of 6 parameters, without and with ten earlier histories of 500 trials"""
    points = random_points(cube(6), 5020)
    with scratch(space=cube(6)) as folder:
        for number in range(10):
            fill(folder, points[500 * number : 500 * (number + 1)])
            (folder / "bocli.jsonl").rename(folder / f"earlier-{number}.jsonl")
        fill(folder, points[-20:])
        (folder / "cold.yaml").write_text((folder / "bocli.yaml").read_text())
        configure(folder, space=cube(6), learn_from="earlier-*.jsonl")
        cold = ["bocli", "suggest", "-c", "cold.yaml", "--history", "bocli.jsonl"]
        without, learned = median_of(folder, [cold, ["bocli", "suggest"]])
        print(f"  {without.seconds:.2f} and {learned.seconds:.2f}")


if __name__ == "__main__":
    run_parts(beside_optuna, commands, methods, learning)
