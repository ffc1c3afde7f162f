"""The table model on many columns."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

import likely as lk
from likely.distributions.gaussian.covariance import Dense
from likely.distributions.gaussian.low_rank import LowRank


def truth(width):
    rng = np.random.default_rng(0)
    loadings, variances = rng.normal(size=(width, 3)), rng.uniform(0.5, 2, width)
    return lk.LowRankNormal(np.zeros(width), loadings, variances)


@pytest.fixture(scope="module")
def grouped():
    """Rows of two kinds with some gaps, their cells whole, and a model of the first 300."""
    rng, kinds = np.random.default_rng(1), np.arange(400) % 2
    cells = truth(200).sample(400, seed=0) + rng.normal(size=200) * kinds[:, None]
    gappy = np.where(rng.random(cells.shape) < 0.03, np.nan, cells)
    rows = {f"g{at}": column for at, column in enumerate(gappy.T)}
    rows["kind"] = np.array(["left", "right"])[kinds]
    return rows, cells, lk.fit({name: column[:300] for name, column in rows.items()})


def test_groups_labels_and_gaps_of_new_rows_are_found(grouped):
    rows, cells, model = grouped
    new = {name: column[300:] for name, column in rows.items()}
    assert adjusted_rand_score(new["kind"], model.assign(new)["component"]) == 1
    assert (model.predict(new, "kind")["prediction"] == new["kind"]).all()
    filled, given = (np.column_stack(list(own.values())[:200]) for own in (model.impute(new), new))
    errors = (filled - cells[300:]) ** 2 / truth(200).residual_variances
    assert 0.8 < errors[np.isnan(given)].mean() < 1.25  # a column's own mean gives 4


def test_gaps_are_filled_as_they_are_predicted():
    cells = np.exp(truth(101).sample(80, seed=0) / 3)
    cells[::3, 5] = 0
    model, new = lk.fit(cells), cells[:20].copy()
    new[np.random.default_rng(0).random(new.shape) < 0.3] = new[:, 4:6] = new[0] = np.nan
    filled = model.impute(new)
    for at in 4, 5:
        np.testing.assert_allclose(filled[:, at], model.predict(new, f"x{at}")["prediction"], 0.02)


def test_trees_predict_a_label_that_no_group_decides():
    cells = truth(201).sample(700, seed=0)
    rows = {f"g{at}": column for at, column in enumerate(cells.T)}
    rows["passed"] = np.where(cells[:, 3] + cells[:, 140] > 0, "yes", "no")
    model = lk.fit({name: column[:500] for name, column in rows.items()})
    assert np.mean((model.predict(rows, "passed")["prediction"] == rows["passed"])[500:]) > 0.9


def test_it_is_updated_saved_and_drawn_from(grouped, tmp_path):
    rows, cells, model = grouped
    for count in 20, 400:  # online, and by a new search
        model.update({name: column[-count:] for name, column in rows.items()}).save(tmp_path / "m")
        drawn = lk.load(tmp_path / "m").sample(2000, seed=0)
        found = np.corrcoef([drawn[f"g{at}"] for at in range(10)])
        np.testing.assert_allclose(found, np.corrcoef(cells[:, :10].T), atol=0.2)


def test_with_fewer_rows_than_columns_new_rows_are_no_surprise():
    cells = truth(300).sample(550, seed=0)
    model, new = lk.fit(cells[:50]), cells[50:].copy()
    assert np.mean(model.score(new)["tail_probability"] < 0.01) < 0.02
    bounds = [model.predict(new, f"x{at}", level=0.9) for at in range(12)]
    inside = [(b["lower"] < x) & (x < b["upper"]) for b, x in zip(bounds, new.T, strict=False)]
    assert np.mean(inside) == pytest.approx(0.9, abs=0.04)
    new[0, 7] += 60
    assert model.score(new[:1])["reason"][0] == "x7"


def test_rows_of_uneven_spread_give_heavy_tails():
    cells = truth(201).sample(900, seed=0)
    cells /= np.sqrt(stats.chi2(8).rvs((900, 1), random_state=0) / 8)
    tails = lk.fit(cells[:400]).score(cells[400:])["tail_probability"]
    assert np.mean(tails < 0.01) < 0.03


def test_no_covariance_is_formed(monkeypatch):
    def formed(*_):
        raise AssertionError("a matrix of columns × columns")

    monkeypatch.setattr(LowRank, "matrix", property(formed))
    monkeypatch.setattr(Dense, "__init__", formed)
    cells = truth(101).sample(30, seed=0)
    cells[0, 0], cells[1, 1] = np.nan, 100
    model = lk.fit(cells[2:])
    assert np.isfinite(model.impute(cells)).all()
    assert model.score(cells)["reason"][1] == "x1"
    assert len(model.sample(3, given={"x0": 1.0})["x1"]) == 3


def test_too_many_columns_are_refused_at_once():
    with pytest.raises(lk.DataError, match="at most 100,000 columns, and there are 100,001"):
        lk.fit(np.zeros((3, 100_001)))
