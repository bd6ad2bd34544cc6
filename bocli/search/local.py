"""A second GP, on the results near the incumbent, in a frame fitted to the valley that the best of them lie in."""

import math
from dataclasses import dataclass

import numpy as np

from bocli.model.arrays import Array
from bocli.model.fit import Fit, fit
from bocli.model.knobs import P
from bocli.search.problem import Problem
from bocli.search.surrogate import FITTED, Surrogate

MEMORY = 5  # The recent trials of each model by which its success is judged.


@dataclass(frozen=True)
class Frame:
    centre: Array
    axes: Array

    def __call__(self, rows: Array) -> Array:
        return (rows - self.centre) @ self.axes + 0.5

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        steps = rng.standard_normal((count, len(self.centre))) * np.exp(rng.uniform(-5.3, -1.2, (count, 1)))
        return self.centre + steps @ np.linalg.inv(self.axes)

    def trespass(self, rows: Array) -> Array:
        """How far rows lie beyond the results that the frame was fitted to."""
        radius = P.local_r * 0.5 * math.sqrt(len(self.centre) / 3)
        return np.maximum(np.linalg.norm(self(rows) - 0.5, axis=1) / radius - 1, 0)


def is_local_turn(problem: Problem) -> bool:
    """The two models share the trials by how often each has lately found a new best."""
    results, d = problem.results, len(problem.domain)
    fine = (problem.domain.coarseness == 0).all() and not problem.domain.unordered.any()
    if (
        P.local < 0.5
        or not fine
        or results.y.shape[1] > 1
        or results.feasible.sum() < P.local_from * d + 2
        or 3 * d > FITTED
    ):
        return False
    y = np.where(results.feasible, results.y[:, 0], np.inf)
    won = y[1:] < np.minimum.accumulate(y)[:-1]
    recent = [(trial.details.get("model") == "local", win) for trial, win in zip(results.trials[1:][-100:], won[-100:])]
    wide, local = (
        (sum(wins := [win for by, win in recent if by == side][-MEMORY:]) + 0.5) / (len(wins) + 1)
        for side in (False, True)
    )
    return problem.step * 0.6180339887 % 1 < local / (local + wide)


def local_model(surrogate: Surrogate) -> tuple[Frame, Fit]:
    def compute() -> tuple[Frame, Fit]:
        results, ranked = surrogate.problem.results, surrogate.ranked
        offsets, d = results.x - results.x[ranked[0]], results.x.shape[1]
        leaders = offsets[ranked[1 : int(P.local_best * d) + 2]]
        spreads, directions = np.linalg.eigh(leaders.T @ leaders)
        axes = directions / np.maximum(spreads, 1e-10 * spreads.max() + 1e-60) ** (P.local_pow / 2)
        reach = np.linalg.norm(offsets @ axes, axis=1)
        near = reach.argsort(kind="stable")[: min(int(P.local_k * d) + 2, FITTED)]
        frame = Frame(results.x[ranked[0]], axes / (2 * math.sqrt(3 * np.mean(reach[near] ** 2) / d) or 1))
        return frame, fit(frame(results.x[near]), results.y[near, 0], surrogate.objective_prior)

    return surrogate.problem.cached("local", surrogate.problem.ledger.revision, compute)
