import numpy as np
import pytest

import likely as lk


@pytest.mark.parametrize("unit", [1e-6, 1, -1e6])
def test_a_root_is_found_as_well_as_the_noise_allows(unit):
    rng = np.random.default_rng(0)
    root = lk.robbins_monro(lambda x: (x - 40 * unit) / abs(unit) + rng.normal(), unit, 5000)
    assert root == pytest.approx(40 * unit, abs=4 * abs(unit) / np.sqrt(4000))


def test_a_quantile_from_yes_or_no_answers():
    rng = np.random.default_rng(0)
    found = lk.robbins_monro(lambda x: rng.exponential() > x, 1, 20_000, target=0.1)
    assert found == pytest.approx(np.log(10), abs=0.08)


def test_a_vector_with_a_given_gain():
    rng = np.random.default_rng(0)
    found = lk.robbins_monro(lambda x: x - rng.normal([1, -2]), [0, 0], 3000, gain=0.5)
    np.testing.assert_allclose(found, [1, -2], atol=0.08)


def test_a_function_with_no_root_is_refused():
    with pytest.raises(lk.DataError, match="does not cross"):
        lk.robbins_monro(lambda x: 1 + np.tanh(x) ** 2, 0)
