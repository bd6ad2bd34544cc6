"""A Gaussian process with fixed hyperparameters. It is immutable: conditioning gives a new one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from bocli.model.arrays import Array
from bocli.model.kernel import Kernel

JITTER = 1e-12  # Of the largest variance: the least noise that keeps the Cholesky factor sound.


def inverse_factor(covariance: Array, noise: Array | float) -> Array:
    """The inverse of L, where L Lᵀ is the covariance plus noise."""
    noisy = covariance.copy()
    noisy.flat[:: len(noisy) + 1] += noise + JITTER * covariance.diagonal().max()
    factor, failed = lapack.dpotrf(noisy.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the covariance is not positive definite")
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


@dataclass(frozen=True)
class GP:
    kernel: Kernel
    prior_mean: Callable[[Array], Array]
    x: Array
    z: Array
    noise: float  # The variance of one result.
    whitener: Array  # The inverse Cholesky factor of the results' covariance.
    whitened: Array  # The results less their prior mean, times the whitener.

    @classmethod
    def given(
        cls,
        kernel: Kernel,
        prior_mean: Callable[[Array], Array],
        x: Array,
        z: Array,
        noise: float,
        variances: Array | None = None,
    ) -> "GP":
        """With `variances`, each of `z` has its own, in place of the noise."""
        whitener = inverse_factor(kernel(x, x), noise if variances is None else variances)
        return cls(kernel, prior_mean, x, z, noise, whitener, whitener @ (z - prior_mean(x)))

    def condition(self, x: Array, z: Array, noise: float) -> "GP":
        """With more results, in time that grows as n² and not n³."""
        loadings = self._loadings(x)
        prior = self.kernel(x, x)
        corner = inverse_factor(prior - loadings @ loadings.T, noise + 1e3 * JITTER * prior.max())
        whitener = np.block(
            [[self.whitener, np.zeros((len(self.x), len(x)))], [-corner @ loadings @ self.whitener, corner]]
        )
        whitened = corner @ (z - self.prior_mean(x) - loadings @ self.whitened)
        return GP(
            self.kernel,
            self.prior_mean,
            np.vstack([self.x, x]),
            np.append(self.z, z),
            self.noise,
            whitener,
            np.append(self.whitened, whitened),
        )

    def predict(self, x: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation of the function itself, without noise."""
        loadings, prior = self._loadings(x), self.kernel.diagonal(x)
        variance = np.maximum(prior - np.einsum("ij,ij->i", loadings, loadings), 1e-15 * prior)
        return self.prior_mean(x) + loadings @ self.whitened, np.sqrt(variance)

    def predict_result(self, x: Array) -> tuple[Array, Array]:
        """The same of one new result, noise included."""
        mean, sd = self.predict(x)
        return mean, np.sqrt(sd**2 + self.noise)

    def mean(self, x: Array) -> Array:
        return self.prior_mean(x) + self.kernel(x, self.x) @ (self.whitened @ self.whitener)

    def covariance_with(self, others: Array) -> Callable[[Array], Array]:
        loadings = self._loadings(others)
        return lambda x: self.kernel(x, others) - self._loadings(x) @ loadings.T

    def leave_one_out(self) -> tuple[Array, Array]:
        """The mean and standard deviation of each result, given the others."""
        precision = (self.whitener**2).sum(axis=0)
        return self.z - self.whitened @ self.whitener / precision, precision**-0.5

    def _loadings(self, x: Array) -> Array:
        return self.kernel(x, self.x) @ self.whitener.T
