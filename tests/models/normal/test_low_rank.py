"""Factor analysis, alone and in mixtures."""

import tracemalloc

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_digits
from sklearn.decomposition import FactorAnalysis
from sklearn.metrics import adjusted_rand_score

import likely as lk

LOW_RANK = lk.normal("low_rank")


def truth(width, rank, seed=0):
    rng = np.random.default_rng(seed)
    return lk.LowRankNormal(
        rng.normal(size=width), rng.normal(size=(width, rank)), rng.uniform(0.5, 2, width)
    )


def gappy(cells, share):
    return np.where(np.random.default_rng(1).random(cells.shape) < share, np.nan, cells)


def test_the_fit_is_the_peak_that_scikit_learn_climbs_to():
    cells = truth(30, 3).sample(400, seed=0)
    theirs = FactorAnalysis(3, tol=1e-9, svd_method="lapack").fit(cells)
    model = lk.fit(cells, lk.normal("low_rank", rank=3))
    assert model.log_likelihood == pytest.approx(400 * theirs.score(cells), abs=1e-4)
    np.testing.assert_allclose(model.distribution.covariance, theirs.get_covariance(), atol=2e-3)
    np.testing.assert_allclose(
        abs(model.parameters["loadings"]), abs(theirs.components_.T), atol=2e-3
    )
    assert model.bic == pytest.approx((60 + 90 - 3) * np.log(400) - 2 * model.log_likelihood)


@pytest.mark.parametrize(
    ("rows", "width", "rank"), [(300, 40, 0), (1000, 10, 4), (50, 300, 3), (600, 120, 25)]
)
def test_the_rank_is_found(rows, width, rank):
    model = lk.fit(truth(width, rank).sample(rows, seed=0), LOW_RANK)
    assert model.distribution.loadings.shape == (width, rank)


@pytest.mark.parametrize("share", [0.2, 0.7])
def test_with_empty_cells_no_small_move_raises_the_likelihood_of_the_rest(share):
    cells, rng = gappy(truth(12, 2).sample(300, seed=0), share), np.random.default_rng(0)
    model = lk.fit(cells, lk.normal("low_rank", rank=2), tolerance=1e-12)

    def likelihood(mean, loadings, residual_variances):
        covariance = loadings @ loadings.T + np.diag(residual_variances)
        return lk.MultivariateNormal(mean, covariance).logpdf(cells).sum()

    assert likelihood(**model.parameters) == pytest.approx(model.log_likelihood)
    for _ in range(8):
        moved = {k: v * (1 + 1e-3 * rng.normal(size=v.shape)) for k, v in model.parameters.items()}
        assert likelihood(**moved) < model.log_likelihood


def test_rows_too_many_to_hold_are_read_on_every_pass(monkeypatch):
    cells = gappy(truth(12, 2).sample(5000, seed=0), 0.1)
    held = lk.fit(cells, LOW_RANK)
    monkeypatch.setattr("likely.models.normal.low_rank._MOST_HELD", 0)
    streamed = lk.fit(lk.batches(lambda: iter(np.split(cells, 5))), LOW_RANK)
    assert streamed.log_likelihood == pytest.approx(held.log_likelihood, abs=0.01)


def test_a_weight_is_as_many_copies():
    cells, weights = truth(12, 2).sample(200, seed=0), np.r_[2000, np.arange(199) % 3]
    family = lk.normal("low_rank", rank=2)
    weighted, copied = (
        lk.fit(cells, family, weights=weights),
        lk.fit(cells.repeat(weights, 0), family),
    )
    assert weighted.log_likelihood == pytest.approx(copied.log_likelihood, abs=0.01)


def test_units_and_origins_change_the_model_by_just_that_much():
    cells, units = (
        truth(20, 2).sample(200, seed=0),
        np.geomspace(1e-8, 1e8, 20) * (-1) ** np.r_[:20],
    )
    plain, moved = (lk.fit(x, LOW_RANK).distribution for x in (cells, (cells + 100) * units))
    np.testing.assert_allclose(
        moved.covariance / np.outer(units, units), plain.covariance, atol=1e-6
    )


