"""What the model believes, in the metrics' own units, whichever method does the searching."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bocli.core.errors import BocliError
from bocli.core.objective import UNMET
from bocli.core.space import Choice
from bocli.core.trial import COVERAGE, Estimate, Trial
from bocli.core.values import Params, Value
from bocli.model.acquisition import normal_quantiles
from bocli.model.arrays import Array, Indices, one_thread
from bocli.model.composite import Composite
from bocli.model.fit import Fit
from bocli.search.bayes.scores import Scorer
from bocli.search.bayes.surrogate import KEPT, Surrogate
from bocli.search.importance import Importance
from bocli.search.problem import Problem

FEWEST = 3  # Results, for a prediction.
ENOUGH_TO_DOUBT = 8  # Results, for calling one of them strange.
ENOUGH_TO_DENY = 12  # Results, for saying that there is no pattern in them,
LEAST_SKILL = 0.85  # where more than this share of their variance is left unexplained.
QUIET = 0.02  # Noise below this share of the results' spread cannot have made the best one lucky.
CURVE_STEPS = 40


class HeldOut(NamedTuple):
    point: Trial
    observed: float  # As the model learns it: over instances the typical one, and if pruned where it was heading.
    expected: Estimate


class Beliefs:
    def __init__(self, problem: Problem):
        self._problem, self._results = problem, problem.results
        self._surrogate = Surrogate(problem, predictive=True)
        self._values, self._model = problem.values, self._surrogate.metric

    @property
    def is_flat(self) -> bool:
        return len(self._results.y) > 1 and not self._results.has_signal

    @property
    def has_model(self) -> bool:
        return len(self._results.y) >= FEWEST and self._results.has_signal

    def knows(self, metric: str) -> bool:
        """Whether enough results have it for a model of it."""
        values = self._values(metric)[self._known(metric)]
        return len(values) >= FEWEST and bool(values.min() < values.max())

    @one_thread()
    def finds_no_pattern(self, metric: str) -> bool:
        """Whether enough results are each predicted from the others little better than by their mean."""
        gp = self._model(metric).gp
        misses = gp.z - gp.leave_one_out()[0]
        return len(gp.z) >= ENOUGH_TO_DENY and bool(np.mean(misses**2) > LEAST_SKILL * gp.z.var())

    def predict(self, params: Params) -> dict[str, Estimate]:
        if not self.has_model:
            raise BocliError(
                f"There is no signal yet: a prediction needs {FEWEST} results that are not all equal. Register more."
            )
        row = self._problem.domain.encode([params])
        if np.isinf(row).any():
            raise BocliError("This point is too far outside the space for a prediction. Give one nearer to its ranges.")
        objective = self._problem.config.objective
        names = [name for name in (*objective.judged, *objective.needed) if name != UNMET or objective.has_goal]
        measured = [name for name in dict.fromkeys(names) if np.isfinite(self._values(name)).sum() > 1]
        return {name: self.estimates(name, row)[0] for name in measured}

    @one_thread()
    def estimates(self, metric: str, rows: Array, with_noise: bool = True) -> list[Estimate]:
        model, x = self._model(metric), self._problem.features(rows)
        if isinstance(model.gp, Composite):
            draws = model.gp.draws(x, _doubt(model), with_noise).T
            return self._summed_up(
                metric, model, draws, np.quantile(draws, [0.5 - COVERAGE / 2, 0.5 + COVERAGE / 2], axis=1).T
            )
        mean, sd = model.gp.predict_result(x) if with_noise else model.gp.predict(x)
        return self._in_units(metric, model, mean, sd)

    @one_thread()
    def held_out(self, metric: str) -> list[HeldOut]:
        """What the model would have expected of each of its points, from the others. For a measured metric."""
        model, places = self._model(metric), self._known(metric)[:KEPT]
        observed = self._problem.config.objective.loss(metric, self._values(metric)[places]).tolist()
        trials = [self._results.trials[place] for place in places]
        return list(map(HeldOut, trials, observed, self._in_units(metric, model, *model.gp.leave_one_out())))

    @one_thread()
    def surprises(self, metric: str) -> list[tuple[Trial, Estimate]]:
        """The few strangest typed results, each with what a model that never saw it expects."""
        y, order, found = self._values(metric), self._known(metric), []
        for index in self._suspects(metric) if len(order) >= ENOUGH_TO_DOUBT else ():
            if not (trial := self._results.trials[index]).origin.runner and not trial.replicates and not trial.bounds:
                model = self._surrogate.fit(order[order != index], y, self._surrogate.prior)
                mean, sd = model.gp.predict_result(self._surrogate.inputs[[index]])
                found.append((trial, self._in_units(metric, model, mean, sd)[0]))
        return found

    def _suspects(self, metric: str) -> list[int]:
        """The result that fits its neighbours worst, and any that stands alone at either end."""
        y, gp = self._values(metric) / 2, self._model(metric).gp
        mean, sd = gp.leave_one_out()
        misfits = np.abs(gp.z - mean) / sd
        suspects = {int(self._known(metric)[misfits.argmax()])} if misfits.max() > 3 else set()
        lowest, low, *_, high, highest = np.argsort(y)[: np.isfinite(y).sum()]
        gaps = {int(lowest): y[low] - y[lowest], int(highest): y[highest] - y[high]}
        return sorted(suspects | {index for index, gap in gaps.items() if gap > 0.3 * (y[high] - y[low])})

    @one_thread()
    def ranked(self) -> list[Trial]:
        """The leading points by the true value that is expected of each, with that expectation. For one objective."""
        objective = self._problem.config.objective
        [metric] = objective.goals
        points = self._problem.ledger.dataset.ranked()[:KEPT]
        rows = self._problem.domain.encode([point.params for point in points])
        usable = np.flatnonzero(~np.isinf(rows).any(axis=1))
        if not self.has_model or not len(usable):
            return points
        beliefs = self.estimates(metric, rows[usable], with_noise=False)
        points = [points[index]._replace(predicted={metric: belief}) for index, belief in zip(usable, beliefs)]
        if self._model(metric).gp.noise > QUIET**2 or self._problem.ledger.dataset.varies:
            points.sort(key=lambda point: objective.loss(metric, point.predicted[metric].mean))
        return points

    def pick(self) -> Trial:
        """There must be an incumbent."""
        return self.ranked()[0]

    @one_thread()
    def expected_gain(self) -> float | None:
        """The largest expected improvement, in the metric's units. None while too little is known to trust it."""
        problem, surrogate = self._problem, self._surrogate
        if len(self._results.y) < 10 + 2 * len(problem.domain) or not self.has_model:
            return None
        model = surrogate.objective()
        scorer = Scorer(surrogate, [model], with_pending=False)
        if not len(scorer.incumbents) or not len(candidates := surrogate.candidates()):
            return None
        score = scorer.score("ei")
        row = problem.maximise(score, candidates, self._results.x[surrogate.order[:KEPT]])[:1]
        return float(np.exp(score(row)[0]) * model.warp.slope(scorer.incumbents.min(axis=0))[0])

    @one_thread()
    def importance(self, metric: str) -> dict[str, float]:
        """Each parameter's share of the total effects, largest first. Empty while the results cannot support that."""
        importance, surrogate = Importance(self._problem), self._surrogate
        if not importance.has_enough_results or not self.knows(metric):
            return {}
        # A search gathers its results among the good points, and the scale on which it is modelled decides the rest.
        plain = replace(surrogate.prior, warped=False, modes=surrogate.prior.modes._replace(pessimism=0, curvature=0))
        unwarped = surrogate.fit(self._known(metric), self._values(metric), plain, metric)
        shares = importance.agreed_shares([self._model(metric), unwarped])
        named = {} if shares is None else dict(zip(self._problem.config.space, shares.tolist()))
        return dict(sorted(named.items(), key=lambda item: -item[1]))

    def effect(self, metric: str, params: Params, name: str) -> list[tuple[Value, Estimate]]:
        """The metric as one parameter moves over its range or all its choices, with the others at `params`."""
        domain = self._problem.domain
        column, parameter = domain.index[name], domain.space[name]
        if isinstance(parameter, Choice):
            values = parameter.levels
        else:
            rows = np.repeat(domain.encode([params]), int(min(parameter.count, CURVE_STEPS)), axis=0)
            rows[:, column] = np.linspace(0, 1, len(rows))
            points = (domain.decode(row, 4) for row in domain.snap(rows))
            values = list(dict.fromkeys(point[name] for point in points if name in point))
        return list(zip(values, self.true_values(metric, [params | {name: value} for value in values])))

    def true_values(self, metric: str, points: Sequence[Params]) -> list[Estimate]:
        """Without noise, at the nearest points of the space."""
        domain = self._problem.domain
        return self.estimates(metric, domain.snap(domain.encode(points)), with_noise=False) if points else []

    @one_thread()
    def pressed_bound(self, params: Params, name: str, metric: str) -> str | None:
        """The bound, `low` or `high`, that the point is at, if the model is sure that it gets better towards it."""
        domain, gp = self._problem.domain, self._model(metric).gp
        [row], column = domain.encode([params]), domain.index[name]
        if np.isinf(row).any() or abs(abs(row[column] - 0.5) - 0.5) > 0.005:
            return None
        inward = max(0.1, 1 / (domain.counts[column] - 1)) * np.sign(0.5 - row[column])
        rows = self._problem.features(row + inward * np.outer([0, 0.2, 1], np.eye(len(row))[column]))
        mean, covariance = gp.mean(rows), gp.covariance_with(rows)(rows)
        rises = mean[1:] - mean[0]
        sds = np.sqrt(np.maximum(covariance.diagonal()[1:] + covariance[0, 0] - 2 * covariance[0, 1:], 0))
        # A bowl whose bottom lies on the bound is flat there, and gives no reason to go on.
        sloping = rises[1] > 2 * sds[1] and rises[0] > 0.1 * rises[1]
        return ("low" if inward > 0 else "high") if sloping else None

    def _known(self, metric: str) -> Indices:
        return self._surrogate.measured(self._values(metric))

    def _in_units(self, metric: str, model: Fit, mean: Array, sd: Array) -> list[Estimate]:
        reach = ndtri(0.5 + COVERAGE / 2) * _doubt(model)
        draws, ends = (mean[:, None] + sd[:, None] * each for each in (normal_quantiles(32), np.array([-reach, reach])))
        return self._summed_up(metric, model, draws, ends)

    def _summed_up(self, metric: str, model: Fit, draws: Array, ends: Array) -> list[Estimate]:
        """From each point's equally likely values and the ends of its interval, on the model's scale."""
        objective = self._problem.config.objective
        draws, ends = (
            objective.within_limits(metric, objective.loss(metric, model.warp.inverse(z))) for z in (draws, ends)
        )
        return [
            Estimate(min(max(centre, low), high), low, high)
            for centre, (low, high) in zip(
                (draws / draws.shape[1]).sum(axis=1).tolist(), np.sort(ends, axis=1).tolist()
            )
        ]


def _doubt(model: Fit) -> float:
    """Settings that were fitted to few results are too sure of themselves, by this factor."""
    n, d = model.gp.x.shape
    return math.sqrt(1 + (d + 2) / n)
