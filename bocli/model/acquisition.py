"""What a point is worth. Each score is a log, so that scores multiply by adding and never underflow."""

import math

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtri

from bocli.model.arrays import Array, Score
from bocli.model.gp import GP
from bocli.model.pareto import open_boxes
from bocli.model.warp import Warp


def log_expected_improvement(mean: Array, sd: Array, best: Array | float) -> Array:
    """ln σ + ln(φ(z) + zΦ(z)), finite however far out z is."""
    z = (best - mean) / sd
    depth = np.abs(z)
    # φ + zΦ is φ(z)·rest below zero, and z more than that above. From |z| = 1e4, rest = 1/z² to 8 digits.
    rest = np.where(depth < 1e4, 1 - depth * math.sqrt(math.pi / 2) * erfcx(depth / math.sqrt(2)), 1 / (1 + z * z))
    below = np.log(rest) - 0.5 * (z * z + math.log(2 * math.pi))
    return np.log(sd) + np.log(z + np.exp(below), out=below, where=z > 0)


def expected_improvement(gp: GP, best: float, exploration: float, least: float = -math.inf) -> Score:
    """Nothing is gained below the `least`."""

    def score(x: Array) -> Array:
        mean, sd = gp.predict(x)
        gain = log_expected_improvement(mean, exploration * sd, best)
        if not -math.inf < least < best:
            return gain
        return gain + np.log(
            np.maximum(-np.expm1(log_expected_improvement(mean, exploration * sd, least) - gain), 1e-12)
        )

    return score


def augmented_improvement(gp: GP, best: float, exploration: float) -> Score:
    """EI by more than the noise τ, times 1 − τ / √(σ² + τ²): one more result tells little where σ is small already."""
    noise = math.sqrt(gp.noise)

    def score(x: Array) -> Array:
        mean, sd = gp.predict(x)
        total = np.hypot(sd, noise)
        return log_expected_improvement(mean, exploration * sd, best - noise) + np.log(sd**2 / total / (total + noise))

    return score


def probability_of_improvement(gp: GP, best: float) -> Score:
    def score(x: Array) -> Array:
        mean, sd = gp.predict(x)
        return log_ndtr((best - mean) / sd)

    return score


def confidence_bound(gp: GP, best: float, kappa: float) -> Score:
    """The log of a smoothed gain at the bound. It ranks points as the bound does, and a log chance can be added."""

    def score(x: Array) -> Array:
        mean, sd = gp.predict(x)
        return log_expected_improvement(mean - kappa * sd, np.full(len(x), 0.01), best)

    return score


def chance_of_meeting(gp: GP, limit: float, sign: int, exploration: float) -> Score:
    """That a new result is below the limit, or with a `sign` of -1 above it."""

    def score(x: Array) -> Array:
        mean, sd = gp.predict_result(x)
        return log_ndtr(sign * (limit - mean) / (exploration * sd))

    return score


def chance_of_working(gp: GP, limit: float, margin: float, penalty: float) -> Score:
    """That a new result is below the limit, less a steep `penalty` from `margin` standard deviations short of it."""

    def score(x: Array) -> Array:
        mean, sd = gp.predict_result(x)
        return log_ndtr((limit - mean) / sd) - penalty * np.maximum(mean + margin * sd - limit, 0)

    return score


def normal_quantiles(count: int) -> Array:
    """Equally likely values of a standard normal."""
    return ndtri((np.arange(count) + 0.5) / count)


def knowledge_gradient(gp: GP, rivals: Array) -> Score:
    """The log of the expected fall in the least posterior mean, over the rivals and the point itself."""
    rival_means, covariance = gp.predict(rivals)[0], gp.covariance_with(rivals)
    draws = np.linspace(-5, 5, 21)
    weights = np.exp(-0.5 * draws**2) / np.exp(-0.5 * draws**2).sum()

    def score(x: Array) -> Array:
        mean, sd = gp.predict(x)
        means = np.column_stack([np.tile(rival_means, (len(x), 1)), mean])
        slopes = np.column_stack([covariance(x), sd**2]) / np.sqrt(sd**2 + gp.noise)[:, None]
        after = sum(weight * (means + draw * slopes).min(axis=1) for draw, weight in zip(draws, weights))
        # The gain of knowing the point's own value carries on where the sum over draws has nothing left to tell.
        own = log_expected_improvement(np.abs(mean - rival_means.min()), slopes[:, -1] + 1e-30, 0.0)
        return np.logaddexp(np.log(np.maximum(rival_means.min() - after, 1e-300)), own - 10)

    return score


def variance_reduction(gp: GP, everywhere: Array) -> Score:
    """The log of how much a result would lower the variance, averaged over a sample of the space."""
    covariance = gp.covariance_with(everywhere)
    return lambda x: np.log((covariance(x) ** 2).mean(axis=1) / (gp.predict(x)[1] ** 2 + gp.noise) + 1e-300)


def hypervolume_improvement(
    gps: list[GP], warps: list[Warp], front: Array, reference: Array, exploration: float
) -> Score:
    """The log of its exact expectation for independent objectives. `front` and `reference` are on the warped scale.

    Each box that the front leaves open adds a product of differences of one-dimensional expected improvements.
    """
    levels = np.vstack([np.sort(front, axis=0), reference])
    lower, upper = open_boxes(front.argsort(axis=0).argsort(axis=0) + 1, len(levels))
    # Volume is measured in the results' own units, so each cell between two levels is stretched back.
    stretches = [warp.slope(np.append(z[0], (z[1:] + z[:-1]) / 2)) for warp, z in zip(warps, levels.T)]

    def score(x: Array) -> Array:
        volumes = np.ones((len(x), len(lower)))
        for column, gp in enumerate(gps):
            mean, sd = gp.predict(x)
            gains = np.exp(log_expected_improvement(mean[:, None], exploration * sd[:, None], levels[:, column]))
            cells = np.diff(gains, prepend=0, axis=1) * stretches[column] / stretches[column].mean()
            reach = np.column_stack([np.zeros(len(x)), cells.cumsum(axis=1)])
            volumes *= reach[:, upper[:, column]] - reach[:, lower[:, column]]
        return np.log(np.maximum(volumes.sum(axis=1), 1e-300))

    return score


def scalarised_improvement(gps: list[GP], front: Array, exploration: float, rng: np.random.Generator) -> Score:
    """For more objectives than boxes can serve: the improvement of the worst weighted objective, weights at random."""
    weights = rng.dirichlet(np.full(len(gps), 0.4)) + 0.01
    ideal = front.min(axis=0) - 1  # Beyond the front, or no weights would ever reward extending its ends.
    best = ((front - ideal) * weights).max(axis=1).min()

    def score(x: Array) -> Array:
        mean, sd = np.stack([gp.predict(x) for gp in gps], axis=2)
        gains = log_expected_improvement((mean - ideal) * weights, exploration * sd * weights, best)
        return -np.logaddexp.reduce(-gains, axis=1)

    return score
