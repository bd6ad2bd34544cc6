"""What earlier studies predict of today's objectives and requirements, and where they did best."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bocli.model.arrays import Array, Indices, Score, low_discrepancy
from bocli.model.fit import Fit, fit
from bocli.model.pareto import ranking
from bocli.model.priors import Prior
from bocli.model.roughness import RoughPrior, fields_of, ladders
from bocli.model.transfer import Ensemble, Source, TransferKernel, TransferPrior, normal_scores
from bocli.search.bayes import constants
from bocli.search.problem import Problem, T
from bocli.store.earlier import Earlier

KEPT, ALL_KEPT = 200, 1000  # The trials that are modelled: of one study, and of all together.
LEARNED = 60  # Of those, the ones from which a study's hyperparameters are learned.
WINNERS = 10  # Of each study.


class Past(NamedTuple):
    """An earlier study as arrays, best first. A trial that failed has infinite losses."""

    x: Array
    y: Array
    excess: Array

    @property
    def standing(self) -> Array:
        """By all the objectives and requirements together."""
        is_plain = self.y.shape[1] == 1 and not self.excess.size
        return self.y[:, 0] if is_plain else np.where(np.isinf(self.y[:, 0]), np.inf, np.arange(len(self.x)))

    @property
    def winners(self) -> Array:
        standing = self.standing
        return self.x[(standing < np.nanmedian(standing)) | (standing == standing[0])][:WINNERS]


Values = Callable[[Past], Array]  # NaN where there is none.


@dataclass
class Learning:
    problem: Problem
    studies: list[Earlier]
    prior: Prior  # Only for what it says of the inputs.

    @cached_property
    def pasts(self) -> list[Past]:
        return self._cached("pasts", lambda: list(map(self._past, self.studies)))

    def sources(self, slot: Hashable, values: Values) -> list[Source | None]:
        """For each study, its model of these values, if they differ."""
        return self._cached(slot, lambda: [self._source(past.x, values(past)) for past in self.pasts])

    def objective(self, column: int) -> list[Source | None]:
        return self.sources(("objective", column), lambda past: past.y[:, column])

    def requirement(self, column: int, sign: int) -> list[Source | None]:
        return self.sources(("requirement", column, sign), lambda past: sign * past.excess[:, column])

    def standing(self) -> list[Source | None]:
        objective = self.problem.config.objective
        if len(objective.goals) == 1 and not objective.requirements:
            return self.objective(0)
        return self.sources("standing", lambda past: past.standing)

    def winners(self) -> Array:
        """Each study's best points, moved into today's region. What they do not say is drawn at random."""
        domain = self.problem.domain
        leading = [past.winners for past, source in zip(self.pasts, self.standing()) if source]
        if not leading:
            return np.empty((0, len(domain)))
        rows = np.vstack(leading)
        is_unknown = np.isnan(rows) | (domain.unordered & (rows >= domain.counts))
        return self.problem.region.admit(np.where(is_unknown, domain.sample(self.problem.rng, len(rows)), rows))

    def penalty(self, model: Fit) -> Score:
        """In logs. While the studies hold, the search keeps to what they found good, and explores within that."""
        kernel, features = model.gp.kernel, self.problem.features
        if not isinstance(kernel, TransferKernel):
            return lambda rows: np.zeros(len(rows))
        return lambda rows: kernel.trust.penalty * kernel.ensemble.mean(features(rows))

    def _cached(self, slot: Hashable, compute: Callable[[], T]) -> T:
        if not self.studies:
            return compute()
        return self.problem.cached(("earlier", slot), (self.studies, self.problem.domain), compute)

    def _past(self, study: Earlier) -> Past:
        objective = self.problem.config.objective
        x = self.problem.domain.encode(study.points)
        usable = np.flatnonzero(~np.isinf(x).any(axis=1))
        results = [study.results[place] for place in usable]
        y = np.column_stack(
            [[objective.loss(name, r.get(name, np.nan)) if r else np.inf for r in results] for name in objective.goals]
        )
        excess = self.problem.excess(results)
        # What a study never measured does not count against its trials.
        known_y, known_excess = (values[:, np.isfinite(values).any(axis=0)] for values in (y, excess))
        order = ranking(np.where(np.isnan(known_y), np.inf, known_y), known_excess) if known_y.size else usable[:0]
        return Past(x[usable][order], y[order], excess[order])

    def _source(self, rows: Array, values: Array) -> Source | None:
        places = np.flatnonzero(~np.isnan(values))
        places = places[self._telling(rows[places])[: min(KEPT, ALL_KEPT // len(self.pasts))]]
        x, z = self.problem.features(rows[places]), normal_scores(values[places])
        if not (varied := (x != x[:1]).any(axis=0)).any() or not np.ptp(z):
            return None
        modes = constants.FITTED.slope.modes._replace(pessimism=0, curvature=0, noise=constants.EARLIER_NOISE)
        prior = replace(self.prior, modes=modes, widths=constants.FITTED.widths, warped=False)
        model, roughness = fit(x[:LEARNED], z[:LEARNED], prior), 0.0
        if ladders(prior).any():
            rough = fit(x[:LEARNED], z[:LEARNED], RoughPrior(**fields_of(prior), roughness=constants.ROUGHNESS))
            if rough.cost - constants.ROUGH_LOG_ODDS < model.cost:
                model, roughness = rough, constants.ROUGHNESS
        if len(z) > LEARNED:
            model = model.given(x, z, np.ones(len(z)))
        return Source(model, varied, roughness)

    def _telling(self, rows: Array) -> Indices:
        """The best and a spread of the rest in turn, but those near to today's ranges before those far outside."""
        places = np.arange(len(rows))
        in_turn = np.minimum(places, low_discrepancy(places).argsort().argsort())
        outside = np.nan_to_num(np.abs(rows - 0.5) * ~self.problem.domain.unordered).max(axis=1, initial=0)
        return np.lexsort([in_turn, np.floor(outside)])


def ensemble_of(sources: list[Source | None]) -> Ensemble | None:
    return Ensemble(known) if (known := list(filter(None, sources))) else None


def priors_over(prior: Prior, sources: list[Source | None], x: Array) -> Iterator[Prior]:
    """One for each hypothesis of how far the earlier studies hold today. With none of them, the prior as it is."""
    if ensemble := ensemble_of(sources):
        yield from (TransferPrior.over(prior, ensemble, trust, x) for trust in constants.TRUSTS)
    else:
        yield prior
