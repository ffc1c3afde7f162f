"""Kernel densities as distributions, against the plain sums and mixtures that they stand for."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import likely as lk

KERNEL = np.array([[0.2, 0.1], [0.1, 0.3]])


def test_weights_hold_far_into_the_tails():
    weights = np.array([5, 1, 2, 0])
    found = lk.fit([0, 1, 4, 9], lk.kernel_density(0.5), weights=weights).distribution
    for density in found, lk.KernelDensity([0, 1, 4, 9], 0.5, weights):
        expected = [-1.78841936591, -51.61208571376, -6273.612085714]
        np.testing.assert_allclose(density.logpdf([1, 9, 60]), expected, rtol=1e-11)
    assert weights.tolist() == [5, 1, 2, 0]


def test_one_number_is_its_mixture_of_normals():
    points, weights = [0, 1, 4, 30], np.array([0.4, 0.2, 0.3, 0.1])
    ours = lk.KernelDensity(points, 0.7, weights)
    twin = lk.Mixture(weights, [lk.Normal(point, 0.7) for point in points])
    x, p = [-np.inf, -200, -9, 0.5, 15, 33, 90, np.inf, np.nan], [1e-200, 0.01, 0.5, 0.95]
    for name, at in ("logpdf", x), ("logcdf", x), ("logsf", x), ("quantile", p), ("isf", p):
        np.testing.assert_allclose(getattr(ours, name)(at), getattr(twin, name)(at), rtol=1e-8)
    for name in "mean", "variance", "skewness", "kurtosis", "mode":
        assert getattr(ours, name) == pytest.approx(getattr(twin, name), rel=1e-6)
    assert ours.entropy() == pytest.approx(twin.entropy())
    assert stats.kstest(ours.sample(3000, seed=0), twin.cdf).pvalue > 0.01


@pytest.mark.parametrize("source", [lk.Normal(1e6, 1), lk.StudentT(1, 0, 1), lk.Uniform(0, 1)])
def test_many_queries_of_many_points_are_right_to_six_decimals(source):
    points, rng = source.sample(12_000, seed=1), np.random.default_rng(2)
    weights = rng.dirichlet(np.full(len(points), 0.3))
    ours, x = lk.KernelDensity(points, 0.1, weights), rng.normal(source.median, 5, 3000)
    z = (x[:150, None] - points) / 0.1
    for found, logs in (
        (ours.logpdf(x), -z * z / 2 - np.log(0.1 * np.sqrt(2 * np.pi))),
        (ours.logcdf(x), special.log_ndtr(z)),
        (ours.logsf(x), special.log_ndtr(-z)),
    ):
        np.testing.assert_allclose(found[:150], special.logsumexp(logs, 1, weights), 1e-12, 1e-6)


@pytest.mark.parametrize(("count", "width"), [(3, 2), (129, 3), (6000, 2), (1500, 5)])
def test_several_numbers_are_right_to_six_decimals_in_the_tails_too(count, width):
    rng = np.random.default_rng(3)
    points, weights = rng.standard_t(3, (count, width)), rng.dirichlet(np.full(count, 0.3))
    kernel = 0.02 * (np.eye(width) + 1)
    x = rng.normal(size=(90, width)) * np.geomspace(0.3, 300, 90)[:, None]
    logs = stats.multivariate_normal(cov=kernel).logpdf(x[:, None] - points)
    found = lk.KernelDensity(points, kernel, weights).logpdf(x)
    np.testing.assert_allclose(found, special.logsumexp(logs, 1, weights), 1e-12, 1e-6)


@pytest.mark.parametrize("noise", [None, 0.4])
def test_conditioning_is_that_of_the_mixture(noise):
    points = np.random.default_rng(4).normal(size=(9, 2))
    ours = lk.KernelDensity(points, KERNEL)
    twin = lk.Mixture(np.full(9, 1 / 9), [lk.MultivariateNormal(p, KERNEL) for p in points])
    np.testing.assert_allclose(ours.covariance, twin.covariance)
    np.testing.assert_allclose(ours.mode, twin.mode, atol=1e-4)
    np.testing.assert_allclose(ours.logpdf([[np.nan, 1]]), twin.logpdf([[np.nan, 1]]))
    for value in 0.3, 50:
        a, b = (one.condition({0: value}, noise).marginal(-1) for one in (ours, twin))
        np.testing.assert_allclose(a.interval(0.9), b.interval(0.9))


@pytest.mark.parametrize(
    ("bounds", "width"), [((0, None), 0.3), ((None, 1), 0.1), ((0, 1), 0.05), ((0, 1), 2)]
)
def test_no_mass_passes_a_bound(bounds, width):
    ours = lk.KernelDensity([0, 0.1, 0.5, 0.98], width, bounds=bounds)
    low, high = np.clip(ours.support, -5, 5)
    assert integrate.quad(ours.pdf, low, high, points=[0.1, 0.5])[0] == pytest.approx(1, abs=1e-8)
    for x in low + 1e-7, 0.3:
        assert ours.cdf(x) == pytest.approx(integrate.quad(ours.pdf, low, x)[0], rel=1e-6)
    assert ours.pdf(np.add(ours.support, [-1e-9, 1e-9])).tolist() == [0, 0]
    draws = ours.sample(4000, seed=0)
    assert low <= draws.min() < draws.max() <= high
    assert stats.kstest(draws, ours.cdf).pvalue > 0.01
    assert ours.cdf(ours.quantile([1e-9, 0.7])) == pytest.approx([1e-9, 0.7], rel=1e-5)


def test_a_bounded_joint_density_agrees_with_its_draws_and_its_parts():
    points = np.random.default_rng(5).random((12, 2)) ** 2
    ours = lk.KernelDensity(points, [0.3, 0.2], bounds=[(0, 1), (0, None)])
    draws = ours.sample(200_000, seed=0)
    np.testing.assert_allclose(ours.covariance, np.cov(draws.T), atol=1e-3)
    parts = ours.marginal(0).pdf(0.05) * ours.condition({0: 0.05}).pdf([0.1])
    assert ours.pdf([0.05, 0.1]) == pytest.approx(parts)
    assert ours.pdf([-0.01, 0.1]) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], 0), "above 0"),
        (([1, 2], 1, [1]), "2 points, but 1 weights"),
        (([1, 2], 1, None, (1.5, None)), "outside its bounds"),
        (([[1, 2]], [[1, 1], [1, 1]]), "rank 1"),
        (([[1, 2]], KERNEL, None, (0, None)), "tilted"),
        (([1, 2], 1, None, (3, 0)), "below its upper"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(lk.DataError, match=message):
        lk.KernelDensity(*arguments)
