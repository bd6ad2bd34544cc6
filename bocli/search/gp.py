"""Bayesian optimisation with a Gaussian process. docs/engine.md explains the whole."""

import numpy as np

from bocli.model.arrays import Array, Score
from bocli.model.kernel import distances
from bocli.model.knobs import P
from bocli.model.maximise import maximise
from bocli.search.domain import ALL_DIGITS
from bocli.search.local import is_local_turn, local_model
from bocli.search.problem import Problem, Proposal
from bocli.search.scores import Scorer
from bocli.search.start import spread_out
from bocli.search.surrogate import Surrogate

ROUNDING_LOSS = 0.03  # Of the log score: what a shorter number may cost.
REFINING = 0.15  # A point this near to the incumbent, in ranges, is said to refine it.


def propose(problem: Problem) -> Proposal | None:
    kind, planned = problem.config.acquisition.kind, problem.config.search.init_points
    planned = round(P.init + P.init_d * (len(problem.domain) - 5)) if planned is None else planned
    if problem.step < planned or not problem.results.has_signal:
        return spread_out(problem, 0 if kind == "explore" else planned)
    surrogate = Surrogate(problem, honest=kind == "explore")
    is_local = kind == "auto" and is_local_turn(problem)
    score, candidates = _local_search(surrogate) if is_local else _wide_search(surrogate, kind)
    score = _without_repeats(score, problem)
    if not len(candidates):
        return None
    rows = maximise(score, candidates, problem.moves, problem.results.x[surrogate.order[:300]], problem.rng)
    gap = distances(rows[:1], problem.results.x[surrogate.ranked[:1]], problem.domain.unordered).max()
    proposal = problem.first_new(rows, "refine" if gap < REFINING else "explore", _digits(score, rows[0], problem))
    return proposal._replace(details={"model": "local"}) if proposal and is_local else proposal


def _wide_search(surrogate: Surrogate, kind: str) -> tuple[Score, Array]:
    problem = surrogate.problem
    objectives = [surrogate.objective(column) for column in range(problem.results.y.shape[1])]
    worth = Scorer(surrogate, objectives, _boldness(surrogate) if kind == "auto" else 1).score(kind)
    candidates = surrogate.candidates()
    if kind == "explore":
        return worth, candidates
    caution = _caution(surrogate)
    return lambda rows: worth(rows) - caution(rows), candidates


def _local_search(surrogate: Surrogate) -> tuple[Score, Array]:
    problem, (frame, model) = surrogate.problem, local_model(surrogate)
    worth = Scorer(surrogate, [model], P.local_sig * _boldness(surrogate), frame).score("ei")
    return (
        lambda rows: worth(rows) - 100 * frame.trespass(rows) ** 2,
        problem.region.admit(frame.sample(problem.rng, P.ncand)),
    )


def _boldness(surrogate: Surrogate) -> float:
    problem, blend = surrogate.problem, surrogate.prior.blend
    n, d = len(problem.results.y), len(problem.domain)
    progress = min(1, problem.step / ((P.use_budget and problem.config.budget.trials) or 35 + 6 * d))
    boldness = blend(P.sig, P.sig_d) * (1 - progress) + blend(P.sig_end, P.sig_end_d) * progress
    if problem.results.y.shape[1] > 1:
        return P.mo_sig
    gp = surrogate.objective().gp
    rough = min(float(np.mean((gp.leave_one_out()[0] - gp.z) ** 2)) ** 0.5, 1.2) - 0.6
    boldness *= np.exp(blend(P.rough, P.rough_d) * rough + blend(P.skew, P.skew_d) * _skew(surrogate))
    return boldness * (1 + blend(P.stall, P.stall_d) * min((n - 1 - surrogate.ranked[0]) / (d + 10), 2))


def _skew(surrogate):
    u = surrogate.objective().warp.u
    return 1 - 2 * float(np.median(u))


def _caution(surrogate: Surrogate) -> Score:
    """Early on, a GP is least sure in the corners and would spend its trials there."""
    domain, x = surrogate.problem.domain, surrogate.problem.results.x
    n, early = len(x), 5 * (len(domain) + 1)
    reach = (
        surrogate.prior.blend(P.reach, P.reach_d) + P.reach_grow * n / early + P.reach_skew * (_skew(surrogate) - 0.3)
    )
    cell = np.where(domain.unordered, np.inf, np.maximum(max(reach, 0.05), 1.01 / np.maximum(domain.counts - 1, 1)))
    edge = (
        ~domain.unordered
        * (P.edge + domain.coarseness * (P.edge_d - P.edge))
        * early
        / (early + 2 * n * np.exp(P.edge_fade))
        * max(0, 1 + P.edge_skew * (_skew(surrogate) - 0.3))
    )

    def caution(rows: Array) -> Array:
        cost = (((2 * rows - 1) ** 2) ** 2) @ edge
        if n < min(early, 100) and reach < 0.6:
            beyond = (distances(rows, x, domain.unordered) - cell[:, None, None]).max(axis=0).min(axis=1)
            cost += 1000 * np.maximum(beyond, 0) ** 2
        return cost

    return caution


def _without_repeats(score: Score, problem: Problem) -> Score:
    results = problem.results
    weights = np.sqrt(np.arange(2, len(problem.domain) + 2) + np.pi)

    def marks(rows: Array) -> Array:
        return (np.round(rows, 12) * weights).sum(axis=1)

    taken = np.sort(marks(np.vstack([results.x, results.crashed, problem.pending])))

    def new_only(rows: Array) -> Array:
        own = marks(rows)
        return np.where(taken[np.searchsorted(taken, own) % len(taken)] == own, -np.inf, score(rows))

    return new_only


def _digits(score: Score, row: Array, problem: Problem) -> int:
    """The fewest that cost next to nothing, so that a person gets short numbers and the search is never limited."""
    if not problem.domain.real.any():
        return ALL_DIGITS
    options = np.arange(3, ALL_DIGITS)
    values = score(np.vstack([row, problem.domain.rounded(row, options)]))
    return int(next(iter(options[values[1:] >= values[0] - ROUNDING_LOSS]), ALL_DIGITS))
