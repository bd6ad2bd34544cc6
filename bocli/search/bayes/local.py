"""A second GP, on the results near the incumbent, in a frame fitted to the valley that the best of them lie in."""

import math
from dataclasses import dataclass

import numpy as np

from bocli.model.arrays import Array, Mask, Score, low_discrepancy
from bocli.model.fit import Fit, fit
from bocli.model.priors import coarseness
from bocli.search.bayes import constants
from bocli.search.bayes.scores import Scorer
from bocli.search.bayes.surrogate import LEARNED, Surrogate
from bocli.search.problem import Problem

LEADERS = 2  # For each parameter: the results that shape the frame.
MEMORY = 5  # The recent trials of each model by which its success is judged.
CANDIDATES = 250


@dataclass(frozen=True)
class Frame:
    """Maps the inputs so that the incumbent is the centre of a unit cube, which its neighbours fill."""

    centre: Array
    axes: Array

    def __call__(self, x: Array) -> Array:
        return (x - self.centre) @ self.axes + 0.5

    def sample(self, rng: np.random.Generator) -> Array:
        scales = np.exp(rng.uniform(math.log(0.005), math.log(0.3), (CANDIDATES, 1)))
        return self.centre + scales * rng.standard_normal((CANDIDATES, len(self.centre))) @ np.linalg.inv(self.axes)

    def radius(self, x: Array) -> Array:
        """The distance from the centre, where the neighbours' is typically 1."""
        return np.linalg.norm(self(x) - 0.5, axis=1) / math.sqrt(len(self.centre) / 12)


def is_local_turn(problem: Problem) -> bool:
    """The two models share the trials by how often each has lately found a new best."""
    results, domain = problem.results, problem.domain
    is_continuous = not (coarseness(domain.counts).any() or domain.unordered.any() or domain.fixed)
    has_leaders = LEADERS * len(domain) + 3 <= min(results.feasible.sum(), LEARNED)
    if not is_continuous or not has_leaders or results.y.shape[1] > 1:
        return False
    y = np.where(results.feasible, results.y[:, 0], np.inf)
    was_best = np.append(False, y[1:] < np.minimum.accumulate(y)[:-1])[-100:]
    was_local = np.array([trial.origin.model == "local" for trial in results.trials[-100:]])
    local, wide = _success_rate(was_best[was_local]), _success_rate(was_best[~was_local])
    return bool(low_discrepancy(problem.step) < local / (local + wide))


def _success_rate(successes: Mask) -> float:
    recent = successes[-MEMORY:]
    return (recent.sum() + 0.5) / (len(recent) + 1)


def local_search(surrogate: Surrogate, exploration: float) -> tuple[Score, Array]:
    """Expected improvement within a trust region, and the candidates to start from."""
    problem, (frame, model) = surrogate.problem, surrogate.cached("local", lambda: _local_model(surrogate))
    improvement = Scorer(surrogate, [model], exploration, frame).score("ei")

    def score(rows: Array) -> Array:
        beyond = np.maximum(frame.radius(problem.features(rows)) - 1, 0)
        return improvement(rows) - constants.FITTED.local_penalty * beyond**2

    return score, problem.region.admit(frame.sample(problem.rng))


def _local_model(surrogate: Surrogate) -> tuple[Frame, Fit]:
    ranked = surrogate.ranked
    x, y = surrogate.inputs[ranked], surrogate.problem.results.y[ranked, 0]
    offsets, d = x - x[0], x.shape[1]
    axes = _whitening(offsets[1 : LEADERS * d + 2])
    radii = np.linalg.norm(offsets @ axes, axis=1)
    near = radii.argsort(kind="stable")[: min(int(constants.FITTED.local_neighbours * d) + 2, LEARNED)]
    side = math.sqrt(12 * np.mean(radii[near] ** 2) / d) or 1  # Of the cube that would have their spread.
    frame = Frame(x[0], axes / side)
    return frame, fit(frame(x[near]), y[near], surrogate.objective_prior())


def _whitening(offsets: Array) -> Array:
    """Axes that stretch the directions in which the offsets are small."""
    variances, directions = np.linalg.eigh(offsets.T @ offsets)
    return directions / np.maximum(variances, 1e-10 * variances.max() + 1e-60) ** (constants.FITTED.local_stretch / 2)
