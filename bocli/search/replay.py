"""Rebuilds the state of a method that has one, by showing it its own trials in the order in which they finished."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from bocli.core.trial import CRASHED, Trial
from bocli.model.arrays import Array
from bocli.search.problem import Problem


class Finished(NamedTuple):
    trial: Trial
    x: Array
    y: Array  # Infinite after a crash, as is the excess.
    excess: Array


class State(Protocol):
    def take(self, finished: Finished) -> None: ...


S = TypeVar("S", bound=State)


def replay(problem: Problem, method: str, start: Array, initial: Callable[[], S]) -> S:
    """Goes on from the state of the last call, if no earlier result has changed since."""
    ledger, results = problem.ledger, problem.results
    state, shown = problem.cached(
        method, (ledger, ledger.corrections, problem.seed, start.tobytes()), lambda: (initial(), set[int]())
    )
    fresh = [id for id in ledger.finish_order if id not in shown]
    places = {trial.id: index for index, trial in enumerate(results.trials)} if fresh else {}
    for trial in map(ledger.trials.__getitem__, fresh):
        shown.add(trial.id)
        if trial.origin.why != method:
            continue
        if trial.state == "done" and (place := places.get(trial.id)) is not None:
            state.take(Finished(trial, problem.features(results.x[place]), results.y[place], results.excess[place]))
        elif trial.state in (*CRASHED, "pruned") and not np.isinf(x := problem.domain.encode([trial.params])[0]).any():
            state.take(
                Finished(trial, problem.features(x), np.array([math.inf]), np.full(results.excess.shape[1], math.inf))
            )
    return state


def starting_point(problem: Problem, method: str) -> Array:
    """The best result from before the method's first trial, or else the centre."""
    results = problem.results
    own = (t.id for t in problem.ledger.trials.values() if t.origin.why == method and not t.outdated)
    first = next(own, math.inf)
    best = next((place for place in results.ranking() if results.trials[place].id < first), None)
    return np.full(len(problem.domain), 0.5) if best is None else np.clip(problem.features(results.x[best]), 0, 1)
