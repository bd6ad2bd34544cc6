"""A second GP, on the results near the incumbent, in a frame fitted to the valley that the best of them lie in."""

import math
from dataclasses import dataclass

import numpy as np

from bocli.model.arrays import Array
from bocli.model.fit import Fit, fit
from bocli.model.priors import coarseness
from bocli.search.bayes.surrogate import FITTED, GOLDEN, Surrogate
from bocli.search.problem import Problem

LEADERS, NEIGHBOURS = 2, 5.2  # For each parameter: the results that shape the frame, and those that the GP sees.
STRETCH = 0.75  # 1 would make the leaders' spread round. They are few, so it is trusted only in part.
MEMORY = 5  # The recent trials of each model by which its success is judged.
CANDIDATES = 250


@dataclass(frozen=True)
class Frame:
    """Maps the domain so that the incumbent is the centre of a unit cube, which its neighbours fill."""

    centre: Array
    axes: Array

    def __call__(self, rows: Array) -> Array:
        return (rows - self.centre) @ self.axes + 0.5

    def sample(self, rng: np.random.Generator) -> Array:
        scales = np.exp(rng.uniform(math.log(0.005), math.log(0.3), (CANDIDATES, 1)))
        return self.centre + scales * rng.standard_normal((CANDIDATES, len(self.centre))) @ np.linalg.inv(self.axes)

    def trespass(self, rows: Array) -> Array:
        """How far rows lie beyond the neighbours' typical distance, as a share of it."""
        return np.maximum(np.linalg.norm(self(rows) - 0.5, axis=1) / math.sqrt(len(self.centre) / 12) - 1, 0)


def is_local_turn(problem: Problem) -> bool:
    """The two models share the trials by how often each has lately found a new best."""
    results, domain = problem.results, problem.domain
    is_smooth = not coarseness(domain.counts).any() and not domain.unordered.any() and not domain.fixed
    if not is_smooth or results.y.shape[1] > 1 or not LEADERS * len(domain) + 3 <= min(results.feasible.sum(), FITTED):
        return False
    y = np.where(results.feasible, results.y[:, 0], np.inf)
    won = np.append(False, y[1:] < np.minimum.accumulate(y)[:-1])[-100:]
    by_local = np.array([trial.origin.model == "local" for trial in results.trials[-100:]])
    local, wide = ((wins.sum() + 0.5) / (len(wins) + 1) for wins in (won[by_local][-MEMORY:], won[~by_local][-MEMORY:]))
    return bool(problem.step * GOLDEN % 1 < local / (local + wide))


def local_model(surrogate: Surrogate) -> tuple[Frame, Fit]:
    return surrogate.cached("local", lambda: _fit(surrogate))


def _fit(surrogate: Surrogate) -> tuple[Frame, Fit]:
    results, ranked = surrogate.problem.results, surrogate.ranked
    centre, d = surrogate.inputs[ranked[0]], surrogate.inputs.shape[1]
    leaders = surrogate.inputs[ranked[1 : LEADERS * d + 2]] - centre
    spreads, directions = np.linalg.eigh(leaders.T @ leaders)
    axes = directions / np.maximum(spreads, 1e-10 * spreads.max() + 1e-60) ** (STRETCH / 2)
    reach = np.linalg.norm((surrogate.inputs - centre) @ axes, axis=1)
    near = reach.argsort(kind="stable")[: min(int(NEIGHBOURS * d) + 2, FITTED)]
    frame = Frame(centre, axes / (math.sqrt(12 * np.mean(reach[near] ** 2) / d) or 1))
    return frame, fit(frame(surrogate.inputs[near]), results.y[near, 0], surrogate.objective_prior)
