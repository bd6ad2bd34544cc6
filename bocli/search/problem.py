"""What a search method sees: the trials as arrays, and a way to turn rows back into new points."""

import itertools
import math
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bocli.config import Config
from bocli.core.errors import BocliError, Exhausted, counted, listing
from bocli.core.space import Choice
from bocli.core.trial import CRASHED, SIDES, WITHDRAWN, Origin, Trial, error_bars
from bocli.core.values import Metrics, Params, to_text
from bocli.model.arrays import Array, Indices, Mask, Score
from bocli.model.embedding import Embeddings
from bocli.model.maximise import Moves, maximise
from bocli.model.pareto import ranking
from bocli.search.bayes import constants
from bocli.search.encoding.candidates import Candidates
from bocli.search.encoding.descriptors import embed_choices
from bocli.search.encoding.domain import ALL_DIGITS, Domain
from bocli.search.encoding.features import Features
from bocli.search.encoding.library import Library, open_places
from bocli.search.encoding.region import Region
from bocli.store.costs import Allowance
from bocli.store.earlier import Earlier, outdated_studies
from bocli.store.ledger import Ledger

T = TypeVar("T")
DIGITS = 4  # Of a range, where a method has no reason for another precision.


class Proposal(NamedTuple):
    params: Params
    origin: Origin


class Results(NamedTuple):
    """The dataset's points and the pruned trials, as arrays."""

    trials: list[Trial]
    x: Array  # (trial, parameter)
    y: Array  # (trial, objective), to be minimised
    known: Mask  # (trial, objective): where it is not, `y` has the worst of the others
    excess: Array  # (trial, requirement): at most 0 where it is met, and NaN where it was not measured
    allowed: Mask  # (trial,): whether today's space and constraints let it be the best
    counts: Array  # (trial,): the replicates that it is the mean of
    crashed: Array  # (failed trial, parameter)

    @property
    def feasible(self) -> Mask:
        return (self.excess <= 0).all(axis=1) & self.allowed

    @property
    def undecided(self) -> Mask:
        """Whether it awaits a requirement's metric, and has missed no other."""
        return np.isnan(self.excess).any(axis=1) & ~(self.excess > 0).any(axis=1) & self.allowed

    def ranking(self) -> Indices:
        """Best first, as the dataset ranks them."""
        order = ranking(self.y, self.excess)
        return order[np.argsort(~self.allowed[order], kind="stable")]

    @property
    def has_signal(self) -> bool:
        least = np.fmin.reduce(self.excess, initial=math.inf)
        return bool((self.y != self.y[:1]).any() or (not self.feasible.any() and (self.excess > least).any()))


