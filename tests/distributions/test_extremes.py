"""Far tails, huge parameters and odd units, against mpmath."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from likely.distributions.discrete.beta_binomial import BetaBinomial
from likely.distributions.discrete.binomial import Binomial
from likely.distributions.discrete.dirichlet import Dirichlet
from likely.distributions.discrete.multinomial import Multinomial
from likely.distributions.discrete.negative_binomial import NegativeBinomial
from likely.distributions.discrete.poisson import Poisson
from likely.distributions.scalar.beta import Beta
from likely.distributions.scalar.exponential import Exponential
from likely.distributions.scalar.gamma import Gamma
from likely.distributions.scalar.generalized_pareto import GeneralizedPareto
from likely.distributions.scalar.inverse_gamma import InverseGamma
from likely.distributions.scalar.laplace import Laplace
from likely.distributions.scalar.lognormal import LogNormal
from likely.distributions.scalar.normal import Normal
from likely.distributions.scalar.student_t import StudentT
from likely.distributions.scalar.uniform import Uniform
from likely.distributions.scalar.weibull import Weibull


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(70):
        yield


def log_beta(a, b):
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


def log_choose(n, k):
    return -mp.log(n + 1) - log_beta(k + 1, n - k + 1)


LOG_DENSITIES = {
    Gamma: lambda x, a, r: a * mp.log(r * x) - r * x - mp.loggamma(a) - mp.log(x),
    InverseGamma: lambda x, a, s: a * mp.log(s / x) - s / x - mp.loggamma(a) - mp.log(x),
    Beta: lambda x, a, b: (a - 1) * mp.log(x) + (b - 1) * mp.log1p(-x) - log_beta(a, b),
    StudentT: lambda x, v, *_: (
        -(v + 1) / 2 * mp.log1p(x * x / v) - mp.log(v) / 2 - log_beta(v / 2, 0.5)
    ),
    Poisson: lambda k, r: k * mp.log(r) - r - mp.loggamma(k + 1),
    Binomial: lambda k, n, p: log_choose(n, k) + k * mp.log(p) + (n - k) * mp.log1p(-p),
    NegativeBinomial: lambda k, r, m: (
        log_choose(k + r - 1, k) - r * mp.log1p(m / r) - k * mp.log1p(r / m)
    ),
    BetaBinomial: lambda k, n, a, b: log_choose(n, k) + log_beta(k + a, n - k + b) - log_beta(a, b),
}


def log_area(log_density, start, sign):
    """log ∫ exp(log_density(t)) dt from `start` outward, by Gauss's rule on doubling panels."""
    top, step = log_density(start), mp.mpf(1)
    while abs(log_density(start + sign * step) - top) > 1:
        step /= 2
    total, reached = 0, 0
    while log_density(start + sign * reached) > top - 45:
        for node, weight in zip(*np.polynomial.legendre.leggauss(14), strict=True):
            t = start + sign * (reached + step * (node + 1) / 2)
            total += weight * step / 2 * mp.exp(log_density(t) - top)
        reached, step = reached + step, step * 1.5
    return top + mp.log(total)


def gamma_tail(a, x, upper):
    constant = mp.loggamma(a)
    return log_area(lambda t: a * t - mp.exp(t) - constant, mp.log(x), 1 if upper else -1)


def beta_tail(a, b, odds, upper):
    constant = log_beta(a, b)
    return log_area(
        lambda t: a * t - (a + b) * mp.log1p(mp.exp(t)) - constant, mp.log(odds), 1 if upper else -1
    )


LOG_TAILS = {
    Gamma: lambda x, up, a, r: gamma_tail(a, r * x, up),
    InverseGamma: lambda x, up, a, s: gamma_tail(a, s / x, not up),
    Beta: lambda x, up, a, b: beta_tail(a, b, x / (1 - x), up),
    StudentT: lambda x, up, v, *_: beta_tail(v / 2, 0.5, v / x**2, False) - mp.log(2),
    Poisson: lambda k, up, r: gamma_tail(k + 1, r, not up),
    Binomial: lambda k, up, n, p: beta_tail(k + 1, n - k, p / (1 - p), not up),
    NegativeBinomial: lambda k, up, r, m: beta_tail(k + 1, r, m / r, not up),
    BetaBinomial: lambda k, up, n, a, b: mp.log(
        mp.fsum(
            mp.exp(LOG_DENSITIES[BetaBinomial](j, n, a, b))
            for j in (mp.arange(k + 1, n + 1) if up else mp.arange(k + 1))
        )
    ),
}

