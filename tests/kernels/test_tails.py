import numpy as np
import pytest
from scipy import stats

import likely as lk
from likely.kernels.tails import chi_square_tails, student_tails

SQUARES = np.r_[0, np.geomspace(1e-12, 1e12, 799)]


@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 7, 50, 99, 100])
def test_chi_square_tails_are_scipys(degrees):
    found = np.empty(800)
    chi_square_tails(SQUARES, np.full(800, float(degrees)), 100, found)
    np.testing.assert_allclose(found, stats.chi2.sf(SQUARES, degrees), rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize("df", [0.1, 1, 2.5, 9, 20, 41, 300, 1e5, 1e12])
def test_student_tails_are_scipys(df):
    found = np.empty(800)
    student_tails(SQUARES, df, stats.t.pdf(0, df), found)
    np.testing.assert_allclose(found, 2 * stats.t.sf(SQUARES**0.5, df), rtol=1e-9, atol=1e-280)


@pytest.mark.parametrize("level", [0.5, 0.9, 1 - 1e-6])
def test_the_interval_of_a_student_mixture_leaves_the_right_tails(level):
    parts = [lk.MultivariateStudentT(df, [at] * 3, np.eye(3) + 0.5) for df, at in [(1, 0), (6, 4)]]
    rows = lk.Mixture([0.5, 0.5], parts).sample(400, seed=0)
    model = lk.fit(rows, lk.mixture(lk.student_t(), 2))
    rows[::3, 1] = np.nan
    told = model.predict(rows[:30], 2, level)
    for row, low, high in zip(rows, told["lower"], told["upper"], strict=False):
        seen = {at: value for at, value in enumerate(row[:2]) if value == value}
        given = model.distribution.condition(seen).marginal(-1)
        assert [given.cdf(low), given.sf(high)] == pytest.approx([(1 - level) / 2] * 2, rel=1e-7)
