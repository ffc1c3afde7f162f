"""Marginals and conditionals obey the rules of probability in every joint distribution."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

from likely.distributions.composite.mixture import Mixture
from likely.distributions.composite.product import Product
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.delta import Delta
from likely.distributions.discrete.poisson import Poisson
from likely.distributions.discrete.table import ProbabilityTable
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.gaussian.multivariate_student_t import MultivariateStudentT
from likely.distributions.scalar.gamma import Gamma
from likely.distributions.scalar.normal import Normal
from likely.errors import DataError

NAMES = ["a", "b", "c", "d"]
seeds = st.integers(0, 2**32)


def normal(rng, width=4):
    root = rng.normal(size=(width, width + 2))
    return MultivariateNormal(rng.normal(size=width), root @ root.T, NAMES[:width])


def student(rng, width=4):
    shape = normal(rng, width)
    return MultivariateStudentT(rng.uniform(3, 30), shape.mean, shape.covariance, shape.names)


def mixture(rng):
    return Mixture(rng.dirichlet([3, 3, 3]), [normal(rng) for _ in range(3)])


def table(rng):
    variables = {"a": ["x", "y"], "b": [3, 1, 2], "c": [True, False], "d": ["p", "q", "r"]}
    return ProbabilityTable(variables, rng.dirichlet(np.ones(36)).reshape(2, 3, 2, 3))


def products(rng):
    def one():
        label = Categorical(dict(zip("xyz", rng.dirichlet([2, 2, 2]), strict=True)))
        parts = [student(rng, 2), label, Poisson(rng.uniform(1, 5))]
        return Product(parts, NAMES, [[3, 1], [0], [2]])

    return Mixture([0.4, 0.6], [one(), one()])


def point(d, rng):
    drawn = d.sample(1, rng)
    columns = drawn.values() if isinstance(drawn, dict) else drawn.T
    return {name: column.tolist()[0] for name, column in zip(NAMES, columns, strict=True)}


@pytest.mark.parametrize("make", [normal, student, mixture, table, products])
@settings(max_examples=15)
@given(seed=seeds)
def test_two_steps_equal_one_and_the_joint_is_marginal_times_conditional(make, seed):
    rng = np.random.default_rng(seed)
    d = make(rng)
    x = point(d, rng)
    first, second = ({name: x[name]} for name in rng.permutation(NAMES)[:2].tolist())
    once = d.condition(first | second).logpdf(x)
    assert d.condition(first).condition(second).logpdf(x) == pytest.approx(once)
    assert d.condition(second).condition(first).logpdf(x) == pytest.approx(once)
    assert d.marginal([*second, *first]).logpdf(x) + once == pytest.approx(d.logpdf(x))
    lacking = {name: (first | second).get(name, np.nan) for name in NAMES}
    assert d.logpdf(lacking) + once == pytest.approx(d.logpdf(x))


@pytest.mark.parametrize("make", [normal, student, mixture])
@settings(max_examples=4)
@given(seed=seeds)
def test_tiny_noise_is_exact_conditioning_and_huge_noise_changes_nothing(make, seed):
    rng = np.random.default_rng(seed)
    d = make(rng)
    x = point(d, rng)
    seen = {"c": x["c"], "a": x["a"]}
    nearly = d.condition(seen, noise=1e-7).marginal(["b", "d"])
    assert nearly.logpdf(x) == pytest.approx(d.condition(seen).logpdf(x), abs=1e-7)
    assert d.condition(seen, noise=1e9).logpdf(x) == pytest.approx(d.logpdf(x), abs=1e-7)


@settings(max_examples=10)
@given(seed=seeds)
def test_sharp_likelihoods_are_exact_conditioning_and_flat_ones_change_nothing(seed):
    d = table(np.random.default_rng(seed))
    sharp = d.condition({"a": {"y": 1, "x": 1e-12}}).marginal(["b", "c", "d"])
    assert_allclose(sharp.probabilities, d.probabilities[1] / d.probabilities[1].sum(), rtol=1e-6)
    assert_allclose(d.condition({"a": {"x": 0.3, "y": 0.3}}).probabilities, d.probabilities)


@pytest.mark.parametrize(
    ("df", "seen", "noise"), [(1, 0.5, 1), (4, 9, 2), (30, 40, 3), (1e4, 3, 1)]
)
def test_a_noisy_measurement_of_a_student_t_matches_quadrature(df, seen, noise):
    d = MultivariateStudentT(df, [0, 0], [[1, 0.6], [0.6, 1]])
    x = np.linspace(-40, 80, 120_001)
    density = stats.t.pdf(x, df) * stats.norm.pdf(seen, x, noise)
    density /= integrate.trapezoid(density, x)
    posterior = d.condition({0: seen}, noise=noise)
    assert_allclose(posterior.marginal(0).pdf(x[::500]), density[::500], atol=1e-8)
    assert posterior.mean[1] == pytest.approx(0.6 * integrate.trapezoid(x * density, x), abs=1e-7)


def test_evidence_far_from_every_component_keeps_its_weights():
    covariance = [[1, 0.5], [0.5, 1]]
    d = Mixture([0.5, 0.5], [MultivariateNormal(m, covariance) for m in ([0, 0], [1, 10])])
    rest = d.condition({0: 50})
    assert rest.weights[0] == pytest.approx(3.179970900198e-22, rel=1e-9, abs=0)
    assert (rest.marginal(0).mean, rest.marginal(0).variance) == pytest.approx((34.5, 0.75))
    assert d.marginal(0).logpdf(50) == pytest.approx(-1202.112085714)


@pytest.mark.parametrize("units", [[1, 1, 1], [1e-100, 1, 1e100], [1e100, 1e-100, 1e-100]])
@pytest.mark.parametrize("order", [[2, 0], [0, 2]])
def test_neither_the_order_of_evidence_nor_its_units_matter(units, order):
    covariance = np.array([[4, 1, 2], [1, 3, -1], [2, -1, 5]]) * np.outer(units, units)
    d = MultivariateNormal(np.multiply([1, 2, 3], units), covariance)
    rest = d.condition({at: [3, 0, 0][at] * units[at] for at in order}).marginal(0) / units[1]
    assert (rest.mean, rest.variance) == pytest.approx((4, 2.1875))


def test_correlated_and_biased_errors_follow_the_textbook_update():
    d = normal(np.random.default_rng(0), 3)
    errors = MultivariateNormal([0.5, 0], [[1, 0.3], [0.3, 2]], ["c", "a"])
    seen = d.covariance[:, [2, 0]]
    gain = seen @ np.linalg.inv(seen[[2, 0]] + errors.covariance)
    after = d.condition({"a": 1, "c": 2}, noise=errors)
    assert_allclose(after.mean, d.mean + gain @ ([1.5, 1] - d.mean[[2, 0]]))
    assert_allclose(after.covariance, d.covariance - gain @ seen.T)


def test_a_product_conditions_each_part_on_its_own_evidence():
    sky = Categorical({"sun": 0.75, "rain": 0.25})
    d = Product({"x": Normal(0, 3), "sky": sky, "n": Poisson(2), "t": Gamma(2, 1)})
    seen = {"x": 5, "sky": {"sun": 0.1, "rain": 0.3}, "n": 1.2, "t": 7}
    after = d.condition(seen, noise={"x": 4, "n": 0.5, "t": 0})
    assert (after.marginal("x").mean, after.marginal("x").std) == pytest.approx((1.8, 2.4))
    assert after.marginal("sky").pdf("rain") == pytest.approx(0.5)
    counts = stats.poisson.pmf(range(30), 2) * stats.norm.pdf(1.2, range(30), 0.5)
    assert after.marginal("n").pdf(1) == pytest.approx(counts[1] / counts.sum())
    assert after.marginal("t") == Delta(7)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda d: d.marginal("heigth"), "Did you mean 'height'"),
        (lambda d: d.condition({"wieght": 1}), "Did you mean 'weight'"),
        (lambda d: d.marginal(["height", 0]), "each once"),
        (lambda d: d.logpdf([1, 2, 3]), "must have 2 values"),
        (lambda d: d.condition({"height": np.nan}), "finite"),
        (lambda d: d.condition({"height": 1, "weight": 2}), "none is left"),
        (lambda d: d.condition({"height": 1}, noise=[1, 2]), "2 values, but 1"),
        (lambda d: d.condition({0: 1, 1: 1}, noise=np.eye(2)), "ambiguous"),
        (lambda d: Product([d, Poisson(1)]).condition({2: 0.5}), "probability 0"),
        (lambda d: Product([d, Gamma(1, 1)]).condition({2: 1}, noise=1), "Gamma"),
        (lambda d: Product([d, Poisson(1)], positions=[[0, 1], [1]]), "positions"),
        (lambda d: Mixture([0.5, 0.5], [d, Normal(0, 1)]), "the same thing"),
    ],
)
def test_a_bad_question_names_its_cause(ask, message):
    with pytest.raises(DataError, match=message):
        ask(MultivariateNormal([0, 0], [[1, 0.5], [0.5, 1]], ["height", "weight"]))