EXTREMES = [
    (Gamma(3, 1), [1e-200, 1e-5, 40, 900, 1e30]),
    (Gamma(1e-3, 1e50), [1e-48, 1e-45]),
    (Gamma(9e4, 1), [7e4, 8.85e4, 9.15e4, 2e5]),
    (Gamma(1e8, 1), [1e7, 1e8 - 6e4, 1e8 - 2e4, 1e8 + 4e4, 1e8 + 6e4, 1e8 + 1e6]),
    (InverseGamma(4, 1e-60), [1e-64, 1e-58, 1e100]),
    (Beta(2, 3), [1e-250, 1e-9, 1 - 1e-12]),
    (Beta(0.5, 4000), [1e-300, 0.01, 0.6]),
    (Beta(5021, 94981), [1e-5, 0.03, 0.048, 0.055, 0.9]),
    (Beta(3e6, 6e6), [0.33, 0.3332, 0.334]),
    (Beta(1e12, 1e12), [0.4, 0.5 - 2e-6, 0.5 + 1e-7]),
    (Beta(3, 1e15), [1e-20, 1e-14, 1e-11]),
    (StudentT(1, 0, 1), [-1e200, 1e120, 1e10]),
    (StudentT(300, 0, 1), [-8, 50, 1e4]),
    (StudentT(1e18, 0, 1), [-3, 60, 1e12]),
    (Poisson(2000), [3, 1800, 2300, 9000]),
    (Poisson(1e-30), [1, 40]),
    (Poisson(1e14), [1e14 - 1e9, 1e14 - 5e7, 1e14, 1e14 + 5e7]),
    (Binomial(5000, 0.3), [0, 20, 1400, 1700, 4999]),
    (Binomial(10**15, 1e-14), [0, 25, 700]),
    (Binomial(10**12, 0.25), [2.5e11 - 3e6, 2.5e11 + 2e5, 3e11]),
    (NegativeBinomial(0.3, 1e9), [0, 1e10, 1e13]),
    (NegativeBinomial(40, 1e13), [5, 2e13]),
    (NegativeBinomial(1e13, 900), [0, 850, 1000, 5000]),
    (NegativeBinomial(1e40, 4), [0, 9, 400]),
    (BetaBinomial(300, 2e12, 1e12), [2, 190, 295]),
]


@pytest.mark.parametrize(("d", "points"), EXTREMES, ids=repr)
def test_log_densities_and_both_log_tails_keep_their_digits(d, points):
    parameters = [mp.mpf(value) for value in d.parameters.values()]
    for x in points:
        upper = x > d.median
        tail = LOG_TAILS[type(d)](mp.mpf(x), upper, *parameters)
        density = LOG_DENSITIES[type(d)](mp.mpf(x), *parameters)
        near, far = (d.logcdf, d.logsf) if upper else (d.logsf, d.logcdf)
        assert d.logpdf(x) == pytest.approx(float(density), rel=1e-9, abs=0)
        assert far(x) == pytest.approx(float(tail), rel=1e-9, abs=0)
        assert near(x) == pytest.approx(float(mp.log1p(-mp.exp(tail))), rel=1e-8, abs=1e-300)


@pytest.mark.parametrize("d", [d for d, _ in EXTREMES], ids=repr)
def test_far_quantiles_are_the_nearest_values_to_their_tails(d):
    p = np.array([1e-290, 1e-99, 1e-40, 1e-9, 0.02, 0.5])
    for x, tail, sign in (d.quantile(p), d.logcdf, 1), (d.isf(p), d.logsf, -1):
        step = sign * (1 if d.discrete else 1e-10 * d.std if d.std < 1e-3 * d.mean < np.inf else 0)
        step = step + sign * (2e-15 * np.abs(x) + 1e-307)
        assert np.all(tail(x - step) <= np.log(p) + 1e-8)
        assert np.all(tail(x + step) >= np.log(p) - 1e-8)


def test_log_tails_survive_underflow():
    assert Poisson(2000).logcdf(3) == pytest.approx(-1978.98755171598, rel=1e-14)
    assert Gamma(3, 1).logsf(900) == pytest.approx(-887.086135433515, rel=1e-14)
    assert Weibull(50, 1).logcdf(1e-20) == pytest.approx(-1000 * np.log(10))
    assert Laplace(0, 1).logsf(2000) == pytest.approx(-2000 - np.log(2))
    assert LogNormal(0, 1).logcdf(1e-100) == pytest.approx(mp.log(mp.ncdf(mp.log(1e-100))))
    assert Normal(0, 1).hazard(100) == pytest.approx(mp.npdf(100) / mp.ncdf(-100))


