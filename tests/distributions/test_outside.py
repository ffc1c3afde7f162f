"""A distribution written outside the package, through public names alone."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import likely as lk

TAILS = np.array([1e-200, 1e-30, 1e-9, 0.01, 0.4])


def copy_of(twin, *methods):
    """A distribution that knows only SciPy's support and density, and these `methods`."""
    discrete = isinstance(twin.dist, stats.rv_discrete)
    formulas = {"logpdf": twin.logpmf if discrete else twin.logpdf}
    formulas |= {name: getattr(twin, {"quantile": "ppf"}.get(name, name)) for name in methods}
    members = {name: lambda self, x, f=f: f(x) for name, f in formulas.items()}
    members |= {"support": twin.support(), "discrete": discrete}
    return dataclass(frozen=True)(type("Copy", (lk.Univariate,), members))()


@dataclass(frozen=True)
class Wald(lk.Univariate):
    mean: float
    shape: float
    support = (0, np.inf)

    def logpdf(self, x):
        fall = self.shape * (x / self.mean - 1) ** 2 / (2 * x)
        return (np.log(self.shape / (2 * np.pi)) - 3 * np.log(x)) / 2 - fall


@pytest.mark.parametrize(
    "twin",
    [
        stats.norm(1e7, 3),
        stats.norm(-2e-100, 1e-100),
        stats.norm(0, 1e100),
        stats.t(3, 40),
        stats.gamma(0.1, scale=1e6),
        stats.lognorm(5),
        stats.laplace(0.3),
        stats.pareto(1.5),
    ],
    ids=lambda twin: f"{twin.dist.name}{twin.args}",
)
def test_the_density_alone_gives_both_tails_in_any_units(twin):
    d = copy_of(twin)
    for x in twin.ppf(TAILS[1:] if twin.dist.name != "gamma" else TAILS[2:]), twin.isf(TAILS[1:]):
        assert_allclose([d.cdf(x), d.sf(x)], [twin.cdf(x), twin.sf(x)], rtol=1e-7)
    assert_allclose(d.quantile([0.01, 0.6]), twin.ppf([0.01, 0.6]), rtol=1e-8)


@pytest.mark.parametrize(
    "twin",
    [stats.beta(0.5, 0.5), stats.triang(0.3, 5, 2), stats.uniform(-1, 3), stats.poisson(1e6)],
    ids=lambda twin: twin.dist.name,
)
def test_edges_corners_and_distant_counts_need_no_hint(twin):
    d, x = copy_of(twin), twin.ppf([0.001, 0.3, 0.9])
    assert_allclose(d.cdf(x), twin.cdf(x), rtol=1e-7)
    assert d.mean == pytest.approx(twin.mean(), rel=1e-7)


def test_a_second_peak_is_found_far_away():
    @dataclass(frozen=True)
    class Pair(lk.Univariate):
        support = (-np.inf, np.inf)

        def logpdf(self, x):
            return np.logaddexp(stats.norm.logpdf(x), stats.norm.logpdf(x, 1e6, 3)) - np.log(2)

    assert_allclose(Pair().cdf([0, 1e3, 1e6]), [0.25, 0.5, 0.75], rtol=1e-8)


@pytest.mark.parametrize(
    "methods", [["cdf"], ["logsf"], ["quantile"], ["isf", "sf"], ["logcdf", "logsf"]], ids=str
)
def test_any_formulas_may_be_added_and_the_far_tails_keep_their_digits(methods):
    twin = stats.logistic(2, 3)
    d = copy_of(twin, *methods)
    assert_allclose([d.quantile(TAILS), d.isf(TAILS)], [twin.ppf(TAILS), twin.isf(TAILS)], 1e-9)
    assert_allclose([d.cdf(twin.ppf(TAILS)), d.sf(twin.isf(TAILS))], [TAILS, TAILS], 1e-9)
    with pytest.raises(lk.DataError, match="from 0 to 1"):
        d.quantile(1.5)


def test_a_parameter_may_have_the_name_of_a_moment():
    d = Wald(2, 3)
    assert (d.mean, d.variance) == (2, pytest.approx(8 / 3))
    assert d.pdf([-1, 0]).tolist() == [0, 0]


def test_it_serves_wherever_one_of_the_package_does():
    d, twin = Wald(2, 3), stats.invgauss(2 / 3, scale=3)
    assert d.truncate(1).sf(2) == pytest.approx(twin.sf(2) / twin.sf(1))
    assert (1 - 2 * d).cdf(-3) == pytest.approx(twin.sf(2))
    mixture = lk.Mixture([0.5, 0.5], [d, lk.Uniform(-2, -1)])
    assert mixture.quantile(0.75) == pytest.approx(twin.median())
    model = lk.fit([3, 1, 4], lk.poisson(), prior={"rate": d}, method="map")
    rate = np.linspace(1, 4, 30001)
    best = rate[(twin.logpdf(rate) + 8 * np.log(rate) - 3 * rate).argmax()]
    assert model.parameters["rate"] == pytest.approx(best, abs=1e-3)


def test_a_density_that_does_not_add_up_to_one_is_refused():
    @dataclass(frozen=True)
    class Bell(lk.Univariate):
        support = (-np.inf, np.inf)

        def logpdf(self, x):
            return -x * x / 2

    with pytest.raises(lk.DataError, match=r"Bell\(\) add up to 2\.50663, not 1"):
        Bell().cdf(0)
