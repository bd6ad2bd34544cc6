"""The first points, before a model has anything to go on."""

import numpy as np

from bocli.model.kernel import distances
from bocli.model.knobs import P
from bocli.search.problem import Problem, Proposal
from bocli.space import ABSENT

DIGITS = 2


def defaults(problem: Problem) -> Proposal | None:
    """The user's defaults, as the first trial. Parameters without one are at their centre."""
    space = problem.config.space
    given = {name: parameter.default for name, parameter in space.items() if parameter.default is not ABSENT}
    if not given or any(trial.details.get("why") == "defaults" for trial in problem.ledger.trials.values()):
        return None
    domain = problem.domain
    for row in problem.region.admit(
        np.where([name in given for name in space], domain.encode([given]), _centre(problem))
    ):
        params = space.active(domain.decode(row, DIGITS + 1) | given | problem.fixed)
        if problem.region.allows(params) and not space.missing(params):
            return Proposal(params, "defaults") if problem.is_new(params) else None
        return problem.first_new([row], "defaults")
    return None


def _centre(problem: Problem) -> np.ndarray:
    domain = problem.domain
    levels = np.floor(
        np.random.default_rng(problem.seed).random(len(domain)) * np.where(domain.unordered, domain.counts, 0)
    )
    return np.where(domain.unordered, levels, 0.5)[None]


def spread_out(problem: Problem, planned: int) -> Proposal | None:
    """The centre, and then points far from the others that cover the choices evenly. They keep off the edges at first."""
    domain, results = problem.domain, problem.results
    others = np.vstack([results.x[-500:], results.crashed[-500:], problem.pending[-500:]])
    if not len(others) and (proposal := problem.first_new(problem.region.admit(_centre(problem)), "start", DIGITS + 1)):
        return proposal
    width = P.init_w + domain.coarseness * (P.init_w_d - P.init_w)
    width = np.where(domain.unordered, 1, np.minimum(1, 1 - (1 - width) * planned / max(len(others), planned, 1)))
    rows = problem.region.admit(domain.spread(0.5 + width * (problem.rng.random((100, len(domain))) - 0.5)))
    if len(others) and len(rows):
        gaps = distances(rows, others, domain.unordered)
        reuse = (1 - gaps[domain.unordered]).sum(axis=(0, 2))
        rows = rows[np.argsort(reuse - np.sqrt((gaps**2).sum(axis=0).min(axis=1)), kind="stable")]
    return problem.first_new(rows, "start", DIGITS)
