"""The tables that have several tasks, each after earlier studies: of its other tasks, or one that misleads."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from problems import Params, Problem
from table_problems import ABOUT, Table, table_problem, tables


def draw(spec: dict[str, Any], rng: np.random.Generator) -> Any:
    if "choices" in spec:
        return spec["choices"][rng.integers(len(spec["choices"]))]
    if spec.get("log"):
        value = np.exp(rng.uniform(math.log(spec["low"]), math.log(spec["high"])))
        return float(np.clip(value, spec["low"], spec["high"]))
    return float(rng.uniform(spec["low"], spec["high"]))


def earlier_study(table: Table, rng: np.random.Generator, sign: int = 1) -> list[tuple[Params, float]]:
    """What a plain search left: random for its first half, then changes of one or two parameters of a leader."""
    trials: dict[tuple[Any, ...], tuple[Params, float]] = {}
    length = table.about["budget"]
    for _ in range(20 * length):
        params = {name: draw(spec, rng) for name, spec in table.space.items()}
        if len(trials) >= length // 2:
            leader = sorted(trials.values(), key=lambda trial: trial[1])[rng.integers(3)][0]
            params = leader | {str(name): params[name] for name in rng.choice(list(params), 2)}
        if not math.isnan(seen := table.measure(params, rng)[1]):
            trials.setdefault(tuple(params.values()), (params, sign * float(seen)))
        if len(trials) == length:
            break
    return list(trials.values())


def related(name: str, seed: int) -> Problem:
    """After one study of another task or, with an odd seed, up to four."""
    count, rng = ABOUT[name]["tasks"], np.random.default_rng([seed, 1])
    others = (seed + 1 + rng.permutation(count - 1)[: 4 if seed % 2 else 1]) % count
    return replace(table_problem(name, seed), earlier=[earlier_study(tables(name)[task], rng) for task in others])


def misled(name: str, seed: int) -> Problem:
    """After a study that rewarded the very opposite."""
    table = tables(name)[seed % ABOUT[name]["tasks"]]
    return replace(table_problem(name, seed), earlier=[earlier_study(table, np.random.default_rng([seed, 2]), -1)])


LEARNING_PROBLEMS: dict[str, Callable[[int], Problem]] = {
    f"{kind.__name__}/{name}": partial(kind, name)
    for kind in (related, misled)
    for name, about in ABOUT.items()
    if about.get("related")
}
