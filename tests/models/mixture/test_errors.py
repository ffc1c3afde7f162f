import numpy as np
import pytest

import likely as lk


@pytest.mark.parametrize("weight", [1, 10_000])
def test_clusters_far_apart_have_the_errors_of_their_own_rows(weight):
    rng = np.random.default_rng(0)
    near, far = rng.normal(0, 1, 300), rng.normal(50, 3, 100)
    model = lk.fit(np.r_[near, far], lk.mixture(components=2), weights=np.full(400, weight))
    errors, root = model.standard_errors, weight**0.5
    assert errors["weights"] * root == pytest.approx([(0.75 * 0.25 / 400) ** 0.5] * 2, rel=0.12)
    for own, found in zip((near, far), errors["components"], strict=True):
        expected = own.std() / len(own) ** 0.5 / root
        assert found == pytest.approx({"mean": expected, "std": expected / 2**0.5}, rel=0.12)
    low, high = model.interval_of(lambda mixed: mixed.components[1].mean, 0.9)
    assert (high - low) * root == pytest.approx(2 * 1.645 * far.std() / 10, rel=0.15)
    assert (low, high) == tuple(end[1]["mean"] for end in model.intervals(0.9)["components"])


def test_a_mixture_with_empty_cells_says_why_it_has_no_errors():
    rows = np.random.default_rng(0).normal(size=(60, 2))
    rows[0, 0] = np.nan
    with pytest.raises(lk.DataError, match="cannot stand for empty cells"):
        lk.fit(rows, lk.mixture(components=1)).intervals()


def test_a_mixture_with_exposure_has_no_errors_from_rows_that_lack_it():
    model = lk.fit([0, 1, 2, 1, 30, 34, 28], lk.mixture(lk.poisson(exposure=2), 2))
    with pytest.raises(lk.DataError, match="exposure"):
        model.intervals()
