"""The first points, where earlier studies say what did well."""

import numpy as np

from bocli.core.trial import FINISHED
from bocli.model.acquisition import log_expected_improvement
from bocli.model.arrays import Array
from bocli.model.gp import GP
from bocli.model.transfer import Ensemble
from bocli.search.bayes import constants
from bocli.search.bayes.learning import Learning, ensemble_of
from bocli.search.bayes.start import DIGITS, centre_point
from bocli.search.problem import Proposal
from bocli.search.repeats import Repeats

MAX_TRIED = 100


def warm_start(learning: Learning) -> Proposal | None:
    """Earlier winners, and then the centre: only beside another point can they be seen to be good, or bad.

    If the start goes on, as in a batch, every other point is left to explore.
    """
    problem = learning.problem
    if not (ensemble := ensemble_of(learning.standing())):
        return None
    taken = sum(trial.origin.why == "earlier" for trial in problem.ledger.having("pending", *FINISHED))
    if taken >= max(constants.FIRST_WINNERS, problem.step - taken + 1):
        return centre_point(problem) if taken == problem.step else None
    rows = learning.winners()
    if not len(rows) or not len(rows := rows[~Repeats(problem)(rows)]):
        return None
    tried = np.vstack([problem.results.x, problem.results.crashed, problem.pending])[-MAX_TRIED:]
    worth = _worth(ensemble, problem.features(rows), problem.features(tried))
    return problem.first_new(rows[np.argsort(-worth, kind="stable")], "earlier", DIGITS)


def _worth(ensemble: Ensemble, x: Array, tried: Array) -> Array:
    """Expected improvement, as if the points that were tried had given what the earlier studies promise."""
    if not len(tried):
        return -ensemble.mean(x)
    like = ensemble.sources[0].model.gp
    gp = GP.given(like.kernel, ensemble.mean, tried, ensemble.mean(tried), like.noise)
    return log_expected_improvement(*gp.predict(x), gp.z.min())
