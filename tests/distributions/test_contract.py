"""What holds for every distribution. A new one is found by the example in its docstring."""

import ast
import doctest
import itertools
import math
import pickle
import sys
from dataclasses import FrozenInstanceError, dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate

import likely as lk
from likely.distributions import late
from likely.distributions.composite.mixture import Mixture
from likely.distributions.composite.product import Product
from likely.distributions.composite.transformed import Transformed
from likely.distributions.discrete.bernoulli import Bernoulli
from likely.distributions.discrete.beta_binomial import BetaBinomial
from likely.distributions.discrete.binomial import Binomial
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.delta import Delta
from likely.distributions.discrete.dirichlet import Dirichlet
from likely.distributions.discrete.dirichlet_multinomial import DirichletMultinomial
from likely.distributions.discrete.multinomial import Multinomial
from likely.distributions.discrete.negative_binomial import NegativeBinomial
from likely.distributions.discrete.poisson import Poisson
from likely.distributions.discrete.table import ProbabilityTable
from likely.distributions.empirical.samples import Samples
from likely.distributions.gaussian.inverse_wishart import InverseWishart, NormalInverseWishart
from likely.distributions.gaussian.low_rank_normal import LowRankNormal
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.gaussian.multivariate_student_t import MultivariateStudentT
from likely.distributions.gaussian.normal_inverse_gamma import NormalInverseGamma
from likely.distributions.scalar.beta import Beta
from likely.distributions.scalar.exponential import Exponential
from likely.distributions.scalar.gamma import Gamma
from likely.distributions.scalar.generalized_pareto import GeneralizedPareto
from likely.distributions.scalar.inverse_gamma import InverseGamma, RootInverseGamma
from likely.distributions.scalar.laplace import Laplace
from likely.distributions.scalar.lognormal import LogNormal
from likely.distributions.scalar.normal import Normal
from likely.distributions.scalar.student_t import StudentT
from likely.distributions.scalar.uniform import Uniform
from likely.distributions.scalar.weibull import Weibull


@dataclass(frozen=True)
class Gumbel(lk.Univariate):
    """As little as a distribution from outside the package may define."""

    location: float
    scale: float
    support = (-np.inf, np.inf)

    def logpdf(self, x):
        z = (x - self.location) / self.scale
        return -z - np.exp(-z) - np.log(self.scale)


@dataclass(frozen=True)
class Geometric(lk.Univariate):
    p: float
    support = (1, np.inf)
    discrete = True

    def logpdf(self, x):
        return np.log(self.p) + (x - 1) * np.log1p(-self.p)


