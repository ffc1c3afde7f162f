"""Divergences, distances and mutual information, against sums over fine grids."""

import numpy as np
import pytest
from scipy import integrate, stats

from likely.distributions.composite.mixture import Mixture
from likely.distributions.composite.product import Product
from likely.distributions.discrete.bernoulli import Bernoulli
from likely.distributions.discrete.binomial import Binomial
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.dirichlet import Dirichlet
from likely.distributions.discrete.multinomial import Multinomial
from likely.distributions.discrete.negative_binomial import NegativeBinomial
from likely.distributions.discrete.poisson import Poisson
from likely.distributions.discrete.table import ProbabilityTable
from likely.distributions.divergence.information import (
    bhattacharyya,
    hellinger,
    kl_divergence,
    mutual_information,
)
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.gaussian.multivariate_student_t import MultivariateStudentT
from likely.distributions.gaussian.normal_inverse_gamma import NormalInverseGamma
from likely.distributions.scalar.beta import Beta
from likely.distributions.scalar.exponential import Exponential
from likely.distributions.scalar.gamma import Gamma
from likely.distributions.scalar.inverse_gamma import InverseGamma
from likely.distributions.scalar.laplace import Laplace
from likely.distributions.scalar.lognormal import LogNormal
from likely.distributions.scalar.normal import Normal
from likely.distributions.scalar.student_t import StudentT
from likely.distributions.scalar.uniform import Uniform
from likely.distributions.scalar.weibull import Weibull
from likely.errors import DataError

TILTED = MultivariateNormal([0, 1], [[1, 0.6], [0.6, 2]], ["x", "y"])
OTHER = MultivariateNormal([0.5, 0], [[2, -0.3], [-0.3, 1]], ["x", "y"])
LINE = MultivariateNormal([0, 0], [[1, 3], [3, 9]])


def both(p, q):
    return kl_divergence(p, q), bhattacharyya(p, q)


def summed(log_p, log_q, cell=1.0):
    log_p, log_q = log_p[log_p > -np.inf], log_q[log_p > -np.inf]
    overlap = np.sum(np.exp((log_p + log_q) / 2)) * cell
    return np.exp(log_p) @ (log_p - log_q) * cell, -np.log(overlap)


@pytest.mark.parametrize(
    ("p", "q"),
    [
        (Normal(1, 2), Normal(-1, 0.7)),
        (LogNormal(0, 0.5), LogNormal(1, 0.8)),
        (Gamma(3, 2), Exponential(0.5)),
        (InverseGamma(5, 2), InverseGamma(3, 4)),
        (Beta(2, 5), Beta(4, 1.5)),
        (Weibull(2, 1), Gamma(2, 1)),
        (Normal(0, 1), StudentT(3, 1, 2)),
        (Uniform(0, 1), Laplace(2, 1)),
    ],
)
def test_densities_of_one_number_match_quadrature(p, q):
    a, b = p.to_scipy(), q.to_scipy()
    ends = a.ppf([1e-30, 0.5]), a.isf([0.5, 1e-30])
    divergence = integrate.tanhsinh(lambda x: a.pdf(x) * (a.logpdf(x) - b.logpdf(x)), *ends)
    overlap = integrate.tanhsinh(lambda x: np.sqrt(a.pdf(x) * b.pdf(x)), *ends).integral.sum()
    assert both(p, q) == pytest.approx((divergence.integral.sum(), -np.log(overlap)), abs=1e-7)
    assert hellinger(q, p) == pytest.approx(np.sqrt(1 - overlap), abs=1e-7)
    assert both(p, p) == (0, 0)


@pytest.mark.parametrize(
    ("p", "q"),
    [
        (Poisson(3), Poisson(5.5)),
        (Bernoulli(0.2), Bernoulli(0.9)),
        (Binomial(7, 0.2), Binomial(7, 0.4)),
        (Binomial(7, 0.2), NegativeBinomial(2, 3)),
    ],
)
def test_counts_match_summation(p, q):
    k = np.arange(200)
    assert both(p, q) == pytest.approx(summed(p.to_scipy().logpmf(k), q.to_scipy().logpmf(k)))


@pytest.mark.parametrize(
    ("p", "q", "tolerance"),
    [
        (TILTED, OTHER, 1e-9),
        (Mixture([0.3, 0.7], [TILTED, OTHER + 2]), OTHER, 1e-3),
        (TILTED, MultivariateStudentT(4, [1, 0], [1, 2], ["x", "y"]), 1e-3),
        (Product({"x": Normal(0, 1), "y": Laplace(0, 0.5)}), TILTED, 2e-3),
        (NormalInverseGamma(0, 2, 12, 9), NormalInverseGamma(0.5, 3, 9, 12), 1e-6),
    ],
)
def test_joint_densities_match_a_grid_in_any_order_of_variables(p, q, tolerance):
    grid = np.mgrid[-12:12:0.05, -12:12:0.05].reshape(2, -1).T + 0.025
    expected = summed(p.logpdf(grid), q.logpdf(grid), 0.05**2)
    assert both(p, q) == pytest.approx(expected, abs=tolerance)
    assert both(p, q.marginal([1, 0])) == pytest.approx(expected, abs=max(tolerance, 0.02))


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_change_nothing(unit):
    assert both(TILTED * [unit, 1], OTHER * [unit, 1]) == pytest.approx(both(TILTED, OTHER))
    assert both(Normal(unit, unit), Normal(0, unit)) == pytest.approx((0.5, 0.125))
    assert mutual_information(TILTED * unit, "x", "y") == pytest.approx(-np.log(1 - 0.18) / 2)


