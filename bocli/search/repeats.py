"""Tells which rows would be an experiment that is already done or pending, also once the user has rounded them."""

import itertools
from functools import partial

import numpy as np

from bocli.core.values import Params
from bocli.model.arrays import Array, Mask, row_keys
from bocli.search.problem import Problem

RECENT, MAX_COMPARED = 20, 300
LARGEST_ROUNDING = 0.26  # In ranges. Past it, the user has run another experiment.


class Repeats:
    def __init__(self, problem: Problem):
        results, self._features = problem.results, problem.features
        # A point that was moved onto a constraint lies a hair inside it, and so beside the trial that it would repeat.
        self._keys = keys = partial(_keys, digits=7 if problem.config.constraints else 12)
        finished = np.vstack([results.x, results.crashed])
        self._finished = problem.cached("repeats", problem.ledger.revision, lambda: set(keys(finished)))
        self._pending = set(keys(problem.pending))
        self._reach = _rounding(problem)[:, None, None]
        self._rows = finished[-MAX_COMPARED:], problem.pending[-MAX_COMPARED:]

    def __call__(self, rows: Array) -> Mask:
        is_repeat = np.array([key in self._finished or key in self._pending for key in self._keys(rows)], dtype=bool)
        if self._reach.any():
            # A pending point has yet to be rounded itself.
            for others, reach in zip(self._rows, (self._reach, 2 * self._reach)):
                is_repeat |= ((self._features.distances(rows, others) - reach).max(axis=0) < 1e-9).any(axis=1)
        return is_repeat


def _keys(rows: Array, digits: int) -> list[bytes]:
    return row_keys(np.round(rows, digits))


def _rounding(problem: Problem) -> Array:
    """For each input, a little more than the user moves a suggested value by; 0 if that is no habit of theirs."""
    asked, used = _asked_and_used(problem)
    if asked == used:
        return np.zeros(len(problem.domain))
    with np.errstate(invalid="ignore"):  # A value may no longer mean anything.
        moves = np.abs(problem.features(problem.domain.encode(asked)) - problem.features(problem.domain.encode(used)))
    moves = moves[(moves < LARGEST_ROUNDING).all(axis=1)]
    reach = np.zeros(moves.shape[1])
    for column, sizes in enumerate(moves.T):
        if len(sizes := sizes[sizes > 0]) >= max(2, len(moves) / 5):
            reach[column] = 1.5 * sizes[sizes <= 4 * np.median(sizes)].max()
    return reach


def _asked_and_used(problem: Problem) -> tuple[list[Params], list[Params]]:
    """Of the recent results. One without an id may answer the suggestion before it."""
    ledger, asked, used = problem.ledger, [], []
    for id in itertools.islice(reversed(ledger.finish_order), RECENT):
        trial, before = ledger.trials[id], ledger.trials.get(id - 1)
        is_answer = not trial.origin.why and before and before.origin.why and before.state in ("pending", "discarded")
        asked.append(before.params if before and is_answer else ledger.as_suggested.get(id, trial.params))
        used.append(trial.params)
    return asked, used
