"""Each kernel against a few lines of NumPy or SciPy."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from likely.distributions.rows.conditionals import Normals
from likely.distributions.rows.gaussian import DiagonalStack, FullStack
from likely.kernels.diagonal import diagonal_sums
from likely.kernels.gaussian_moments import gaussian_sums
from likely.kernels.labels import add_label_counts, add_label_terms
from likely.kernels.normalise import UNDERFLOW, normalise
from likely.kernels.partition import nearest_others, partition
from likely.kernels.patterns import pattern_order
from likely.kernels.tiles import room_for
from likely.summaries.frequencies import tallied
from likely.summaries.moments import column_moments

# Rows and columns on either side of the sizes of a register, a tile and a group of columns.
SHAPES = [(1, 1), (7, 2), (16, 3), (255, 4), (257, 5), (530, 9), (300, 18), (40, 35)]


def problem(rows, width, empty):
    rng = np.random.default_rng([rows, width])
    roots = np.eye(width) + rng.normal(size=(3, width, width)) / (2 * np.sqrt(width))
    cells = rng.normal(size=(rows, width)) * 2
    cells[rng.random(cells.shape) < empty] = np.nan
    shares = np.zeros((3, room_for(rows)))
    shares[:, :rows] = rng.random((3, rows)) * (rng.random((3, rows)) < [[1], [0.5], [0.05]])
    return cells, rng.normal(size=(3, width)), roots @ roots.transpose(0, 2, 1), shares


def completed(row, mean, covariance):
    """The row's conditional mean and covariance, by the textbook formula."""
    seen = ~np.isnan(row)
    gain = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen]).T
    return mean + gain @ (row - mean)[seen], covariance - gain @ covariance[seen]


def log_density(row, mean, covariance):
    seen = ~np.isnan(row)
    if not seen.any():
        return 0.0
    return stats.multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)]).logpdf(row[seen])


@pytest.mark.parametrize("empty", [0, 0.4])
@pytest.mark.parametrize(("rows", "width"), SHAPES)
class TestGaussians:
    def test_densities_are_those_of_the_observed_cells(self, rows, width, empty):
        cells, means, covariances, out = problem(rows, width, empty)
        variances = np.einsum("kaa->ka", covariances).copy()
        for stack, used in (
            (FullStack(means, covariances.reshape(3, -1)), covariances[1]),
            (DiagonalStack(means, variances), np.diag(variances[1])),
        ):
            stack.log_densities(cells, out)
            expected = [log_density(row, means[1], used) for row in cells]
            np.testing.assert_allclose(out[1, :rows], expected, rtol=1e-10)

    def test_sums_hold_conditional_means_and_covariances(self, rows, width, empty):
        cells, means, covariances, shares = problem(rows, width, empty)
        sums = np.zeros((3, width + 1, width))
        gaussian_sums(
            np.asfortranarray(cells), shares, shares, means, np.linalg.inv(covariances), sums
        )
        for k in range(3):
            centres, spreads = zip(
                *(completed(r, means[k], covariances[k]) for r in cells), strict=True
            )
            moves, own = np.array(centres) - means[k], shares[k, :rows]
            scatter = (moves.T * own) @ moves + np.tensordot(own, spreads, 1)
            np.testing.assert_allclose(np.tril(sums[k, :-1]), np.tril(scatter), atol=1e-8)
            np.testing.assert_allclose(sums[k, -1], own @ moves, atol=1e-9)

    def test_diagonal_sums_skip_empty_cells(self, rows, width, empty):
        cells, means, _, shares = problem(rows, width, empty)
        sums = np.zeros((3, 3, width))
        diagonal_sums(cells, shares, means, sums)
        moves = cells - means[1]
        powers = np.nan_to_num([moves * 0 + 1, moves, moves**2])
        np.testing.assert_allclose(sums[1], shares[1, :rows] @ powers, atol=1e-10)

    def test_one_columns_conditional_is_the_textbook_one(self, rows, width, empty):
        cells, means, covariances, _ = problem(rows, width, empty)
        cells[:, -1] = np.nan
        found = FullStack(means, covariances.reshape(3, -1)).conditionals(cells, width - 1)
        expected = [completed(row, means[2], covariances[2]) for row in cells]
        np.testing.assert_allclose(found.means[2, :rows], [m[-1] for m, _ in expected], atol=1e-9)
        np.testing.assert_allclose(found.stds[2, :rows] ** 2, [c[-1, -1] for _, c in expected])


@pytest.mark.parametrize(("count", "width"), [(8, 1), (9, 2), (17, 5), (40, 13)])
def test_a_crowd_fills_with_the_textbook_means_by_responsibility(count, width):
    rng = np.random.default_rng(count)
    roots = np.eye(width) + rng.normal(size=(count, width, width)) / (2 * np.sqrt(width))
    means, covariances = rng.normal(size=(count, width)), roots @ roots.transpose(0, 2, 1)
    weights = np.append(rng.dirichlet(np.ones(count - 1)), 0)
    cells = problem(60, width, 0.5)[0]
    cells[7], cells[8] = np.nan, 1
    expected = []
    for row in cells:
        parts = list(zip(means[:-1], covariances[:-1], strict=True))
        shares = special.softmax(np.log(weights[:-1]) + [log_density(row, *one) for one in parts])
        expected.append(shares @ [completed(row, *one)[0] for one in parts])
    stack, order = FullStack(means, covariances.reshape(count, -1)), pattern_order(cells)
    filled = stack.fill_at_once(cells, weights)
    np.testing.assert_allclose(filled, expected, atol=1e-9)
    np.testing.assert_array_equal(stack.fill_at_once(cells[order], weights), filled[order])


