"""The first points, before a model has anything to go on."""

from dataclasses import replace

import numpy as np

from bocli.core.trial import Origin
from bocli.model.arrays import Array, Score
from bocli.search.bayes import constants
from bocli.search.problem import Problem, Proposal

DIGITS = 3
CANDIDATES = 100
MAX_OTHERS = 500
UNAFFORDABLE = 5000  # A penalty from which a point is sure not to fit in the budget.


def defaults(problem: Problem) -> Proposal | None:
    """The user's defaults, as the first trial. Parameters without one are at their centre."""
    space, domain = problem.config.space, problem.domain
    given = space.defaults
    tries = (trial for trial in problem.ledger.trials.values() if trial.origin.why == "defaults" and not trial.outdated)
    if not given or any(space.agrees(trial.params, given) for trial in tries):
        return None
    if not space.agrees(given, problem.fixed):
        return None
    if problem.library:  # The nearest candidate would not be the defaults.
        problem = replace(problem, fixed=given | problem.fixed)
    rows = problem.region.admit(np.where([name in given for name in space], domain.encode([given]), _centre(problem)))
    if not len(rows) or (rest := problem.region.decode(rows[0], DIGITS)) is None:
        return None
    # Exactly as written, unless a constraint has moved them.
    exact = space.active(rest | given)
    params = exact if problem.region.allows(exact) and not space.missing(exact) else rest
    return Proposal(params, Origin("defaults")) if problem.is_new(params) else None


def start_plan(problem: Problem) -> tuple[int, float]:
    """How many points come before the default method's model, and the share of each range that they spread over."""
    fitted = constants.FITTED
    if len(problem.config.objective.goals) > 1:
        return round(fitted.front_start_points), fitted.front_start_width
    return round(fitted.start_points), fitted.start_width


def spread_out(problem: Problem, planned: int, dearness: Score = lambda rows: np.zeros(len(rows))) -> Proposal | None:
    """The centre, then points far from the others that cover the choices evenly.

    The `planned` ones spread over the start's own width. Any after those spread ever more evenly.
    `dearness` is a penalty in logs.
    """
    domain, results, admit = problem.domain, problem.results, problem.region.admit
    others = np.vstack([part[-MAX_OTHERS:] for part in (results.x, results.crashed, problem.pending)])
    if (
        not len(others)
        and (centre := centre_point(problem))
        and dearness(domain.encode([centre.params]))[0] < UNAFFORDABLE
    ):
        return centre
    _, width = start_plan(problem)
    margin = (1 - width) * planned / max(len(others), planned, 1)
    offsets = (1 - margin * ~domain.unordered) * (problem.rng.random((CANDIDATES, len(domain))) - 0.5)
    rows = admit(domain.spread(0.5 + offsets))
    if len(others) and len(rows):
        gaps = problem.features.distances(rows, others)
        reuse = (1 - gaps[problem.features.unordered]).sum(axis=(0, 2))
        for column, embedding in problem.embeddings.items():
            gaps[column] = embedding.distances(*(problem.features(part)[:, column] for part in (rows, others)))
        room = np.sqrt((gaps**2).sum(axis=0).min(axis=1))
        price = dearness(rows)
        rows = rows[np.lexsort([reuse - room * np.exp((price.min() - price) / 4), price >= UNAFFORDABLE])]
    elif len(rows):
        rows = rows[np.argsort(dearness(rows), kind="stable")]
    return problem.first_new(rows, "start", DIGITS - 1)


def centre_point(problem: Problem) -> Proposal | None:
    return problem.first_new(problem.region.admit(_centre(problem)), "start", DIGITS)


def _centre(problem: Problem) -> Array:
    """An unordered choice has none, so the seed picks it."""
    drawn = problem.domain.choices(np.random.default_rng(problem.seed).random((1, len(problem.domain))))
    return np.where(problem.domain.unordered, drawn, 0.5)
