"""The general methods of one-number distributions, and their errors."""

import math
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from likely.distributions.composite.transformed import Transformed
from likely.distributions.discrete.binomial import Binomial
from likely.distributions.discrete.negative_binomial import NegativeBinomial
from likely.distributions.discrete.poisson import Poisson
from likely.distributions.scalar.beta import Beta
from likely.distributions.scalar.exponential import Exponential
from likely.distributions.scalar.gamma import Gamma
from likely.distributions.scalar.generalized_pareto import GeneralizedPareto
from likely.distributions.scalar.inverse_gamma import InverseGamma
from likely.distributions.scalar.lognormal import LogNormal
from likely.distributions.scalar.normal import Normal
from likely.distributions.scalar.student_t import StudentT
from likely.distributions.scalar.uniform import Uniform
from likely.distributions.scalar.weibull import Weibull
from likely.distributions.univariate import Univariate
from likely.errors import DataError


@dataclass(frozen=True, eq=False, repr=False)
class Either(Univariate):
    """An even mixture that has no formulas beyond the required ones."""

    a: Univariate
    b: Univariate

    support = (-np.inf, np.inf)
    discrete = property(lambda self: self.a.discrete)

    def logpdf(self, x):
        return np.logaddexp(self.a.logpdf(x), self.b.logpdf(x)) - np.log(2)

    def logcdf(self, x):
        return np.logaddexp(self.a.logcdf(x), self.b.logcdf(x)) - np.log(2)

    def logsf(self, x):
        return np.logaddexp(self.a.logsf(x), self.b.logsf(x)) - np.log(2)


@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_general_methods_survive_widely_separated_modes(unit):
    a, b = Normal(0, unit), Normal(1e7 * unit, 3 * unit)
    d = Either(a, b)
    p = np.r_[1e-200, np.linspace(0.001, 0.24, 2500)]
    assert_allclose(d.quantile(p), a.quantile(2 * p), rtol=1e-11)
    assert_allclose(d.isf(p[:3]), b.isf(2 * p[:3]), rtol=1e-14)
    assert d.mean / unit == pytest.approx(5e6, rel=1e-8)
    assert d.entropy() == pytest.approx((a.entropy() + b.entropy()) / 2 + np.log(2), abs=1e-7)
    assert d.mode / unit == pytest.approx(0, abs=1e-6)
    assert np.mean(d.sample(4000, seed=0) > 1e6 * unit) == pytest.approx(0.5, abs=0.03)


def test_general_methods_survive_widely_separated_counts():
    d = Either(Poisson(2), Poisson(1e9))
    assert_array_equal(d.quantile([0.25, 0.75]), [2, 1e9])
    assert d.mean == pytest.approx(5e8 + 1, rel=1e-8)
    assert d.entropy() == pytest.approx((d.a.entropy() + d.b.entropy()) / 2 + np.log(2), rel=1e-8)


def test_expect_takes_jumps_kinks_and_functions_of_one_number():
    z = Normal(0, 1)
    assert z.expect(lambda x: x > 1.003) == pytest.approx(stats.norm.sf(1.003), abs=1e-8)
    assert z.expect(lambda x: x > 18) == pytest.approx(stats.norm.sf(18), rel=1e-6, abs=0)
    call = stats.norm.pdf(0.3) - 0.3 * stats.norm.sf(0.3)
    assert z.expect(lambda x: max(x - 0.3, 0)) == pytest.approx(call, abs=1e-8)
    assert z.expect(math.cos) == pytest.approx(math.exp(-0.5), abs=1e-8)
    assert Exponential(1).expect(math.log) == pytest.approx(-np.euler_gamma, abs=1e-8)
    assert LogNormal(0, 3).expect(lambda x: x**3) == pytest.approx(np.exp(40.5), rel=1e-8)
    assert Beta(0.05, 0.02).expect(lambda x: x) == pytest.approx(5 / 7, abs=1e-8)
    assert Beta(3e7, 0.02).expect(np.sqrt) == pytest.approx(1, abs=1e-8)
    assert NegativeBinomial(0.5, 1e9).expect(lambda k: k) == pytest.approx(1e9, rel=1e-7)
    assert_allclose(Normal([1, 2], 1).expect(np.square), [2, 5])


def test_a_moment_that_diverges_is_infinite():
    for d in StudentT(1, 0, 1), InverseGamma(1, 1), GeneralizedPareto(1, 1):
        assert d.mean == d.variance == d.skewness == d.kurtosis == d.expect(abs) == np.inf
        assert d.truncate(1).mean == d.truncate(1).kurtosis == np.inf
    assert StudentT(1, 0, 1).truncate(high=0).mean == -np.inf
    predictive = Transformed(StudentT(1e4, 0, 0.1), "exp")
    assert predictive.mean == predictive.std == predictive.kurtosis == np.inf
    pareto = Transformed(Exponential(1.5), "exp")
    assert (pareto.mean, pareto.variance) == (pytest.approx(3), np.inf)


def test_the_exponential_of_a_normal_is_log_normal():
    d, exact = Transformed(Normal(1, 0.5), "exp"), stats.lognorm(0.5, scale=np.e)
    assert_allclose([d.mean, d.variance, d.skewness, d.kurtosis], exact.stats("mvsk"))
    assert_allclose([d.mode, d.entropy(), d.pdf(2)], [np.exp(0.75), exact.entropy(), exact.pdf(2)])


