"""The mathematics, against independent computations."""

import itertools

import numpy as np
import pytest
from scipy import integrate, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern

from bocli.core.objective import undominated
from bocli.model import acquisition
from bocli.model.fit import Evidence, fit
from bocli.model.gp import GP
from bocli.model.kernel import BIAS, Kernel, distances
from bocli.model.pareto import open_boxes
from bocli.model.priors import Prior
from bocli.model.warp import Warp
from bocli.search.bayes.constants import FITTED

LENGTHS = np.array([0.3, 0.7, 1.5])
ORDERED = np.zeros(3, dtype=bool)


def data(count=20, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((count, 3))
    return x, np.exp(np.sin(5 * x[:, 0]) + x[:, 1]) + 0.05 * rng.standard_normal(count)


def plain_gp(x, y, shape="matern52", noise=0.01):
    return GP.given(
        Kernel(LENGTHS, np.array([1.7, 0, 0, 0]), ORDERED, shape), lambda rows: np.zeros(len(rows)), x, y, noise
    )


@pytest.mark.parametrize(
    ("shape", "theirs"),
    [("matern52", Matern(LENGTHS, nu=2.5)), ("matern32", Matern(LENGTHS, nu=1.5)), ("rbf", RBF(LENGTHS))],
)
def test_the_gp_agrees_with_scikit_learns(shape, theirs):
    (x, y), (new, _) = data(), data(seed=1)
    other = GaussianProcessRegressor(1.7 * theirs + ConstantKernel(BIAS), alpha=0.01, optimizer=None).fit(x, y)
    gp = plain_gp(x, y, shape)
    np.testing.assert_allclose(gp.predict(new), other.predict(new, return_std=True), atol=1e-7)
    np.testing.assert_allclose(gp.covariance_with(new)(new), other.predict(new, return_cov=True)[1], atol=1e-7)


def test_conditioning_in_two_steps_equals_conditioning_in_one():
    (x, y), (new, _) = data(), data(seed=1)
    stepwise = plain_gp(x[:12], y[:12]).condition(x[12:], y[12:], 0.01)
    np.testing.assert_allclose(stepwise.predict(new), plain_gp(x, y).predict(new), atol=1e-5)


def test_leave_one_out_equals_refitting():
    x, y = data()
    mean, sd = plain_gp(x[1:], y[1:]).predict(x[:1])
    assert np.array(plain_gp(x, y).leave_one_out())[:, 0] == pytest.approx([mean[0], np.sqrt(sd[0] ** 2 + 0.01)])


@pytest.mark.parametrize("shape", ["matern52", "matern32", "rbf"])
@pytest.mark.parametrize("modes", [FITTED.bowl.modes, FITTED.predictive_modes], ids=["bowl", "predictive"])
def test_every_gradient_agrees_with_finite_differences(shape, modes):
    x, y = data()
    x[:, 2] = np.floor(3 * x[:, 2])
    prior = Prior(modes, FITTED.widths, np.array([False, False, True]), np.array([np.inf, 5, 3]), shape)
    evidence = Evidence(x, y, prior)
    settings = prior.mode + 0.5 * np.random.default_rng(0).standard_normal(len(prior.mode))
    differences = [
        (evidence.at(settings + step).cost - evidence.at(settings - step).cost) / 2e-5
        for step in 1e-5 * np.eye(len(settings))
    ]
    np.testing.assert_allclose(evidence.at(settings).gradient, differences, rtol=1e-4, atol=1e-5)


def test_the_kernel_is_the_same_for_fitting_and_predicting():
    x, _ = data()
    unordered = np.array([False, False, True])
    x[:, 2] = np.floor(3 * x[:, 2])
    kernel = Kernel(LENGTHS, np.array([1.0, 0.5, 0.3, 0.2]), unordered, curvature_sd=0.5)
    matrix, _ = kernel.with_gradients(x, distances(x, x, unordered))
    np.testing.assert_allclose(kernel(x, x), matrix)
    np.testing.assert_allclose(kernel.diagonal(x), matrix.diagonal())
    assert np.linalg.eigvalsh(matrix).min() > 0


def test_the_fit_learns_the_noise_and_which_parameter_is_idle():
    x, _ = data(100)
    y = np.sin(5 * x[:, 0]) + x[:, 1] + 0.1 * np.random.default_rng(1).standard_normal(100)
    model = fit(x, y, Prior(FITTED.predictive_modes, FITTED.predictive_widths, ORDERED, np.full(3, np.inf)))
    assert np.sqrt(model.gp.noise) * model.warp.slope(np.zeros(1))[0] == pytest.approx(0.1, rel=0.3)
    assert model.gp.kernel.lengths.argsort().tolist() == [0, 1, 2]


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_the_warp_can_be_undone_at_any_scale(scale):
    y = scale * np.array([-3, 0.5, 1, 17.0])
    warp = Warp(y, 0.1)
    np.testing.assert_allclose(warp.inverse(warp.z), y)
    np.testing.assert_allclose(warp.inverse(warp(2 * y)), 2 * y)


@pytest.mark.parametrize("z", [4, 0.3, 0, -1, -8, -50, -2e4])
def test_log_ei_agrees_with_its_integral(z):
    depth = max(1, -z)  # Keeps the integrand's width near 1.
    area, _ = integrate.quad(lambda t: t * np.exp(t * z / depth - (t / depth) ** 2 / 2), 0, 60)
    expected = np.log(2 * area / depth**2) + stats.norm.logpdf(z)
    assert acquisition.log_expected_improvement(np.array([1 - 2 * z]), np.array([2.0]), 1.0)[0] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("objectives", [2, 3, 4])
def test_the_open_boxes_tile_what_the_front_does_not_dominate(objectives):
    y = np.random.default_rng(0).random((12, objectives))
    front = y[undominated(y.tolist())].argsort(axis=0).argsort(axis=0) + 1
    lower, upper = open_boxes(front, len(front) + 1)
    for cell in itertools.product(range(len(front) + 1), repeat=objectives):
        assert ((lower <= cell) & (cell < upper)).all(axis=1).sum() == (not (front <= cell).all(axis=1).any())


def test_the_knowledge_gradient_agrees_with_simulation():
    (x, y), (rivals, _) = data(6), data(8, seed=1)
    gp, gains = plain_gp(x, y, noise=0.3), []
    for point in rivals[:, None]:
        mean, sd = gp.predict(point)
        results = mean + np.sqrt(sd**2 + 0.3) * acquisition.normal_quantiles(200)
        after = np.mean([gp.condition(point, np.array([z]), 0.3).mean(rivals).min() for z in results])
        gains.append(gp.mean(rivals).min() - after)
    assert np.exp(acquisition.knowledge_gradient(gp, rivals)(rivals)) == pytest.approx(gains, abs=0.03 * max(gains))


@pytest.mark.parametrize("count", [30, 600])
def test_the_front_is_what_nothing_beats_however_large(count):
    rng = np.random.default_rng(0)
    y = (rng.dirichlet([1, 1, 1], count) + 0.02 * rng.random((count, 1))).round(2)
    unbeaten = [place for place, row in enumerate(y) if not ((y <= row).all(axis=1) & (y < row).any(axis=1)).any()]
    assert sorted(undominated(y.tolist())) == unbeaten and len(unbeaten) > count / 2
