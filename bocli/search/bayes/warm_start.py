"""The first points, where earlier studies say what did well."""

import numpy as np

from bocli.model.acquisition import log_expected_improvement
from bocli.model.arrays import Array
from bocli.model.gp import GP
from bocli.model.transfer import Ensemble
from bocli.search.bayes import constants
from bocli.search.bayes.learning import Learning, ensemble_of
from bocli.search.problem import Proposal
from bocli.search.repeats import Repeats

DIGITS = 4
MAX_TRIED = 100


def warm_start(learning: Learning) -> Proposal | None:
    """An earlier winner. If the start drags on, as in a large batch, every other point is left to explore."""
    problem = learning.problem
    is_turn = problem.step < constants.WARM_POINTS or (problem.step - constants.WARM_POINTS) % 2
    if not is_turn or not (ensemble := ensemble_of(learning.standing())) or not len(rows := learning.winners()):
        return None
    rows = rows[~Repeats(problem)(rows)]
    if not len(rows):
        return None
    tried = np.vstack([problem.results.x, problem.results.crashed, problem.pending])[-MAX_TRIED:]
    worth = _worth(ensemble, problem.features(rows), problem.features(tried))
    return problem.first_new(rows[np.argsort(-worth, kind="stable")], "earlier", DIGITS)


def _worth(ensemble: Ensemble, x: Array, tried: Array) -> Array:
    """Expected improvement, if those that were tried have given a little less than the earlier studies promise."""

    def mean(x: Array) -> Array:
        return ensemble(x).mean(axis=1)

    if not len(tried):
        return -mean(x)
    kernel = ensemble.sources[0].model.gp.kernel
    share = constants.WARM_SD / np.sqrt(kernel.diagonal(tried).mean())
    gp = GP.given(
        kernel,
        lambda x: mean(x) / share,
        tried,
        (mean(tried) + constants.FITTED.pending_doubt * constants.WARM_SD) / share,
        1e-3,
    )
    return log_expected_improvement(*gp.predict(x), gp.z.min())
