"""Learns from the results which kind of problem this is, since no one prior suits both.

Real measurements are often best on a bound: an ingredient left out, the most threads. There the corners are worth
trying, and the search must range widely. In a bowl, such as a learning rate's, each corner tried is a trial lost.
"""

import math
from typing import Any

import numpy as np
from scipy.special import expit

from bocli.core.space import ABSENT, Range, Space
from bocli.model.arrays import Array
from bocli.model.gp import inverse_factor
from bocli.model.kernel import distances, matern52
from bocli.model.priors import coarseness
from bocli.model.transfer import normal_scores
from bocli.search.bayes.constants import Constants, Regime
from bocli.search.encoding.features import Features


def regime_of(x: Array, y: Array, features: Features, constants: Constants) -> Regime:
    """Between the two regimes, as far towards the bowl as these inputs and results bear out."""
    evidence = bowl_evidence(x, y, features) + constants.bowl_hint * _hinted_share(features.domain.space)
    weight = expit((evidence - constants.bowl_threshold) / constants.bowl_softness)
    coarse = coarseness(features.counts).mean()
    return blend(constants.slope, constants.bowl, float(weight * (1 - coarse + coarse * constants.coarse_bowl)))


def bowl_evidence(x: Array, y: Array, features: Features) -> float:
    """By how many standard errors the results are worse towards the ends of the ranges.

    It is a generalised least-squares test on the ranks, beside slopes and a rough surface that could explain them too.
    """
    d, curved = x.shape[1], ~features.unordered & (features.counts > 2)
    z = normal_scores(y)
    u = (2 * x - 1) * ~features.unordered
    r = np.sqrt((distances(x, x, features.unordered) ** 2).mean(axis=0))
    whitener = inverse_factor(1 + 0.5 * u @ u.T / d + 0.6 * matern52(r / 0.4), 0.1)
    outwardness = (u * u) @ curved
    direction = whitener @ outwardness
    return float(direction @ (whitener @ z) / math.sqrt(direction @ direction)) if np.ptp(outwardness) else 0.0


def _hinted_share(space: Space) -> float:
    """Of the ranges, those that were drawn wide around a guess: on a log scale, or with a default inside."""
    ranges = [p for p in space.values() if isinstance(p, Range)]
    return sum(p.log or p.default not in (ABSENT, p.low, p.high) for p in ranges) / max(len(ranges), 1)


def blend(a: Any, b: Any, weight: float) -> Any:
    """Of two numbers, or field by field of two named tuples."""
    return type(a)(*(blend(*pair, weight) for pair in zip(a, b))) if isinstance(a, tuple) else a + (b - a) * weight
