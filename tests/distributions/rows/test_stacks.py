"""Answers for many rows at once equal those from conditioning on each row alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from likely.distributions.composite.mixture import Mixture
from likely.distributions.composite.product import Product
from likely.distributions.discrete.bernoulli import Bernoulli
from likely.distributions.discrete.categorical import Categorical
from likely.distributions.discrete.dirichlet_multinomial import DirichletMultinomial
from likely.distributions.discrete.multinomial import Multinomial
from likely.distributions.discrete.poisson import Poisson
from likely.distributions.discrete.table import ProbabilityTable
from likely.distributions.gaussian.multivariate_normal import MultivariateNormal
from likely.distributions.gaussian.multivariate_student_t import MultivariateStudentT
from likely.distributions.rows.answers import RowWise
from likely.distributions.rows.tail_probability import TailProbability
from likely.distributions.scalar.normal import Normal
from likely.distributions.scalar.student_t import StudentT

SHAPE = np.array([[4, 1, 2], [1, 3, -1], [2, -1, 5.0]])
HEAVY = MultivariateStudentT(5, [1, 2, 3], SHAPE)


def table(seed):
    probabilities = np.random.default_rng(seed).dirichlet(np.ones(24)).reshape(2, 3, 4)
    return ProbabilityTable({"a": range(2), "b": range(3), "c": range(4)}, probabilities)


def product(shift):
    pair = MultivariateStudentT(6, [shift, 0], [[1, 0.5], [0.5, 2]])
    parts = [pair, Categorical([0.2 * shift, 1 - 0.2 * shift]), Poisson(3 * shift)]
    parts += [Normal(shift, 1), Normal(0, shift), StudentT(4, shift), Bernoulli(0.3 * shift)]
    return Product(parts, positions=[[3, 0], [1], [2], [5], [4], [6], [7]])


CASES = {
    "student": HEAVY,
    "diagonal student": MultivariateStudentT(7, [0, 1, 2], [1, 2, 3]),
    "students": Mixture([0.3, 0.7], [HEAVY, MultivariateStudentT(np.inf, [4, 0, 0], SHAPE / 2)]),
    "normals": Mixture([0.6, 0.4], [MultivariateNormal([k, 0, k], SHAPE * k) for k in (1, 4)]),
    "table": table(0),
    "tables": Mixture([0.5, 0.5], [table(1), table(2)]),
    "products": Mixture([0.45, 0.55], [product(1), product(2)]),
}
each = pytest.mark.parametrize("d", CASES.values(), ids=CASES)


def gappy(d, n):
    """Rows with cells missing at random, but never the first column."""
    rng = np.random.default_rng(0)
    cells = d._draw_cells(n, rng)
    cells[:, 1:][rng.random((n, d.dimension - 1)) < 0.4] = np.nan
    return cells


def given(d, row, column):
    """One column's distribution. These labels equal their codes."""
    seen = {at: value for at, value in enumerate(row) if at != column and value == value}
    return d.condition(seen).marginal(column - sum(at < column for at in seen))


@each
def test_densities_and_filled_cells_equal_those_of_single_rows(d):
    cells, rows = gappy(d, 12), RowWise(d)
    for row, log_density, filled in zip(
        cells, rows.log_density(cells), rows.filled(cells), strict=True
    ):
        seen = np.flatnonzero(row == row).tolist()
        assert log_density == pytest.approx(d.marginal(seen).logpdf(row[seen]))
        for column in np.flatnonzero(row != row).tolist():
            one = given(d, row, column)
            assert filled[column] == pytest.approx(one.mode if column in d._labels else one.mean)


@each
def test_intervals_and_label_probabilities_equal_those_of_single_rows(d):
    cells = gappy(d, 4)
    for column in range(d.dimension):
        alone = [given(d, row, column) for row in cells]
        if column in d._labels:
            found = RowWise(d).conditional(cells, column).probabilities()
            assert_allclose(found, [list(one.probabilities.values()) for one in alone])
        else:
            found = np.transpose(RowWise(d).conditional(cells, column).interval(0.9))
            assert_allclose(found, [one.interval(0.9) for one in alone], rtol=1e-6, atol=1e-6)


