"""Problems from tables of real measurements, in the folder $FIELD_TABLES. make_tables.py writes it.

The seed picks the task within a table, and orders the choices. A problem's value is its regret: 0 at the table's best,
and 1 at its median.
"""

from __future__ import annotations

import csv
import gzip
import json
import math
import os
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from problems import Params, Problem, Space

TABLES = Path(os.environ.get("FIELD_TABLES", "tables"))
ABOUT = {path.stem: json.loads(path.read_text()) for path in sorted(TABLES.glob("*.json"))}
SOLVED = 0.01  # Nearer to the best than this share of its value, and of its gap to the median, counts as solved.
WORST = 3.0  # The most regret that one result counts for.


def regret(value: float, best: float, median: float) -> float:
    gap = median - best or 1.0
    return float(np.clip((value - best) / gap, SOLVED * min(1, abs(best) / gap or 1), WORST))


def is_named(spec: dict[str, Any]) -> bool:
    return isinstance(spec.get("choices", [0])[0], str)


class Table:
    """One task of one table, as a function of any point of its space.

    By `lookup`, a point gets the nearest measured row, a forest's prediction, or the forest's most similar row.
    """

    def __init__(self, about: dict[str, Any], rows: list[dict[str, str]]):
        self.about, self.space, self.lookup = about, about["space"], about["lookup"]
        self.unordered = np.array([is_named(spec) for spec in self.space.values()])
        self.x = np.array([self.encode(row) for row in rows])
        self.y = np.array([float(row["y"] or "nan") for row in rows])
        self.rows, self.places = rows, {x.tobytes(): place for place, x in enumerate(self.x)}

    def encode(self, params: Params) -> np.ndarray:
        if total := self.about.get("mixture"):  # The parameters are weights, which every optimiser can handle.
            weights = np.array([float(params[name]) for name in self.space]) + 1e-9 * total
            return weights / weights.sum()

        def unit(spec: dict[str, Any], value: Any) -> float:
            if choices := spec.get("choices"):
                if is_named(spec):
                    return choices.index(value)
                return min(range(len(choices)), key=lambda i: abs(choices[i] - float(value))) / (len(choices) - 1)
            scale = math.log if spec.get("log") else float
            return (scale(float(value)) - scale(spec["low"])) / (scale(spec["high"]) - scale(spec["low"]))

        return np.array([unit(spec, params[name]) for name, spec in self.space.items()], dtype=float)

    def measure(self, params: Params, rng: np.random.Generator) -> tuple[float, float]:
        """The true value, and the one that is seen. NaN for a crash."""
        x = self.encode(params)
        if self.lookup == "forest":
            [value], _ = self._predict(x[None])
            noise = np.std(self._target - self._fitted[0]) * rng.standard_normal()
            return self._unwarp(value), self._unwarp(value + noise)
        return self.y[place := self.place(x)], self.y[place]

    def place(self, x: np.ndarray) -> int:
        """Of the row that stands for a point."""
        if self.lookup == "leaf":
            return (self._predict(x[None])[1] == self._fitted[1]).sum(axis=0).argmax()
        if (place := self.places.get(x.tobytes())) is None:
            return np.where(self.unordered, self.x != x, (self.x - x) ** 2).sum(axis=1).argmin()
        return place

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The best true value, and the median one."""
        values = self._unwarp(self._fitted[0]) if self.lookup == "forest" else self.y
        return float(np.nanmin(values)), float(np.nanmedian(values))

    @cached_property
    def _target(self) -> np.ndarray:
        if self.lookup == "leaf":
            return np.nan_to_num(self.y, nan=np.inf).argsort().argsort() / len(self.y)
        return np.log(self.y) if self.about.get("log_y") else self.y

    def _unwarp(self, value: Any) -> Any:
        return np.exp(value) if self.about.get("log_y") else value

    @cached_property
    def _trees(self) -> list[Any]:
        from sklearn.ensemble import ExtraTreesRegressor

        forest = ExtraTreesRegressor(30, min_samples_leaf=3, random_state=0).fit(self._one_hot(self.x), self._target)
        return [tree.tree_ for tree in forest]

    @cached_property
    def _fitted(self) -> tuple[np.ndarray, np.ndarray]:
        return self._predict(self.x)

    def _predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The forest's prediction, and each tree's leaf."""
        wide = self._one_hot(x)
        leaves = np.array([tree.apply(wide) for tree in self._trees])
        return np.mean([tree.value[leaf, 0, 0] for tree, leaf in zip(self._trees, leaves)], axis=0), leaves

    def _one_hot(self, x: np.ndarray) -> np.ndarray:
        columns = [
            x[:, [i]] == np.arange(len(spec["choices"])) if is_named(spec) else x[:, [i]]
            for i, spec in enumerate(self.space.values())
        ]
        return np.hstack(columns).astype(np.float32)


@cache
def tables(name: str) -> list[Table]:
    tasks: dict[str, list[dict[str, str]]] = {}
    with gzip.open(TABLES / f"{name}.csv.gz", "rt", encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            tasks.setdefault(row["task"], []).append(row)
    rows = list(tasks.values())
    return [Table(ABOUT[name], rows[i]) for i in np.random.default_rng(0).permutation(len(rows))]


def table_problem(name: str, seed: int, thinned: bool = False) -> Problem:
    """`thinned` drops some levels at random, so that tuning cannot learn where one table's best happens to lie."""
    table, order, noise = (
        tables(name)[seed % ABOUT[name]["tasks"]],
        np.random.default_rng(seed),
        np.random.default_rng([seed, 4]),
    )
    space: Space = {}
    for parameter, spec in table.space.items():
        if thinned and len(levels := spec.get("choices", ())) >= 4 and order.random() < 0.5:
            spec = {"choices": [levels[i] for i in sorted(order.permutation(len(levels))[: round(0.8 * len(levels))])]}
        space[parameter] = {"choices": order.permutation(spec["choices"]).tolist()} if is_named(spec) else spec
    seen = math.nan

    def truth(params: Params) -> float:
        nonlocal seen
        value, seen = table.measure(params, noise)
        return regret(value, *table.scale)

    solved = regret(table.scale[0], *table.scale)
    return Problem(
        space, table.about["budget"], truth, lambda _: float(seen), solved=solved, is_exact=table.lookup == "nearest"
    )


TABLE_PROBLEMS: dict[str, Callable[..., Problem]] = {
    f"{about['group']}/{name}": partial(table_problem, name)
    for name, about in sorted(ABOUT.items(), key=lambda item: item[1]["group"])
    if about.get("cold", True)
}