WITH_A_SCIPY_TWIN = [
    Normal(1, 2),
    LogNormal(0.5, 0.4),
    StudentT(9, -1, 2),
    StudentT(np.inf, 1, 3),
    Laplace(2, 0.5),
    Uniform(-1, 3),
    Exponential(0.3),
    Gamma(0.7, 2),
    Gamma(900, 3),
    InverseGamma(11, 3),
    Weibull(0.9, 2),
    Weibull(7, 30),
    GeneralizedPareto(0.1, 2),
    GeneralizedPareto(0, 2),
    GeneralizedPareto(-0.4, 2),
    Beta(2, 5),
    Beta(1, 3),
    Beta(700, 900),
    Bernoulli(0.3),
    Binomial(12, 0.3),
    Binomial(2000, 0.9),
    BetaBinomial(15, 2, 3.5),
    BetaBinomial(9, 0.4, 0.7),
    Poisson(3.5),
    Poisson(1200.5),
    NegativeBinomial(2.5, 7),
    NegativeBinomial(np.inf, 4.5),
]
# Four finite moments each, and the discrete ones on multiples of one half.
ONE_NUMBER = [
    *WITH_A_SCIPY_TWIN,
    Gumbel(1, 2),
    Geometric(0.3),
    Normal(0, 1).truncate(-1, 2),
    Normal(0, 1).truncate(45),
    Poisson(4).truncate(1, 7.5),
    lk.Hurdle(0.3, Poisson(2.5)),
    Transformed(Beta(2, 3), "exp"),
    Transformed(Gamma(3, 2), "log", -2, 1),
    3 - Gamma(4, 2),
    2 - Poisson(3) / 2,
    Poisson(3) - Binomial(5, 0.4),
    1 / Beta(12, 3),
    Gamma(5, 2) + Normal(0, 1),
    Normal(1, 2) + Binomial(3, 0.5),
    Beta(6, 4) * Gamma(7, 1),
    RootInverseGamma(9, 4),
    Mixture([0.3, 0.7], [Normal(-1, 1), Normal(2, 1.5)]),
    Mixture([0.5, 0, 0.5], [Gamma(6, 2), Normal(0, 1), Weibull(3, 2)]),
    Mixture([0.2, 0.8], [Poisson(9), Binomial(3, 0.5)]),
]
TILTED = MultivariateNormal([1, -1], [[2, 0.6], [0.6, 1]], ["x", "y"])
JOINT = [
    TILTED,
    MultivariateNormal([0, 3], [1, 2]),
    LowRankNormal([0, 3], [[1], [-0.7]], [1, 0.5]),
    MultivariateStudentT(9, [1, 2], [[1, -0.5], [-0.5, 2]]),
    NormalInverseGamma(1, 2, 9, 8),
    ProbabilityTable({"a": [1, 2], "b": [0, 1, 3]}, [[0.1, 0, 0.2], [0.4, 0.2, 0.1]]),
    Product([TILTED, Poisson(2), Categorical([0.3, 0.7])], positions=[[3, 1], [0], [2]]),
    Mixture([0.4, 0.6], [TILTED, TILTED * 0.7 + 1]),
    Mixture([0.5, 0.5], [Product([Bernoulli(p), Gamma(3, p)]) for p in (0.6, 0.9)]),
]
OTHERS = [
    Delta(2),
    Delta([1, 2]),
    Delta({"mean": 1.5, "weights": np.array([0.5, 0.5])}),
    Categorical({"b": 0.2, "a": 0.8}),
    Categorical([0.5, 0, 0.5]),
    Dirichlet({"b": 2, "a": 3}),
    Multinomial(4, [0.2, 0.3, 0.5]),
    DirichletMultinomial(4, [1, 2, 3]),
    Mixture([0.5, 0.5], [Categorical([0.1, 0.9]), Categorical([1, 0])]),
    Mixture([0.5, 0.5], [Multinomial(3, [0.1, 0.9]), Multinomial(3, [1, 0])]),
    InverseWishart(5, [[2, 1], [1, 2]]),
    NormalInverseWishart([0, 1], 2, 5, [[2, 1], [1, 2]], ["x", "y"]),
    Samples({"a": [1, 2, 2], "b": [[0, 1], [2, 3], [4, 5]]}, [1, 2, 0]),
    Samples([1.5, 2, 2]),
]


def example_of(kind):
    """The first of this kind that its docstring makes."""
    names = vars(sys.modules[kind.__module__]) | {n: getattr(lk, n) for n in lk.DISTRIBUTIONS}
    for example in doctest.DocTestParser().get_examples(kind.__doc__):
        for node in ast.walk(ast.parse(example.source)):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == kind.__name__:
                return eval(ast.unparse(node), names)
    raise AssertionError(f"The docstring of {kind.__name__} needs an example that makes one.")


def has_twin(d):
    plain = isinstance(d, lk.Univariate) and all(map(np.isscalar, d.parameters.values()))
    return plain and d._defines("_twin")


# The lists above hold chosen cases. Each public kind that they lack joins by its own example.
for kind in (getattr(lk, name) for name in lk.DISTRIBUTIONS):
    if not any(isinstance(d, kind) for d in ONE_NUMBER + JOINT + OTHERS):
        found = example_of(kind)
        if has_twin(found):
            WITH_A_SCIPY_TWIN.append(found)
        if isinstance(found, lk.Univariate):
            ONE_NUMBER.append(found)
        else:
            (JOINT if isinstance(found, lk.Joint) else OTHERS).append(found)

LEVELS = np.array([1e-6, 0.013, 0.21, 0.5, 0.77, 0.99])
MOMENTS = ["mean", "variance", "skewness", "kurtosis"]


def over(cases):
    return pytest.mark.parametrize("d", cases, ids=lambda d: repr(d)[:70])


def corners(d):
    """Where the density may bend or jump."""
    return np.r_[d.median, d.parameters.get("edges", [])]


def nodes_and_masses(d):
    """A rule for expected values that uses nothing but the density and a rough range."""
    if d.discrete:
        x = np.arange(-100, 3000, 0.5)
        return x, d.pdf(x)
    tails = np.array([1e-30, 1e-22, *np.logspace(-16, -1, 16), 0.3])
    edges = np.sort(np.r_[d.quantile(tails), corners(d), d.isf(tails)])
    nodes, weights = np.polynomial.legendre.leggauss(24)
    half = np.diff(edges)[:, None] / 2
    x = (edges[:-1, None] + half * (nodes + 1)).ravel()
    return x, d.pdf(x) * (half * weights).ravel()


