"""Where results vary: the point that is most worth measuring again, and the one that is believed best."""

import math

from bocli.core.trial import Origin
from bocli.core.values import Params
from bocli.model.acquisition import knowledge_gradient
from bocli.model.arrays import Array, Score, one_thread
from bocli.search.bayes.scores import Scorer
from bocli.search.bayes.surrogate import KEPT, Surrogate
from bocli.search.problem import Problem, Proposal

RIVALS, DIGITS = 12, 3


@one_thread()
def replicate(surrogate: Surrogate, worth: Score | None = None, least: float = -math.inf) -> Proposal | None:
    """The tried point of most worth, if that is above the `least`. By default, worth tells which is the best."""
    problem, results = surrogate.problem, surrogate.problem.results
    leading = surrogate.ranked[:KEPT]
    places = [at for at in leading[results.feasible[leading]] if problem.could_suggest(results.trials[at])]
    if worth:  # Beside new points, one that was ended has nothing to offer.
        places = [at for at in places if results.trials[at].state == "done"]
    points = [problem.config.space.active(results.trials[place].params) for place in places]
    if not points:
        return None
    if results.y.shape[1] > 1 or not results.has_signal:
        gains = [-problem.ledger.taken[problem.config.space.key(params)] for params in points]
    else:
        gains = (worth or _knowledge(surrogate, results.x[places]))(results.x[places]).tolist()
    return Proposal(points[gains.index(max(gains))], Origin("repeat")) if max(gains) > least else None


def _knowledge(surrogate: Surrogate, rows: Array) -> Score:
    gp, features = surrogate.objective().gp, surrogate.problem.features
    if len(pending := features(surrogate.problem.pending[-KEPT:])):
        gp = gp.condition(pending, gp.mean(pending), gp.noise)
    mean, sd = gp.predict(features(rows))
    gradient = knowledge_gradient(gp, features(rows[(mean - sd).argsort(kind="stable")[:RIVALS]]))
    return lambda rows: gradient(features(rows))


@one_thread()
def believed_best(problem: Problem) -> Params | None:
    """The point, most likely an untried one, of which the model is surest that it is good."""
    surrogate = Surrogate(problem, predictive=True)
    if not problem.results.has_signal or not len(candidates := surrogate.candidates()):
        return None
    gp, scorer = surrogate.objective().gp, Scorer(surrogate, [], with_pending=False)

    def score(rows: Array) -> Array:
        mean, sd = gp.predict(problem.features(rows))
        return scorer.log_feasibility(rows) - mean - sd / 2

    rows = problem.maximise(score, candidates, problem.results.x[surrogate.order[:KEPT]])
    return next(filter(None, (problem.region.decode(row, DIGITS) for row in rows)), None)