@pytest.mark.parametrize("size", [1, 15, 16, 1001])
def test_tallies_are_those_of_the_counts_that_are_not_empty(size):
    counts = np.random.default_rng(size).poisson(40, size + 1).astype(float)
    counts[0] = np.nan
    found = tallied(counts)
    assert found.cells == size
    np.testing.assert_array_equal(found[1:], np.unique(counts[1:], return_counts=True))


@pytest.mark.parametrize("place", [1, 998])
@pytest.mark.parametrize("value", [-1, 0.5, 1e-300, 5000, 2.0**60, np.inf, -np.inf])
def test_a_value_with_no_place_in_the_tallies_is_noticed(value, place):
    assert tallied(np.where(np.arange(999) == place, value, 3.0)) is None


@pytest.mark.parametrize("rows", [1, 9, 300])
def test_normalising_is_a_weighted_softmax(rows):
    rng = np.random.default_rng(rows)
    shares, weights = rng.normal(size=(6, room_for(rows))) * 100, rng.random(rows)
    proportions = rng.dirichlet([1, 1, 1], size=2)
    joint = shares[:, :rows].reshape(2, 3, rows) + np.log(proportions)[:, :, None]
    by_row, totals = np.empty((2, room_for(rows))), np.empty((2, 4))
    normalise(shares, rows, proportions, weights, UNDERFLOW, by_row, totals)
    expected = special.softmax(joint, axis=1) * weights
    np.testing.assert_allclose(shares[:, :rows], expected.reshape(6, -1), rtol=1e-12, atol=1e-290)
    np.testing.assert_allclose(by_row[:, :rows], special.logsumexp(joint, axis=1), rtol=1e-14)
    np.testing.assert_allclose(totals[:, :3], expected.sum(axis=2), rtol=1e-12)
    np.testing.assert_allclose(totals[:, 3], special.logsumexp(joint, axis=1) @ weights)


def test_column_moments_are_weighted_and_skip_empty_cells():
    cells, *_ = problem(700, 3, 0.3)
    weights = np.random.default_rng(0).random(700)
    for found, column in zip(column_moments(cells + 1e6, weights), cells.T + 1e6, strict=True):
        x, own = column[column == column], weights[column == column]
        mean = np.average(x, weights=own)
        expected = own.sum(), mean, own @ (x - mean) ** 2, x.min(), x.max(), len(x)
        np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_label_kernels_look_up_and_count():
    cells = np.array([[0, 2], [1, np.nan], [np.nan, 0]])
    starts, logs = np.array([0, 2, 5]), np.array([[1.0, 2, 10, 20, 30, 0]])
    out, counts = np.zeros((1, room_for(3))), np.zeros((6, 1))
    add_label_terms(cells, starts, logs, out)
    assert out[0, :3].tolist() == [31, 2, 10]
    add_label_counts(cells, starts, out, counts)
    assert counts[:5, 0].tolist() == [31, 2, 10, 0, 31]


@pytest.mark.parametrize("tail", [0.45, 0.05, 1e-9])
def test_mixture_quantiles_invert_the_distribution_function(tail):
    rng, rows = np.random.default_rng(0), 50
    means = rng.normal(size=(4, room_for(rows))) * 10 ** rng.uniform(-1, 3, room_for(rows))
    stds, shares = np.exp(2 * rng.normal(size=means.shape)), rng.dirichlet([0.3] * 4, rows).T
    for end, side in zip(Normals(means, stds).interval(shares, tail), ("cdf", "sf"), strict=True):
        for row in range(rows):
            mass = getattr(stats.norm(means[:, row], stds[:, row]), side)
            root = optimize.brentq(lambda x, m=mass, r=row: shares[:, r] @ m(x) - tail, -1e5, 1e5)
            assert end[row] == pytest.approx(root, rel=1e-8, abs=1e-8)


@pytest.mark.parametrize(("width", "count"), [(1, 1), (3, 6), (20, 9)])
def test_nearest_others_are_the_least_distances_to_another_point(width, count):
    rng = np.random.default_rng(count)
    points, others = rng.normal(size=(width, 48)), rng.permutation(48)[:count]
    distances = ((points[:, None] - points[:, others, None]) ** 2).sum(axis=0)
    distances[np.arange(count), others] = np.inf
    nearest_others(points, others, nearest := np.full(48, np.inf))
    np.testing.assert_allclose(nearest, distances.min(axis=0))


@pytest.mark.parametrize(("groups", "tries"), [(2, 1), (5, 3), (9, 6)])
def test_a_partition_ends_with_each_point_at_its_nearest_mean(groups, tries):
    rng = np.random.default_rng(groups)
    points, weights, shares = rng.normal(size=(3, 96)), rng.random(96), np.empty((groups, 96))
    partition(points, weights, rng.random((1, groups, tries)), True, 100, shares)
    means = shares @ points.T / shares.sum(axis=1, keepdims=True)
    nearest = ((points - means[:, :, None]) ** 2).sum(axis=1).argmin(axis=0)
    np.testing.assert_array_equal(shares, np.eye(groups)[nearest].T * weights)