def test_singular_normals_compare_only_on_the_same_subspace():
    assert both(LINE + [1, 3], LINE) == pytest.approx((0.5, 0.125))  # noqa: RUF005
    for other in LINE + 1, LINE * [1, 2], TILTED:
        assert both(LINE, other) == both(other, LINE) == (np.inf, np.inf)
    assert mutual_information(LINE, 0, 1) == np.inf


def test_histograms_are_never_closer_than_zero():
    def shares(*counts):
        return Categorical(np.divide(counts, sum(counts)))

    assert bhattacharyya(shares(2, 6, 0, 8), shares(5, 5, 5, 5)) == pytest.approx(0.1785092683234)
    assert bhattacharyya(shares(2, 6, 0, 8), shares(6, 18, 0, 24)) == 0
    assert bhattacharyya(shares(2, 6, 0, 8), shares(0, 0, 3, 0)) == np.inf


def test_labels_and_variables_are_matched_by_name():
    p, q = {"a": 0.2, "b": 0.8}, {"b": 0.5, "c": 0.1, "a": 0.4}
    expected = summed(np.log([0.2, 0.8]), np.log([0.4, 0.5]))
    assert both(Categorical(p), Categorical(q)) == pytest.approx(expected)
    assert kl_divergence(Categorical(q), Categorical(p)) == np.inf
    mixed = [Product({"x": Normal(0, 1), "l": Categorical(one)}) for one in (p, q)]
    assert both(mixed[0], mixed[1].marginal(["l", "x"])) == pytest.approx(expected)
    assert both(mixed[0], Mixture([0.5, 0.5], [mixed[1]] * 2)) == pytest.approx(expected, abs=1e-3)
    tallies = Multinomial(3, {**p, "c": 0}), Multinomial(3, q)
    assert both(*tallies) == pytest.approx(np.multiply(3, expected))
    dirichlets = Dirichlet({"a": 2, "b": 5}), Dirichlet({"b": 1.5, "a": 4})
    assert both(*dirichlets) == pytest.approx(both(Beta(2, 5), Beta(4, 1.5)))
    table = ProbabilityTable({"u": [0, 1], "v": ["x", "y"]}, [[0.1, 0.2], [0.3, 0.4]])
    turned = ProbabilityTable({"v": ["y", "x"], "u": [0, 1]}, [[0.2, 0.4], [0.1, 0.3]])
    assert both(table, turned) == (0, 0)


def test_supports_that_differ_give_infinity():
    gapped = Mixture([0.5, 0.5], [Uniform(0, 1), Uniform(2, 3)])
    assert kl_divergence(Normal(50, 1), Gamma(2, 1)) == np.inf
    assert both(Uniform(0, 3), gapped) == pytest.approx((np.inf, -np.log(2 / 6**0.5)))
    assert kl_divergence(gapped, Uniform(0, 3)) == pytest.approx(np.log(1.5))
    assert both(Uniform(1, 2), gapped) == (np.inf, np.inf)
    assert kl_divergence(StudentT(1), Normal(0, 1)) == np.inf
    assert hellinger(Uniform(0, 1), Uniform(2, 3)) == 1


def test_a_label_says_of_a_number_what_its_groups_reveal():
    groups = [Product([Normal(mean, 1), Categorical(p)]) for mean, p in [(0, [1, 0]), (2, [0, 1])]]
    x = np.linspace(-12, 14, 2601)
    density = (stats.norm.pdf(x) + stats.norm.pdf(x, 2)) / 2
    expected = -integrate.trapezoid(density * np.log(density), x) - stats.norm.entropy()
    assert mutual_information(Mixture([0.5, 0.5], groups), 0, 1) == pytest.approx(
        expected, abs=1e-3
    )
    d = Product([TILTED, Poisson(2)], ["x", "y", "n"])
    assert mutual_information(d, ["x", "n"], "y") == pytest.approx(-np.log(1 - 0.18) / 2)
    assert mutual_information(d, "x", "n") == 0


@pytest.mark.parametrize(
    ("p", "q", "message"),
    [
        (Normal(0, 1), Poisson(1), "density of Normal.* mass of Poisson"),
        (TILTED, Product({"x": Normal(0, 1), "y": Poisson(1)}), "mass of Poisson"),
        (TILTED, Product({"x": Normal(0, 1), "y": Categorical([1])}), "'y' is a label"),
        (TILTED, MultivariateNormal([0, 0], [1, 1], ["x", "z"]), "variables differ"),
        (TILTED, Normal(0, 1), "different things"),
        (Dirichlet([1, 1]), Dirichlet({"a": 1, "b": 1}), "labels differ"),
        (Normal(0, 1), [1, 2], "two distributions"),
    ],
)
def test_unlike_things_are_not_compared(p, q, message):
    with pytest.raises(DataError, match=message):
        kl_divergence(p, q)