def test_large_terms_do_not_cancel():
    assert Poisson(1e14).logpdf(1e14) == pytest.approx(-17.037034184163, rel=1e-13)
    assert Beta(1e200, 1e200).cdf(0.5) == pytest.approx(0.5)
    half = 5 * 10**12
    exact = log_choose(mp.mpf(2 * half), half) - 2 * half * mp.log(2)
    assert Multinomial(2 * half, [0.5, 0.5]).logpdf([half, half]) == pytest.approx(exact, rel=1e-12)
    exact = LOG_DENSITIES[Beta](mp.mpf(0.25), mp.mpf(1e13), mp.mpf(3e13))
    assert Dirichlet([1e13, 3e13]).logpdf([0.25, 0.75]) == pytest.approx(exact, rel=1e-12)


@pytest.mark.parametrize(
    "d", [Gamma(1e15, 1), Beta(1e14, 3e14), InverseGamma(1e15, 1), StudentT(1e15), Poisson(1e14)]
)
def test_entropy_reaches_the_normal_limit(d):
    assert d.entropy() == pytest.approx(np.log(2 * np.pi * np.e * d.variance) / 2, abs=1e-9)


def test_student_entropy_is_continuous_where_its_series_takes_over():
    assert StudentT(1000).entropy() == pytest.approx(StudentT(1000.0000001).entropy(), abs=1e-11)


def test_a_steep_weibull_has_the_shape_of_a_gumbel():
    steep = Weibull(1e9, 1)
    assert_allclose([steep.std * 1e9, steep.kurtosis], [np.pi / 6**0.5, 2.4], rtol=1e-6)


def test_a_beta_binomial_with_a_billion_trials_is_nearly_its_beta():
    assert BetaBinomial(10**9, 2, 1).cdf(3e8) == pytest.approx(0.09, rel=1e-7)


def test_huge_poisson_draws_have_the_right_spread():
    assert Poisson(1e16).sample(20_000, seed=0).std() == pytest.approx(1e8, rel=0.02)


def test_tiny_concentrations_give_valid_draws():
    draws = Dirichlet([1e-5, 2e-5, 5e-5]).sample(100_000, seed=0)
    assert_allclose(draws.sum(axis=1), 1)
    assert_allclose(draws.mean(axis=0), [1 / 8, 1 / 4, 5 / 8], atol=0.01)
    assert Beta(1e-5, 3e-5).sample(20_000, seed=0).mean() == pytest.approx(0.25, abs=0.01)


def test_zero_times_log_zero_is_zero():
    d = Multinomial(5, [0.25, 0, 0.75])
    assert d.pdf([2, 0, 3]) == pytest.approx(135 / 512)
    assert d.logpdf([2, 1, 2]) == -np.inf
    for certain, value in [
        (Poisson(0), 0),
        (Binomial(3, 0), 0),
        (Binomial(900, 1), 900),
        (Binomial(0, 0.5), 0),
        (NegativeBinomial(2, 0), 0),
        (BetaBinomial(0, 1, 2), 0),
    ]:
        assert_allclose(certain.pdf([value - 1, value, value + 1]), [0, 1, 0])
        assert_allclose(certain.cdf([value - 1, value, value + 1]), [0, 1, 1])
        assert certain.median == certain.mode == certain.sample(1)[0] == value
        assert certain.entropy() == pytest.approx(0, abs=1e-14)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
@pytest.mark.parametrize(
    "d",
    [
        Normal(1, 2),
        LogNormal(0, 1),
        StudentT(5, 1, 2),
        Laplace(1, 2),
        Uniform(1, 2),
        Exponential(2),
        Gamma(3, 2),
        InverseGamma(6, 2),
        Weibull(2, 3),
        GeneralizedPareto(0.1, 2),
        Beta(2, 3),
    ],
    ids=repr,
)
def test_a_change_of_units_changes_nothing_else(d, unit):
    scaled, x = d * unit, d.quantile([0.1, 0.8])
    assert_allclose(scaled.logpdf(x * unit), d.logpdf(x) - np.log(unit), rtol=1e-12)
    assert_allclose(scaled.cdf(x * unit), [0.1, 0.8], rtol=1e-10)
    assert_allclose(scaled.isf(1e-120), d.isf(1e-120) * unit, rtol=1e-10)
    assert_allclose([scaled.std / unit, scaled.kurtosis], [d.std, d.kurtosis], rtol=1e-10)
    assert_allclose(scaled.truncate(x[0] * unit).std / unit, d.truncate(x[0]).std, rtol=1e-7)
