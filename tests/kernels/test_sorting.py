"""The sorting kernel, against NumPy's."""

import numpy as np
import pytest

from likely.kernels.sorting import sort_runs

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "values",
    [
        np.empty(0),
        RNG.normal(size=30_000),
        RNG.poisson(2, 5000).astype(float),
        RNG.choice([-1, 1], 5000) * 10 ** RNG.uniform(-320, 308.2, 5000),
        np.array([1.7e308, -1.7e308, 0, 5e-324] * 30),
    ],
)
@pytest.mark.parametrize("run", [7, 30_000])
def test_each_run_is_sorted_with_what_it_carries(values, run):
    found, carried = values.copy(), np.arange(len(values), dtype=float)
    sort_runs(found, carried, run)
    order = np.lexsort([values, np.arange(len(values)) // run])
    np.testing.assert_array_equal([found, carried], [values[order], order])
