"""How far from the best results the search looks, and when it leaves a finished basin."""

import numpy as np

from bocli.model.acquisition import log_expected_improvement
from bocli.model.arrays import Array, Score, low_discrepancy
from bocli.model.kernel import nearest_gaps
from bocli.model.transfer import TransferKernel
from bocli.search.bayes import constants
from bocli.search.bayes.scores import Scorer
from bocli.search.bayes.surrogate import KEPT, Surrogate

NEGLIGIBLE = 0.003  # A gain below this share of the best value, or of all that has been gained, is no real one.
PRECISION = 1e-7  # Nor is one below this share of all that has been gained, where the best value is near zero.
CHANGE, NEAR_COPY = 0.03, 1e-4  # In ranges.
MAX_TRIED = 1000
MARGIN = 0.5  # By which another basin must beat this one to be worth finding, in logs of all that has been gained.


def exploration(surrogate: Surrogate) -> float:
    """The weight on the model's standard deviation. It falls as results come in, and rises while none is a new best."""
    (count, objectives), d = surrogate.problem.results.y.shape, len(surrogate.problem.domain)
    if objectives > 1:
        return constants.FITTED.front_exploration
    policy = surrogate.regime().policy
    progress = min(count / (constants.FITTED.horizon + 6 * d), 1)
    stall = min(_chosen_since(surrogate, surrogate.ranked[0]) / (d + 10), 2)
    planned = policy.first_exploration + progress * (policy.last_exploration - policy.first_exploration)
    if surrogate.learning.studies and isinstance(kernel := surrogate.objective().gp.kernel, TransferKernel):
        planned *= kernel.trust.exploration
    return float(planned * (1 + policy.stall_exploration * stall))


def edge_penalty(surrogate: Surrogate) -> Score:
    """In logs. With few results a GP is least sure in the corners, and would spend its trials there."""
    features, early = surrogate.problem.features, 5 * (len(surrogate.problem.domain) + 1)
    fading = early / (early + 1.5 * len(surrogate.inputs))
    weights = ~features.unordered * surrogate.regime().policy.edge_penalty * fading
    return lambda rows: np.square(np.square(2 * features(rows) - 1)) @ weights


def change_penalty(surrogate: Surrogate) -> Score:
    """In logs. Real settings act together in ways that a GP smooths over, so some trials should change only a few."""
    problem, best = surrogate.problem, surrogate.problem.results.x[surrogate.ranked[:1]]
    if problem.step % 3 or len(surrogate.inputs) <= len(problem.domain) + 3 or problem.results.y.shape[1] > 1:
        return lambda rows: np.zeros(len(rows))
    weight = surrogate.regime().policy.change_penalty
    return lambda rows: weight * (problem.features.distances(rows, best)[:, :, 0] > CHANGE).sum(axis=0)


def is_escape_turn(surrogate: Surrogate) -> bool:
    """The longer there has been no real gain, the more of the trials look for another basin."""
    problem = surrogate.problem
    odds = (_stall(surrogate) / (constants.FITTED.patience * (len(problem.domain) + 2))) ** 2
    return bool(low_discrepancy(problem.step, 1) < odds / (1 + odds))


def is_futile(surrogate: Surrogate, row: Array) -> bool:
    """Whether the row all but repeats a result, after some trials that have not paid."""
    features = surrogate.problem.features
    [gap] = nearest_gaps(features(row[None]), surrogate.inputs[surrogate.ranked[:KEPT]], features.unordered)
    return gap < NEAR_COPY and _stall(surrogate) > len(row)


def _stall(surrogate: Surrogate) -> int:
    """The results since the last real gain. 0 with several objectives, or until one meets the requirements."""
    results, ranked = surrogate.problem.results, surrogate.ranked
    if results.y.shape[1] > 1 or not results.feasible[ranked[0]]:
        return 0
    places, gained = ranked[results.feasible[ranked]], _gained(surrogate)
    y = results.y[places, 0] / 2
    tolerance = max(NEGLIGIBLE * min(abs(y[0]), gained), PRECISION * gained)
    return _chosen_since(surrogate, places[y <= y[0] + tolerance].min())


def _chosen_since(surrogate: Surrogate, place: int) -> int:
    """The model's own results after this one. Imported ones, however many, are no sign that it is stuck."""
    return sum(trial.origin.why in ("explore", "refine") for trial in surrogate.problem.results.trials[place + 1 :])


def escape(surrogate: Surrogate) -> Score:
    """Expected improvement by a clear margin, if the model is the more wrong the farther a point is from all others.

    The model's own scale is of no use here: it stretches the last small gains in the basin that is finished.
    """
    problem, model = surrogate.problem, surrogate.objective()
    results, scorer, gained = problem.results, Scorer(surrogate, [model]), _gained(surrogate) or 1.0
    best, tried = results.y[surrogate.ranked[0], 0], np.vstack([results.x, results.crashed, problem.pending])
    inputs = problem.features(tried[np.sort(low_discrepancy(np.arange(len(tried))).argsort()[:MAX_TRIED])])

    def score(rows: Array) -> Array:
        x = problem.features(rows)
        shortfall = np.log1p(np.clip((model.warp.inverse(model.gp.mean(x)) / 2 - best / 2) / gained, 0, 1e6))
        doubt = constants.FITTED.misfit * nearest_gaps(x, inputs, problem.features.unordered) + 1e-9
        return log_expected_improvement(shortfall, doubt, -MARGIN) + scorer.log_feasibility(rows)

    return score


def _gained(surrogate: Surrogate) -> float:
    """From the early results' median to the best. It is halved, so that it cannot overflow."""
    y = surrogate.problem.results.y[:, 0]
    return float(max(np.median(y[: len(y) // 8 + 5] / 2) - y[surrogate.ranked[0]] / 2, 0))
