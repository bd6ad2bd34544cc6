"""Finds the most probable hyperparameters of the GP and its warp.

The search takes Newton steps with the average information matrix (Gilmour, Thompson and Cullis) as its Hessian.
That costs no more than the gradient, and about ten steps are enough from the prior's mode, so no state is kept.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bocli.model.arrays import Array
from bocli.model.censoring import censored
from bocli.model.gp import GP, inverse_factor
from bocli.model.kernel import Kernel, distances
from bocli.model.priors import NOISE, OFFSET, VARIANCES, Prior
from bocli.model.warp import Warp

MAX_STEPS, MAX_STEP = 12, 2.5
NEGLIGIBLE = 0.02  # A gain in log density.
STRAIGHT = 12  # A log offset at which the warp does nothing.


class Fit(NamedTuple):
    gp: GP
    warp: Warp
    settings: Array
    cost: float  # The negative log posterior density.
    gradient: Array
    hessian: Array

    def given(self, x: Array, y: Array, counts: Array, errors: Array | float = 0, sides: Array | None = None) -> "Fit":
        """The same hyperparameters, given other results.

        Each is the mean of so many, and has such an error bar. Where its side is not 0, it is only a bound.
        """
        gp, z = self.gp, self.warp(y)
        noises = gp.noise / counts + self.warp.variances(z, errors)

        def given(z: Array, variances: Array) -> GP:
            return GP.given(gp.kernel, gp.prior_mean, x, z, gp.noise, variances)

        return self._replace(
            gp=censored(given, z, noises, sides) if sides is not None and sides.any() else given(z, noises)
        )


@dataclass(frozen=True)
class PriorMean:
    level: float
    curvature: Array

    def __call__(self, x: Array) -> Array:
        return self.level + ((x - 0.5) ** 2 - 1 / 12) @ self.curvature


class Evidence:
    """How well any settings explain these results."""

    def __init__(self, x: Array, y: Array, prior: Prior, errors: Array | None = None):
        self.x, self.y, self.prior, self.errors = x, y, prior, errors
        self._gaps = distances(x, x, prior.unordered, prior.embeddings)
        self._worst = int(y.argmax())

    def at(self, settings: Array) -> Fit:
        prior, values = self.prior, np.exp(settings)
        kernel = Kernel(
            values[: VARIANCES.start],
            values[VARIANCES],
            prior.unordered,
            prior.shape,
            prior.widths.curvature,
            prior.embeddings,
        )
        warp = Warp(self.y, float(values[OFFSET]))
        level = prior.modes.pessimism * float(warp.z[self._worst])
        kernel, mean = prior.extended(kernel, PriorMean(level, prior.curvature))
        covariance, slopes = kernel.with_gradients(self.x, self._gaps)
        # The learned noise comes on top of the error bars. The gradient leaves out that the warp changes those too.
        known = 0 if self.errors is None else warp.variances(warp.z, self.errors)
        whitener = inverse_factor(covariance, values[NOISE] + known)
        whitened = whitener @ (warp.z - mean(self.x))
        weights, inverse = whitened @ whitener, whitener.T @ whitener
        z_slope, jacobian_slope = warp.gradients()
        z_slope = z_slope - prior.modes.pessimism * z_slope[self._worst]

        # With α = K⁻¹z, each setting's gradient is (tr(K⁻¹ ∂K) − αᵀ ∂K α) / 2. These rows are each ∂K α.
        derivatives = np.vstack([slopes @ weights, values[NOISE] * weights, -2 * z_slope])
        traces = [
            *(slopes.reshape(len(slopes), -1) @ inverse.ravel()),
            values[NOISE] * inverse.trace(),
            -2 * jacobian_slope,
        ]
        penalty, prior_gradient, prior_hessian = prior.penalty(settings)
        cost = 0.5 * whitened @ whitened - np.log(whitener.diagonal()).sum() - warp.log_jacobian() + penalty
        gradient = 0.5 * (np.array(traces) - derivatives @ weights) + prior_gradient
        whitened_derivatives = derivatives @ whitener.T
        hessian = 0.5 * whitened_derivatives @ whitened_derivatives.T + prior_hessian
        gp = GP(kernel, mean, self.x, warp.z, float(values[NOISE]), whitener, whitened)
        return Fit(gp, warp, settings, float(cost), gradient, hessian)


def fit(x: Array, y: Array, prior: Prior, errors: Array | None = None) -> Fit:
    evidence, (low, high) = Evidence(x, y, prior, errors), _bounds(y, prior)
    best = evidence.at(np.clip(prior.mode, low, high))
    stride = 1.0
    for _ in range(MAX_STEPS):
        settings, gradient = best.settings, best.gradient
        loose = ~(((settings <= low) & (gradient > 0)) | ((settings >= high) & (gradient < 0)))
        step = np.zeros(len(settings))
        step[loose] = -np.linalg.solve(best.hessian[loose][:, loose], gradient[loose])
        if -0.5 * min(stride, 1) * step @ gradient < NEGLIGIBLE:
            break
        step *= min(stride, MAX_STEP / np.abs(step).max())
        try:
            trial = evidence.at(np.clip(settings + step, low, high))
        except np.linalg.LinAlgError:
            trial = best
        if trial.cost < best.cost:
            # Still steeply downhill at the end of the step means that the curvature was overestimated.
            stride = min(2 * stride, 3) if trial.gradient @ step < 0.3 * gradient @ step else min(1.0, 1.5 * stride)
            best = trial
        else:
            stride = 0.35 * min(stride, 1)
    return best


def _bounds(y: Array, prior: Prior) -> tuple[Array, Array]:
    """A known noise is in the results' own units, and so rules out a warp."""
    straight = Warp(y, math.exp(STRAIGHT))
    low, high = prior.bounds(straight.u)
    if not prior.warped or prior.known_noise is not None:
        low[OFFSET] = high[OFFSET] = STRAIGHT
    if prior.known_noise is not None:
        sd = prior.known_noise / straight.slope(straight.z).min()
        low[NOISE] = high[NOISE] = np.clip(2 * math.log(sd + 1e-30), low[NOISE], 10)
    return low, high
