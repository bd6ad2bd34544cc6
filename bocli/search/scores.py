"""Puts a problem's GPs together into one score for the next point, on a log scale."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bocli.model import acquisition
from bocli.model.arrays import Array, Score
from bocli.model.fit import Fit
from bocli.model.gp import GP
from bocli.model.knobs import P
from bocli.model.pareto import undominated
from bocli.search.surrogate import KEPT, Surrogate

MAX_FRONT = {2: 100, 3: 60, 4: 25}  # By the number of objectives: the points whose boxes are summed exactly.
MAX_PENDING = 200


@dataclass
class Scorer:
    surrogate: Surrogate
    objectives: list[Fit]
    boldness: float = 1.0  # Scales the uncertainty: below 1, the search is greedier than plain EI.
    view: Callable[[Array], Array] = lambda rows: rows  # From the domain to the objectives' inputs.
    with_pending: bool = True

    def __post_init__(self) -> None:
        self._problem = self.surrogate.problem
        self._pending = self._problem.pending[-MAX_PENDING:] if self.with_pending else self._problem.pending[:0]

    def score(self, kind: str) -> Score:
        """Until some result meets the requirements, only the chance of meeting them counts."""
        worth = self._worth(kind) if len(self.incumbents) or kind == "explore" else None
        return lambda rows: self._log_chance(rows) + (worth(self.view(rows)) if worth else 0)

    @cached_property
    def incumbents(self) -> Array:
        """The posterior means (point, objective) to be beaten, of the results and the likely pending trials."""
        results, domain = self._problem.results, self._problem.domain
        leading = self.surrogate.ranked[:KEPT]
        rows = results.x[leading[results.feasible[leading]]]
        # A result outside today's bounds cannot be matched, and so sets no standard.
        inside = (
            (rows > -1e-9) & (rows < np.where(domain.unordered, domain.counts - 0.5, 1 + 1e-9))
            | (rows == domain.absent)
        ).all(axis=1) & self._matches_fixed(rows)
        rows = rows[inside] if inside.any() else rows
        if len(rows) and len(pending := self._pending):
            rows = np.vstack([rows, pending[self._log_chance(pending) > np.log(0.5)]])
        if not len(rows):
            return np.empty((0, len(self.objectives)))
        return np.column_stack([model.gp.predict(self.view(rows))[0] for model in self.objectives])

    def _matches_fixed(self, rows: Array) -> Array:
        domain = self._problem.domain
        return np.isclose(rows, domain.snap(rows))[:, ~domain.free].all(axis=1) if domain.fixed else True

    @cached_property
    def _gps(self) -> list[GP]:
        """Pending trials count as having given what is expected of them, and crashes as having gained nothing."""
        pending, crashed = self._pending, self._problem.results.crashed[-50:]
        gps = [model.gp for model in self.objectives]
        for column, gp in enumerate(gps):
            if len(crashed):
                rows = self.view(crashed)
                gp = gp.condition(rows, np.maximum(gp.predict(rows)[0], gp.z.min()), gp.noise)
            if len(pending):
                mean, sd = gp.predict(rows := self.view(pending))
                gp = gp.condition(rows, mean + P.lie * sd, P.lie_noise * gp.noise)
            gps[column] = gp
        return gps

    @cached_property
    def _hurdles(self) -> list[tuple[GP, float]]:
        """Each GP that must come out below a limit."""
        models = [(self.surrogate.requirement(column), 0.0) for column in range(len(self._problem.config.requirements))]
        return [
            (model.gp, float(model.warp(np.array(limit))))
            for model, limit in [*models, (self.surrogate.crashes(), 0.5)]
            if model
        ]

    def _log_chance(self, rows: Array) -> Array:
        total = np.zeros(len(rows))
        for gp, limit in self._hurdles:
            mean, sd = gp.predict(rows)
            total += acquisition.log_probability_below(mean, np.sqrt(sd**2 + gp.noise), limit)
        return P.fail_w * total

    def _worth(self, kind: str) -> Score:
        problem, gps = self._problem, self._gps
        if kind == "explore":
            everywhere = problem.region.admit(problem.domain.sample(problem.rng, 300))
            parts = [acquisition.variance_reduction(gp, np.vstack([everywhere, gp.x[:1]])) for gp in gps]
            return lambda x: np.logaddexp.reduce([part(x) for part in parts])
        if len(gps) > 1:
            return self._front_improvement()
        [gp], settings = gps, problem.config.acquisition
        best = float(self.incumbents.min()) - settings.xi - P.xi
        mates = self._mates(gp)
        if kind == "kg":
            return acquisition.knowledge_gradient(gp, self._rivals(gp))

        def worth(x: Array) -> Array:
            mean, sd = gp.predict(x)
            if kind == "pi":
                return acquisition.log_probability_below(mean, sd, best)
            if kind == "ucb":  # Any rising function of the bound will do, and this one can be multiplied by a chance.
                return acquisition.log_expected_improvement(mean - settings.kappa * sd, np.full(len(x), 0.01), best)
            if P.nugget:
                sd = np.sqrt(sd**2 + P.nugget * gp.noise)
            value = acquisition.log_expected_improvement(mean, self.boldness * sd, best)
            for g, b in mates:
                mean, sd = g.predict(x)
                value = np.logaddexp(value, acquisition.log_expected_improvement(mean, self.boldness * sd, b))
            return value

        return worth

    def _mates(self, gp):
        out = []
        if P.ens > 0.5:
            from bocli.model.fit import Evidence

            model, prior = self.objectives[0], self.surrogate.prior
            ev = Evidence(model.gp.x, model.warp.y, prior)
            low, high = prior.bounds(model.warp.u)
            chol = np.linalg.cholesky(np.linalg.inv(model.curvature[:-1, :-1]))
            for _ in range(2):
                e = np.append(P.ens_scale * chol @ self._problem.rng.standard_normal(len(chol)), 0)
                for s in (e, -e):
                    g = ev.at(np.clip(model.settings + s, low, high)).gp
                    out.append((g, g.predict(g.x)[0].min()))
        return out

    def _rivals(self, gp: GP) -> Array:
        """Points that one more result could show to be the best."""
        problem, results = self._problem, self._problem.results
        tried = results.x[self.surrogate.ranked[: min(KEPT, results.feasible.sum())]]
        tried = tried[gp.predict(tried)[0].argsort()[:12]]
        nearby = problem.moves.mutate(tried, 300, (0.02, 0.3), problem.rng)
        nearby = np.vstack([tried, nearby[self._log_chance(nearby) > np.log(0.5)]]) if len(nearby) else tried
        mean, sd = gp.predict(nearby)
        return np.vstack([tried, nearby[(mean - sd).argsort()[:36]]])

    def _front_improvement(self) -> Score:
        front = self.incumbents[undominated(self.incumbents)]
        if len(self._gps) not in MAX_FRONT:
            return acquisition.scalarised_improvement(self._gps, front, self.boldness, self._problem.rng)
        reference = front.max(axis=0) + P.ref_span * np.ptp(front, axis=0) + P.ref_margin
        if len(front) > (most := MAX_FRONT[len(self._gps)]):
            front = front[front[:, 0].argsort()[np.linspace(0, len(front) - 1, most).astype(int)]]
        warps = [model.warp for model in self.objectives]
        return acquisition.hypervolume_improvement(self._gps, warps, front, reference, self.boldness)
