"""The kernels of the boosted trees, each against a few lines of NumPy."""

import numpy as np
import pytest
import scipy

from likely.kernels.boosting import LOGISTIC, SCALE, SOFTMAX, SQUARED, add_trees, boost
from likely.kernels.features import bin_values, read_terms, sum_terms

ROWS, LEAVES, RATE, RIDGE = 640, 6, 0.5, 2.0


def leaves_of(bins, splits):
    leaves = np.zeros(bins.shape[1], int)
    for new, (old, feature, mask) in enumerate(splits, 1):
        leaves[(leaves == old) & (mask >> bins[feature].astype(np.int64) & 1 == 1)] = new
    return leaves


def one_round(bins, target, weights, loss, scores, ordered=True, least=1, leaves=LEAVES):
    about = np.array([np.full(8, ordered), np.full(8, 64), np.ones(8)], float)
    splits, values = np.zeros((leaves, 3), np.int64), np.zeros((len(scores), leaves))
    record, direction = np.zeros((1, leaves + 3)), (-1.0) ** np.arange(len(scores))[None]
    data, bag = np.array([target, weights, 1 + 0 * weights]), np.full((1, ROWS // 64), -1)
    choices = np.arange(8)[None], bag, direction
    boost(
        bins, about, data, loss, RATE, least, RIDGE, 0.0, *choices, scores, splits, values, record
    )
    count = int(record[0, 0])
    return splits[:count], values[:, : count + 1], record[0]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def bins(rng):
    return rng.integers(64, size=(8, ROWS), dtype=np.uint8)


def test_rows_reach_the_leaves_that_the_masks_say(rng):
    bins, sizes = rng.integers(64, size=(3, 4160), dtype=np.uint8), np.array([5, 0, 40])
    trees = [
        np.c_[
            rng.integers(np.arange(size) + 1),
            rng.integers(3, size=size),
            rng.integers(-(2**63), 2**63, size),
        ]
        for size in sizes
    ]
    values, scores = [rng.normal(size=(2, size + 1)) for size in sizes], np.ones((2, 4160))
    add_trees(bins, sizes, np.vstack(trees), np.hstack(values), scores)
    expected = sum(v[:, leaves_of(bins, tree)] for tree, v in zip(trees, values, strict=True))
    np.testing.assert_allclose(scores, 1 + expected, atol=1e-12)


@pytest.mark.parametrize("loss", [SQUARED, SCALE, LOGISTIC, SOFTMAX])
def test_each_leaf_takes_a_newton_step(rng, bins, loss):
    start, weights = rng.normal(size=(3 if loss == SOFTMAX else 1, ROWS)) / 3, rng.random(ROWS)
    target = rng.integers(3 if loss == SOFTMAX else 2, size=ROWS).astype(float)
    if loss == SQUARED:
        residuals, curvatures = target - start, 1 + 0 * start
    elif loss == SCALE:
        residuals = target * np.exp(-start) - 1
        curvatures = 1 + residuals / 2
    else:
        p = scipy.special.expit(start) if loss == LOGISTIC else scipy.special.softmax(start, 0)
        residuals = (target if loss == LOGISTIC else target == np.arange(3)[:, None]) - p
        curvatures = p * (1 - p)
    scores = start.copy()
    splits, values, record = one_round(bins, target, weights, loss, scores)
    inside = np.eye(LEAVES)[leaves_of(bins, splits)] * weights[:, None]
    np.testing.assert_allclose(values, RATE * (residuals @ inside) / (curvatures @ inside + RIDGE))
    np.testing.assert_allclose(scores, start + values[:, leaves_of(bins, splits)], atol=1e-12)
    losses = residuals + start if loss == SCALE else residuals**2
    assert record[1] == pytest.approx(losses.sum())


@pytest.mark.parametrize("unknown", [-3.0, 3.0])
def test_every_split_of_numbers_is_the_best_with_unknown_cells_on_either_side(rng, bins, unknown):
    target = np.where(bins[5] == 0, unknown, (bins[5] > 20) + 0.5 * (bins[2] > 40))
    target, weights = target + rng.normal(size=ROWS) / 4, 0.5 + rng.random(ROWS)
    splits, _, record = one_round(bins, target, weights, SQUARED, np.zeros((1, ROWS)))

    def best_gain(rows):
        w = weights * rows
        sides = [(low <= bins) & (bins <= cut) for low in (0, 1) for cut in range(64)]
        excess, left = (
            np.vstack(sides) @ (w * (target - w @ target / w.sum())),
            np.vstack(sides) @ w,
        )
        return max(excess**2 * (1 / (left + RIDGE) + 1 / (w.sum() - left + RIDGE)))

    for count in range(LEAVES - 1):
        leaves = leaves_of(bins, splits[:count])
        best = max(best_gain(leaves == leaf) for leaf in range(count + 1))
        assert record[3 + count] == pytest.approx(best, rel=1e-3)


def test_one_split_parts_labels_in_any_order(rng, bins):
    target = (rng.random(64) < 0.4)[bins[3]] * 1.0
    splits, *_ = one_round(bins, target, np.ones(ROWS), SQUARED, np.zeros((1, ROWS)), False)
    assert abs(np.corrcoef(leaves_of(bins, splits[:1]), target)[0, 1]) == pytest.approx(1)


def test_no_leaf_has_too_few_rows_however_heavy_they_are(rng, bins):
    weights, target = np.exp(rng.normal(size=ROWS)) * 3, rng.normal(size=ROWS)
    splits, *_ = one_round(bins, target, weights, SQUARED, np.zeros((1, ROWS)), True, 25, 20)
    assert len(splits) > 2
    assert np.bincount(leaves_of(bins, splits)).min() >= 25


def test_values_are_binned_as_by_a_search(rng):
    values, edges = rng.normal(size=(2, 128)).round(1), [np.arange(-2, 2, 0.5), np.array([0.3])]
    values[:, ::7], sources = np.nan, np.array([0, 0, 1])
    tables, bins = rng.integers(1, 64, (3, 9), np.uint8), np.empty((3, 128), np.uint8)
    flat = np.r_[-np.inf, edges[0], -np.inf, edges[1]]
    bin_values(values, flat, np.array([0, 9, 11]), sources, tables, np.empty((1, 128)), bins)
    for found, table, at in zip(bins, tables, sources, strict=True):
        expected = table[edges[at].searchsorted(values[at])] * ~np.isnan(values[at])
        np.testing.assert_array_equal(found, expected)


def test_terms_are_standardised_and_summed(rng):
    values, design, sums = rng.integers(4, size=(2, 64)) * 1.0, np.empty((2, 64)), np.empty((3, 64))
    values[:, 5], coefficients = np.nan, rng.normal(size=(3, 3))
    read_terms(values, np.array([1, 0]), np.array([[np.nan, 1, 2], [3, 0.25, 0.5]]), design)
    expected = [(values[1] - 1) / 2, ((values[0] == 3) + 0 * values[0] - 0.25) / 0.5]
    np.testing.assert_allclose(design, expected)
    sum_terms(design, coefficients, sums)
    np.testing.assert_allclose(sums, coefficients @ np.vstack([np.ones(64), expected]), atol=1e-12)