@over(ONE_NUMBER)
def test_mass_moments_entropy_and_mode_follow_from_the_density(d):
    x, masses = nodes_and_masses(d)
    x, masses = x[masses > 0], masses[masses > 0]
    mean = masses @ x
    variance = masses @ (x - mean) ** 2
    z = (x - mean) / np.sqrt(variance)
    logs = d.logpdf(x)
    assert masses.sum() == pytest.approx(1, abs=1e-8)
    expected = [mean, variance, masses @ z**3, masses @ z**4 - 3]
    assert_allclose([getattr(d, name) for name in MOMENTS], expected, rtol=1e-6, atol=1e-7)
    assert d.std == pytest.approx(np.sqrt(variance), rel=1e-7)
    assert d.entropy() == pytest.approx(-masses @ logs, abs=1e-7)
    assert d.expect(np.arctan) == pytest.approx(masses @ np.arctan(x), abs=1e-7)
    assert d.logpdf(d.mode) >= logs.max() - 1e-9


@over(ONE_NUMBER)
def test_cdf_accumulates_the_density(d):
    low, high = d.quantile([0.21, 0.77])
    if d.discrete:
        between = d.pdf(np.arange(low + 0.5, high + 0.25, 0.5)).sum()
    else:
        edges = np.unique(np.r_[low, corners(d), high].clip(low, high))
        between = integrate.tanhsinh(d.pdf, edges[:-1], edges[1:], rtol=1e-9).integral.sum()
    assert d.cdf(high) - d.cdf(low) == pytest.approx(between, abs=1e-8)
    assert d.sf(low) + d.cdf(low) == pytest.approx(1, abs=1e-9)
    assert_allclose(np.exp([d.logcdf(low), d.logsf(low)]), [d.cdf(low), d.sf(low)])


@over(ONE_NUMBER)
def test_quantiles_invert_the_tails(d):
    lower, upper = d.quantile(LEVELS), d.isf(LEVELS)
    if d.discrete:
        assert np.all((d.cdf(lower) >= LEVELS - 1e-12) & (d.cdf(lower - 0.25) < LEVELS))
        assert np.all((d.sf(upper) <= LEVELS + 1e-12) & (d.sf(upper - 0.25) > LEVELS))
        assert_array_equal(d.quantile(d.cdf(lower)), lower)
        assert_array_equal(d.isf(d.sf(lower)), lower)
    else:
        assert_allclose(d.cdf(lower), LEVELS, rtol=1e-6)
        assert_allclose(d.sf(upper), LEVELS, rtol=1e-6)
    assert tuple(d.quantile([0, 1])) == d.support


@over(ONE_NUMBER)
def test_samples_follow_the_cdf(d):
    draws, marks = d.sample(20_000, seed=1), d.quantile(LEVELS)
    assert_allclose((draws[:, None] <= marks).mean(axis=0), d.cdf(marks), atol=0.015)


@over(ONE_NUMBER)
def test_edges_and_missing_values_give_limits_without_warnings(d):
    low, high = d.support
    x = [-np.inf, low - 1, np.nan, high + 1, np.inf]
    assert_array_equal(d.logpdf(x), [-np.inf, -np.inf, np.nan, -np.inf, -np.inf])
    assert_allclose(d.cdf(x), [0, 0, np.nan, 1, 1], rtol=1e-14)
    assert_allclose(d.logsf(x), [0, 0, np.nan, -np.inf, -np.inf], rtol=1e-14)
    assert not np.isnan([d.logpdf([low, high, 0, 1e308]), d.sf([low, high, 0, -1e308])]).any()
    assert math.isnan(d.quantile(np.nan))


@over(ONE_NUMBER)
def test_one_point_gives_a_float_and_many_keep_their_shape(d):
    for method in d.pdf, d.logpdf, d.cdf, d.sf, d.logcdf, d.logsf, d.hazard, d.quantile, d.isf:
        assert type(method(0.5)) is float
        assert method([[0.25], [0.5]]).shape == (2, 1)
        assert method([]).shape == (0,)
    assert {type(getattr(d, name)) for name in [*MOMENTS, "mode", "median", "std"]} == {float}


