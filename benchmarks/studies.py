"""What the command-line benchmarks share: a study in a scratch folder, and a timed command."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bocli import Study
from bocli.core.trial import Origin, Trial

# Linux reports a parent's memory as its child's, so a small launcher stands between.
LAUNCHER = (
    "import os, sys, time; t = time.perf_counter(); pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ);"
    "_, status, usage = os.wait4(pid, 0); print('\\n', time.perf_counter() - t, usage.ru_maxrss / 1024,"
    "file=sys.stderr); sys.exit(bool(status))"
)


class Timed(NamedTuple):
    seconds: float
    megabytes: float
    stdout: str


def timed(folder: Path, *words: Any) -> Timed:
    result = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *map(str, words)], cwd=folder, text=True, capture_output=True
    )
    if result.returncode:
        raise RuntimeError(result.stderr)
    return Timed(*map(float, result.stderr.split()[-2:]), result.stdout)


@contextmanager
def scratch(**config: Any) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        configure(Path(name), **config)
        yield Path(name)


def configure(folder: Path, **config: Any) -> None:
    (folder / "bocli.yaml").write_text(json.dumps({"objective": {"minimize": "y"}, "seed": 0} | config))


def cube(dimension: int) -> dict[str, dict[str, float]]:
    return {f"x{i}": {"low": 0.0, "high": 1.0} for i in range(dimension)}


def ripples(params: dict[str, Any]) -> float:
    x = np.array([value if isinstance(value, float) else int(value[1:]) / 1000 for value in params.values()])
    return float(((x - 0.3) ** 2 * np.linspace(1, 5, len(x))).sum() + 0.1 * np.sin(9 * x).sum())


def fill(folder: Path, points: list[dict[str, Any]]) -> None:
    """Records the points as finished trials, with the same two events each that a real study has."""
    study = Study.load(folder / "bocli.yaml")
    with study.transaction():
        for id, params in enumerate(points, 1):
            trial = study.record(Trial(id, "pending", params, {}, origin=Origin("random")))
            study.record(trial._replace(state="done", metrics={"y": ripples(params)}))


def random_points(space: dict[str, Any], count: int) -> list[dict[str, Any]]:
    rng = np.random.default_rng(0)
    columns = [
        rng.choice(spec["choices"], count).tolist() if "choices" in spec else rng.random(count).round(4).tolist()
        for spec in space.values()
    ]
    return [dict(zip(space, row)) for row in zip(*columns)]


def events(folder: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (folder / "bocli.jsonl").read_text().splitlines()]


def run_parts(*parts: Callable[[], None]) -> None:
    """Those named on the command line, or else all."""
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    by_name = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - by_name.keys():
        sys.exit(f"There is no part {unknown.pop()}. Choose from: {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        started = time.perf_counter()
        print(f"{name}: {by_name[name].__doc__}", flush=True)
        by_name[name]()
        print(f"({time.perf_counter() - started:.0f} s)\n", flush=True)
