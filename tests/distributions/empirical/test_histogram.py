"""Histograms as distributions."""

import pickle

import numpy as np
import pytest
from scipy import stats

import likely as lk

EDGES, COUNTS = [-1, 0, 0.5, 2, 6], [2, 6, 0, 8]
GRID = lk.Histogram([[0, 1, 3], [0, 2, 3, 7]], [[1, 2, 0], [3, 0, 4]], ["x", "y"])


def test_one_number_agrees_with_scipy():
    ours = lk.Histogram(EDGES, COUNTS)
    twin = stats.rv_histogram((COUNTS, EDGES), density=False)
    x, p = np.linspace(-1.9, 7, 41), np.linspace(0.01, 0.97, 30)
    for name in "pdf", "cdf", "sf":
        np.testing.assert_allclose(getattr(ours, name)(x), getattr(twin, name)(x), atol=1e-15)
    np.testing.assert_allclose(ours.quantile(p), twin.ppf(p))
    np.testing.assert_allclose(ours.isf(p), twin.isf(p))
    assert (ours.mean, ours.variance, ours.skewness, ours.kurtosis) == pytest.approx(
        twin.stats(moments="mvsk")
    )
    assert ours.entropy() == pytest.approx(twin.entropy())
    assert ours.expect(lambda x: x**2) == pytest.approx(twin.moment(2))
    assert (ours.mode, ours.pdf(6), ours.quantile(0.5)) == (0.25, pytest.approx(0.125), 0.5)
    assert stats.kstest(ours.sample(4000, seed=0), twin.cdf).pvalue > 0.01
    assert pickle.loads(pickle.dumps(ours)) == ours


@pytest.mark.parametrize(
    "wrap", [list, np.array, lambda c: lk.Histogram(EDGES, c), lambda c: dict(enumerate(c))]
)
def test_distances_take_raw_counts(wrap):
    def distance(other):
        return lk.bhattacharyya(wrap(COUNTS), wrap(other))

    assert distance([5, 5, 5, 5]) == pytest.approx(0.1785092683234, rel=1e-12)
    assert distance([6, 18, 0, 24]) == 0
    assert distance([0, 0, 3, 0]) == np.inf
    assert lk.hellinger(wrap(COUNTS), wrap([5] * 4)) ** 2 == pytest.approx(1 - 0.8365163037378)


def test_distances_between_different_bins_are_exact():
    wide, narrow = lk.Histogram([0, 1, 4], [1, 3]), lk.Histogram([0.5, 1.5], [1])
    assert lk.bhattacharyya(wide, narrow) == pytest.approx(np.log(2))
    assert lk.bhattacharyya(wide, lk.Uniform(0.5, 1.5)) == pytest.approx(np.log(2))
    assert lk.kl_divergence(narrow, wide) == pytest.approx(np.log(4))
    assert lk.kl_divergence(wide, narrow) == np.inf
    assert lk.hellinger(narrow, lk.Histogram([2, 3], [1])) == 1
    square = lk.Histogram([[0, 1], [0, 2]], [[1]], ["y", "x"])
    assert lk.bhattacharyya(GRID, square) == pytest.approx(-np.log(0.025**0.5 + 0.0375**0.5))


def test_a_grid_has_marginals_and_conditionals():
    assert GRID.marginal("x").probabilities == pytest.approx([0.3, 0.7])
    assert GRID.condition({"y": 1}).marginal("x").probabilities == pytest.approx([0.25, 0.75])
    np.testing.assert_allclose(GRID.pdf([[2, 7], [2, np.nan], [9, 1]]), [0.05, 0.35, 0])
    draws = GRID.sample(100_000, seed=1)
    np.testing.assert_allclose(GRID.covariance, np.cov(draws.T), atol=0.03)
    np.testing.assert_allclose(GRID.mean, draws.mean(axis=0), atol=0.02)
    assert GRID.entropy() == pytest.approx(-GRID.logpdf(draws).mean(), abs=0.01)
    with pytest.raises(lk.DataError, match="probability 0"):
        GRID.condition({"x": 5})


@pytest.mark.parametrize(
    ("edges", "counts", "message"),
    [
        ([0, 0, 1], [1, 1], "rise"),
        ([0, 1], [1, 1], "one more edge"),
        ([0, 1], [0], "total"),
        ([0, 1], [-1], "0 or more"),
        (3, [1], "list"),
    ],
)
def test_bad_bins_are_refused(edges, counts, message):
    with pytest.raises(lk.DataError, match=message):
        lk.Histogram(edges, counts)
