"""Bayesian optimisation with a Gaussian process. docs/engine.md explains the whole."""

import numpy as np

from bocli.model.arrays import Array, Score
from bocli.search.bayes.costs import cheap_exploration, cost_penalty
from bocli.search.bayes.exploration import change_penalty, edge_penalty, escape, exploration, is_escape_turn, is_futile
from bocli.search.bayes.local import is_local_turn, local_search
from bocli.search.bayes.replication import replicate
from bocli.search.bayes.scores import Scorer
from bocli.search.bayes.start import spread_out, start_plan
from bocli.search.bayes.surrogate import KEPT, Surrogate
from bocli.search.bayes.warm_start import warm_start
from bocli.search.encoding.domain import ALL_DIGITS
from bocli.search.problem import Problem, Proposal
from bocli.search.repeats import Repeats

ROUNDING_LOSS = 0.03  # Of the log score: what a shorter number may cost.
REFINING = 0.15  # A point this near to the incumbent, in ranges, is said to refine it.


def propose(problem: Problem) -> Proposal | None:
    kind, planned = problem.config.acquisition.kind, problem.config.search.init_points
    surrogate = Surrogate(problem, predictive=kind == "explore")
    planned = start_plan(problem)[0] if planned is None else planned
    if problem.step < planned or not problem.results.has_signal:
        return warm_start(surrogate.learning) or spread_out(
            problem, 0 if kind == "explore" else planned, cost_penalty(problem)
        )
    model = _whose_turn(surrogate) if kind == "auto" else ""
    score, rows = _search(surrogate, model)
    if kind == "auto" and len(rows) and is_futile(surrogate, rows[0]):
        score, rows = _search(surrogate, model := "escape")
    if not len(rows):
        return None
    if kind in ("auto", "kg") and surrogate.is_noisy:
        worth = _acquisition(surrogate)
        if again := replicate(surrogate, worth, least=worth(rows[:1])[0]):
            return again
    is_near = problem.features.distances(rows[:1], problem.results.x[surrogate.ranked[:1]]).max() < REFINING
    proposal = problem.first_new(rows, "refine" if is_near else "explore", _digits(score, rows[0], problem))
    return proposal and proposal._replace(origin=proposal.origin._replace(model=model))


def _whose_turn(surrogate: Surrogate) -> str:
    if surrogate.is_noisy:  # Both go by which results were gains, and here luck decides that.
        return ""
    if surrogate.problem.config.objective.derived_goals:  # Both would see only the formula's values.
        return ""
    return "escape" if is_escape_turn(surrogate) else "local" if is_local_turn(surrogate.problem) else ""


def _search(surrogate: Surrogate, model: str) -> tuple[Score, Array]:
    """The model's score, and rows from its best down."""
    problem, is_repeat = surrogate.problem, Repeats(surrogate.problem)
    if model == "local":
        worth, candidates = local_search(surrogate, exploration(surrogate))
    else:
        worth, candidates = escape(surrogate) if model else _acquisition(surrogate), surrogate.candidates()
    dearness = cost_penalty(problem)

    def score(rows: Array) -> Array:
        # Or the search would climb to a point that is taken, and leave nothing good to fall back on.
        return np.where(is_repeat(rows), -np.inf, worth(rows) - dearness(rows))

    if not len(candidates):
        return score, candidates
    known, has_ridges = problem.results.x[surrogate.order[:KEPT]], bool(problem.config.objective.requirements)
    return score, problem.maximise(score, candidates, known, has_ridges)


def _acquisition(surrogate: Surrogate) -> Score:
    objective, kind = surrogate.problem.config.objective, surrogate.problem.config.acquisition.kind
    models = [surrogate.objective(column) for column in range(len(objective.goals))]
    weight = exploration(surrogate) * cheap_exploration(surrogate.problem) if kind == "auto" else 1
    worth = Scorer(surrogate, models, weight).score(kind)
    if kind == "explore" or objective.requirements:  # These must reach far, and early.
        return worth
    penalties = [edge_penalty(surrogate), *([change_penalty(surrogate)] if kind == "auto" else [])]
    if kind == "auto" and len(models) == 1:
        penalties.append(surrogate.learning.penalty(models[0]))
    return lambda rows: worth(rows) - sum(penalty(rows) for penalty in penalties)


def _digits(score: Score, row: Array, problem: Problem) -> int:
    """The fewest that cost next to nothing, so that a person gets short numbers and the search is never limited."""
    if not problem.domain.real.any():
        return ALL_DIGITS
    options = np.arange(3, ALL_DIGITS)
    exact, *rounded = score(np.vstack([row, problem.domain.rounded(row, options)]))
    return next((int(digits) for digits, value in zip(options, rounded) if value >= exact - ROUNDING_LOSS), ALL_DIGITS)
