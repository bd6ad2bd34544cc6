"""How well each earlier study has predicted the order of today's results."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bocli.core.trial import Estimate
from bocli.model.arrays import Array, one_thread
from bocli.model.transfer import ranks
from bocli.search.bayes.surrogate import KEPT, Surrogate
from bocli.search.problem import Problem

FEWEST = 5  # Results, for a correlation.
REACH = 1.96  # Standard errors, for 95%.


class Agreement(NamedTuple):
    name: str
    metric: str
    stand_in: str  # The earlier study's own name for the metric, if it has another.
    results: int  # Its trials that say something of the metric in today's space,
    left_out: int  # and the rest.
    lacks: list[str]  # Today's parameters that it never varied.
    has_model: bool
    compared: int  # Today's results.
    correlation: Estimate | None  # Spearman's, with its 95% interval.

    @property
    def agrees(self) -> bool | None:
        """None while there is no evidence either way."""
        found = self.correlation
        return None if not found or found.low <= 0 <= found.high else found.mean > 0

    def as_json(self) -> dict[str, Any]:
        correlation = self.correlation and self.correlation._asdict()
        return self._asdict() | {"stand_in": self.stand_in or None, "correlation": correlation, "agrees": self.agrees}


def agreements(problem: Problem) -> list[Agreement]:
    """Of each study, for each objective."""
    with one_thread():
        return list(_agreements(problem))


def _agreements(problem: Problem) -> Iterator[Agreement]:
    learning, results = Surrogate(problem).learning, problem.results
    today = np.flatnonzero([trial.state == "done" for trial in results.trials])[-KEPT:]
    x = problem.features(results.x[today])
    for place, (study, past) in enumerate(zip(learning.studies, learning.pasts)):
        for column, metric in enumerate(problem.config.objective.goals):
            source, count = learning.objective(column)[place], int((~np.isnan(past.y[:, column])).sum())
            lacks = [name for name, varied in zip(problem.config.space, source.varied if source else ()) if not varied]
            found = _spearman(source.mean(x), results.y[today, column]) if source and len(x) >= FEWEST else None
            left_out = len(study.points) - count
            yield Agreement(study.name, metric, study.stand_in, count, left_out, lacks, bool(source), len(x), found)


def _spearman(a: Array, b: Array) -> Estimate | None:
    """The interval is Fisher's, with the standard error of Fieller, Hartley and Pearson."""
    n, ranked = len(a), np.array([ranks(a), ranks(b)])
    if not np.ptp(ranked, axis=1).all():
        return None
    r = float(np.corrcoef(ranked)[0, 1])
    most = 1 - 12 / (n**3 - n)  # A perfect order is only one swap better than this, and no certainty.
    centre, reach = math.atanh(min(max(r, -most), most)), REACH * 1.06 / math.sqrt(n - 3)
    return Estimate(r, min(math.tanh(centre - reach), r), max(math.tanh(centre + reach), r))
