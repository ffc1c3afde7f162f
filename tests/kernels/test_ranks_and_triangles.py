"""The selection and least-squares kernels equal their NumPy twins."""

import numpy as np
import pytest

from likely.kernels.triangle import project, subtract
from likely.summaries.ranks import lowest, median, reached
from likely.summaries.triangle import factor_of


@pytest.mark.parametrize("count", [1, 2, 3, 10, 257, 5000])
def test_weighted_ranks_are_those_of_copies(count):
    rng = np.random.default_rng(count)
    weights = rng.integers(1, 4, count)
    for values in (rng.normal(size=count), rng.integers(0, 4, count) * 1.0, np.arange(count) * 1.0):
        copies = np.sort(np.repeat(values, weights))
        assert median(values, None) == pytest.approx(np.median(values))
        assert median(values, weights * 0.1) == pytest.approx(np.median(copies))
        for level in {1, len(copies) // 3 + 1, len(copies)}:
            assert reached(values, weights * 1.0, level) == copies[level - 1]
            shares = np.empty((1, count))
            lowest(values[None], weights * 1.0, level, shares)
            assert shares[0] @ values == pytest.approx(copies[:level].sum())


@pytest.mark.parametrize(("rows", "width"), [(7, 1), (300, 5), (40_001, 9)])
def test_the_triangle_is_that_of_qr(rows, width):
    rng = np.random.default_rng(0)
    columns, last, weights = rng.normal(size=(width, rows)), rng.normal(size=rows), rng.random(rows)
    expected = np.linalg.qr((np.vstack([columns, last]) * np.sqrt(weights)).T, mode="r")
    expected *= np.sign(expected.diagonal())[:, None]
    np.testing.assert_allclose(factor_of(columns, last, weights), expected, atol=1e-11)
    slopes, left, along = rng.normal(size=width), np.empty(rows), np.empty(width)
    subtract(columns, last, slopes, left)
    project(columns, last, along)
    np.testing.assert_allclose(left, last - slopes @ columns, atol=1e-13)
    np.testing.assert_allclose(along, columns @ last)
