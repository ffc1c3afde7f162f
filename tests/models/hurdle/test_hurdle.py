"""A hurdle on its own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import likely as lk

RNG = np.random.default_rng(0)
COSTS = RNG.gamma(2, 100, 400) * (RNG.random(400) < 0.6)
COUNTS = RNG.poisson(1.5, 400) * (RNG.random(400) < 0.6)


def test_the_distribution_is_a_mass_at_zero_beside_the_rest():
    cost, rest = lk.Hurdle(0.25, lk.Gamma(2, 0.5)), stats.gamma(2, scale=2)
    assert_allclose(cost.pdf([-1, 0, 3]), [0, 0.25, 0.75 * rest.pdf(3)])
    assert_allclose(cost.cdf([-1, 0, 3]), [0, 0.25, 0.25 + 0.75 * rest.cdf(3)])
    assert_allclose(cost.quantile([0.1, 0.25, 0.625]), [0, 0, rest.median()])
    assert_allclose(cost.isf([0.9, 0.375]), [0, rest.median()])
    assert_allclose([cost.mean, cost.variance], [3, 0.75 * rest.moment(2) - 9])
    assert cost.expect(lambda x: (x + 1) ** 2) == pytest.approx(0.75 * rest.moment(2) + 7)
    assert np.mean(cost.sample(4000, seed=0) == 0) == pytest.approx(0.25, abs=0.02)


def test_the_parts_are_the_share_of_zeros_and_the_fit_to_the_rest():
    model, rest = lk.fit(COSTS, lk.hurdle(lk.gamma())), COSTS[COSTS > 0]
    shape, _, scale = stats.gamma.fit(rest, floc=0)
    zero = np.mean(COSTS == 0)
    assert model.parameters == pytest.approx({"zero": zero, "shape": shape, "rate": 1 / scale})
    expected = stats.gamma(shape, scale=scale).logpdf(rest).sum()
    assert model.log_likelihood == pytest.approx(expected - 400 * stats.bernoulli(zero).entropy())
    low, high = model.interval_of(lambda cost: cost.mean)
    assert high - low == pytest.approx(2 * 1.96 * stats.sem(COSTS), rel=0.1)


def test_counts_above_zero_are_fitted_as_truncated():
    mean = COUNTS[COUNTS > 0].mean()
    rate = optimize.brentq(lambda rate: rate / -np.expm1(-rate) - mean, 0.1, 10)
    model = lk.fit(COUNTS, lk.hurdle(lk.poisson()))
    assert model.parameters["rate"] == pytest.approx(rate, rel=1e-5)
    assert model.distribution.mean == pytest.approx(COUNTS.mean(), rel=1e-5)


def test_a_sampled_posterior_has_the_chance_of_zero_too():
    prior = {"zero": lk.Beta(2, 2), "rate": lk.LogNormal(0, 1)}
    posterior = lk.fit([0, 0, 0, 0, 1, 3], lk.hurdle(lk.exponential()), prior=prior).posterior
    assert posterior.marginal("zero").mean == pytest.approx(6 / 10, abs=0.01)


def test_rows_may_come_with_no_zeros_or_with_nothing_else():
    model = lk.fit([1, 3], lk.hurdle(lk.exponential()))
    assert model.parameters == {"zero": 0, "rate": 0.5}
    assert model.update([0, 0, None]).parameters == {"zero": 0.5, "rate": 0.5}
    with pytest.raises(lk.DataError, match="no rest to fit"):
        lk.fit([0, 0], lk.hurdle(lk.exponential()))


def test_bad_values_and_families_are_refused():
    with pytest.raises(lk.DataError, match="has -2 in row 2"):
        lk.fit([0, 1, -2, 3], lk.hurdle(lk.gamma()))
    with pytest.raises(lk.DataError, match="positive values"):
        lk.hurdle(lk.normal())


def test_rank_finds_a_hurdle_whatever_the_units():
    tables = [lk.rank(COSTS * unit).table for unit in (0.01, 1e4)]
    assert [table["family"][0] for table in tables] == ["hurdle(gamma())"] * 2
    gaps = [t["bic"][t["family"] == "normal"] - t["bic"][0] for t in tables]
    assert_allclose(*gaps)
    assert tables[0]["p_value"][0] > 0.05
    assert lk.rank(COUNTS).table["family"][0] == "hurdle(poisson())"


def test_zeros_that_are_only_rounding_need_no_hurdle():
    waits = np.round(np.random.default_rng(1).exponential(5, 500), 1)
    assert 0 in waits
    assert lk.rank(waits).table["family"][0] == "exponential"


@pytest.mark.parametrize("family", [lk.poisson(), lk.negative_binomial()])
def test_counts_that_never_pass_one_have_no_maximum(family):
    with pytest.raises(lk.DataError, match=r"Every count above 0 is 1.*lk\.bernoulli"):
        lk.fit([0, 1, 1, 0, 1], lk.hurdle(family))
