"""Distributions over parameters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from likely.distributions.discrete.delta import Delta
from likely.distributions.discrete.dirichlet import Dirichlet
from likely.distributions.empirical.samples import Samples
from likely.distributions.gaussian.inverse_wishart import InverseWishart, NormalInverseWishart
from likely.distributions.gaussian.normal_inverse_gamma import NormalInverseGamma
from likely.distributions.named import over_parameter
from likely.distributions.scalar.beta import Beta
from likely.errors import DataError

SCALE = np.array([[4, 1, 2], [1, 3, -1], [2, -1, 5.0]])


def test_a_posterior_over_one_parameter_answers_to_its_name():
    posterior = over_parameter(Beta(5, 2), "p", {"trials": 3})
    assert posterior == posterior.marginal("p") == Beta(5, 2)
    assert (repr(posterior), posterior.marginal("trials")) == ("Beta(a=5, b=2)", Delta(3))
    shares = over_parameter(Dirichlet({"a": 1, "b": 2}), "probabilities")
    assert (shares.marginal("probabilities"), shares.marginal("b")) == (shares, Beta(2, 1))
    with pytest.raises(DataError, match="Did you mean 'trials'"):
        posterior.marginal("trial")


def test_the_normal_inverse_gamma_matches_scipy():
    d, twin = NormalInverseGamma(1, 2, 4, 3), stats.normal_inverse_gamma(1, 2, 4, 3)
    x = d.sample(5, seed=0)
    assert_allclose(d.logpdf(x), twin.logpdf(*x.T))
    assert_allclose([d.mean, d.covariance.diagonal()], [twin.mean(), twin.var()])
    assert d.logpdf({"mean": 0, "variance": -1}) == d.logpdf([0, 0]) == -np.inf
    for given in {"mean": 0.5}, {"variance": 2}:
        point = {"mean": 0.5, "variance": 2}
        parts = d.marginal(list(given)).logpdf(point) + d.condition(given).logpdf(point)
        assert parts == pytest.approx(twin.logpdf(0.5, 2))
    assert d.marginal("std").cdf(1.2) == pytest.approx(stats.invgamma.cdf(1.44, 4, scale=3))


def test_the_std_keeps_its_spread_after_very_many_rows():
    assert NormalInverseGamma(0, 1, 1e14, 1e14).marginal("std").std == pytest.approx(0.5e-7)


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_the_inverse_wishart_matches_scipy_in_any_units(unit):
    d, twin = InverseWishart(12, SCALE * unit**2), stats.invwishart(12, SCALE)
    x = twin.rvs(3, random_state=0)
    assert_allclose(d.logpdf(x * unit**2) + 12 * np.log(unit), [twin.logpdf(one) for one in x])
    assert_allclose(np.divide([d.mean, d.mode], unit**2), [twin.mean(), twin.mode()])
    assert_allclose(d.std / unit**2, np.sqrt(twin.var()))
    assert d.logpdf(-x[0] * unit**2) == -np.inf
    draws, (low, high) = d.sample(30_000, seed=0), d.interval(0.9)
    assert_allclose([(draws < low).mean(axis=0), (draws > high).mean(axis=0)], 0.05, atol=0.005)
    assert_allclose(draws.mean(axis=0), d.mean, rtol=0.04)
    assert d.entropy() == pytest.approx(-d.logpdf(draws).mean(), abs=0.05)


def test_the_normal_inverse_wishart_is_a_normal_given_its_covariance():
    d = NormalInverseWishart([1, 2, 3], 2, 12, SCALE, ["x", "y", "z"])
    draws = d.sample(30_000, seed=0)
    mean, covariance = draws["mean"][0], draws["covariance"][0]
    expected = stats.multivariate_normal.logpdf(mean, [1, 2, 3], covariance / 2)
    expected += stats.invwishart.logpdf(covariance, 12, SCALE)
    assert d.logpdf({"mean": mean, "covariance": covariance}) == pytest.approx(expected)
    assert_allclose(np.cov(draws["mean"].T), d.marginal("mean").covariance, atol=0.01)
    assert d.entropy() == pytest.approx(-d.logpdf(draws).mean(), abs=0.06)
    for factor in 0.99, 1.01:
        assert d.logpdf({**d.mode, "covariance": d.mode["covariance"] * factor}) < d.logpdf(d.mode)


def test_weighted_samples_equal_repeated_ones():
    rng = np.random.default_rng(0)
    a, b, weights = rng.normal(size=40), rng.normal(size=(40, 2)), rng.integers(0, 4, 40)
    d, rows = Samples({"a": a, "b": b}, weights), np.c_[a, b].repeat(weights, axis=0)
    assert_allclose(np.r_[d.mean["a"], d.mean["b"]], rows.mean(axis=0))
    assert_allclose(d.std["b"], rows.std(axis=0)[1:])
    assert_allclose(d.covariance, np.cov(rows.T, bias=True))
    ends = np.quantile(rows, [0.11, 0.89], axis=0, method="inverted_cdf")
    assert_allclose([end["b"] for end in d.interval(0.78)], ends[:, 1:])
    assert_allclose(d.marginal("a").interval(0.78), ends[:, 0])
    assert d.marginal("b").marginal(1).sf(0) == pytest.approx((rows[:, 2] > 0).mean())
    exceeds = (rows[:, 0] > rows[:, 1]).mean()
    assert d.probability(lambda draw: draw["a"] > draw["b"][0]) == pytest.approx(exceeds)
    assert d.effective_size == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: NormalInverseGamma(0.0, 1.0, -1.0, 1.0), "shape must be"),
        (lambda: NormalInverseGamma(np.nan, 1.0, 1.0, 1.0), "location must be"),
        (lambda: InverseWishart(2, SCALE), "above 2"),
        (lambda: InverseWishart(5, [[1, 3], [3, 9]]), "rank 1"),
        (lambda: NormalInverseWishart([0, 0], 1, 5, SCALE), r"shape \(2, 2\)"),
        (lambda: Samples({"a": [1, 2], "b": [1]}), "first axis"),
        (lambda: Samples([1, 2], [0, 0]), "not all of them 0"),
    ],
)
def test_bad_parameters_are_named(make, message):
    with pytest.raises(DataError, match=message):
        make()