@each
def test_drawn_cells_restore_the_joint_distribution(d):
    drawn = RowWise(d).filled(gappy(d, 20_000), np.random.default_rng(1))
    fresh = d._draw_cells(20_000, np.random.default_rng(2))
    assert stats.ks_2samp(d.logpdf(drawn), d.logpdf(fresh)).statistic < 0.02


@each
def test_tail_probabilities_are_uniform_or_conservative(d):
    cells, rows = gappy(d, 10_000), RowWise(d)
    tails = TailProbability(rows)(cells, rows.log_density(cells))
    for level in 0.01, 0.3:
        least = 0 if len(d._labels) == d.dimension else 0.7 * level
        assert least <= np.mean(tails <= level) < 1.3 * level


def test_a_sure_coin_rules_out_only_its_other_side():
    cells = np.array([[1, 0], [0, 0], [np.nan, 1], [1, 0.5]])
    log_density = RowWise(Product([Bernoulli(1), Bernoulli(0.25)])).log_density(cells)
    assert_allclose(np.exp(log_density), [0.75, 0, 0.25, 0])


def test_a_student_t_blames_the_cell_that_was_spoiled():
    columns, expected = RowWise(HEAVY).oddest(np.array([[1, 40, 3.0], [1, np.nan, -60]]))
    assert_array_equal(columns, [1, 2])
    assert_allclose(expected, [2, 3])


@pytest.mark.parametrize(
    ("d", "twin"),
    [
        (Multinomial(10, [0.2, 0.3, 0.5]), lambda x: stats.multinomial(sum(x), [0.2, 0.3, 0.5])),
        (
            DirichletMultinomial(10, [20, 30, 50]),
            lambda x: stats.dirichlet_multinomial([20, 30, 50], sum(x)),
        ),
    ],
)
def test_each_row_of_counts_is_judged_given_its_own_total(d, twin):
    rows, counts = RowWise(d), np.array([[1, 2, 3], [0, 0, 1], [20, 300, 50], [900, 1400, 2000]])
    cells = np.vstack([counts, [0, 0, 0], [np.nan] * 3])
    assert_allclose(
        rows.log_density(cells), [*(twin(x).logpmf(x) for x in counts), 0, 0], atol=1e-9
    )
    assert_allclose(rows.oddest(cells[2:3]), [[1], [30]])
    assert_allclose(rows.filled(cells)[-1], [2, 3, 5])
    assert rows.filled(cells, np.random.default_rng(0))[-1].sum() == 10
    tails = rows.stack.tail_probability(cells)
    assert tails[2] < 1e-9
    assert_array_equal(tails[-2:], 1)
    assert np.mean(rows.stack.tail_probability(d.sample(3000, seed=0) * 1.0) <= 0.05) <= 0.05


def test_mixtures_of_labels_and_of_counts_weigh_their_components():
    labels = Mixture(
        [0.25, 0.75], [Categorical({"a": 1, "b": 0}), Categorical({"a": 0.2, "b": 0.8})]
    )
    assert_allclose(
        RowWise(labels).log_density(np.array([[0], [1], [np.nan]])),
        np.log([0.4, 0.6, 1]),
        atol=1e-15,
    )
    assert (labels.mode, labels.entropy()) == ("b", pytest.approx(stats.entropy([0.4, 0.6])))
    counts = Mixture([0.25, 0.75], [Multinomial(4, [0.5, 0.5]), Multinomial(4, [0.1, 0.9])])
    joint = stats.binom.pmf(2, 7, [0.5, 0.1]) * counts.weights
    assert_allclose(RowWise(counts).responsibilities(np.array([[2, 5.0]])), [joint / joint.sum()])
    assert counts.marginal(0).variance == pytest.approx(counts.covariance[0, 0])
    assert counts.entropy() == pytest.approx(counts.marginal(0).entropy(), abs=0.01)