def test_a_mode_on_the_edge_is_that_edge():
    assert Gamma(0.5, 1).mode == Weibull(1, 1).mode == Beta(0.5, 2).mode == 0
    assert Transformed(StudentT(3), "exp").mode == 0
    assert Beta(4, 1).mode == Normal(0, 1).truncate(1).mode == GeneralizedPareto(-2, 2).mode == 1


def test_truncation_matches_scipy_far_into_a_tail():
    for low, high in (-1, 2), (8, 9), (-np.inf, -60):
        d, exact = Normal(0, 1).truncate(low, high), stats.truncnorm(low, high)
        x = exact.ppf([0.01, 0.5, 0.9])
        assert_allclose([d.logpdf(x), d.logsf(x)], [exact.logpdf(x), exact.logsf(x)], rtol=1e-8)
        assert_allclose(d.quantile([0.01, 0.5, 0.9]), x, rtol=1e-12)


def test_a_narrow_truncation_keeps_the_digits_of_its_offset():
    assert Normal(0, 1).truncate(1, 1 + 1e-9).mean == pytest.approx(1 + 5e-10, abs=1e-13)
    assert Normal(0, 1).truncate(1e4).std == pytest.approx(1e-4, rel=1e-6)


def test_a_truncated_count_keeps_both_ends():
    assert_allclose(Binomial(4, 0.5).truncate(1, 2).pdf([0, 1, 2, 3]), [0, 0.4, 0.6, 0])
    assert Poisson(2).truncate(0.5).mean == pytest.approx(2 / (1 - np.exp(-2)))
    assert Poisson(1).truncate(500).pdf(501) == pytest.approx(1 / 502, rel=1e-5)
    assert Poisson(1).truncate(500).interval(0.999) == (500, 501)


def test_hazard_is_the_rate_among_survivors():
    assert_allclose(Weibull(2, 1).hazard([-1, 0, 3, 100]), [0, 0, 6, 200])
    assert_allclose(NegativeBinomial(1, 3).hazard([0, 1, 50]), 0.25)


def test_chebyshev_interval_needs_only_the_mean_and_std():
    assert Normal(1, 2).chebyshev_interval(0.75) == (-3, 5)
    assert StudentT(1, 0, 1).chebyshev_interval(0.75) == (-np.inf, np.inf)


def test_columns_are_points_and_their_nulls_are_nan():
    for column in [0, None], pd.Series([0, None], dtype="Int64"), pl.Series([0, None]):
        assert_array_equal(Normal(0, 1).cdf(column), [0.5, np.nan])


def test_many_counts_give_the_same_as_one_at_a_time():
    x = np.arange(600) % 30 / 2 - 2
    assert_allclose(Poisson(4).logpdf(x), stats.poisson.logpmf(x, 4))
    assert_allclose(Poisson(4).sf(x), stats.poisson.sf(x, 4))


def test_parameters_are_stored_as_floats_or_read_only_copies():
    assert [type(value) for value in Binomial(4.0, np.float32(0.5)).parameters.values()] == [
        int,
        float,
    ]
    given = np.array([1.0, 2.0])
    d = Normal(given, 1)
    given[0] = 9
    assert d.mean[0] == 1
    assert not d.mean.flags.writeable


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Normal(0, -1), "Normal's std must be a finite number above 0, not -1"),
        (lambda: Normal(np.nan, 1), "mean .* not nan"),
        (lambda: Normal("1", 1), "mean .* not '1'"),
        (lambda: Normal(None, 1), "mean .* not None"),
        (lambda: Normal(0, [1, 0]), r"std .* not 0.0 at position \[1\]"),
        (lambda: Normal([0, 1], [1, 2, 3]), "does not broadcast"),
        (lambda: Binomial(2.5, 0.5), "trials must be a whole number .* not 2.5"),
        (lambda: Binomial(2, 1.5), "p must be a number from 0 to 1, not 1.5"),
        (lambda: Uniform(2, 2), "low must be below its high"),
        (lambda: Normal(0, 1).quantile(1.5), "from 0 to 1, not 1.5"),
        (lambda: Normal(0, 1).interval(95), "level .* not 95"),
        (lambda: Normal(0, 1).cdf("high"), "not 'high'"),
        (lambda: Normal(0, 1).truncate(2, 1), "no probability from low=2.0 to high=1.0"),
        (lambda: Gamma(1, 1).truncate(high=-1), "no probability"),
        (lambda: Normal(0, 1).truncate(0).to_scipy(), "no twin"),
        (lambda: Transformed(Normal(0, 1), "log"), "has no log"),
        (lambda: Transformed(Normal(0, 1), "expo"), "Did you mean 'exp'"),
        (lambda: Transformed(3, "exp"), "base must be a distribution"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(DataError, match=message):
        call()


def test_a_normal_density_does_not_load_scipy_special():
    program = (
        "import sys; import likely as lk;"
        "lk.Normal(0, 1).logpdf(0); lk.Poisson(1);"
        "assert 'scipy.special' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