@over(WITH_A_SCIPY_TWIN)
def test_scipy_agrees(d):
    twin = d.to_scipy()
    x = twin.ppf(LEVELS)
    assert_allclose(d.logpdf(x), (twin.logpmf if d.discrete else twin.logpdf)(x), atol=1e-10)
    assert_allclose([d.cdf(x), d.sf(x)], [twin.cdf(x), twin.sf(x)], rtol=1e-9, atol=1e-14)
    assert_allclose(d.quantile(LEVELS), x, rtol=1e-9, atol=1e-14)


@over([*WITH_A_SCIPY_TWIN, Gumbel(1, 2), Geometric(0.3)])
def test_array_parameters_act_as_one_distribution_each(d):
    for name, value in d.parameters.items():
        values = [value, value + 2 if name == "trials" else value * 1.05]
        each = [type(d)(**{**d.parameters, name: one}) for one in values]
        both = type(d)(**{**d.parameters, name: np.array(values)[:, None]})
        x = d.quantile(LEVELS)
        for method, at in ("logpdf", x), ("cdf", x), ("logsf", x), ("isf", [0, 1e-120, 0.4]):
            assert_allclose(getattr(both, method)(at), [getattr(one, method)(at) for one in each])
        for moment in *MOMENTS, "mode":
            spread = np.broadcast_to(getattr(both, moment), (2, 1))
            assert_allclose(spread, [[getattr(one, moment)] for one in each])
        assert_allclose(both.entropy(), [[one.entropy()] for one in each])
        assert both.sample(3, seed=0).shape == (3, 2, 1)


@over(JOINT)
def test_joint_moments_entropy_mode_and_marginals_agree_with_samples(d):
    drawn = d.sample(40_000, seed=0)
    x = np.column_stack(list(drawn.values())) if isinstance(drawn, dict) else drawn
    logs = d.logpdf(drawn)
    assert_allclose(d.mean, x.mean(axis=0), atol=0.04)
    assert_allclose(d.covariance, np.cov(x.T), rtol=0.04, atol=0.04)
    assert d.entropy() == pytest.approx(-logs.mean(), abs=0.02)
    assert d.logpdf(d.mode) >= logs.max() - 1e-9
    assert d.marginal(1).mean == pytest.approx(d.mean[1])
    last = d._keys[-1] if d._labels else -1
    assert d.expect(lambda point: point[last]) == pytest.approx(d.mean[-1], abs=0.01)
    assert d.logpdf([np.nan] * d.dimension) == pytest.approx(0)
    assert d.logpdf(d.sample(0)).shape == (0,)


@over(ONE_NUMBER + JOINT + OTHERS)
def test_a_distribution_is_a_value(d):
    assert pickle.loads(pickle.dumps(d)) == d == type(d)(**d.parameters) == type(d)(**d._arguments)
    np.testing.assert_equal(d.sample(3, seed=5), d.sample(3, seed=5))
    assert np.all(np.isfinite(d.logpdf(d.sample(3, seed=5))))
    with pytest.raises(FrozenInstanceError):
        setattr(d, next(iter(d.parameters)), 1)


@over([Multinomial(5, [0.2, 0, 0.8]), DirichletMultinomial(5, [0.5, 2, 3.5])])
def test_a_tally_agrees_with_listing_every_outcome(d):
    x = np.array(list(itertools.product(range(6), repeat=3)))
    masses = d.pdf(x)
    possible = masses[masses > 0]
    assert masses.sum() == pytest.approx(1)
    assert_allclose(d.mean, masses @ x)
    assert_allclose(d.covariance, np.cov(x.T, aweights=masses, bias=True), atol=1e-14)
    assert d.entropy() == pytest.approx(-possible @ np.log(possible))
    assert d.pdf(d.mode) == pytest.approx(masses.max())
    assert_allclose(d.marginal(2).pdf(range(6)), np.bincount(x[:, 2], masses))
    assert_allclose(np.cov(d.sample(40_000, seed=0).T), d.covariance, atol=0.05)


@pytest.mark.parametrize("name", late.HOMES)
def test_each_late_name_is_defined_where_it_is_said_to_be(name):
    assert getattr(late, name).__module__ == late.HOMES[name]


@pytest.mark.parametrize("seed", [-1, 1.5, "x"])
def test_an_impossible_seed_is_refused(seed):
    model = lk.fit([1.0, 2.0, 4.0], lk.normal())
    for draw in Normal(0, 1).sample, model.sample:
        with pytest.raises(lk.DataError, match="seed must be a whole number"):
            draw(3, seed=seed)
    with pytest.raises(lk.DataError, match="seed must be a whole number"):
        model.impute([np.nan], draw=True, seed=seed)
