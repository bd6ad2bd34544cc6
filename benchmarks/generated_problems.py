"""Made-up problems that behave like tables of real measurements. Each seed draws another, so none can be learned."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np
from problems import Params, Problem, Space, box, vector
from table_problems import regret
from tuning_problems import random_surface, screen_yields


def on_grid(named: list[int], ladders: list[int], values: np.ndarray, budget: int) -> Problem:
    """`values` has an axis for each parameter: first those whose levels are names, then the ordered ones."""
    levels = [list(map(str, range(count))) for count in named] + [list(range(count)) for count in ladders]
    space: Space = {f"x{i}": {"choices": choices} for i, choices in enumerate(levels)}
    scale = values.min(), np.median(values)

    def observe(params: Params) -> float:
        return float(values[tuple(int(params[name]) for name in space)])

    return Problem(space, budget, lambda p: regret(observe(p), *scale), observe, solved=regret(scale[0], *scale))


def screen(seed: int) -> Problem:
    named, ladders, yields = screen_yields(100 + seed)
    return on_grid(named, ladders, -yields, 40)


def program(seed: int) -> Problem:
    """A run time: the sum of a few stages, in each of which some settings multiply, and act together in pairs."""
    rng = np.random.default_rng([seed, 6])
    named = [2] * rng.integers(0, 4) + rng.integers(3, 6, rng.integers(1, 3)).tolist()
    ladders = rng.integers(3, 9, rng.integers(2, 5)).tolist()
    shape = named + ladders

    def effect(axis: int) -> np.ndarray:
        x, rough = np.linspace(0, 1, shape[axis])[:: rng.choice([1, -1])], rng.standard_normal(shape[axis])
        forms = [x, np.exp(-4 * x), (x - rng.random()) ** 2, x > rng.random(), x + 0.4 * rough]
        values = rough if axis < len(named) else forms[rng.integers(len(forms))].astype(float)
        values = (values - values.mean()) / (values.std() or 1)
        return values.reshape([-1 if other == axis else 1 for other in range(len(shape))])

    weights, total = np.exp(1.1 * rng.standard_normal(len(shape))), np.zeros(shape)
    weights *= rng.uniform(0.5, 1.5) / np.linalg.norm(weights)
    for _ in range(rng.integers(1, 4)):
        stage = rng.normal() + sum(weight * rng.random() * effect(axis) for axis, weight in enumerate(weights))
        for i, j in itertools.combinations(range(len(shape)), 2):
            stage = stage + 0.6 * weights[i] * weights[j] * effect(i) * effect(j)
        total += np.exp(stage)
    return on_grid(named, ladders, total * np.exp(0.01 * rng.standard_normal(shape)), 36)


def recipe(seed: int) -> Problem:
    """A mixture, given as weights, whose best leaves some ingredients out."""
    rng = np.random.default_rng([seed, 7])
    count = int(rng.integers(4, 7))
    ripple, effects = random_surface(rng, np.full(count, 0.45), smoothness=3), rng.standard_normal(count)
    synergies, noise = np.triu(2.5 * rng.standard_normal((count, count)), 1), rng.choice([0, 0.1, 0.25])

    def surface(weights: np.ndarray) -> np.ndarray:
        x = (weights + 1e-9) / (weights + 1e-9).sum(axis=-1, keepdims=True)
        return x @ effects + ((x @ synergies) * x).sum(axis=-1) + 0.5 * ripple(x)

    sample = surface(rng.dirichlet(np.full(count, 0.35), 1000))
    scale = 10 + sample.min(), 10 + np.median(sample)
    return Problem(
        box([(0, 1)] * count),
        36,
        lambda p: regret(10 + surface(vector(p)), *scale),
        lambda p: float(10 + surface(vector(p)) + noise * sample.std() * rng.standard_normal()),
        solved=regret(scale[0], *scale),
    )


GENERATED_PROBLEMS: dict[str, Callable[[int], Problem]] = {
    f"generated/{make.__name__}": make for make in (screen, program, recipe)
}
