"""Constant and dependent columns leave a mixture's clusters as they are."""

import numpy as np
import pytest

import likely as lk

RNG = np.random.default_rng(0)
KINDS = np.arange(400) % 2
CELLS = RNG.normal(size=(400, 3)) * (1 + KINDS[:, None]) + KINDS[:, None] * [5, -3, 0]
EXTRAS = {
    "'x3' is constant": lambda x: np.c_[np.full(len(x), 0.7), np.zeros(len(x))],
    "'x3' duplicates 'x1'": lambda x: x[:, 1] * 1000,
    "'x3' is a linear function of 'x0', 'x1'": lambda x: np.c_[x[:, 0] - x[:, 1], x.sum(axis=1)],
}
FAMILIES = [
    lk.mixture(),
    lk.mixture(components=2, shared_covariance=True),
    lk.mixture(components=2, background=True),
]


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("relation", EXTRAS)
@pytest.mark.parametrize("cells", [CELLS, np.round(3 * CELLS)], ids=["exact", "whole"])
def test_the_mixture_is_that_of_the_other_columns(cells, relation, family):
    wider = np.c_[cells, EXTRAS[relation](cells)]
    model, plain = lk.fit(wider, family), lk.fit(cells, family)
    assert f"Column {relation}" in str(model)
    np.testing.assert_allclose(model.distribution.weights, plain.distribution.weights, atol=0.01)
    assert np.mean(model.assign(wider)["component"] == plain.assign(cells)["component"]) > 0.99
    hidden = np.c_[cells, np.nan * wider[:, 3:]]
    np.testing.assert_allclose(model.impute(hidden), wider, atol=0.02 * wider.std(axis=0).max())


@pytest.mark.parametrize(
    ("family", "options"),
    [
        (lk.normal(), {}),
        (lk.normal(), {"method": "bayes"}),
        (lk.normal(), {"noise": 0.1}),
        (lk.normal("diagonal"), {}),
        (lk.normal("isotropic"), {}),
        (lk.normal("low_rank"), {}),
        (lk.student_t(), {}),
    ],
    ids=str,
)
def test_every_form_takes_them_with_empty_cells_and_later_rows_that_differ(
    family, options, tmp_path
):
    cells = np.c_[CELLS, np.full(400, 1e6), CELLS[:, 0] + CELLS[:, 1]]
    cells[np.random.default_rng(1).random(cells.shape) < 0.05] = np.nan
    lk.fit(cells, lk.mixture(family, 2), **options).save(tmp_path / "model")
    model = lk.load(tmp_path / "model")
    agreement = np.mean(model.assign(cells)["component"] == KINDS)
    assert model.converged
    assert max(agreement, 1 - agreement) > 0.95
    cells[:, 3] += 100 * np.random.default_rng(2).normal(size=400)
    # The std is 71. One variance spreads that over five columns, and a Student t resists it.
    least = {lk.normal("isotropic"): 25, lk.student_t(): 5}.get(family, 55)
    assert model.update(cells).distribution.marginal(3).std > least


def test_a_component_that_collapses_beside_them_still_warns():
    cells = np.r_[CELLS[:100, :2], np.full((50, 2), 40.0)]
    with pytest.warns(lk.ConvergenceWarning, match="collapsed"):
        lk.fit(np.c_[cells, cells[:, 0]], lk.mixture(components=2))


def test_rows_that_are_all_the_same_are_refused():
    with pytest.raises(lk.DataError, match="All values are equal"):
        lk.fit(np.ones((20, 2)), lk.mixture())


def test_an_empty_column_is_named():
    rows = {"a": CELLS[:, 0], "b": CELLS[:, 1], "c": np.full(400, np.nan)}
    with pytest.raises(lk.DataError, match="every cell of column 'c' is empty"):
        lk.fit(rows, lk.mixture(components=2), columns=["a", "b", "c"])