def test_constant_and_repeated_columns_are_fitted():
    cells = truth(12, 2).sample(200, seed=0)
    model = lk.fit(np.c_[cells, cells[:, 0], np.full(200, 7.0)], LOW_RANK)
    filled = model.impute(np.c_[cells, np.full((200, 2), np.nan)])
    np.testing.assert_allclose(filled[:, 12:], np.c_[cells[:, 0], np.full(200, 7)], atol=1e-4)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("share", [0, 0.1, 0.8])
def test_rows_are_answered_as_by_the_whole_covariance(share, order):
    parts = [truth(19, 9), truth(19, 2, seed=1)]
    ours = lk.Mixture([0.5, 0.5], parts)
    whole = lk.Mixture([0.5, 0.5], [lk.MultivariateNormal(p.mean, p.covariance) for p in parts])
    cells = np.array(gappy(ours.sample(300, seed=0), share), order=order)
    for ask in (
        lambda rows: rows.log_density(cells),
        lambda rows: rows.typical_log_density(cells),
        lambda rows: rows.filled(cells),
        lambda rows: rows.conditional(cells, 4).interval(0.9),
        lambda rows: rows.oddest(cells[np.isfinite(cells).any(axis=1)]),
    ):
        np.testing.assert_allclose(np.array(ask(ours._rows)), ask(whole._rows), 1e-7, 1e-7)


@pytest.mark.parametrize(
    "noise", [None, 0.5, [0, 2], lk.MultivariateNormal([0, 1], [[2, 1], [1, 2]])]
)
def test_conditioning_agrees_with_the_whole_covariance(noise):
    ours = truth(6, 2)
    whole = lk.MultivariateNormal(ours.mean, ours.covariance)
    mine, theirs = (one.condition({4: 1.5, 1: -2.0}, noise) for one in (ours, whole))
    np.testing.assert_allclose(mine.mean, theirs.mean, atol=1e-12)
    np.testing.assert_allclose(mine.covariance, theirs.covariance, atol=1e-12)
    points = ours.sample(3, seed=0)
    expected = stats.multivariate_normal(ours.mean, ours.covariance)
    np.testing.assert_allclose(ours.logpdf(points), expected.logpdf(points))
    assert ours.entropy() == pytest.approx(expected.entropy())


def test_among_many_columns_the_oddest_cell_is_that_of_the_whole_covariance():
    ours = truth(60, 4)
    cells = gappy(ours.sample(60, seed=0) + 8 * np.eye(60), 0.05)
    whole = lk.MultivariateNormal(ours.mean, ours.covariance)
    np.testing.assert_allclose(ours._rows.oddest(cells), whole._rows.oddest(cells))


def test_drawn_cells_have_the_conditional_distribution():
    ours, cells = truth(5, 2), np.tile([1.0, -1.0, np.nan, np.nan, np.nan], (40_000, 1))
    drawn = ours._rows.filled(cells, np.random.default_rng(0))[:, 2:]
    expected = lk.MultivariateNormal(ours.mean, ours.covariance).condition({0: 1.0, 1: -1.0})
    np.testing.assert_allclose(drawn.mean(axis=0), expected.mean, atol=0.04)
    np.testing.assert_allclose(np.cov(drawn.T), expected.covariance, atol=0.08)


@pytest.mark.parametrize("count", [None, 3])
def test_principal_axes_are_the_eigenvectors(count):
    for one in truth(40, 3), lk.Mixture([0.3, 0.7], [truth(40, 3), truth(40, 1, seed=1)]):
        (stds, axes), (values, vectors) = one.principal_axes(count), np.linalg.eigh(one.covariance)
        np.testing.assert_allclose(stds**2, values[::-1][:count])
        np.testing.assert_allclose(abs(axes), abs(vectors.T[::-1][:count]), atol=1e-7)


