import pickle

import numpy as np
import pytest
from scipy import integrate

import likely as lk


def clusters(rows, count, width, seed=0):
    rng = np.random.default_rng(seed)
    own = np.arange(rows) % count
    centres = rng.permuted(np.tile(np.arange(count) * 9.0, (width, 1)), axis=1).T
    return centres[own] + rng.normal(size=(rows, width)) * rng.uniform(0.6, 1.4, count)[own, None]


@pytest.mark.parametrize("method", ["map", "bayes"])
@pytest.mark.parametrize(
    ("count", "width"), [(1, 1), (1, 4), (2, 1), (3, 2), (5, 3), (7, 2), (9, 5)]
)
def test_the_number_of_components_is_found(count, width, method):
    found = lk.fit(clusters(120 * count, count, width), lk.mixture(), method=method).distribution
    assert found.weights == pytest.approx([1 / count] * count, abs=0.02)


@pytest.mark.parametrize("rows", [10, 300])
def test_the_predictive_is_a_normalised_mixture_of_student_t(rows):
    values = clusters(rows, 2, 1)[:, 0]
    model = lk.fit(values, lk.mixture(components=2), method="bayes")
    assert all(isinstance(part, lk.StudentT) for part in model.distribution.components)
    grid = np.sinh(np.linspace(-12, 12, 20_001))
    density = np.exp(model.score(grid)["log_density"])
    assert integrate.simpson(density, x=grid) == pytest.approx(1, abs=1e-5)
    assert model.log_likelihood == pytest.approx(model.distribution.logpdf(values).sum())


def test_the_predictive_is_the_average_over_the_posterior():
    model = lk.fit(clusters(30, 2, 2), lk.mixture(components=2), method="bayes")
    point, draws = model.distribution.components[0].location + 1, model.posterior.sample(20_000, 0)
    total = 0
    for weights, part in zip(draws["weights"].T, draws["components"], strict=True):
        gaps, spreads = point - part["mean"], part["covariance"]
        squares = np.einsum("ra,rab,rb->r", gaps, np.linalg.inv(spreads), gaps)
        total += (
            np.mean(weights * np.exp(-squares / 2) / np.sqrt(np.linalg.det(spreads))) / 2 / np.pi
        )
    assert model.distribution.pdf(point) == pytest.approx(total, rel=0.02)


@pytest.mark.parametrize("method", ["map", "bayes"])
@pytest.mark.parametrize(("rows", "width"), [(10, 1), (10, 3), (10, 15), (3, 2), (200, 2)])
def test_few_rows_and_empty_cells_give_a_usable_model(rows, width, method, tmp_path):
    cells = clusters(rows, 2, width)
    cells[1::7, 0] = np.nan
    model = lk.fit(cells, lk.mixture(), method=method)
    model.save(tmp_path / "model")
    for copy in (model, lk.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert repr(copy) == repr(model)
        assert not copy.score(cells)["outlier"].any()
        assert np.isfinite(copy.impute(cells, draw=True, seed=0)).all()
        assert np.isfinite(copy.update(cells).predict(cells, 0)["upper"]).all()


def test_plenty_of_rows_outweigh_the_prior_in_any_units():
    cells, family, units = clusters(3000, 2, 2)[:-301], lk.mixture(components=2), [1e-6, 1e8]
    plain, believed = lk.fit(cells, family), lk.fit(cells, family, method="map")
    assert believed.log_likelihood == pytest.approx(plain.log_likelihood, abs=3)
    moved = lk.fit(cells * units, family, method="map")
    expected = believed.log_likelihood - len(cells) * np.log(100)
    assert moved.log_likelihood == pytest.approx(expected, abs=0.01)


def test_ties_and_collinear_columns_collapse_nothing():
    cells = clusters(200, 2, 2).round()
    cells[:60] = 0
    cells = np.column_stack([cells, cells.sum(axis=1)])
    assert np.isfinite(lk.fit(cells, lk.mixture(), method="bayes").log_likelihood)


def test_a_weight_counts_as_copies():
    cells, family = clusters(90, 3, 2), lk.mixture(components=3)
    weighted = lk.fit(cells, family, method="bayes", weights=np.full(90, 3))
    copied = lk.fit(cells.repeat(3, axis=0), family, method="bayes")
    assert weighted.log_likelihood == pytest.approx(copied.log_likelihood, abs=0.05)
