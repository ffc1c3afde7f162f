"""Sums, differences, products and ratios of independent numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from likely.distributions.composite.combination import Combination
from likely.distributions.discrete.bernoulli import Bernoulli
from likely.distributions.discrete.binomial import Binomial
from likely.distributions.discrete.delta import Delta
from likely.distributions.discrete.poisson import Poisson
from likely.distributions.scalar.beta import Beta
from likely.distributions.scalar.exponential import Exponential
from likely.distributions.scalar.gamma import Gamma
from likely.distributions.scalar.inverse_gamma import InverseGamma
from likely.distributions.scalar.lognormal import LogNormal
from likely.distributions.scalar.normal import Normal
from likely.distributions.scalar.student_t import StudentT
from likely.distributions.scalar.uniform import Uniform
from likely.errors import DataError


def test_closed_forms_stay_in_their_family():
    assert Normal(1, 3) - Normal(5, 4) == Normal(-4, 5)
    assert 1 - 2 * Normal(1, 3) == Normal(-1, 6)
    assert np.float64(2) * Normal(1, 3) + Delta(1) == Normal(3, 6)
    assert np.array([1, 2]) * Normal(1, 3) == Normal([1, 2], [3, 6])
    assert sum([Poisson(1), Poisson(2)]) == Poisson(3)
    assert Gamma(2, 3) + Exponential(3) == Gamma(3, 3)
    assert Binomial(4, 0.3) + Bernoulli(0.3) == Binomial(5, 0.3)
    assert LogNormal(1, 3) / LogNormal(2, 4) == LogNormal(-1, 5)
    assert 2 / Gamma(3, 4) == InverseGamma(3, 8)
    assert 1 - Beta(2, 5) == Beta(5, 2)
    assert -Uniform(1, 2) == Uniform(-2, -1)
    assert 0 * Gamma(2, 1) == Delta(0)


KNOWN = {
    "normals": (Combination(Normal(1, 3), "+", Normal(2, 4)), stats.norm(3, 5)),
    "narrow first": (Combination(Normal(5, 1e-9), "+", Normal(0, 1e6)), stats.norm(5, 1e6)),
    "narrow last": (Combination(Normal(0, 1e6), "+", Normal(5, 1e-9)), stats.norm(5, 1e6)),
    "tiny": (Combination(Normal(0, 3e-100), "+", Normal(0, 4e-100)), stats.norm(0, 5e-100)),
    "uniforms": (Uniform(0, 1) - Uniform(0, 1), stats.triang(0.5, -1, 2)),
    "exponentials": (Exponential(1) - Exponential(1), stats.laplace()),
    "heavy tails": (StudentT(1, 0, 1) + StudentT(1, 3, 2), stats.cauchy(3, 3)),
    "infinite edges": (Combination(Gamma(0.1, 1), "+", Gamma(0.3, 1)), stats.gamma(0.4)),
    "gamma ratio": (Gamma(3, 1) / Gamma(0.5, 1), stats.betaprime(3, 0.5)),
    "signed ratio": (Normal(0, 2) / Normal(0, 1), stats.cauchy(0, 2)),
    "beta product": (Beta(0.5, 0.5) * Beta(1, 2), stats.beta(0.5, 2.5)),
    "negative product": (-Beta(2, 3) * -Gamma(5, 1), stats.gamma(2)),
}


@pytest.mark.parametrize("case", KNOWN)
def test_quadrature_matches_the_known_answer(case):
    d, exact = KNOWN[case]
    p = np.array([1e-6, 0.03, 0.4, 0.8, 0.999])
    x = exact.ppf(p)
    assert_allclose([d.cdf(x), d.sf(x)], [p, 1 - p], rtol=1e-8, atol=1e-11)
    assert_allclose(d.pdf(x), exact.pdf(x), rtol=1e-7)
    assert_allclose(d.interval(0.9), exact.interval(0.9), rtol=1e-7)


def test_far_tails_of_a_sum_keep_their_digits():
    assert KNOWN["normals"][0].sf(3 + 5 * 15) == pytest.approx(stats.norm.sf(15), rel=1e-7, abs=0)


def test_an_ab_test_matches_the_exact_sum():
    a, b = Beta(4900, 95102), Beta(5021, 94981)
    i = np.arange(b.a)
    logs = (
        special.betaln(a.a + i, a.b + b.b) - special.betaln(1 + i, b.b) - special.betaln(a.a, a.b)
    )
    better = np.sum(np.exp(logs) / (b.b + i))
    assert_allclose([(b - a).sf(0), (b / a).sf(1)], better, rtol=1e-8)


def test_infinite_edges_lose_no_mass():
    arcsine = Beta(0.5, 0.5)

    def given(angle):
        return stats.arcsine.cdf(np.sin(angle) ** 2 + 0.3) * 2 / np.pi

    exact = integrate.quad(given, 0, np.pi / 2, points=[np.arcsin(0.7**0.5)], epsabs=1e-12)[0]
    assert_allclose((arcsine - arcsine).cdf([0, 0.3]), [0.5, exact], atol=1e-8)
    assert (arcsine - arcsine).pdf(0.3) == pytest.approx(2 / np.pi**2 * special.ellipk(0.91))


def test_results_combine_again():
    three = Uniform(0, 1) + Uniform(0, 1) + Uniform(0, 1)
    assert_allclose([three.cdf(0.9), three.pdf(1.5)], [0.9**3 / 6, 0.75], rtol=1e-7)
    lift = (Gamma(3, 1) / Gamma(4, 1) - 1) * 100
    assert lift.sf(20) == pytest.approx(stats.betaprime(3, 4).sf(1.2))


def test_a_difference_of_poissons_is_skellam():
    d, exact, k = Poisson(30) - Poisson(20), stats.skellam(30, 20), np.arange(-30, 60)
    assert_allclose([d.pdf(k), d.cdf(k)], [exact.pmf(k), exact.cdf(k)], rtol=1e-9)
    assert d.interval(0.9) == exact.interval(0.9)


def test_rounding_does_not_move_a_scaled_count():
    assert (Poisson(3) * 0.1).pdf(0.3) == pytest.approx(stats.poisson.pmf(3, 3))
    assert (Poisson(3) * 0.1).cdf(0.3) == pytest.approx(stats.poisson.cdf(3, 3))
    assert (0.1 * Binomial(3, 0.5) - 0.3 * Bernoulli(0.5)).pdf(0) == pytest.approx(1 / 8)
    assert (6 / (Binomial(2, 0.5) + 1)).pdf([2, 3, 6]) == pytest.approx([0.25, 0.5, 0.25])


def test_a_product_with_a_count_keeps_its_chance_of_zero():
    loss = Bernoulli(0.2) * Exponential(1)
    assert_allclose(loss.cdf([-1, 0, 1]), [0, 0.8, 1 - 0.2 / np.e])
    assert_allclose(loss.quantile([0.5, 0.9]), [0, np.log(2)], atol=1e-9)
    assert_allclose([(5 - loss).cdf(5), loss.truncate(0).cdf(0)], [1, 0.8])
    assert loss.mean == pytest.approx(0.2)
    assert loss.expect(lambda x: np.exp(-x)) == pytest.approx(0.9)


def test_a_ratio_has_only_the_moments_that_converge():
    assert (Normal(1, 1) / Normal(9, 1)).mean == np.inf
    assert (1 / Beta(2, 3)).mean == pytest.approx(4)
    assert (1 / Beta(2, 3)).variance == np.inf
    assert (Gamma(3, 1) / Gamma(5, 1)).variance == pytest.approx(stats.betaprime(3, 5).var())


def test_impossible_arithmetic_is_refused():
    for divisor in 0, Poisson(3):
        with pytest.raises(DataError, match="can be 0"):
            Normal(0, 1) / divisor
    with pytest.raises(DataError, match="finite number, not nan"):
        Normal(0, 1) + np.nan
    with pytest.raises(DataError, match="not arrays"):
        Normal([0, 1], 1) + Gamma(1, 1)
    with pytest.raises(DataError, match="too many values"):
        Poisson(1e12) + Bernoulli(0.5)
    with pytest.raises(TypeError):
        Normal(0, 1) + "1"
