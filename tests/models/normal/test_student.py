import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import likely as lk

SCALE = np.array([[2.0, 0.9], [0.9, 1.0]])


def heavy(rows, df=4, seed=0):
    return stats.multivariate_t([1, -2], SCALE, df, seed=seed).rvs(rows)


def log_density(cells, df, location, scale):
    logs, seen = np.zeros(len(cells)), ~np.isnan(cells)
    for kept in np.unique(seen[seen.any(axis=1)], axis=0):
        rows = (seen == kept).all(axis=1)
        part = stats.multivariate_t(location[kept], scale[np.ix_(kept, kept)], df)
        logs[rows] = part.logpdf(cells[rows][:, kept])
    return logs


def unpacked(point):
    scale = np.array([[point[3], point[4]], [point[4], point[5]]])
    return point[0], point[1:3], scale


def test_a_fixed_df_matches_cov_trob(shared, references):
    for name in ("faithful", "iris", "penguins", "stackloss", "starsCYG", "hbk", "phones"):
        reference = references[name]["cov_trob"]
        rows = pd.read_csv(shared / f"{name}.csv")[reference["input"]].dropna()
        for df in (3, 5):
            found, known = lk.fit(rows, lk.student_t(df)).parameters, reference[f"nu_{df}"]
            assert found["location"] == pytest.approx(known["center"], rel=1e-5)
            assert found["scale"] == pytest.approx(np.array(known["scatter"]), rel=1e-5)


@pytest.mark.parametrize("df", [0.7, 4])
def test_free_df_weights_and_empty_cells_reach_an_optimisers_peak(df):
    rng, cells = np.random.default_rng(1), heavy(400, df)
    cells[rng.random(cells.shape) < 0.15] = np.nan
    weights = rng.random(400) * 2
    model = lk.fit(cells, lk.student_t(), weights=weights)

    def loss(point):
        if point[0] <= 0 or np.linalg.eigvalsh(unpacked(point)[2])[0] < 1e-6:
            return 1e9
        return -weights @ log_density(cells, *unpacked(point))

    best = optimize.minimize(loss, [df, 1, -2, 2, 0.9, 1])
    assert model.log_likelihood == pytest.approx(-best.fun, abs=1e-5)
    for name, value in zip(("df", "location", "scale"), unpacked(best.x), strict=True):
        assert model.parameters[name] == pytest.approx(value, rel=1e-3)
    scores = model.score(cells)["log_density"]
    assert scores == pytest.approx(log_density(cells, *model.parameters.values()), abs=1e-9)


def test_light_tails_give_the_normal_limit():
    cells = np.random.default_rng(0).random((500, 3))
    model = lk.fit(cells, lk.student_t())
    assert model.log_likelihood == pytest.approx(lk.fit(cells, lk.normal()).log_likelihood)
    assert model.parameters["df"] > 1e6
    assert np.isfinite(model.predict(cells, 0)["upper"]).all()
    assert np.isfinite(model.sample(5, seed=0)["x0"]).all()


def test_units_and_origin_change_the_fit_by_just_that_much():
    cells, units = heavy(500), np.array([1e-8, 1e7])
    plain = lk.fit(cells, lk.student_t()).parameters
    moved = lk.fit((cells + 1e4) * units, lk.student_t()).parameters
    assert moved["df"] == pytest.approx(plain["df"], rel=1e-4)
    assert moved["scale"] / units / units[:, None] == pytest.approx(plain["scale"], rel=1e-4)


@pytest.mark.parametrize("df", [3, None])
@pytest.mark.parametrize("far", [1e3, 1e9])
def test_a_few_wild_rows_hardly_move_it(df, far):
    cells = heavy(1000)
    cells[:3] = far
    found = lk.fit(cells, lk.student_t(df)).parameters
    assert found["location"] == pytest.approx([1, -2], abs=0.15)
    assert found["scale"] == pytest.approx(SCALE, rel=0.45)


def test_wild_rows_do_not_wreck_components_that_had_light_tails():
    rng = np.random.default_rng(0)
    cells = np.vstack([rng.random((600, 2)), rng.random((400, 2)) + 5])
    wild = rng.normal(size=(3, 2)) * 1e9
    family = lk.mixture(lk.student_t(), 2)
    found = lk.fit(np.vstack([cells, wild]), family).distribution
    assert max(part.scale.max() for part in found.components) < 0.2
    assert lk.fit(cells[:600], lk.student_t()).update(wild).parameters["scale"].max() < 0.2


@pytest.mark.parametrize("components", [2, "auto"])
@pytest.mark.parametrize("width", [1, 2])
def test_a_mixture_finds_heavy_tailed_clusters(components, width):
    cells = np.vstack([heavy(1200, 3), heavy(800, 3, seed=1) + 15])[:, :width]
    found = lk.fit(cells, lk.mixture(lk.student_t(), components)).distribution
    assert found.weights == pytest.approx([0.6, 0.4], abs=0.02)
    assert [part.df for part in found.components] == pytest.approx([3, 3], abs=0.9)


def test_intervals_and_tails_are_calibrated():
    cells = heavy(6000)
    model = lk.fit(cells, lk.student_t())
    told = model.predict(cells, 1)
    inside = (told["lower"] < cells[:, 1]) & (cells[:, 1] < told["upper"])
    assert inside.mean() == pytest.approx(0.9, abs=0.015)
    assert stats.kstest(model.score(cells)["tail_probability"], "uniform").pvalue > 0.01


@pytest.mark.parametrize("df", [None, 4])
def test_standard_errors_are_those_of_the_likelihoods_curvature(df):
    cells = heavy(20_000)
    model = lk.fit(cells, lk.student_t(df))
    own, location, scale = model.parameters.values()
    point, steps = np.r_[own, location, scale[np.triu_indices(2)]], 1e-5 * np.eye(6)[bool(df) :]

    def logs(point):
        own, location, scale = unpacked(point)
        return stats.multivariate_t(location, scale, own).logpdf(cells)

    slopes = np.array([(logs(point + step) - logs(point - step)) / 2e-5 for step in steps])
    expected = np.sqrt(np.linalg.inv(slopes @ slopes.T).diagonal())
    found = np.sqrt(model.parameter_covariance.diagonal())[[0, 1, 2, 3, 4, 6]]
    assert found[bool(df) :] == pytest.approx(expected, rel=0.04)
    assert model.standard_errors["df"] == pytest.approx(found[0])
    assert model.interval_of(lambda d: d.scale[0, 0]) == pytest.approx(
        [end[0, 0] for end in model.intervals()["scale"]], rel=1e-3
    )


def test_degenerate_rows_are_refused_with_the_cause():
    cells = heavy(100)
    with pytest.raises(lk.DataError, match="x2"):
        lk.fit(np.column_stack([cells, cells.sum(axis=1)]), lk.student_t())
    with pytest.raises(lk.DataError, match="rows"):
        lk.fit(cells[:6].reshape(3, 4), lk.student_t())
    cells[:85] = 1
    with pytest.raises(lk.DataError, match="tied"):
        lk.fit(cells, lk.student_t(3))
