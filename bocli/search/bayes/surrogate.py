"""The GPs of a problem: one for each objective, one for each requirement, and one for crashes."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from bocli.model.arrays import Array, Indices, low_discrepancy
from bocli.model.censoring import pushed
from bocli.model.composite import Composite
from bocli.model.fit import Fit, fit
from bocli.model.outliers import without_outlier
from bocli.model.priors import Prior
from bocli.model.roughness import fields_of
from bocli.model.transfer import Source
from bocli.search.bayes import constants
from bocli.search.bayes.constants import Regime
from bocli.search.bayes.learning import Learning, priors_over
from bocli.search.bayes.regime import blend, regime_of
from bocli.search.problem import Problem, T
from bocli.store.earlier import Earlier

LEARNED = 130  # Results from which a GP's hyperparameters are learned,
KEPT = 300  # and points on which it is then conditioned. Past these, a suggestion costs no more.
CANDIDATES, SWAPS = 250, 5000


@dataclass
class Surrogate:
    problem: Problem
    predictive: bool = False  # For predicting, and not for searching.

    def cached(self, slot: Hashable, compute: Callable[[], T]) -> T:
        """For what depends on the results alone, so that a batch fits each model once."""
        return self.problem.cached((slot, self.predictive), (self.problem.ledger.revision, self._earlier), compute)

    @property
    def inputs(self) -> Array:
        """The results' points, as the models see them."""
        return self.cached("inputs", lambda: self.problem.features(self.problem.results.x))

    @property
    def ranked(self) -> Indices:
        """The results, best first, without one that the model takes for a wild measurement."""
        ranked = self._ranked
        if len(ranked) > LEARNED:  # A fit is then too slow to make for this alone, unless the best stands far ahead.
            first, second, tenth = self.problem.results.y[ranked[[0, 1, 9]], 0] / 2
            if second - first <= tenth - second:
                return ranked
        return self.cached("trusted", lambda: ranked[ranked != self._objective(0)[1]])

    @property
    def order(self) -> Indices:
        """The results, most telling first."""
        return self.cached("order", self._order)

    def regime(self, column: int = 0) -> Regime:
        places, problem, objective = self.order[:LEARNED], self.problem, self.problem.config.objective
        regime = constants.FITTED.bowl  # A trade-off lies inside, however each metric slopes.
        if not objective.requirements and len(objective.goals) == 1:
            x, y = self.inputs[places], problem.results.y[places, column]
            regime = self.cached(("regime", column), lambda: regime_of(x, y, problem.features, constants.FITTED))
        return blend(regime, constants.FITTED.noisy, self.noisiness) if self.noisiness else regime

    @cached_property
    def noisiness(self) -> float:
        """From 0 to 1: how much the noise that replicates or error bars show matters beside the results' spread."""
        problem, goals = self.problem, self.problem.config.objective.goals
        if not problem.ledger.dataset.varies or len(goals) > 1:
            return 0.0
        [metric], y = goals, problem.results.y[:, 0] / 2
        bars = problem.error_bars(self._ranked[:KEPT], metric)
        noise = max(problem.ledger.dataset.noise(metric).sd, float(np.median(bars))) / 2
        return noise and (noise / math.hypot(noise, constants.FITTED.loud_noise * (np.median(y) - y.min()))) ** 2

    @property
    def is_noisy(self) -> bool:
        return self.noisiness > 0.5

    @cached_property
    def prior(self) -> Prior:
        """For what is no objective, and so has no good and bad to be expected."""
        fitted, features = constants.FITTED, self.problem.features
        modes = fitted.predictive_modes if self.predictive else fitted.bowl.modes._replace(pessimism=0, curvature=0)
        widths = fitted.predictive_widths if self.predictive else fitted.widths
        shape, embeddings = self.problem.config.search.kernel, self.problem.embeddings
        return Prior(modes, widths, features.unordered, features.counts, shape, embeddings=embeddings)

    @cached_property
    def learning(self) -> Learning:
        return Learning(self.problem, self._earlier, self.prior)

    def objective_prior(self, column: int = 0) -> Prior:
        modes = self.prior.modes if self.predictive else self.regime(column).modes
        return replace(self.prior, modes=modes, known_noise=self.problem.config.search.noise)

    def objective(self, column: int = 0) -> Fit:
        objective, model = self.problem.config.objective, self._objective(column)[0]
        goal = list(objective.goals)[column]
        return self._through_formulas(model, [goal], lambda values: objective.loss(goal, values[goal]))

    def metric(self, name: str) -> Fit:
        """Of any metric that has been measured; of a goal, its losses."""
        goals = list(self.problem.config.objective.goals)
        if name in goals:
            return self.objective(goals.index(name))

        def compute() -> Fit:
            y = self.problem.values(name)
            return self.fit(self.measured(y), y, self.prior, name)

        return self._through_formulas(self.cached(("metric", name), compute), [name], lambda values: values[name])

    def measured(self, y: Array) -> Indices:
        """The results that have a value, most telling first."""
        return self.order[np.isfinite(y[self.order])]

    def requirement(self, column: int) -> tuple[Fit, int] | None:
        """A model of the excess times a sign, and that sign. None until two results differ in it."""
        excess = self.problem.results.excess[:, column]
        order, rule = self.measured(excess), self.problem.config.objective.requirements[column]
        known = excess[order[:LEARNED]] / 2
        if len(np.unique(known)) < 2:
            return None
        sign = -1 if np.median(known) > known.min() / 2 + known.max() / 2 else 1  # The warp tames only an upper tail.

        def compute() -> Fit:
            sources, sides = self.learning.requirement(column, sign), sign * self.problem.excess_sides()[:, column]
            return self._guided(order, sign * excess, self.prior, sources, sides=sides)

        model = self.cached(("requirement", column), compute)
        return self._through_formulas(model, sorted(rule.names), lambda values: sign * rule.excess(values, np)), sign

    def crashes(self) -> Fit | None:
        """A regression on 1 for a crash and 0 for a result."""
        results = self.problem.results
        if not len(results.crashed):
            return None
        crashed, worked = results.crashed[-LEARNED // 2 :], results.x[self.order[: LEARNED // 2 + 20]]
        x = self.problem.features(np.vstack([crashed, worked]))
        labels = np.repeat([1.0, 0.0], [len(crashed), len(worked)])
        return self.cached("crashes", lambda: fit(x, labels, replace(self.prior, warped=False)))

    def fit(self, order: Indices, y: Array, prior: Prior, metric: str | None = None, sides: Array | None = None) -> Fit:
        """With `metric`, replicates teach the noise, results weigh by their precision, and bounds have sides."""
        problem, results, places, kept = self.problem, self.problem.results, order[:LEARNED], order[:KEPT]
        if sides is None:
            sides = problem.sides(metric) if metric else np.zeros(len(y))
        guesses, is_pooled = pushed(y, sides), results.counts[kept].max() > 1
        values = guesses[places]
        errors = problem.error_bars(kept, metric) if metric else np.zeros(len(kept))
        own_errors = errors[:LEARNED]
        if metric and is_pooled:
            each = max(2, LEARNED // len(places))
            groups = [
                problem.replicates(results.trials[at], metric)[:each] or [(guesses[at], error)]
                for at, error in zip(places, own_errors)
            ]
            places, (values, own_errors) = np.repeat(places, list(map(len, groups))), np.concatenate(groups).T
        model = fit(self.inputs[places], values, prior, own_errors if own_errors.any() else None)
        if is_pooled or len(kept) > LEARNED or sides.any():
            return model.given(self.inputs[kept], y[kept], results.counts[kept], errors, sides[kept])
        return model

    def candidates(self) -> Array:
        """Where the search for the next point begins: all over the space, and near the best results."""
        problem, rng = self.problem, self.problem.rng
        leaders = self.ranked[:8] if len(problem.config.objective.goals) == 1 else rng.permutation(self.ranked[:20])
        anywhere = problem.region.sample(rng, CANDIDATES)
        nearby = problem.moves.mutate(problem.results.x[leaders], CANDIDATES, 0.003, 0.3, rng)
        return np.vstack([anywhere, nearby, self.learning.winners(), *self._swaps(problem.results.x[leaders[0]])])

    def _swaps(self, row: Array) -> Iterator[Array]:
        """The row with each other choice that has features. Among thousands, chance would miss the promising ones."""
        problem = self.problem
        if problem.region.counts:  # Likewise with another ingredient.
            yield problem.region.admit(problem.region.counts.exchanges(row, problem.rng))
        for column in problem.embeddings:
            choices = problem.rng.permutation(int(problem.domain.counts[column]))[:SWAPS]
            yield problem.region.admit(np.where(np.arange(len(row)) == column, choices[:, None], row))

    def _guided(
        self,
        order: Indices,
        y: Array,
        prior: Prior,
        sources: list[Source | None],
        metric: str | None = None,
        sides: Array | None = None,
    ) -> Fit:
        """With as much trust in the earlier studies as explains the results best."""
        priors = priors_over(prior, sources, self.inputs[order[:LEARNED]])
        return min((self.fit(order, y, each, metric, sides) for each in priors), key=lambda model: model.cost)

    def _through_formulas(self, model: Fit, names: list[str], value: Callable[[dict[str, Array]], Array]) -> Fit:
        """For a value of these metrics. If some are derived, it comes from models of the measured ones."""
        problem, objective = self.problem, self.problem.config.objective
        if not objective.derive.keys() & names or self._earlier:  # Earlier studies guide only a plain model.
            return model
        sources = objective.sources(*names)
        if any(len(self.measured(problem.values(name))) < 2 for name in sources):
            return model
        models = [Surrogate(problem, predictive=True).metric(name) for name in sources]
        # A divisor that has never been negative is taken to stay so, or a ratio would promise the earth at its zero.
        divisors = objective.sources(*(name for each in objective.derive.values() for name in each.divisors))
        amounts = [name for name in sources if np.nanmin(objective.loss(name, problem.values(name))) >= 0]
        floors = [0 if name in divisors and name in amounts else -math.inf for name in sources]

        def formula(x: Array, draws: list[Array]) -> Array:
            measured = {
                name: objective.within_limits(name, np.maximum(objective.loss(name, each.warp.inverse(z)), floor))
                for name, each, z, floor in zip(sources, models, draws, floors)
            }
            with np.errstate(all="ignore"):
                z = model.warp(value(problem.derived(x, measured)))
            return np.where(np.isfinite(z), z, model.gp.z.max())

        return model._replace(
            gp=Composite(**fields_of(model.gp), sources=[each.gp for each in models], formula=formula)
        )

    @property
    def _earlier(self) -> list[Earlier]:
        """A prediction goes by today's results alone."""
        return [] if self.predictive else self.problem.earlier

    @property
    def _ranked(self) -> Indices:
        return self.cached("ranked", self.problem.results.ranking)

    def _objective(self, column: int) -> tuple[Fit, int | None]:
        """The model, and the result that it leaves out, if any."""

        def compute() -> tuple[Fit, int | None]:
            y, metric = self.problem.results.y[:, column], list(self.problem.config.objective.goals)[column]
            prior, sources = self.objective_prior(column), self.learning.objective(column)
            model_of = partial(self._guided, y=y, prior=prior, sources=sources, metric=metric)
            order = known if len(known := self.measured(self.problem.values(metric))) else self.order
            return (model_of(order), None) if self.predictive else without_outlier(model_of, order, y)

        return self.cached(("objective", column), compute)

    def _order(self) -> Indices:
        x, best = self.problem.results.x, self._ranked
        places = np.arange(len(x))
        if len(x) <= LEARNED:
            return places
        keys = low_discrepancy(places)  # Unlike a random shuffle, it stays the same as results are added.
        if self.predictive:
            spread = keys.argsort()
            return _in_turn(best, spread[0::3], spread[1::3], spread[2::3], rest=places)
        nearest = (self.problem.features.distances(x[best[:1]], x)[:, 0] ** 2).sum(axis=0).argsort(kind="stable")
        spread = (keys * (places + LEARNED)).argsort()  # It favours early trials, which lie wider.
        return _in_turn(best, nearest, spread, rest=places)


def _in_turn(*queues: Indices, rest: Indices) -> Indices:
    """The first of each queue, then the second of each, and so on, without repeats."""
    taken = [place for heads in zip(*(queue[:KEPT].tolist() for queue in queues)) for place in heads]
    return np.array(list(dict.fromkeys([*taken, *rest[:KEPT].tolist()])))
