"""Distributions over labels, and certainty."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import likely as lk
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.delta import Delta
from likely.distributions.discrete.dirichlet import Dirichlet
from likely.distributions.discrete.dirichlet_multinomial import DirichletMultinomial
from likely.distributions.discrete.multinomial import Multinomial
from likely.distributions.named import over_parameter
from likely.distributions.scalar.beta import Beta
from likely.errors import DataError

WEATHER = Categorical({"sun": 0.75, "rain": 0.25})


def test_labels_keep_their_declared_order():
    d = Dirichlet({"low": 4, "mid": 2, "high": 8})
    assert d.labels == ("low", "mid", "high")
    assert d.counts == {"low": 4, "mid": 2, "high": 8}
    assert_allclose(d.mean, [2 / 7, 1 / 7, 4 / 7])
    assert d.marginal("high") == d.marginal(2) == Beta(8, 6)
    assert d.logpdf({"high": 0.5, "low": 0.3, "mid": 0.2}) == d.logpdf([0.3, 0.2, 0.5])


def test_a_list_is_labelled_by_position():
    d = Categorical([0.2, 0.3, 0.5])
    assert (d.labels, d.mode, d.mean, d.pdf(1.0)) == ((0, 1, 2), 2, 1.3, 0.3)
    assert not d.probabilities.flags.writeable


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series, pl.Series, pa.array])
def test_many_labels_come_in_any_column(kind):
    assert_allclose(WEATHER.logpdf(kind(["rain", None, "sun"])), np.log([0.25, np.nan, 0.75]))


def test_labels_of_mixed_types_come_back_unchanged():
    d = Categorical({1: 0.25, "1": 0.5, ("a", 2): 0.25})
    assert set(d.sample(100, seed=0)) == {1, "1", ("a", 2)}
    assert d.pdf(("a", 2)) == 0.25
    assert_array_equal(d.pdf([1, "1"]), [0.25, 0.5])


def test_a_categorical_has_its_textbook_summaries():
    assert WEATHER.entropy() == pytest.approx(stats.entropy([0.75, 0.25]))
    assert WEATHER.expect(len) == 3.25
    assert np.mean(WEATHER.sample(10_000, seed=0) == "sun") == pytest.approx(0.75, abs=0.02)


def test_a_dirichlet_matches_scipy():
    d, exact = Dirichlet([2, 3.5, 900]), stats.dirichlet([2, 3.5, 900])
    x = d.sample(5, seed=0)
    assert_allclose(d.logpdf(x), exact.logpdf(x.T))
    assert_allclose(d.covariance, exact.cov())
    assert_allclose([*d.std**2, d.entropy()], [*exact.var(), exact.entropy()])
    assert_allclose(d.mode, np.array([1, 2.5, 899]) / 902.5)
    assert d.expect(lambda p: p[0]) == pytest.approx(2 / 905.5, rel=0.01)
    assert_array_equal(d.pdf([[0.5, 0.6, 0.1], [-0.1, 0.6, 0.5], [np.nan, 0, 1]]), [0, 0, np.nan])


def test_a_dirichlet_mode_may_lie_on_an_edge():
    assert_array_equal(Dirichlet([0.5, 2, 4]).mode, [0, 0.25, 0.75])
    assert Dirichlet([1, 1, 1]).pdf([0, 0, 1]) == pytest.approx(2)


def test_a_dirichlet_multinomial_matches_scipy():
    exact = stats.dirichlet_multinomial([0.5, 2, 3], 7).logpmf([1, 2, 4])
    assert DirichletMultinomial(7, [0.5, 2, 3]).logpdf([1, 2, 4]) == pytest.approx(exact)


def test_a_certain_number_is_a_one_number_distribution():
    d = Delta(3)
    assert (d.mean, d.std, d.median, d.interval(0.9), d.entropy()) == (3, 0, 3, (3, 3), 0)
    assert_array_equal([d.pdf([2, 3, 4]), d.cdf([2, 3, 4])], [[0, 1, 0], [0, 1, 1]])
    assert d.chebyshev_interval(0.9) == (3, 3)


def test_certain_parameters_are_reached_by_name():
    d = Delta({"df": np.inf, "location": np.array([1, 2]), "part": WEATHER})
    assert d.marginal("df").interval(0.9) == (np.inf, np.inf)
    assert_array_equal(d.marginal("location").interval(0.9), [[1, 2], [1, 2]])
    assert d.marginal("location").marginal(1) == Delta(2)
    assert d.marginal("part").mean is WEATHER
    assert d.marginal(["df"]) == Delta({"df": np.inf})
    assert d.sample(4)["location"].shape == (4, 2)
    assert d.logpdf(d.value) == 0
    assert d.logpdf({**d.value, "df": 3}) == -np.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: WEATHER.logpdf(["sun", "rainy"]), "no label 'rainy'. Did you mean 'rain'"),
        (lambda: WEATHER.mean, "have no mean"),
        (lambda: Categorical([0.5, 0.6]), "must sum to 1, not 1.1"),
        (lambda: Categorical([]), "one or more numbers"),
        (lambda: Categorical(["a", "b"]), "probabilities must be a number"),
        (lambda: Dirichlet({"a": 1, "b": 0}), "counts must be a finite number above 0, not 0"),
        (lambda: Dirichlet([1, 2]).logpdf([0.2, 0.3, 0.5]), r"not an array of shape \(3,\)"),
        (lambda: Multinomial([2, 3], [0.5, 0.5]), "trials must be one number"),
        (lambda: Delta(np.nan), "value must be a number, not nan"),
        (lambda: Delta({"rate": 1}).marginal("rat"), "Did you mean 'rate'"),
        (lambda: Delta({"rate": 1}).quantile(0.5), r"marginal\(name\)"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(DataError, match=message):
        call()


COIN = lk.Categorical({"heads": 0.4, "tails": 0.6})


@pytest.mark.parametrize("d", [lk.Normal(1, 2), COIN, lk.Mixture([0.5, 0.5], [COIN, COIN])])
def test_a_distribution_of_one_variable_is_its_own_marginal(d):
    named = over_parameter(d, "x")
    assert named.marginal([0]).pdf({"x": d.mode}) == pytest.approx(d.pdf(d.mode))
    assert d.marginal(0) == named.marginal("x") == d
    with pytest.raises(lk.DataError, match="'y'"):
        named.marginal("y")
    with pytest.raises(lk.DataError, match="has no name"):
        d.marginal("x")


def test_a_pandas_row_or_frame_is_read_by_its_labels():
    pandas = pytest.importorskip("pandas")
    row, at_mean = pandas.Series({"b": 3, "a": 0}), -np.log(2 * np.pi)
    assert lk.MultivariateNormal([0, 3], [1, 1], ["a", "b"]).logpdf(row) == pytest.approx(at_mean)
    unnamed = lk.MultivariateNormal([0, 3], [1, 1])
    assert unnamed.logpdf(pandas.DataFrame({1: [3], 0: [0]})) == pytest.approx([at_mean])
    assert lk.Multinomial(3, {"a": 0.1, "b": 0.9}).pdf(row) == pytest.approx(0.9**3)
