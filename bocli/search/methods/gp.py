"""Bayesian optimisation with a Gaussian process. docs/engine.md explains the whole."""

import numpy as np

from bocli.model.arrays import Array, Score
from bocli.model.maximise import maximise
from bocli.search.bayes import policy
from bocli.search.bayes.local import is_local_turn, local_model
from bocli.search.bayes.scores import Scorer
from bocli.search.bayes.start import spread_out
from bocli.search.bayes.surrogate import KEPT, Surrogate
from bocli.search.encoding.domain import ALL_DIGITS
from bocli.search.problem import Problem, Proposal

ROUNDING_LOSS = 0.03  # Of the log score: what a shorter number may cost.
REFINING = 0.15  # A point this near to the incumbent, in ranges, is said to refine it.


def propose(problem: Problem) -> Proposal | None:
    kind, planned = problem.config.acquisition.kind, problem.config.search.init_points
    planned = policy.INIT_POINTS if planned is None else planned
    if problem.step < planned or not problem.results.has_signal:
        return spread_out(problem, 0 if kind == "explore" else planned)
    surrogate, x = Surrogate(problem, honest=kind == "explore"), problem.results.x
    is_local = kind == "auto" and is_local_turn(problem)
    score, candidates = _local_search(surrogate) if is_local else _wide_search(surrogate, kind)
    if not len(candidates):
        return None
    score = _without_repeats(score, problem)
    known = x[surrogate.order[:KEPT]]
    rows = maximise(
        score, candidates, problem.moves, known, problem.rng, ridged=bool(problem.config.objective.requirements)
    )
    is_near = problem.features.distances(rows[:1], x[surrogate.ranked[:1]]).max() < REFINING
    proposal = problem.first_new(rows, "refine" if is_near else "explore", _digits(score, rows[0], problem))
    return proposal._replace(origin=proposal.origin._replace(model="local")) if proposal and is_local else proposal


def _wide_search(surrogate: Surrogate, kind: str) -> tuple[Score, Array]:
    problem = surrogate.problem
    objectives = [surrogate.objective(column) for column in range(len(problem.config.objective.goals))]
    boldness = policy.boldness(problem, surrogate.ranked[0]) if kind == "auto" else 1
    worth = Scorer(surrogate, objectives, boldness).score(kind)
    if kind == "explore" or problem.config.objective.requirements:  # These must reach far, and early.
        return worth, surrogate.candidates()
    caution = policy.caution(problem)
    return lambda rows: worth(rows) - caution(rows), surrogate.candidates()


def _local_search(surrogate: Surrogate) -> tuple[Score, Array]:
    problem, (frame, model) = surrogate.problem, local_model(surrogate)
    worth = Scorer(surrogate, [model], policy.boldness(problem, surrogate.ranked[0]), frame).score("ei")
    candidates = problem.region.admit(frame.sample(problem.rng))
    return lambda rows: worth(rows) - 100 * frame.trespass(problem.features(rows)) ** 2, candidates


def _without_repeats(score: Score, problem: Problem) -> Score:
    """Or the search would climb to a point that is taken, and leave nothing good to fall back on."""

    def keys(rows: Array) -> list[bytes]:
        return [row.tobytes() for row in np.round(problem.features(rows), 12) + 0.0]

    taken = set(keys(np.vstack([problem.results.x, problem.results.crashed, problem.pending])))
    return lambda rows: np.where([key in taken for key in keys(rows)], -np.inf, score(rows))


def _digits(score: Score, row: Array, problem: Problem) -> int:
    """The fewest that cost next to nothing, so that a person gets short numbers and the search is never limited."""
    if not problem.domain.real.any():
        return ALL_DIGITS
    options = np.arange(3, ALL_DIGITS)
    exact, *rounded = score(np.vstack([row, problem.domain.rounded(row, options)]))
    return next((int(digits) for digits, value in zip(options, rounded) if value >= exact - ROUNDING_LOSS), ALL_DIGITS)