@dataclass
class Problem:
    config: Config
    ledger: Ledger
    seed: int
    fixed: Params
    memo: dict[Any, Any]
    share: Collection[str] = ()  # The parameters whose values this trial sets for its whole batch,
    count: int = 1  # and the trials left in that batch.
    remark: Callable[[str], None] = lambda text: None
    files: Sequence[Earlier] = ()  # The studies of `learn_from`.
    clock: Allowance | None = None  # The time limit of the run that asks.

    def cached(self, slot: Hashable, key: Any, compute: Callable[[], T]) -> T:
        """Keeps one value a slot. `key` must cover all that it depends on, or a resumed run would differ."""
        if slot not in self.memo or self.memo[slot][0] != key:
            self.memo[slot] = key, compute()
        return self.memo[slot][1]

    @property
    def region(self) -> Region:
        return self.library or self._constrained

    @cached_property
    def library(self) -> Library | None:
        if not (candidates := self.candidates):
            return None
        taken = [dict(zip(self.config.space, key)) for key, count in self.ledger.taken.items() if count]
        places = open_places(candidates, self.domain, taken, self.share, self.count)
        return Library(self.domain, candidates, places, self.embeddings)

    @property
    def candidates(self) -> Candidates | None:
        if not self.config.candidates:
            return None
        return self.cached("candidates", None, lambda: Candidates(self.config, self.remark))

    @cached_property
    def _constrained(self) -> Region:
        return self.cached(
            "region", repr(self.fixed), lambda: Region(Domain(self.config.space, self.fixed), self.config.constraints)
        )

    @property
    def domain(self) -> Domain:
        return self._constrained.domain

    @property
    def features(self) -> Features:
        return Features(self.domain)

    @property
    def embeddings(self) -> Embeddings:
        return self.cached("embeddings", None, lambda: embed_choices(self.config.space, constants.RELIANCE))

    def read_sheets(self) -> list[tuple[str, str]]:
        """Each key that names a sheet, and what is used of it. A fault is then found before any trial is spent."""
        uses = []
        for column, parameter in enumerate(self.domain.parameters):
            if isinstance(parameter, Choice) and parameter.features:
                count = self.embeddings[column].width if column in self.embeddings else 0
                uses.append(("features", f"{parameter.features}, {counted(count, 'useful column')}"))
        return uses + [("candidates", str(self.candidates))] * bool(self.candidates)

    @property
    def moves(self) -> Moves:
        return Moves(self.domain.counts, self.domain.unordered, self.domain.free, self.region.admit)

    def maximise(self, score: Score, starts: Array, known: Array, ridged: bool = False) -> Array:
        """Allowed rows, from the best down."""
        if self.library:
            return self.library.maximise(score, starts, self.rng)
        return maximise(score, starts, self.moves, known, self.rng, ridged)

    @property
    def step(self) -> int:
        """The number of trials before this one. Withdrawn trials do not count, so a retry changes nothing."""
        return self.ledger.spent

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.step])

    @cached_property
    def results(self) -> Results:
        return self.cached("results", self.ledger.revision, self._read_results)

    @cached_property
    def earlier(self) -> list[Earlier]:
        ledger = self.ledger
        return [*self.files, *self.cached("outdated", ledger.outdated, lambda: outdated_studies(ledger, self.config))]

    @cached_property
    def pending(self) -> Array:
        return self._encode(list(self.ledger.open.values()))[1]

    def replicates(self, point: Trial, metric: str) -> list[tuple[float, float]]:
        """The loss and the error bar of each, if there are several."""
        goals, dataset = list(self.config.objective.goals), self.ledger.dataset
        trials = [trial for id in point.replicates if metric in (trial := self.ledger.trials[id]).metrics]
        losses = [dataset.losses(t)[goals.index(metric)] if metric in goals else t.metrics[metric] for t in trials]
        return list(zip(losses, error_bars(trials, metric)))

    def error_bars(self, places: Indices, metric: str) -> Array:
        """Of these results; 0 where there are none."""
        if not self.ledger.dataset.varies:
            return np.zeros(len(places))
        return np.array(error_bars([self.results.trials[place] for place in places], metric), dtype=float)

    def sides(self, metric: str) -> Array:
        """For each result, 1 if its value, or loss for a goal, is only the least that it can be, and -1 if the most."""
        signs = [
            SIDES[t.bounds.get(metric, "")] if t.bounds and not t.has_instances else 0 for t in self.results.trials
        ]
        return self.config.objective.loss(metric, np.array(signs, dtype=float))

    def excess_sides(self) -> Array:
        """The same of each result and requirement."""
        trials = self.results.trials
        if not any(trial.bounds for trial in trials):
            return np.zeros(self.results.excess.shape)
        return np.nan_to_num(np.sign(self.results.excess - self.excess([trial.metrics for trial in trials])))

    def values(self, metric: str) -> Array:
        """Of each result, as losses for a goal; NaN where it was not measured."""
        results, goals = self.results, list(self.config.objective.goals)
        if metric in goals:
            return np.where(results.known, results.y, math.nan)[:, goals.index(metric)]
        return np.array([trial.metrics.get(metric, math.nan) for trial in results.trials])

    def excess(self, results: Sequence[Metrics]) -> Array:
        """(result, requirement), as in `Results`."""
        rules = self.config.objective.requirements
        excess = np.empty((len(results), len(rules)))
        for column, rule in enumerate(rules):
            values = {name: np.array([metrics.get(name, math.nan) for metrics in results]) for name in rule.names}
            with np.errstate(all="ignore"):
                measured = rule.excess(values, np)
            excess[:, column] = np.where(np.isfinite(measured), measured, math.nan)
        return excess

    def derived(self, rows: Array, metrics: dict[str, Array]) -> dict[str, Array]:
        """Each formula that these metrics and the rows' parameters give; NaN where it is undefined."""
        objective, formulas, space = self.config.objective, self.config.objective.derive, self.config.space
        values = (
            self.domain.columns(rows, {name for each in formulas.values() for name in each.names & space.keys()})
            | metrics
        )
        for name, formula in formulas.items():
            if formula.names <= values.keys():
                with np.errstate(all="ignore"):
                    values[name] = objective.within_limits(name, formula.of_columns(values, np) + np.zeros(len(rows)))
        return values

    def is_new(self, params: Params) -> bool:
        return not self.ledger.taken.get(self.config.space.key(params))

    def first_new(self, rows: Iterable[Array], why: str, digits: int = DIGITS) -> Proposal | None:
        """The first of the rows that gives an allowed point that no trial has."""
        for row in rows:
            for precision in (digits, min(digits + 3, ALL_DIGITS)) if self.domain.real.any() else (digits,):
                if (params := self.region.decode(row, precision)) is not None and self.is_new(params):
                    return Proposal(params, Origin(why))
        return None

    def dead_end(self, walked: bool) -> BocliError:
        """Tells a space that has been used up from one that never had an allowed point.

        `walked` says that every point of the grid was looked at, which for a discrete space is proof.
        """
        if self.library:
            return self.library.dead_end()
        fixed = " ".join(f"{name}={to_text(value)}" for name, value in self.fixed.items())
        among, rules = f" with {fixed}" if fixed else "", listing(self.config.constraints)
        has_reals = (self.domain.real & self.domain.free).any()
        is_coarse = walked and has_reals and self.config.search.method == "grid"
        is_proved = is_coarse or (walked and not has_reals)
        points = f"point{' on the grid' if is_coarse else ''}{among}"
        finer = "Raise search.points, or use another method." if is_coarse else ""
        if rules and not any(map(self.could_suggest, self.ledger.trials.values())):
            fix = finer or ("Fix other values." if fixed else "Loosen them, or widen the ranges and use finer steps.")
            if not (is_proved or self.region.is_provably_empty):
                return BocliError(f"The search found no {points} that satisfies the constraints ({rules}). {fix}")
            verdict = "" if fixed or is_coarse else ", so they are impossible"
            return BocliError(f"No {points} satisfies the constraints ({rules}){verdict}. {fix}")
        fix = finer or "Widen the space, or measure the best points again with `bocli confirm`."
        if is_proved:
            return Exhausted(f"the space is exhausted: every {points} has been tried or is pending", fix)
        return Exhausted(f"the search finds no new {points} that the space allows, though there may be some", fix)

    def could_suggest(self, trial: Trial) -> bool:
        space, params = self.config.space, trial.params
        if trial.state in WITHDRAWN or trial.outdated or space.missing(params) or not space.agrees(params, self.fixed):
            return False
        chosen = (params.keys() & space.keys()) - self.fixed.keys()
        return all(space[name].allows(params[name]) for name in chosen) and self.region.allows(params)

    def _encode(self, trials: list[Trial]) -> tuple[list[Trial], Array]:
        """Those that still mean something in the space."""
        x = self.domain.encode([trial.params for trial in trials])
        usable = np.isinf(x).sum(axis=1) == 0
        return list(itertools.compress(trials, usable)), x[usable]

    def _read_results(self) -> Results:
        config = self.config
        pruned = self.ledger.having("pruned") if self.ledger.counts["pruned"] else []
        pruned = [trial for trial in pruned if trial.origin.why != "repeat" or not trial.has_instances]
        dataset, objective = self.ledger.dataset, config.objective
        scored = [*dataset.points, *dataset.unranked, *(t for t in pruned if objective.is_measured(t.metrics))]
        scored.sort(key=lambda trial: trial.id)
        trials, x = self._encode(scored)
        y = np.array(list(map(self._losses if dataset.unranked else dataset.losses, trials)), dtype=float)
        known = ~np.isnan(y := y.reshape(len(trials), len(objective.goals)))
        y = np.where(known, y, np.nan_to_num(np.fmax.reduce(y, initial=math.nan)))
        if pruned:
            from bocli.search.pruning.curves import extrapolate
            from bocli.search.pruning.racing import over_all_instances

            y[:, 0] = extrapolate(trials, y[:, 0], config.objective)
            y[:, 0] = over_all_instances(trials, y[:, 0], config.objective)
        excess = self.excess([next(objective.cases(trial)) for trial in trials])
        allowed = np.array(list(map(self.ledger.is_allowed, trials)), dtype=bool)
        counts = np.array([len(trial.replicates) or 1 for trial in trials], dtype=float)
        _, crashed = self._encode(self.ledger.having(*CRASHED))
        # If today's rules leave no result, the search still needs something to beat.
        return Results(trials, x, y, known, excess, allowed | ~allowed.any(), counts, crashed)

    def _losses(self, trial: Trial) -> Sequence[float]:
        """NaN for a goal that it lacks."""
        objective = self.config.objective
        if objective.is_measured(trial.metrics):
            return self.ledger.dataset.losses(trial)
        return [objective.loss(name, trial.metrics.get(name, math.nan)) for name in objective.goals]
