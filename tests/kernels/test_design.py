"""The design kernels against NumPy on a dense matrix."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from likely.data.block import Block
from likely.kernels.design import widen_ranges
from likely.models.regression.design import Layout
from likely.models.regression.terms import Terms


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("rows", [1, 13, 700])
def test_products_equal_those_of_indicator_columns(rows, order):
    rng = np.random.default_rng(0)
    cells = np.asarray(rng.normal(size=(rows, 7)), order=order)
    cells[:, [2, 5]] = rng.integers(3, size=(rows, 2))
    terms = Terms(tuple("yabcdef"), 0, (1, 2, 3, 4, 5, 6), {2: tuple("pqr"), 5: tuple("uvw")})
    block = Block(cells, labels={2: tuple("rpq"), 5: tuple("uvw")})
    layout = Layout(terms, terms.origin_in(block))
    design, dense = layout.design(block), terms.expanded(block, layout.origin)[:-1]
    coefficients, values = rng.normal(size=layout.count), rng.normal(size=rows)
    assert_allclose(design.linear(coefficients), coefficients @ dense)
    assert_allclose(design.sums(values), dense @ values)
    assert_allclose(layout.matrix(design.products(values)), dense * values @ dense.T, atol=1e-11)


def test_ranges_pass_over_empty_cells_and_tell_of_them():
    cells = np.random.default_rng(0).normal(size=(300, 3))
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    assert not widen_ranges(cells[:5], low, high)
    cells[299, 1] = np.nan
    assert widen_ranges(cells, low, high)
    assert_array_equal([low, high], [np.nanmin(cells, axis=0), np.nanmax(cells, axis=0)])