@pytest.mark.parametrize(
    "family", [LOW_RANK, lk.mixture(lk.normal("low_rank", rank=2), 2)], ids=str
)
def test_nothing_is_as_large_as_columns_by_columns(family, tmp_path):
    width = 2500
    cells = gappy(truth(width, 2).sample(40, seed=0), 0.05)
    lk.fit(cells[:, :20], family).score(cells[:, :20])  # so that no compiler is traced
    tracemalloc.start()
    try:
        model = lk.fit(cells, family)
        model.update(cells).save(tmp_path / "model")
        str(lk.load(tmp_path / "model")), model.impute(cells, draw=True), model.sample(5)
        model.predict(cells, "x7"), model.distribution.principal_axes(2)
        model.distribution.condition({0: 1.0}, noise=0.1).logpdf(cells[0])
        assert tracemalloc.get_traced_memory()[1] < 8 * width**2 * 0.9
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("options", [{}, {"components": 3, "background": True}])
def test_a_mixture_finds_its_clusters_and_their_rank(options):
    cells = np.vstack([truth(40, 6, seed).sample(200, seed=seed) for seed in range(3)])
    model = lk.fit(cells, lk.mixture(LOW_RANK, **options))
    assert [part.loadings.shape[1] for part in model.distribution.components[:3]] == [6] * 3
    assert adjusted_rand_score(np.arange(600) // 200, model.assign(cells)["component"]) > 0.99


def test_components_may_share_their_covariance():
    cells = truth(15, 2).sample(600, seed=0) + 6 * (np.arange(600) % 2)[:, None]
    model = lk.fit(cells, lk.mixture(lk.normal("low_rank", rank=2), 2, shared_covariance=True))
    within = np.vstack([own - own.mean(axis=0) for own in (cells[::2], cells[1::2])])
    expected = FactorAnalysis(2, tol=1e-8, svd_method="lapack").fit(within).get_covariance()
    for part in model.distribution.components:
        np.testing.assert_allclose(part.covariance, expected, atol=0.01)


def test_a_start_sets_the_rank():
    start = truth(10, 3)
    cells = truth(10, 1).sample(200, seed=0)
    assert lk.fit(cells, LOW_RANK, start=start).distribution.loadings.shape == (10, 3)
    with pytest.raises(lk.DataError, match="rank 2"):
        lk.fit(cells, lk.normal("low_rank", rank=2), start=start)


def test_digits_fall_into_their_kinds():
    cells, digits = load_digits(return_X_y=True)
    found = lk.fit(cells, lk.mixture(LOW_RANK, 10)).assign(cells)["component"]
    assert adjusted_rand_score(digits, found) > 0.74  # k-means has 0.64


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda x: lk.normal(rank=2), "rank is for covariance='low_rank'"),
        (lambda x: lk.normal("low_rank", rank=1.5), "whole number"),
        (lambda x: lk.normal("low_rank", unbiased=True), "no unbiased form"),
        (lambda x: lk.fit(x, lk.normal("low_rank", rank=6)), "allow at most 5"),
        (lambda x: lk.fit(x[:4], lk.normal("low_rank", rank=3)), "allow at most 2"),
        (lambda x: lk.fit(x, LOW_RANK).standard_errors, "any rotation"),
        (lambda x: lk.LowRankNormal([0, 0], [[1], [1]], [1, 0]), "residual variance above 0"),
        (lambda x: lk.LowRankNormal([0, 0], [1, 1], [1, 1]), "a row of loadings"),
        (lambda x: truth(6, 1).principal_axes(7), "from 1 to 6"),
    ],
)
def test_refusals_name_their_cause(fit, message):
    with pytest.raises(lk.DataError, match=message):
        fit(truth(6, 1).sample(50, seed=0))
